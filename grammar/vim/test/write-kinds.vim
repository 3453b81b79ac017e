" Writes kinds.txt, with a letter for each byte of all.mr that says how the byte is coloured.
" tests/highlighting.rs compares the letters with the parser's view.

set encoding=utf-8
let &runtimepath ..= ',' .. expand('<sfile>:p:h:h')
filetype plugin on
syntax on
edit all.mr

let s:kinds = {
      \ 'Comment': 'c', 'StageComment': 'c', 'Regex': 'r', 'String': 's', 'Format': 's', 'Number': 'd',
      \ 'Clause': 'k', 'Constant': 'k', 'Define': 'k', 'Keyword': 'k', 'Load': 'k', 'Stage': 'k', 'StageTry': 'k',
      \ }

function! s:Kind(line, column) abort
  let groups = map(synstack(a:line, a:column), {_, id -> synIDattr(id, 'name')[len('mrflow'):]})
  " An escape counts as a part of its text or regex.
  return get(s:kinds, get(filter(groups, {_, group -> group !~# 'Escape'}), -1, ''), '.')
endfunction

function! s:Kinds(line) abort
  return join(map(range(1, len(getline(a:line))), {_, column -> s:Kind(a:line, column)}), '')
endfunction

call writefile(map(range(1, line('$')), {_, line -> s:Kinds(line)}), 'kinds.txt')
quitall!
