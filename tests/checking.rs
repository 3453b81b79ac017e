//! `mrflow check` finds each independent mistake, and nothing that only follows from one.

mod common;
#[path = "common/mutations.rs"]
mod mutations;

use std::fmt::Write;
use std::sync::{Arc, LazyLock};

use common::{Folder, Run, paths_below, project};
use mrflow::error::Span;
use mrflow::plan::FileCatalog;
use mrflow::session::{Code, Diagnosis, Severity, on_large_stack};
use mrflow::storage::MemoryFileSystem;
use mrflow::syntax::parts::{NameRole, Part};
use mrflow::syntax::tree::{ExprKind, StageKind};
use mrflow::syntax::{MAX_ERRORS, MAX_SCRIPT_BYTES, parse, parse_all};
use mrflow::{Session, Settings};

const LIBRARIES: [(&str, &str); 4] = [
    ("clean.mr", "let spare = load 'absent.csv'\nfn big(rows, field, limit) = rows | where field >= limit"),
    ("lib/text.mr", "let limit = 2\nfn tidy(rows) = rows | distinct"),
    (
        "broken.mr",
        "fn one(x) = x +* 1\nfn two(x) = lowr(x)\nlet three = 'a' + 1\nrange(1, 3)\nfn good(x) = x + 1\nuse 'broken.mr' as again",
    ),
    ("needs.mr", "param path\nlet rows = load path"),
];

static FILES: LazyLock<Arc<MemoryFileSystem>> = LazyLock::new(|| {
    let files = MemoryFileSystem::default();
    for (folder, prefix) in [("tests/scripts/data", ""), ("examples/data", "examples/data/")] {
        for (name, path) in paths_below(&project(folder)) {
            files.put(format!("{prefix}{name}"), std::fs::read(path).unwrap()).unwrap();
        }
    }
    files.put("a.csv", "name,city,price\nAnn,Oslo,3\n").unwrap();
    LIBRARIES.iter().for_each(|(name, text)| files.put(name, *text).unwrap());
    Arc::new(files)
});

fn session() -> Session {
    static SETTINGS: LazyLock<Settings> = LazyLock::new(|| Settings { threads: 1, ..Settings::default() });
    Session::with_files(SETTINGS.clone(), FILES.clone()).unwrap()
}

/// The line of each error.
fn error_lines(script: &str) -> Vec<usize> {
    let diagnosis = session().diagnose(script).unwrap();
    let errors = diagnosis.diagnostics.iter().filter(|found| found.code.severity() == Severity::Error);
    errors.map(|found| found.error.span.unwrap().line_in(script)).collect()
}

fn describe(script: &str) -> String {
    let mut session = session();
    let mut text = format!("{script}\n");
    for found in session.diagnose(script).unwrap().diagnostics {
        let span = found.error.span.unwrap();
        let place = session.sources().locate(span).unwrap();
        let marked = &session.source()[span.start..span.end];
        writeln!(text, "  => {place}, ⟦{marked}⟧ {}: {}", found.code.name(), found.error.message).unwrap();
    }
    text
}

#[test]
fn each_script_gets_its_diagnostics() {
    let scripts = std::fs::read_to_string(project("tests/checking/scripts.txt")).unwrap();
    let report: Vec<_> = scripts.trim_end().split("\n\n").map(describe).collect();
    insta::assert_snapshot!(report.join("\n"));
}

/// The project's scripts that have no mistake, and whose inputs are all known.
static VALID_SCRIPTS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let is_valid = |script: &String| {
        session().check(script).is_ok_and(|checked| checked.iter().all(|statement| statement.plan.is_some()))
    };
    let mut scripts: Vec<_> = mutations::seeds().into_iter().filter(is_valid).collect();
    scripts.dedup();
    assert!(scripts.len() > 200);
    scripts
});

/// Runs a test on `count` of the valid scripts, or on many more if `MRFLOW_FUZZ_SECONDS` is set.
fn with_valid_scripts(count: usize, test: impl Fn(&str, &mut fastrand::Rng) -> Option<String> + Sync) {
    let count = if std::env::var_os("MRFLOW_FUZZ_SECONDS").is_some() { 30 * count } else { count };
    let run = || {
        let mut random = fastrand::Rng::with_seed(1);
        let case = |_| test(&VALID_SCRIPTS[random.usize(..VALID_SCRIPTS.len())], &mut random);
        Ok((0..count).filter_map(case).collect::<Vec<_>>())
    };
    let failures = on_large_stack(run).unwrap();
    assert!(
        failures.is_empty(),
        "{} failures:\n{}",
        failures.len(),
        failures[..failures.len().min(25)].join("\n")
    );
}

