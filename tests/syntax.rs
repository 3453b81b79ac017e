//! The parser on scripts that are right, on its limits, and on scripts mangled at random.

mod common;
#[path = "common/mutations.rs"]
mod mutations;

use std::{env, thread};

use common::project;
use mrflow::error::{Kind, Result, Span};
use mrflow::syntax::tree::{Expr, ExprKind, StatementKind};
use mrflow::syntax::{
    MAX_DEPTH, MAX_NESTING, MAX_SCRIPT_BYTES, MAX_STAGES, RESERVED, STAGES, name_as_written, parse,
};
use mrflow::{Session, Settings};
use mutations::{STACK_BYTES, files};
use regex::Regex;

const SCRIPTS: &[&str] = &[
    r#"rows | split " " | split /,|\s+/i | split line on "," | split text | split as word | split"#,
    r#"rows | split line /[^/]\// as part | split on sep | split f"{a}" | split regex(a)"#,
    r#"rows | fields from, to: number, _, ...rest from line on "\t" | parse raw with /(?<a>.)/ | parse re"#,
    "rows | count | count x | sum x by k, j = n % 2 | sum by k | sum overall | max count | min(x) by top",
    "rows | map count, key = load - 1, `Order ``Date` = 销量.in | set let = sum(n) per k | drop a, file",
    "rows | explode xs as x | emit x | emit x, 2 | reduce sum(x), n = count() overall | scan n = count() per k",
    "rows | distinct | distinct a, b | sort by a desc, desc asc, b | take 1 per k | top 2 by top per k",
    r#"try load "a" as csv with null = "NA", skip = 1 | left join load "b" with header = false on k, a == b"#,
    r#"rows | cross join b | anti join (b | take 1) | union try load ["a", 'C:\b'] | try where try(x) > 1"#,
    r#"rows | expect load "a" with header = false, order = false | expect [] with tolerance = 1e-9"#,
    "rows | repeat 3 as prev (prev | count) until stable | repeat n as p(p) until stable > 1",
    r#"rows | stream ["cat"] | stream mapper ["m"] reducer ["r"] into 2 | stream mapper"#,
    "rows | partition by key % 4 | partition by each % 2 into 2 | partition into 3 | partition by each a, b",
    r#"rows | partition by match key { "a", "b" => 0, -1 => 1, _ => 2, } | store out as text overwrite"#,
    r#"param a; param b = 1_000.50; fn f(x, y) = x; fn g() = 1; let let = f"{{{a}}}\u{4e2d}\x01"; load a"#,
    r#"f({by: 1, "a b": null}, s[15..19], s[..2], s[1..], r["a"].b, xs.fold((a, b) => a).map(x => true))"#,
];

