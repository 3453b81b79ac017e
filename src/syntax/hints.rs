//! Recognises the mistakes that people often make, and says how to fix each.

use super::mapreduce_hints::{self, help_for_mapreduce_name};
use super::mistakes::{Mistake, show_token};
use super::pairs::{Rule, first_word};
use super::reference::stage_names;
use super::{RESERVED, definition_hints, name_as_written};
use crate::error::Error;
use crate::wording::closest_name;

/// Words of SQL, Pig, Python and the shell, and how mrflow says the same.
const WORDS_OF_OTHER_LANGUAGES: &[(&[&str], &str)] = &[
    (
        &["select", "foreach", "generate", "project"],
        "choose fields with `map`: `load \"a.csv\" | map name, age`",
    ),
    (&["from", "read", "cat", "open"], "a pipeline starts with its source: `load \"a.csv\" | …`"),
    (&["filter", "grep", "having"], "keep rows with `where`, as in `| where age > 30`"),
    (
        &["group", "groupby", "group_by", "agg"],
        "an aggregate groups the rows itself: write `| count by city` or `| sum n by city`\n\
         after `emit`, `| reduce values` gives the values of each key",
    ),
    (&["order", "orderby", "order_by", "sortby", "sort_by"], "write `| sort by FIELD`"),
    (&["limit", "head"], "write `| take 10`"),
    (&["flatten", "tokenize"], "`split` makes rows from a text, and `explode` makes rows from a list"),
    (&["uniq", "unique", "dedup"], "write `| distinct`"),
    (&["save", "write", "output"], "write `| store \"out\"`"),
    (&["dump", "print", "show", "echo", "collect"], "a pipeline without `store` prints its rows"),
    (&["mean", "average"], "write `| avg FIELD`"),
    (
        &["inner", "outer", "right"],
        "the joins are `join`, and `left`, `full`, `semi`, `anti`, `asof` or `cross join`",
    ),
    (
        &["import"],
        "remove this line; all functions are built in, and `use \"clean.mr\"` reads your own library",
    ),
    (&["mod"], "write `%`"),
    (&["descending", "ascending"], "write `desc` or `asc`"),
    (&["using"], "name a format with `as csv`, and options with `with separator = \";\"`"),
    (&["like", "rlike", "matches"], "search with a regex, as in `name ~ /^A/`"),
    (&["is"], "write `x == null` or `x != null`"),
    (&["between"], "write `x >= 1 and x <= 5`"),
    (&["case", "when", "elif"], "write `if a then 1 else if b then 2 else 3`"),
    (&["def", "function", "func"], "define a function as `fn double(x) = x * 2`"),
    (&["var", "val", "const"], "name a value as `let limit = 10`"),
];

/// What pandas, DuckDB, Miller and others call their stages. Elsewhere in a script, these are ordinary names.
const STAGES_OF_OTHER_TOOLS: &[(&[&str], &str)] = &[
    (
        &["mutate", "assign", "put", "withcolumn", "with_columns", "extend", "derive"],
        "add fields with `set`: `| set total = price * qty`",
    ),
    (&["cut", "keep", "columns"], "choose fields with `map`, as in `| map name, /^wk/`"),
    (
        &["exclude", "except"],
        "remove fields with `| drop a, b`; remove the rows of another source with `| anti join SOURCE`",
    ),
    (&["intersect"], "write `| semi join SOURCE`"),
    (&["merge", "lookup", "vlookup"], "write `| join SOURCE on id`, or `| left join …` to keep every row"),
    (&["merge_asof", "join_asof"], "write `| asof join SOURCE on id, at >= since`"),
    (
        &["concat", "append", "union_all", "vstack"],
        "write `| union SOURCE`; add `with fill = true` if the fields differ",
    ),
    (&["melt", "gather", "pivot_longer", "stack"], "write `| unpivot a, b as name, value`"),
    (
        &["pivot_table", "pivot_wider", "crosstab", "spread", "unstack", "reshape"],
        "write `| pivot sum(n) on COLUMN by ROW`, or `unpivot` for the other direction",
    ),
    (
        &["unnest", "json_normalize"],
        "`explode xs as x` makes rows from a list, and `map id, ...r` makes fields from a record",
    ),
    (
        &["summarize", "summarise", "summary", "stats", "info", "schema", "dtypes"],
        "write `| describe` for all fields, or `| reduce avg(x), max(x) by k`",
    ),
    (&["value_counts", "freq"], "write `| count by FIELD`"),
    (&["drop_duplicates"], "write `| distinct`, or `| take 1 per id`"),
    (&["dropna"], "write `| where x != null`, or `| where each(/./) != null` for all fields"),
    (&["fillna"], "write `| set x = x ?? 0`; to use the value before, `| scan x = fill(x)`"),
    (&["sort_values", "arrange"], "write `| sort by FIELD`"),
    (&["nlargest"], "write `| top 10 by FIELD`"),
    (&["sample"], "write `| where random() < 0.01`, or `| top 100 by random()`"),
    (
        &["window", "rolling", "over", "cumsum", "rank", "step"],
        "write `| scan total = sum(n) per k`; add `over 20` after an aggregate for a moving frame",
    ),
    (&["qualify"], "compute the value with `scan` or `set … per`, and then use `where`"),
    (&["chart", "hist", "histogram", "graph"], "write `| plot`, or `| plot histogram FIELD`"),
    (
        &["to_csv", "copy", "to_excel", "export"],
        "write `| store \"out.csv\"`, or `| store \"-\" as csv` to print",
    ),
];