#[test]
fn a_script_has_an_error_exactly_if_a_run_would_refuse_it() {
    for script in mutations::seeds().into_iter().step_by(3) {
        let mut session = session();
        let diagnosis = session.diagnose(&script).unwrap();
        let is_refused = diagnosis.count(Severity::Error) > 0
            || diagnosis.diagnostics.iter().any(|found| found.code == Code::NoValue);
        assert_eq!(
            is_refused,
            !VALID_SCRIPTS.contains(&script) && session.check(&script).is_err(),
            "{}",
            describe(&script)
        );
    }
}

/// The positions in a script at which a stage can be inserted, and those at which a statement can.
fn insertion_points(script: &str) -> (Vec<usize>, Vec<usize>) {
    let (mut stage_points, mut statement_points) = (Vec::new(), vec![script.len()]);
    for mut statement in parse(script, 0).unwrap() {
        statement_points.push(statement.span.start);
        // A `fn` may never be called. In brackets, a bracket that is left open would take the outer one's end.
        let text = &script[statement.span.start..statement.span.end];
        let is_unfit = text.starts_with("fn ") || text.contains("= (");
        let Some(ExprKind::Pipeline { stages, .. }) = statement.value_mut().map(|value| &value.kind) else {
            continue;
        };
        // Nothing may follow an end, and a `combine` must stay with its `reduce`.
        let has_combine = stages.iter().any(|stage| matches!(stage.kind, StageKind::Combine(_)));
        let is_open = |kind: &StageKind| !kind.is_end() && !matches!(kind, StageKind::Own { .. });
        if !has_combine && !is_unfit {
            stage_points
                .extend(stages.iter().filter(|stage| is_open(&stage.kind)).map(|stage| stage.span.end));
        }
    }
    (stage_points, statement_points)
}

/// In each of these, `N` becomes a number of its own. The stages change no field.
const HARMLESS_STAGES: &[&str] = &[
    "where nope_N > 1",
    "sort by nope_N",
    "where nope_N(1)",
    "take 'N'",
    "where 1 = N",
    "sort N",
    "where len(1, N)",
];
/// These are mistakes whatever the rows are. After them the fields are not known.
const BREAKING_STAGES: &[&str] = &[
    "nope_N",
    "nope_N 3",
    "set x = nope_N(1)",
    "map len('N'",
    "map x = [N, 2",
    "map x = \"N",
    "set x = N +* 2",
    "join (load 'nope_N.csv') on k",
    "split /(N/",
];
const BROKEN_STATEMENTS: &[&str] = &[
    "nope_N | count",
    "load 'nope_N.csv' | map x, y",
    "let broken_N = 1 +* 2; broken_N + 1",
    "fn broken_N(x) = nope_N(x); broken_N(1) + broken_N(2)",
    "param broken_N = 'a' + 1; range(0, broken_N)",
    "range(0, N) | map len(n",
    "range(0, N) | where n == \"a",
    "range(0, N) | sort by",
    "use 'nope_N.mr' as nope_N; range(0, 3) | nope_N.tidy",
];

#[test]
fn k_faults_give_exactly_k_errors() {
    with_valid_scripts(200, |script, random| {
        let (stage_points, statement_points) = insertion_points(script);
        // A `sort` hides `file`, and the fields of a `pivot` are not looked for after a mistake.
        if ["file", "offset", "line_number", "pivot", "..."].iter().any(|word| script.contains(word)) {
            return None;
        }
        let stages = if random.bool() { HARMLESS_STAGES } else { BREAKING_STAGES };
        let mut faults = Vec::new();
        for number in 1..=random.usize(1..=5) {
            let (position, fault) = match random.choice(&stage_points) {
                Some(&position) if random.u8(..3) > 0 => (position, format!("| {}", random.choice(stages)?)),
                _ => (*random.choice(&statement_points)?, random.choice(BROKEN_STATEMENTS)?.to_string()),
            };
            faults.push((position, fault.replace('N', &number.to_string())));
        }
        faults.sort_by_key(|(position, fault)| (*position, !fault.starts_with('|')));
        let (mut faulty, mut lines, mut copied) = (String::new(), Vec::new(), 0);
        for (position, fault) in faults {
            faulty += &format!("{}\n{fault}\n", &script[copied..position]);
            lines.push(faulty.lines().count());
            copied = position;
        }
        faulty += &script[copied..];
        (error_lines(&faulty) != lines)
            .then(|| format!("{}expected on the lines {lines:?}\n", describe(&faulty)))
    });
}

