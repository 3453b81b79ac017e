" The colours of mrflow scripts, for Vim and Neovim.
"
" A slash, or a word such as `desc`, means one thing after a value and another where a value is due. So every value
" names the groups that may follow it. If two groups match at the same place, the later one wins.

if exists('b:current_syntax')
  finish
endif
let b:current_syntax = 'mrflow'

" Defines a group. Patterns are in the "very magic" syntax.
function! s:Match(group, pattern, options = '') abort
  execute 'syntax match' a:group '&\v' .. a:pattern .. '&' a:options
endfunction

let s:name = '%(\K\k*|`%(``|[^`])+`)'
let s:statement_start = '%(%(^|;)\s*)@80<='
let s:stage_end = '%(\s*%([|;)\]}#]|$))'
let s:clauses = 'asc|desc|over|from|for|until|reducer|overwrite|append'
let s:after_value = ' nextgroup=mrflowDivision,mrflowClause skipwhite'
let s:before_stage = ' nextgroup=@mrflowStages skipwhite skipempty'

syntax iskeyword @,48-57,_,192-255
syntax sync minlines=50
syntax cluster mrflowStages contains=mrflowStage,mrflowOwnStage,mrflowStageTry,mrflowStageComment

" Operators and values
call s:Match('mrflowOperator', '[-+*/%<>~=!?]|\.\.\.?')
call s:Match('mrflowBracket', '[)\]}]', s:after_value)
call s:Match('mrflowName', s:name, s:after_value)
call s:Match('mrflowFunction', s:name .. '\ze\(')
call s:Match('mrflowNumber', '%(\d%(_?\d)*%(\.\d%(_?\d)*)?|\.\d%(_?\d)*)%([eE][+-]?\d%(_?\d)*)?', s:after_value)
call s:Match('mrflowConstant', '%(true|false|null)>', s:after_value)
call s:Match('mrflowRegex', '/%(\\.|\[%(\\.|[^\]])*\]|[^/[\\])+/\a*', 'contains=mrflowEscape')
call s:Match('mrflowOperator', '%(^\s*)@80<=//?\ze\s')
call s:Match('mrflowDivision', '//?', 'contained')
call s:Match('mrflowComment', '#.*', 'contains=@Spell')

" Texts
call s:Match('mrflowEscape', '\\%(u\{\x+\}|x\x\x|.)', 'contained')
call s:Match('mrflowBraceEscape', '\{\{|\}\}', 'contained')
call s:Match('mrflowFormatSpec', ':[^}"]*', 'contained')
call s:Match('mrflowString', "'[^']*'?", s:after_value)
call s:Match('mrflowString', '"%(\\.|[^"\\])*"?', 'contains=mrflowEscape' .. s:after_value)
syntax region mrflowFormat start=/f"/ end=/"\|$/ contains=mrflowEscape,mrflowBraceEscape,mrflowHole
      \ nextgroup=mrflowDivision,mrflowClause skipwhite

" The code in the holes of a text. Neither the colon nor the closing brace of a record ends a hole.
syntax region mrflowHole matchgroup=mrflowHoleEdge start=/{{\@!/ end=/}\|$/
      \ contained contains=@mrflowCode,mrflowFormatSpec
syntax region mrflowBraces matchgroup=mrflowBracket start=/{/ end=/}\|$/ contained contains=@mrflowCode
syntax cluster mrflowCode contains=mrflowOperator,mrflowName,mrflowFunction,mrflowNumber,mrflowConstant,mrflowRegex,
      \mrflowString,mrflowFormat,mrflowKeyword,mrflowDefine,mrflowLoad,mrflowMember,mrflowPipe,mrflowBraces,mrflowClose
call s:Match('mrflowClose', '[)\]]', 'contained' .. s:after_value)

" Keywords
call s:Match('mrflowKeyword', '%(by|overall|on|as|with|per|into|in|and|or|not|if|then|else|match|try)>')
call s:Match('mrflowKeyword', 'else\s+store>')
call s:Match('mrflowKeyword', 'for\ze\s+' .. s:name .. '\s+in>')
call s:Match('mrflowClause', '%(' .. s:clauses .. ')>', 'contained')
call s:Match('mrflowClause', 'until\s+stable' .. s:stage_end .. '@=', 'contained')
call s:Match('mrflowDefine', s:statement_start .. 'use\ze\s*["'']')
call s:Match('mrflowDefine', s:statement_start .. '%(param|fn)\ze\s+' .. s:name .. '\s*%([(=;#]|$)')
call s:Match('mrflowDefine', 'let\ze\s+' .. s:name .. '\s*\=')
" This word is a name unless a path follows.
let s:not_a_path = '%(%(by|overall|on|as|with|per|into|in|and|or|not|then|else|' .. s:clauses .. ')>)'
call s:Match('mrflowLoad', 'load\ze%(\s*["''(]|\s+' .. s:not_a_path .. '@!%([[`]|\K))')

" The key of a record, a member and an option may be any word.
call s:Match('mrflowName', s:name .. '\ze:')
call s:Match('mrflowName', 'null\ze\s*\=[=>]@!')
call s:Match('mrflowMember', '\.' .. s:name, s:after_value)
call s:Match('mrflowFunction', '\.' .. s:name .. '\ze\(')

" Stages
call s:Match('mrflowPipe', '\|', s:before_stage)
call s:Match('mrflowOwnStage', s:name .. '%(\.' .. s:name .. ')?', 'contained')
call s:Match('mrflowStageComment', '#.*', 'contained' .. s:before_stage)
call s:Match('mrflowStageTry', 'try>', 'contained' .. s:before_stage)
for s:stage in [
      \ 'avg|combine|count|counter|describe|distinct|drop|emit|expect|explode|fields|map|max|min|parse|partition',
      \ 'pivot|plot|reduce|rename|repeat|scan|set|sort|store|stream|sum|take|top|union|unpivot|where',
      \ '%(asof\s+)?%(%(left|full|semi|anti|cross)\s+)?%(asof\s+)?join',
      \ 'plot\s+%(bars?|lines?|histogram)\(@!',
      \ 'partition\s+by\s+each%(\s+%(into>)@!' .. s:name .. ')@=',
      \ 'reduce\s+emit%(\s*\()@=',
      \ 'stream\s+mapper' .. s:stage_end .. '@!',
      \ ]
  call s:Match('mrflowStage', '%(' .. s:stage .. ')>', 'contained')
endfor
" A slash after the field starts the separator, and does not divide.
call s:Match('mrflowStage', 'split>', 'contained nextgroup=mrflowSplitField skipwhite')
call s:Match('mrflowSplitField', '%(on>)@!' .. s:name .. '\ze\s*/', 'contained')

highlight default link mrflowBraceEscape SpecialChar
highlight default link mrflowClause Keyword
highlight default link mrflowComment Comment
highlight default link mrflowConstant Constant
highlight default link mrflowDefine Keyword
highlight default link mrflowDivision Operator
highlight default link mrflowEscape SpecialChar
highlight default link mrflowFormat String
highlight default link mrflowFormatSpec Special
highlight default link mrflowFunction Function
highlight default link mrflowHoleEdge Special
highlight default link mrflowKeyword Keyword
highlight default link mrflowLoad Statement
highlight default link mrflowNumber Number
highlight default link mrflowOperator Operator
highlight default link mrflowOwnStage Function
highlight default link mrflowPipe Operator
highlight default link mrflowRegex String
highlight default link mrflowStage Statement
highlight default link mrflowStageComment Comment
highlight default link mrflowStageTry Keyword
highlight default link mrflowString String