/// The error for a mistake of a well-known kind.
pub fn recognise(mistake: &Mistake) -> Option<Error> {
    [
        definition_hints::recognise,
        path,
        comment,
        lookalike,
        unclosed,
        mapreduce_hints::recognise,
        statement,
        stage,
        symbol,
        word,
    ]
    .iter()
    .find_map(|hint| hint(mistake))
}

pub(super) fn hint(message: impl Into<String>, help: impl Into<String>) -> Option<Error> {
    Some(Error::new(message).with_help(help))
}

fn path(mistake: &Mistake) -> Option<Error> {
    if mistake.missing != Rule::unquoted_path {
        return None;
    }
    let quote = if mistake.found.contains('\\') { '\'' } else { '"' };
    hint("a path goes in quotes", format!("write {quote}{}{quote}", mistake.found))
}

/// The error for a comment in the style of another language.
pub(super) fn foreign_comment(opener: &str) -> Error {
    Error::new(format!("`{opener}` does not start a comment")).with_help("start a comment with `#`")
}

/// Recognises the comments of C, SQL and Python.
fn comment(mistake: &Mistake) -> Option<Error> {
    let from_statement = format!("{}{}", mistake.statement, mistake.found);
    let starts_here =
        |opener: &&str| mistake.rest.starts_with(*opener) || from_statement.starts_with(*opener);
    if let Some(opener) = ["//", "/*", "--", "\"\"\""].into_iter().find(starts_here) {
        return Some(foreign_comment(opener));
    }
    if mistake.statement.ends_with('/') && mistake.found == "*" {
        return Some(foreign_comment("/*"));
    }
    // After a value, `//` and `--` are operators. So the parser stops only at a later word of the comment.
    let before_words =
        mistake.statement.trim_end_matches(|next: char| next.is_alphabetic() || " ,".contains(next));
    let has_words = from_statement[before_words.len()..].contains(char::is_alphabetic);
    let opener = ["//", "--"].into_iter().find(|opener| before_words.ends_with(opener))?;
    if !has_words || matches!(mistake.found, "" | "|" | "per" | "by") {
        return None;
    }
    Some(foreign_comment(opener))
}

/// Recognises symbols that a word processor or a Chinese or Japanese keyboard gives in place of ASCII ones.
fn lookalike(mistake: &Mistake) -> Option<Error> {
    const FULL_WIDTH_SHIFT: u32 = '！' as u32 - '!' as u32;
    let found = mistake.found.chars().next()?;
    let (what, plain) = match found {
        '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{ad}' => {
            return hint(format!("{} is an invisible character", show_token(mistake.found)), "delete it");
        }
        '“' | '”' | '„' | '「' | '」' => ("a typographic quote", '"'),
        '‘' | '’' => ("a typographic quote", '\''),
        '–' | '—' | '−' => ("a typographic dash", '-'),
        '。' => ("a full-width character", '.'),
        '、' => ("a full-width character", ','),
        '【' => ("a full-width character", '['),
        '】' => ("a full-width character", ']'),
        '！'..='～' if !found.is_alphabetic() => {
            ("a full-width character", char::from_u32(found as u32 - FULL_WIDTH_SHIFT)?)
        }
        _ => return None,
    };
    hint(format!("`{found}` is {what}"), format!("type the ASCII character `{plain}` instead"))
}

/// Whether the last `{` of this text follows the colon of a format spec, as in Python's `f"{x:>{width}}"`.
fn is_after_brace_in_spec(text: &str) -> bool {
    text.rsplit('{').nth(1).is_some_and(|hole| hole.contains(':') && !hole.contains(['}', '"']))
}