/// Every later stage sees the result of this mistake, so this is where follow-on errors would show.
#[test]
fn one_misspelt_name_or_path_gives_one_error() {
    with_valid_scripts(200, |script, random| {
        let mut ends = Vec::new();
        for mut statement in parse(script, 0).unwrap() {
            let Some(value) = statement.value_mut() else { continue };
            value.visit_parts(&mut |part, _| match part {
                // Without its `each`, a `rename` also has the wrong form.
                Part::Name(name, _) if name.text == "each" => {}
                Part::Name(name, NameRole::Value | NameRole::Function) => ends.push(name.span.end),
                Part::Expr(expr) => {
                    if let ExprKind::Load(load) = &expr.kind {
                        ends.push(load.location.path.span.end - 1);
                    }
                }
                _ => {}
            });
        }
        let mut faulty = script.to_owned();
        faulty.insert_str(random.choice(ends)?, "_x");
        let is_mistake = parse(&faulty, 0).is_ok() && session().check(&faulty).is_err();
        (is_mistake && error_lines(&faulty).len() != 1).then(|| describe(&faulty))
    });
}

#[test]
fn a_half_typed_line_gives_one_error() {
    with_valid_scripts(200, |script, random| {
        let line = r#"load "a.csv" | set n = len(f"{name}!") + [1, 2][0], m = if price > 1 then 'a' else 'b' | join (range(0, 3)) on n"#;
        let start = random.choice(["", "let typed = ", "fn typed(x) = "])?;
        let typed = format!("{start}{line}");
        let typed = typed[..random.usize(1..typed.len())].trim_end();
        let position = random.choice(insertion_points(script).1)?;
        let faulty = format!("{}\n{typed}\nlet _next = 1\n{}", &script[..position], &script[position..]);
        let line = script[..position].matches('\n').count() + 2;
        let lines = error_lines(&faulty);
        (parse(typed, 0).is_err() && lines != [line]).then(|| describe(&faulty))
    });
}

#[test]
fn mangled_scripts_never_panic_or_hang() {
    mutations::fuzz(|script| {
        let is_in_script =
            |span: Option<Span>| span.is_some_and(|span| script.get(span.start..span.end).is_some());
        let parsed = parse_all(script, 0);
        assert_eq!(parsed.errors.first().map(|found| &found.error), parse(script, 0).err().as_ref());
        let errors = parsed.errors.iter().flat_map(|found| [&found.error].into_iter().chain(&found.cause));
        assert!(errors.map(|error| error.span).chain(parsed.skipped.into_iter().map(Some)).all(is_in_script));
        for mut statement in parsed.statements {
            assert!(is_in_script(Some(statement.span)));
            let Some(value) = statement.value_mut() else { continue };
            value.visit_parts(&mut |mut part, _| assert!(is_in_script(Some(*part.span_mut()))));
        }

        // A mangled `range` before a `pivot` could run for ever, so this runs no query.
        let mut session = session();
        let diagnosis = in_editor(&mut session, script);
        assert!(parsed.errors.is_empty() || diagnosis.count(Severity::Error) > 0);
        for found in diagnosis.diagnostics {
            let span = found.error.span.unwrap();
            assert!(session.source().get(span.start..span.end).is_some(), "{found:?}");
            assert!(!format!("{:?}", found.error).contains("fdd0"), "{found:?} shows a made-up name");
        }
    });
}

fn in_editor(session: &mut Session, script: &str) -> Diagnosis {
    let catalog = FileCatalog { host: session.host().clone(), sandbox: None };
    session.diagnose_in_editor(script, Arc::new(catalog)).unwrap()
}

#[test]
fn an_editor_runs_no_query_and_gets_names_and_plans() {
    let script = "param day\nlet a = load 'a.csv' | where nope > 1\n\
                  load 'a.csv' | pivot sum(price) on city by name | map Paris, lowr(1)\nrange(0, 3)";
    let codes = |diagnosis: &Diagnosis| {
        diagnosis.diagnostics.iter().map(|found| found.code.name()).collect::<Vec<_>>()
    };
    let mut session = session();
    let diagnosis = in_editor(&mut session, script);
    assert_eq!(codes(&diagnosis), ["unused-let", "unknown-field", "unknown-function"]);
    let statements = &diagnosis.statements;
    assert_eq!(
        statements.iter().map(|one| one.plan.is_some()).collect::<Vec<_>>(),
        [false, false, false, true]
    );
    assert_eq!(statements[2].names.defined(false).collect::<Vec<_>>(), ["a", "day"]);
    let with_query = ["no-value", "unused-let", "unknown-field", "unknown-field", "unknown-function"];
    assert_eq!(codes(&session.diagnose(script).unwrap()), with_query);
    assert_eq!(session.names().definitions().count(), 0);
}