fn tree(script: &str) -> String {
    let statements = parse(script, 0).unwrap_or_else(|error| panic!("{script}: {error:?}"));
    let mut text = format!("{:?}", statements.iter().map(|statement| &statement.kind).collect::<Vec<_>>());
    for (clutter, instead) in [
        (r", span: Span \{[^}]*\}|, has_try: false", ""),
        (r#"Name \{ text: ("[^"]*") \}"#, "$1"),
        (r"Expr \{ kind: ", "{ "),
        (r"Stage \{ kind: ", "\n  | { "),
    ] {
        text = Regex::new(clutter).unwrap().replace_all(&text, instead).into_owned();
    }
    text.replace(" \n", "\n")
}

#[test]
fn every_form_has_its_tree() {
    let trees: Vec<_> = SCRIPTS.iter().map(|script| format!("{script}\n{}\n", tree(script))).collect();
    insta::assert_snapshot!(trees.join("\n"));
}

#[test]
fn operators_bind_in_order() {
    for (plain, bracketed) in [
        ("a or b and not c == d ?? e + f * -g.h", "a or (b and (not (c == (d ?? (e + (f * (-(g.h))))))))"),
        ("-a * b + c ?? d < e and f or g", "((((((-a) * b) + c) ?? d) < e) and f) or g"),
        ("a - b - c // d % e / f", "(a - b) - (((c // d) % e) / f)"),
        ("not a in b and c not in d", "(not (a in b)) and (not (c in d))"),
        ("if a then b else if c then d else e or f", "if a then b else (if c then d else (e or f))"),
        ("1 + if a then b else c + d", "1 + (if a then b else (c + d))"),
        ("a / b / c ~ /d/", "((a / b) / c) ~ (/d/)"),
    ] {
        assert_eq!(tree(plain), tree(bracketed), "{plain}");
    }
}

#[test]
fn statements_go_on_over_lines() {
    let expected = tree("let a = rows | map b, c = f(1 + 2, [3]) | where if b then c else d; a");
    let script = "\u{feff}# first\nlet a = # why\n rows |\n map b,\n c =\n f(\n1\n + 2, # two\n [3,\n],\n)\n\n\
                  # between\n | where if b\n then c\n else\n d\n\na # last";
    for line_end in ["\n", "\r\n", "\r"] {
        assert_eq!(tree(&script.replace('\n', line_end)), expected);
    }
    assert_eq!(parse("a\n[1]\n(b)\n-c\niffy\nd", 0).unwrap().len(), 6);
    assert!(parse(" # nothing\n;;", 0).unwrap().is_empty());
}

#[test]
fn spans_count_from_the_whole_source_and_leave_out_comments() {
    let source = "earlier\n销 | try take (1 + 2)  # why\n | count  # end\n";
    let statements = parse(source, 8).unwrap();
    let text = |span: Span| &source[span.start..span.end];
    let StatementKind::Evaluate(Expr { kind: ExprKind::Pipeline { source: rows, stages }, .. }) =
        &statements[0].kind
    else {
        panic!("not a pipeline");
    };
    assert_eq!([rows.span, stages[0].span, stages[1].span].map(text), ["销", "try take (1 + 2)", "count"]);
    assert_eq!(text(parse("earlier\na | cuont x", 8).unwrap_err().span.unwrap()).len(), "cuont".len());
}

#[test]
fn a_script_is_incomplete_when_another_line_can_finish_it() {
    let kind = |script: &str| parse(script, 0).unwrap_err().kind;
    for script in
        ["a |", "a | # c\n", "let a =", "f(1,", "[{a: 1}", "1 +", "a | map b,", "if a then b", "(a | sort"]
    {
        assert_eq!(kind(script), Kind::Incomplete, "{script}");
    }
    for script in ["a | sort by", "\"open", "f(1]", "a | nonsense x"] {
        assert_eq!(kind(script), Kind::Failure, "{script}");
    }
}

#[test]
fn names_are_written_so_that_they_read_back() {
    assert_eq!(["count", "销量", "by", "a b"].map(name_as_written), ["count", "销量", "`by`", "`a b`"]);
    for name in RESERVED.iter().chain(&["1st", "a`b", "a.b", "_x"]) {
        let statements = parse(&format!("param {}", name_as_written(name)), 0).unwrap();
        assert!(matches!(&statements[0].kind, StatementKind::Param { name: read, .. } if read.text == *name));
    }
    for word in RESERVED {
        assert!(parse(&format!("param {word}"), 0).is_err(), "{word}");
    }
}

#[test]
fn every_example_parses_and_shows_its_stage() {
    for stage in STAGES {
        assert!(parse(stage.example, 0).is_ok() && stage.example.contains(stage.name), "{}", stage.name);
    }
}

#[test]
fn every_benchmark_job_parses() {
    let jobs: Vec<_> = files("benches/**/*.mr");
    assert!(!jobs.is_empty());
    for job in jobs {
        assert_eq!(parse(&job, 0).err(), None, "{job}");
    }
}

#[test]
fn limits_are_exact() {
    let check = |limit: usize, script: &dyn Fn(usize) -> String| {
        assert_eq!(parse(&script(limit), 0).err(), None);
        for size in [limit + 1, limit * 20] {
            let message = parse(&script(size), 0).unwrap_err().message.clone();
            assert!(message.contains(&format!("more than {limit}")), "{message}");
        }
    };
    let all = move || {
        for (open, close) in [
            ("(", ")"),
            ("[", "]"),
            ("f(x => ", ")"),
            ("f\"{", "}\""),
            ("if ", " then 1 else 2"),
            ("a | union (", ")"),
        ] {
            check(MAX_NESTING, &|size| format!("{}a{}", open.repeat(size), close.repeat(size)));
        }
        for (before, after) in [("", "+1"), ("", ".b"), ("-", ""), ("not ", ""), ("if a then b else ", "")] {
            check(MAX_DEPTH, &|size| format!("{}a{}", before.repeat(size), after.repeat(size)));
        }
        check(MAX_STAGES, &|size| format!("a{}", "|count".repeat(size)));
        assert!(parse(&"#".repeat(MAX_SCRIPT_BYTES), 0).is_ok());
        assert!(parse(&"#".repeat(MAX_SCRIPT_BYTES + 1), 0).unwrap_err().message.contains("longer"));
    };
    thread::Builder::new().stack_size(STACK_BYTES).spawn(all).unwrap().join().unwrap();
}

#[test]
fn what_doubles_at_each_step_is_refused_before_it_fills_memory() {
    let steps = |count: usize, step: &dyn Fn(usize) -> String| (0..count).map(step).collect::<String>();
    let scripts = |doublings: usize, calls: usize| {
        let lets = |value: &str| {
            let step = |n: usize| format!("let a{} = {}\n", n + 1, value.replace('a', &format!("a{n}")));
            format!("let a0 = 1\n{}[1] | map x = a{doublings}", steps(doublings, &step))
        };
        [
            (lets("{x: a, y: a}"), "20000 fields within it"),
            (
                format!("[1] | map a = value{}", " | map a = {x: a, y: a}".repeat(doublings)),
                "20000 fields within it",
            ),
            (lets("[a, a]").replace("a0 = 1", "a0 = range(0, 10000)"), "too large"),
            (format!("[{}]", steps(calls, &|n| format!("'a' ~ regex('{n}'),"))), "at most 100 times"),
        ]
    };
    let check = |script: &str| Session::new(Settings::default()).unwrap().check(script).map(drop);
    for (script, _) in scripts(8, 100) {
        assert_eq!(check(&script), Ok(()), "{script}");
    }
    for (script, complaint) in scripts(60, 101) {
        let message = check(&script).unwrap_err().message.clone();
        assert!(message.contains(complaint), "{message}");
    }
}

/// Does everything to a script except run it: parses, binds, optimizes and plans its jobs.
fn compile(script: &str, settings: &Settings) -> Result<()> {
    let mut session = Session::new(settings.clone()).unwrap();
    for mut plan in session.check(script)?.into_iter().filter_map(|statement| statement.plan) {
        session.compile(&mut plan);
    }
    Ok(())
}

#[test]
fn mangled_scripts_never_panic_or_hang() {
    let folder = common::Folder::with_copy(project("tests/scripts/data"), ".");
    folder.copy(project("examples"), "examples");
    // Scripts name their files by relative paths. No other test here does.
    env::set_current_dir(folder.path()).unwrap();
    let settings = Settings { threads: 1, sandbox: Some(folder.path().into()), ..Settings::default() };
    let (mut cases, mut compiled) = (0, 0);
    mutations::fuzz_with(SCRIPTS, 3000, |script| {
        cases += 1;
        match parse(script, 0).and_then(|_| compile(script, &settings)) {
            Ok(()) => compiled += 1,
            Err(error) => {
                let span = error.span.unwrap_or_else(|| panic!("{error:?} has no place"));
                assert!(script.get(span.start..span.end).is_some(), "{error:?}");
            }
        }
    });
    env::set_current_dir(project("")).unwrap();
    assert!(compiled > cases / 50, "too few scripts get past the binder");
}

#[test]
fn many_large_regexes_are_refused_and_many_small_ones_are_not() {
    let script = |regex: &str| format!("[{}]", vec![regex; 2000].join(", "));
    assert_eq!(
        mrflow::syntax::parse(&script(r"/\w{100}/"), 0).unwrap_err().message,
        "this regex is too large"
    );
    assert!(mrflow::syntax::parse(&script("/a+b/"), 0).is_ok());
}