/// Recognises unclosed quotes. Where a value is expected, the grammar rejects a quote only if it is not
/// closed.
fn unclosed(mistake: &Mistake) -> Option<Error> {
    match (mistake.missing, mistake.found.chars().next()) {
        (Rule::missing_quote, Some('}')) if is_after_brace_in_spec(mistake.statement) => hint(
            "this `}` has no opening `{`",
            "a format spec cannot have `{…}` in it, so write `format(x, f\">{width}\")`; for the brace itself, write `}}`",
        ),
        (Rule::missing_quote, Some('}')) => {
            hint("this `}` has no opening `{`", "for the brace itself, write `}}`")
        }
        (Rule::missing_quote, _) => hint("this string is never closed", "add the `\"` on the same line"),
        (Rule::missing_value, Some('"')) if mistake.found.ends_with("\\\"") => hint(
            "this string is never closed, because `\\\"` means a quote inside it",
            r"single quotes keep backslashes, as in 'C:\data\'",
        ),
        (Rule::missing_value, Some(quote @ ('"' | '\''))) => {
            hint("this string is never closed", format!("add the `{quote}` on the same line"))
        }
        (Rule::missing_value | Rule::missing_name, Some('`')) => {
            hint("this name is empty or never closed", "put it between two backquotes on one line")
        }
        (Rule::missing_value, Some('/')) if mistake.found == "/" => {
            hint("this regex is never closed", r"end it with `/`; to match the character `[`, write `\[`")
        }
        (Rule::missing_end, Some(')' | ']' | '}')) => hint(
            format!("this `{}` has no opening bracket", mistake.found),
            "remove it, or add its opening bracket",
        ),
        _ => None,
    }
}

/// Recognises a statement that starts with the wrong word or symbol.
fn statement(mistake: &Mistake) -> Option<Error> {
    let so_far = mistake.statement.trim();
    let first = first_word(so_far);
    if so_far.is_empty() {
        let before = mistake.source.get(..mistake.position).unwrap_or_default().trim_end();
        let ends_with_semicolon =
            before.ends_with(';') && !before.lines().next_back().is_some_and(|line| line.contains('#'));
        return match mistake.found {
            "|" if ends_with_semicolon => {
                hint("the `;` before this `|` ends the statement", "remove the `;`")
            }
            "|" => hint("no rows come before this `|`", "start with a source, such as `load \"in.txt\"`"),
            "and" | "or" | "+" | "*" | "??" | "," | "." | "by" | "on" | "with" | "per" | "as" => hint(
                format!("a statement cannot start with `{}`", mistake.found),
                "a statement continues on the next line after `|`, `,` or an operator, and inside brackets",
            ),
            _ => None,
        };
    }
    if mistake.found == "=" && first == so_far {
        return hint("a name is defined with `let`", format!("write `let {first} = …`"));
    }
    if !mistake.stage.is_empty() || !mistake.bracket.is_empty() || so_far.contains('|') {
        return None;
    }
    if stage_names().any(|name| name == first) {
        return hint(
            format!("`{first}` is a stage, so it needs rows as input"),
            format!("put `|` before it, after a source: `load \"in.txt\" | {first} …`"),
        );
    }
    word_of_other_language(first).or_else(|| {
        let meant =
            closest_name(first, ["load", "let", "param", "fn", "use"]).filter(|meant| *meant != first)?;
        hint(format!("no statement starts with `{first}`"), format!("did you mean `{meant}`?"))
    })
}