#[test]
fn a_script_that_is_all_mistakes_gets_the_first_hundred() {
    for line in ["range(0, 3) | sort n\n", "f(\n", "\"\n", "nope | count\n"] {
        let size = if line.starts_with("nope") { 4000 } else { MAX_SCRIPT_BYTES };
        let diagnosis = session().diagnose(&line.repeat(size / line.len())).unwrap();
        let is_too_many = diagnosis.diagnostics.last().unwrap().code == Code::TooManyErrors;
        // Brackets that are never closed are one mistake.
        assert_eq!(is_too_many, diagnosis.diagnostics.len() == MAX_ERRORS + 1, "{line}");
        assert_eq!(is_too_many, line != "f(\n", "{line}");
    }
}

#[test]
fn long_pipelines_and_deep_calls_are_searched_to_their_ends() {
    let long = format!("range(0, 3){0}\n| where one > 1{0}\n| where two > 1", " | where n > 0".repeat(450));
    assert_eq!(error_lines(&long), [2, 3]);
    // The last `fn` stands for 2^40 stages, but nothing calls it.
    let doubling: String = (0..40).map(|n| format!("fn f{}(rows) = rows | f{n} | f{n}\n", n + 1)).collect();
    assert_eq!(error_lines(&format!("fn f0(rows) = rows | where nope\n{doubling}range(0, 3) | f5")), [1]);
}

#[test]
fn the_command_prints_text_or_json() {
    let folder = Folder::new();
    folder.write("a.csv", "name,price\n销,3\n");
    folder.write("lib.mr", "fn tidy(rows) = rows\n  | where nope > 1\n");
    folder.write(
        "job.mr",
        "use \"lib.mr\"\r\nlet 销 = 1; load \"a.csv\" | tidy\r\nload \"a.csv\" | tidy | sort price\r\n",
    );
    let (text, json) = (folder.run(&["check", "job.mr"]), folder.run(&["check", "job.mr", "--json"]));
    assert_eq!((text.status, json.status, &*text.stdout, &*json.stderr), (Some(1), Some(1), "", ""));
    insta::assert_snapshot!(text.stderr + &json.stdout);
}

#[test]
fn only_errors_fail_and_each_file_is_checked() {
    let folder = Folder::new();
    folder.write("lib.mr", "fn f(x) = lowr(x)");
    folder.write("good.mr", "param n = 1\nrange(0, n)");
    folder.write("notes.mr", "let a = 1\nparam p\nrange(0, 3) | reduce median(n)");
    ["one.mr", "two.mr"].iter().for_each(|name| folder.write(name, "use 'lib.mr'\n1"));
    let check = |arguments: &[&str]| {
        let run = Run::of(folder.command().args(["check", "--json"]).args(arguments));
        let document: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
        let codes =
            document["diagnostics"].as_array().unwrap().iter().map(|found| found["code"].as_str().unwrap());
        (run.status.unwrap(), codes.collect::<Vec<_>>().join(" "))
    };
    assert_eq!(check(&["good.mr"]), (0, "".into()));
    assert_eq!(check(&["notes.mr"]), (0, "unused-let no-value no-combiner".into()));
    assert_eq!(check(&["good.mr", "notes.mr", "-p", "p=1"]), (0, "unused-let no-combiner".into()));
    assert_eq!(check(&["one.mr", "good.mr", "two.mr", "lib.mr"]), (1, "unknown-function".into()));
    assert_eq!(check(&["absent.mr", "one.mr"]), (2, "usage unknown-function".into()));
    assert_eq!(check(&["good.mr", "-p", "m=1"]), (2, "usage".into()));
    assert_eq!(check(&["good.mr", "notes.mr", "-p", "p=1", "-p", "m=1"]).0, 2);
    assert_eq!(check(&["-e", "1 +"]), (1, "syntax".into()));

    let script = std::fs::File::open(folder.path().join("one.mr")).unwrap();
    assert!(Run::of(folder.command().args(["check", "-"]).stdin(script)).complaint().contains("`lowr`"));
    let later = folder.run(&["check", "-e", "range(0, 3) | store 'out'; load 'out' | map x"]);
    assert!(later.status == Some(0) && later.stderr.contains("not checked"), "{later:?}");
    assert_eq!(folder.run(&["check", "good.mr"]).stderr, "");
}

#[test]
fn the_help_mentions_a_definition_that_comes_too_late() {
    let script = "[1] | join others on value\n[1] | tidy\nlet others = [1]\nfn tidy(rows) = rows | distinct";
    let diagnostics = session().diagnose(script).unwrap().diagnostics;
    let helps: Vec<_> = diagnostics.iter().map(|found| found.error.help.clone().unwrap()).collect();
    let expected = |name| format!("`{name}` is defined later; move its definition above this line");
    assert_eq!(helps, ["others", "tidy"].map(expected));
}
