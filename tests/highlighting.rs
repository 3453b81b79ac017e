//! Compares the editors' grammars with the parser's.
//!
//! The ignored tests need other programs: Node after `npm ci` in `grammar/vscode`, and Vim or Neovim.
//! `VIM_PROGRAM` names the editor, if it is not `vim`.

mod common;

use std::collections::BTreeSet;
use std::fs;
use std::process::{Command, Stdio};

use mrflow::session::on_large_stack;
use mrflow::syntax::{STAGES, parse};
use pest::Parser;
use pest::iterators::Pair;
use regex::Regex;
use serde_json::Value;

use self::common::{Folder, Run, files_below, project};

#[derive(pest_derive::Parser)]
#[grammar = "grammar/mr.pest"]
struct Grammar;

/// Keywords as names, and slashes of both kinds, in the places where they are hard to tell apart.
const HARD_CASES: &str = r##"
use "lib/clean.mr" as c; use 'other.mr'
param from = 1; param over
let load = 2; let use = use + param + fn
fn per_core(load, n) = load/n
fn bmi(w, h) = let m = h / 100; w / (m * m) / 2
fn big(rows, field) = rows   # it's "a comment" | split
  | where field >= 1_000.5e-3 and not by_day or .5 < x[1..2] // 3
t | count count by count | sum sum overall | min desc | max from | avg over by load | c.big(3) | tidy
t | sort by desc desc, load asc, `a b` desc, f(x) desc | top 3 by top per each | take append
t | map from, over, until, for, stable, left, 销量 = é / 2 / 3, split = split / 2, o = x.on / 2 / x.if
t | split /,/ | split line /"/ as w | split/#/ | split on /'/ | split line on/[/"]/i | parse line with /(?<a>\/)/
t | fields from, over: number, ...rest from line on /\s+/ | drop /^a/, b | where a ~ /x/ and (a) / b / c > 1
t | left asof join (load "a" as csv with null = "", skip = 1) on left == full | asof left join u | cross join load p
t | semi join u | anti join u on a | full join u | union try load 'b' else store "bad" | left | bar
t | emit (load, 1) for w in ws if w not in xs | combine sum(value) | reduce emit (key, 1) | reduce emit
t | emit (w, 1)
  for w in split(line)
  if true
t | scan s = sum(load) over 3, load over 2 | set r = {on: 1, if: null, "k": false} | distinct | describe
t | repeat 3 as prev (prev | rename a = b) until stable | repeat 3 as p (p) until stable > 1
t | stream mapper ["a"] reducer ["b"] into 2 | stream mapper | counter n = count() | pivot sum(n) on k
t | partition by each city | partition by each | partition by each into 2 | store "o" overwrite
t | plot bars n | plot bar | plot line(x) | plot lines by line | plot histogram | store append append
t | try explode xs as x else store "bad" | unpivot /^a/ as k, v | expect [try(1), match a { 1 => 2, _ => 3 }]
t |   # The stage is on a later line.

  where (a
    / b / c) > 1
count
f"{{a}} {a / b:,.2f} \" {if x then "y" else 'z'} { {k: 1}.k :#>5} # {xs.map(x => x * 2)}" == 'C:\' + "\\"
`a "b` / `c``d # e` / 2
"##;

fn read(path: &str) -> String {
    fs::read_to_string(project(path)).unwrap()
}

fn remove(pattern: &str, text: &str) -> String {
    Regex::new(pattern).unwrap().replace_all(text, " ").into()
}

/// The first group of each match.
fn find_all(pattern: &str, text: &str) -> BTreeSet<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].into()).collect()
}