fn help_among(table: &[(&[&str], &'static str)], word: &str) -> Option<&'static str> {
    let lower = word.to_lowercase();
    table.iter().find(|(words, _)| words.contains(&lower.as_str())).map(|(_, help)| *help)
}

fn word_of_other_language(word: &str) -> Option<Error> {
    let help = help_among(WORDS_OF_OTHER_LANGUAGES, word).or_else(|| help_for_mapreduce_name(word))?;
    hint(format!("mrflow has no `{word}`"), help)
}

/// Recognises a word after `|` that is not a stage.
fn stage(mistake: &Mistake) -> Option<Error> {
    let word = first_word(mistake.found);
    if mistake.missing != Rule::missing_stage || word.is_empty() {
        return None;
    }
    let own_stages: Vec<_> = definition_hints::function_names(mistake.source).collect();
    let error = unknown_stage(word, &own_stages);
    let is_keyword = RESERVED.contains(&word) || matches!(word, "load" | "let" | "param" | "fn" | "use");
    if !definition_hints::has_library(mistake.source) || is_keyword {
        return Some(error);
    }
    let help = error.help.clone().unwrap_or_default();
    Some(
        error.with_help(format!(
            "if it is from a library, put its arguments in brackets: `| {word}(…)`\n{help}"
        )),
    )
}

/// The error for a word after `|` that is neither a built-in stage nor one of the script's `own_stages`.
pub fn unknown_stage(word: &str, own_stages: &[&str]) -> Error {
    let message = format!("there is no stage called {}", show_token(word));
    // In Hadoop's `context.write(…)`, the first word is the known one.
    let before_dot = word.split('.').next().unwrap_or(word);
    if let Some(help) =
        help_for_mapreduce_name(before_dot).or_else(|| help_among(STAGES_OF_OTHER_TOOLS, word))
    {
        return Error::new(message).with_help(help);
    }
    let known = match word {
        "fn" => hint(
            "`fn` starts a statement, so it cannot follow `|`",
            "define it on a line above, as in `fn tidy(rows) = rows | …`, and then write `| tidy`",
        ),
        "use" => hint(
            "`use` starts a statement, so it cannot follow `|`",
            "put `use \"clean.mr\"` on a line above, and then call a stage of that library by its name",
        ),
        "load" | "let" | "param" => hint(
            format!("`{word}` starts a statement, so it cannot follow `|`"),
            "remove the `|` before it; to add the rows of another source, use `union`",
        ),
        "lower" | "upper" | "trim" | "replace" | "len" | "round" | "words" | "number" | "extract" => hint(
            format!("`{word}` is a function, not a stage"),
            format!("call it inside a stage, as in `set line = {word}(…)`"),
        ),
        "left" | "full" | "semi" | "anti" | "cross" | "asof" => {
            hint(format!("expected `join` after `{word}`"), format!("write `{word} join SOURCE …`"))
        }
        _ => word_of_other_language(word),
    };
    // Of two equally close names the first wins, and the script's own stage is the likelier one.
    let mut stages = own_stages.to_vec();
    stages.extend(stage_names());
    known.unwrap_or_else(|| {
        Error::new(message).with_help(match closest_name(word, stages.iter().copied()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("the stages are {}", stages.join(", ")),
        })
    })
}

/// Recognises operators and punctuation from other languages.
fn symbol(mistake: &Mistake) -> Option<Error> {
    let after_value = matches!(
        mistake.missing,
        Rule::missing_end | Rule::missing_close | Rule::missing_then | Rule::missing_else
    );
    let unknown = |symbol: &str, help: &str| hint(format!("mrflow has no `{symbol}`"), help);
    match (mistake.previous, mistake.found) {
        (_, "&&") => unknown("&&", "write `and`"),
        (_, "&") => unknown("&", "write `and`; for the bits of numbers, `bit_and(a, b)`"),
        ("<", "<") => unknown("<<", "write `shift_left(x, n)`"),
        (">", ">") => {
            unknown(">>", "write `shift_right(x, n)`; to add rows to a folder, end `store` with `append`")
        }
        (_, "||") => unknown("||", "write `or`; to join text, use `concat(a, b)`"),
        (_, "|>") => unknown("|>", "stages are joined by a plain `|`"),
        (_, "!") => unknown("!", "write `not`, as in `not done` or `not line ~ /x/`"),
        (_, "^") | ("*", "*") => hint("mrflow has no operator for powers", "write `pow(x, 2)`"),
        (_, "?") => unknown("?", "write `if a then b else c`, or `x ?? default`"),
        (_, "$") => unknown(
            "$",
            "write the name of a field or `param` without `$`; `fields a, b` gives names to the pieces of a line",
        ),
        (_, "\\") => {
            unknown("\\", "to continue a statement, end the line with `|`, or start the next line with `|`")
        }
        ("<", ">") => unknown("<>", "write `!=`"),
        ("==", "=") => unknown("===", "write `==`"),
        ("-", ">") => unknown("->", "stages are joined by `|`, and a small function is `x => x + 1`"),
        (_, "=") if after_value && mistake.rest.starts_with("=~") => unknown("=~", "write `line ~ /regex/`"),
        (_, "=") if after_value => hint("`=` gives a name, and does not compare", "to compare, write `==`"),
        (_, "=>") if after_value && mistake.bracket != "{" => hint(
            "`=>` belongs in `match`, or in an argument such as `xs.map(x => x + 1)`",
            "a stage uses fields by name, as in `where age >= 18`; `fn` defines a function",
        ),
        (_, ":") if mistake.bracket == "[" => hint("a slice is written with `..`", "write `s[2..5]`"),
        ("+", "=") if mistake.stage == "counter" => hint(
            "mrflow has no `+=`",
            "write `counter rows = count()` or `counter odd = count_if(n % 2 == 1)`",
        ),
        (_, "*") | ("(", ")") if mistake.stage == "count" => {
            hint("the stage `count` needs no argument to count rows", "write `count`, or `count by FIELD`")
        }
        ("(", "*") => unknown("*", "count rows with `count()`"),
        (name, "(") if after_value && !name.is_empty() && first_word(name) == name => {
            hint("there must be no space between a function's name and `(`", format!("write `{name}(…)`"))
        }
        _ => None,
    }
}

/// Recognises a word in the wrong place.
fn word(mistake: &Mistake) -> Option<Error> {
    let Mistake { missing, found, stage, .. } = *mistake;
    let lower = found.to_lowercase();
    let after = mistake.rest[found.len()..].trim_start_matches(' ');
    match missing {
        Rule::missing_name if found.starts_with(['"', '\'']) => {
            let name = name_as_written(found.trim_matches(['"', '\'']));
            return hint("a name does not go in quotes", format!("write {name}"));
        }
        Rule::missing_name | Rule::missing_value if RESERVED.contains(&found) => {
            let used_as_name = after.starts_with(['=', ',', '>', '<']) || missing == Rule::missing_name;
            if !used_as_name {
                return None;
            }
            return hint(
                format!("`{found}` is a reserved word"),
                format!("to use it as a name, keep the backquotes around it: `{found}`"),
            );
        }
        Rule::missing_name | Rule::missing_value => return None,
        _ => {}
    }
    if lower != found && (RESERVED.contains(&lower.as_str()) || matches!(lower.as_str(), "desc" | "asc")) {
        return hint("keywords are written in lower case", format!("write `{lower}`"));
    }
    if !matches!(missing, Rule::missing_end | Rule::missing_close) {
        return None;
    }
    match (found, stage) {
        ("per", "count" | "sum" | "min" | "max" | "avg" | "reduce" | "pivot") => {
            return hint(format!("`{stage}` groups with `by`"), "write `by` instead of `per`");
        }
        ("per", "where" | "map" | "emit") => {
            return hint(
                format!("`{stage}` sees one row at a time, so it has no `per`"),
                format!(
                    "compute the result of the group first, as in `set m = median(x) per k`, and then use `m` in `{stage}`"
                ),
            );
        }
        ("desc" | "asc", "top") => {
            return hint(
                "`top` always gives the largest values first",
                format!("remove `{found}`; for the smallest values, write `sort by FIELD | take N`"),
            );
        }
        ("over", _) => {
            return hint(
                "`over` belongs directly after an item of `scan`, and before `per`",
                "write `scan s = sum(n) over 20 per k`; for the result of a whole group, write `set s = sum(n) per k`",
            );
        }
        ("by", "set" | "scan" | "take") => {
            return hint(format!("`{stage}` groups with `per`"), "write `per` instead of `by`");
        }
        _ => {}
    }
    if stage == "rename" && matches!(found, "as" | "to") {
        return hint("the new name comes first", "write `rename new = old`");
    }
    if found == "as" && matches!(stage, "map" | "set" | "reduce" | "scan" | "pivot") {
        return hint("the name of a result comes before its expression", "write `total = price * qty`");
    }
    if stage_names().any(|name| name == found) && matches!(mistake.bracket, "" | "(") {
        return hint(format!("a `|` is missing before `{found}`"), format!("write `| {found}`"));
    }
    let last_line = mistake.statement.lines().last().unwrap_or_default();
    if last_line.contains(" // ") {
        return hint("`//` divides, and does not start a comment", "start a comment with `#`");
    }
    word_of_other_language(found).or_else(|| {
        let lists_names = matches!(stage, "fields" | "map" | "drop" | "distinct");
        let is_name = |token: &str| !token.is_empty() && name_as_written(token) == token;
        let previous = mistake.previous;
        if !is_name(previous) || !is_name(found) {
            return None;
        }
        if !lists_names {
            // Two words such as `Order Date` are probably one header.
            let is_capitalized =
                |word: &str| word.starts_with(char::is_uppercase) && word != word.to_uppercase();
            if stage.is_empty() || !is_capitalized(previous) || !is_capitalized(found) {
                return None;
            }
            return hint(
                "a name with a space in it goes in backquotes",
                format!("write `{previous} {found}`, and keep the backquotes"),
            );
        }
        hint(
            format!("a `,` is missing before {}", show_token(found)),
            format!("a single name with a space in it goes in backquotes: `{previous} {found}`"),
        )
    })
}