fn words_of_parser() -> BTreeSet<String> {
    // File extensions only help to find a path without quotes.
    let rules = remove(r"(?m)^\s*//.*|^extension .*", &read("grammar/mr.pest"));
    find_all(r#""([a-z]{2,})""#, &rules)
}

/// The words that some patterns name. `bars?` counts as `bar`, which is how the parser's grammar has it.
fn words_of_patterns(patterns: &str) -> BTreeSet<String> {
    let without_escapes = remove(r"\\.|\[[^\]]*\]", &patterns.replace(r"\ze", " "));
    find_all("([a-z]{2,})", &without_escapes.replace("s?", " "))
}

fn textmate_patterns(rule: &Value) -> String {
    match rule {
        Value::Array(rules) => rules.iter().map(textmate_patterns).collect(),
        Value::Object(members) => members
            .iter()
            .map(|(key, value)| match (key.as_str(), value) {
                ("match" | "begin" | "end", Value::String(pattern)) => format!("{pattern}\n"),
                _ => textmate_patterns(value),
            })
            .collect(),
        _ => String::new(),
    }
}

#[track_caller]
fn assert_has_the_parsers_words(words: &BTreeSet<String>) {
    let wanted = words_of_parser();
    assert!(STAGES.iter().filter(|stage| stage.follows_pipe()).all(|stage| wanted.contains(stage.name)));
    let missing: Vec<_> = wanted.difference(words).collect();
    let unknown: Vec<_> = words.difference(&wanted).collect();
    assert!(missing.is_empty() && unknown.is_empty(), "missing: {missing:?}, unknown: {unknown:?}");
}

#[test]
fn the_textmate_grammar_has_the_parsers_words_and_no_others() {
    let grammar = serde_json::from_str(&read("grammar/mr.tmLanguage.json")).unwrap();
    assert_has_the_parsers_words(&words_of_patterns(&textmate_patterns(&grammar)));
}

#[test]
fn the_vim_syntax_has_the_parsers_words_and_no_others() {
    let code = remove(r#"(?m)^".*"#, &read("grammar/vim/syntax/mrflow.vim").replace("''", ""));
    let definitions = code.split_once("let s:name").unwrap().1;
    // The other texts are the names of groups, and options.
    let definitions = remove(r"'mrflow\w+'|'( nextgroup|contain)[^']*'|\x22'.*\x22", definitions);
    let texts = Vec::from_iter(find_all("'([^'\n]*)'", &definitions));
    assert_has_the_parsers_words(&words_of_patterns(&texts.join("\n")));
}

/// So that the comparisons below see each word in its place.
#[test]
fn the_hard_cases_use_every_word_as_a_keyword() {
    let kinds = kinds_by_parser(HARD_CASES);
    let keywords =
        HARD_CASES.bytes().zip(kinds).map(|(byte, kind)| if kind == b'k' { byte as char } else { ' ' });
    let used =
        find_all(r"(\w+)", &String::from_iter(keywords).replace("bars", "bar").replace("lines", "line"));
    assert_has_the_parsers_words(&used);
}

#[test]
#[ignore = "needs Node"]
fn vs_code_colours_scripts_as_the_parser_reads_them() {
    compare_with_parser(|folder| {
        let mut node = Command::new("node");
        node.arg(project("grammar/vscode/test/print-kinds.mjs")).arg(folder.path().join("all.mr"));
        Run::of(&mut node).printed().into()
    });
}

#[test]
#[ignore = "needs Vim or Neovim"]
fn vim_colours_scripts_as_the_parser_reads_them() {
    compare_with_parser(|folder| {
        let mut vim = Command::new(std::env::var("VIM_PROGRAM").unwrap_or("vim".into()));
        vim.args(["-N", "-u", "NONE", "-i", "NONE", "-n", "-es", "-S"])
            .arg(project("grammar/vim/test/write-kinds.vim"));
        Run::of(vim.current_dir(folder.path()).stdin(Stdio::null())).printed();
        fs::read_to_string(folder.path().join("kinds.txt")).unwrap()
    });
}

/// `find_kinds` gives an editor's view of the file `all.mr`, in the letters of [`kinds_by_parser`].
fn compare_with_parser(find_kinds: impl Fn(&Folder) -> String) {
    let scripts = scripts();
    assert!(scripts.len() > 100);
    let text = scripts.concat();
    let expected: Vec<_> = scripts.iter().flat_map(|script| kinds_by_parser(script)).collect();
    let folder = Folder::new();
    folder.write("all.mr", &text);
    let found = find_kinds(&folder);
    assert_eq!(found.trim_end().lines().count(), text.trim_end().lines().count());

    let mut differences = String::new();
    let mut start = 0;
    for (line, found) in text.lines().zip(found.lines()) {
        let expected = str::from_utf8(&expected[start..start + line.len()]).unwrap();
        start += line.len() + 1;
        let is_same = |(at, byte): (usize, u8)| byte == b' ' || found.get(at..=at) == expected.get(at..=at);
        if !line.bytes().enumerate().all(is_same) {
            differences += &format!("\n{line}\n{expected} (parser)\n{found} (editor)\n");
        }
    }
    assert!(differences.is_empty(), "{differences}");
}

/// The hard cases, and the scripts of the examples, the benchmarks and the book that have no syntax error.
fn scripts() -> Vec<String> {
    let mut scripts = vec![HARD_CASES.to_owned()];
    for (name, text) in
        ["examples", "benches/jobs", "book/src"].iter().flat_map(|name| files_below(&project(name)))
    {
        if name.ends_with(".mr") {
            scripts.push(format!("{}\n", text.trim_end()));
        } else if name.ends_with(".md") {
            scripts.extend(find_all(r"(?ms)^```mr[^\n]*\n(.*?)^```", &text));
        }
    }
    scripts.retain(|script| script == HARD_CASES || on_large_stack(|| parse(script, 0)).is_ok());
    scripts
}

/// A letter for each byte: `k` for a keyword, `s` for a text, `r` for a regex, `d` for a number, `c` for a comment
/// and `.` for the rest.
fn kinds_by_parser(script: &str) -> Vec<u8> {
    let mut kinds = vec![b'.'; script.len()];
    let mut is_token = vec![false; script.len()];
    on_large_stack(|| {
        // A pair comes before the pairs inside it, so the innermost one decides.
        for pair in Grammar::parse(Rule::script, script).unwrap().flatten() {
            let span = pair.as_span().start()..pair.as_span().end();
            if let Some(kind) = kind_of(&pair) {
                kinds[span.clone()].fill(kind);
                is_token[span].fill(pair.as_rule() != Rule::hole);
            }
        }
        Ok(())
    })
    .unwrap();
    // The parse tree has no comments. One starts at each `#` that is in no token.
    let mut is_comment = false;
    for (position, byte) in script.bytes().enumerate() {
        is_comment = byte != b'\n' && (is_comment || byte == b'#' && !is_token[position]);
        if is_comment {
            kinds[position] = b'c';
        }
    }
    kinds
}

fn kind_of(pair: &Pair<Rule>) -> Option<u8> {
    let rule = format!("{:?}", pair.as_rule());
    assert!(!rule.starts_with("missing_"), "{rule} before {}", pair.as_str());
    Some(match pair.as_rule() {
        Rule::string | Rule::raw_string | Rule::format => b's',
        Rule::regex => b'r',
        Rule::number => b'd',
        Rule::hole | Rule::format_spec | Rule::name | Rule::any_name => b'.',
        Rule::aggregate | Rule::join_kind | Rule::plot_kind | Rule::constant => b'k',
        Rule::infix if pair.as_str().starts_with(char::is_alphabetic) => b'k',
        _ if rule.starts_with("kw_") => b'k',
        _ => return None,
    })
}
