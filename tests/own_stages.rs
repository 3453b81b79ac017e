//! A script with own stages, local `let`s or functions as arguments has the rows and the jobs of the same script
//! without them.

mod common;

use std::sync::Arc;

use common::{Folder, SETTINGS};
use mrflow::storage::MemoryFileSystem;
use mrflow::{Session, Settings};

const TABLE: &str =
    "city,price,qty,limit,tags\nOslo,3,2,4,a b\nRome,10,1,4,b\nOslo,7,5,9,c a\nBern,7,2,1,a\n";

/// Definitions, a statement that uses them, and the same statement without them. `t` is the table.
const SAME: &[(&str, &str, &str)] = &[
    ("fn same(rows) = rows", "t | same | same()", "t"),
    ("fn same(rows) = rows", "same(same(t)) | count", "t | count"),
    ("fn big(rows, n, limit) = rows | where n >= limit", "t | big(price, limit)", "t | where price >= limit"),
    ("fn big(rows, n, limit) = rows | where n >= limit", "t | big(limit, 4)", "t | where limit >= 4"),
    ("fn big(rows, n) = rows | where n > 9", "big(t, price * qty)", "t | where price * qty > 9"),
    (
        "fn swap(rows, qty, price) = rows | map a = qty, b = price",
        "t | swap(price, qty)",
        "t | map a = price, b = qty",
    ),
    ("fn tidy(rows, f) = rows | set f = lower(f)", "t | tidy(city)", "t | set city = lower(city)"),
    (
        "fn cut(rows, f, g, h) = rows | drop f | rename g = h",
        "t | cut(tags, town, city)",
        "t | drop tags | rename town = city",
    ),
    (
        "fn tally(rows, f, w) = rows | split f as w | count",
        "t | tally(tags, tag)",
        "t | split tags as tag | count",
    ),
    ("fn cut(rows, s) = rows | map tags | split s", "t | cut('a')", "t | map tags | split 'a'"),
    (
        "fn both(rows, a, b) = rows | reduce sum(a), sum(b)",
        "t | both(price, qty)",
        "t | reduce sum(price), sum(qty)",
    ),
    (
        "fn of(rows, x, k) = rows | reduce r = x by k",
        "t | of(sum(price) / count(), city)",
        "t | reduce r = sum(price) / count() by city",
    ),
    (
        "fn tally(rows, k) = rows | count by k | sort by k desc",
        "t | tally(len(tags))",
        "t | count by k = len(tags) | sort by k desc",
    ),
    (
        "fn scale(rows, x) = rows | map r = [1, 2].map(price => price * x)",
        "t | scale(price)",
        "t | map r = [1, 2].map(y => y * price)",
    ),
    (
        "fn pair(rows, other, k) = rows | join other on k",
        "t | pair((t | count by city), city)",
        "t | join (t | count by city) on city",
    ),
    (
        "fn pair(rows, other, k) = rows | join other on k",
        "t | pair([{n: 7}], price == n)",
        "t | join [{n: 7}] on price == n",
    ),
    (
        "fn pair(rows, left) = left | join rows on city",
        "t | count by city | pair(t)",
        "t | join (t | count by city) on city",
    ),
    (
        "fn spread(rows, p) = rows | partition by p",
        "t | count by city | spread(city % 2)",
        "t | count by city | partition by city % 2",
    ),
    (
        "fn pairs(rows) = rows | emit city, qty | combine sum(value)",
        "t | pairs | reduce sum(value)",
        "t | emit city, qty | combine sum(value) | reduce sum(value)",
    ),
    (
        "fn a(rows, f) = rows | sort by f; fn b(rows, g) = a(rows, g) | a(g) | drop g",
        "t | b(qty)",
        "t | sort by qty | sort by qty | drop qty",
    ),
    ("fn a(rows, f) = rows | distinct f; fn b(rows, g) = a(rows, g)", "t | b(city)", "t | distinct city"),
    (
        "fn cut(rows) = rows | where qty > 1 | take 2; fn twice(rows, s) = rows | s | s",
        "t | twice(cut)",
        "t | where qty > 1 | take 2 | where qty > 1 | take 2",
    ),
    (
        "fn high(rows, f) = let mean = rows | avg f; rows | where f > mean",
        "t | high(price)",
        "t | where price > (t | avg price)",
    ),
    (
        "fn mean(rows, f) = rows | avg f; fn off(rows, f) = rows | map d = f - mean(rows, f)",
        "t | off(qty)",
        "t | map d = qty - (t | avg qty)",
    ),
    ("fn half(rows, f) = (rows | sum f) / 2", "half(t, price * qty)", "(t | sum price * qty) / 2"),
    (
        "fn inverse(rows, f) = rows | map r = 1 / (f - 7) | where r > 0",
        "t | try inverse(price)",
        "t | try map r = 1 / (price - 7) | try where r > 0",
    ),
    (
        "fn grow(rows) = rows | set qty = qty * 2",
        "t | map qty | repeat 3 as p (p | grow)",
        "t | map qty | repeat 3 as p (p | set qty = qty * 2)",
    ),
    (
        "fn less(rows) = rows | sum qty | map qty = sum - (rows | count)",
        "t | map qty | repeat 3 as p (p | less)",
        "t | map qty | repeat 3 as p (p | sum qty | map qty = sum - (p | count))",
    ),
    (
        "fn show(rows, f) = rows | map f | store '-' as csv",
        "t | show(city)",
        "t | map city | store '-' as csv",
    ),
    (
        "fn all_of(rows, f, g) = rows | set each(f, g) * 2",
        "t | all_of(qty, price)",
        "t | set each(qty, price) * 2",
    ),
    (
        "fn add(a, b) = a + b",
        "t | reduce fold(qty, add) by city",
        "t | reduce fold(qty, (a, b) => a + b) by city",
    ),
    (
        "fn add(a, b) = a + b",
        "t | emit city, qty | reduce values.fold(0, add)",
        "t | emit city, qty | reduce values.fold(0, (a, b) => a + b)",
    ),
    ("fn x(n) = n + 1", "t | map r = [qty].map(x)", "t | map r = [qty].map(y => y + 1)"),
    ("", "t | reduce r = [collect(qty)].map(sum)", "t | reduce r = [collect(qty)].map(x => x.sum())"),
    (
        "fn on_each(rows, f) = rows | map r = [city].map(f); fn loud(s) = upper(s)",
        "t | on_each(loud)",
        "t | map r = [city].map(x => upper(x))",
    ),
    (
        "fn keep(rows, test) = rows | where test(qty)",
        "t | keep(q => q * price > 9)",
        "t | where qty * price > 9",
    ),
    ("fn size(len) = len(len)", "t | map n = size(city)", "t | map n = len(city)"),
    ("fn per_core(load, n) = load/n", "t | map r = per_core(price, qty)", "t | map r = price / qty"),
    (
        "",
        "t | map r = let qty = qty + 1; let p = qty * price; p + p, qty",
        "t | map r = (qty + 1) * price + (qty + 1) * price, qty",
    ),
    (
        "",
        "t | map r = let q = 1 / (price - 7); if price == 7 then 0 else q",
        "t | map r = if price == 7 then 0 else 1 / (price - 7)",
    ),
    ("", "t | reduce r = let s = sum(qty); s * s by city", "t | reduce r = sum(qty) * sum(qty) by city"),
    (
        "",
        "(let cost = price * qty; t | where cost > 9 | sum cost)",
        "t | where price * qty > 9 | sum price * qty",
    ),
    (
        "fn tally(rows, qty) = rows | count by qty | where qty > 0",
        "t | tally((qty + 1) % 3)",
        "t | count by qty = (qty + 1) % 3 | where qty > 0",
    ),
    (
        "fn tally(rows, k) = rows | count by k | sort by k desc",
        "t | tally(len(city)) | tally(9 - k)",
        "t | count by k = len(city) | sort by k desc | count by k = 9 - k | sort by k desc",
    ),
    ("fn big(qty) = load 't.csv' | where qty > 9", "big(price * 2)", "t | where price * 2 > 9"),
    (
        "fn more(rows, n) = rows | cross join [{n: 1}] | map r = n",
        "t | more(qty * 2)",
        "t | cross join [{n: 1}] | map r = qty * 2",
    ),
    (
        "fn rank_by(rows, a) = rows | reduce a by city | sort by a desc",
        "t | rank_by(sum(price))",
        "t | reduce a = sum(price) by city | sort by a desc",
    ),
    (
        "fn rank_by(rows, a) = rows | reduce a by city | sort by a desc",
        "t | rank_by(count())",
        "t | reduce a = count() by city | sort by a desc",
    ),
    (
        "fn a(rows, k) = rows | count by k | sort by k desc; fn b(rows, x) = rows | a(x) | where x > 1",
        "t | b(len(tags))",
        "t | count by k = len(tags) | sort by k desc | where k > 1",
    ),
    (
        "fn label(rows, k) = rows | reduce r = k + count() by k if k > 1",
        "t | label(len(tags))",
        "t | reduce r = k + count() by k = len(tags) if k > 1",
    ),
    (
        "fn grow(rows, a) = rows | map a | repeat 2 as p (p | set a = a * 2)",
        "t | grow(qty + 1)",
        "t | map a = qty + 1 | repeat 2 as p (p | set a = a * 2)",
    ),
    (
        "fn total(rows, key, value) = rows | emit key, value | reduce sum(value) | sort by value, key",
        "t | total(city, qty)",
        "t | emit city, qty | reduce sum(value) | sort by value, key",
    ),
    (
        "fn flip(rows, key) = rows | emit city, qty | reduce emit (key, 1) for v in values",
        "t | flip(7)",
        "t | emit city, qty | reduce emit (7, 1) for v in values",
    ),
    (
        "fn pairs(rows, v) = rows | emit (price, v) for price in [1, 2]",
        "t | pairs(price)",
        "t | emit (p, price) for p in [1, 2]",
    ),
    (
        "fn pairs(rows, w) = rows | emit (w, 1) for w in split(w)",
        "t | pairs(upper(tags))",
        "t | emit (w, 1) for w in split(upper(tags))",
    ),
    (
        "fn tally(rows, tags) = rows | split tags | count",
        "t | tally(upper(tags))",
        "t | set tags = upper(tags) | split tags | count",
    ),
    ("fn cut(rows, p) = rows | drop p", "t | cut(/i/)", "t | drop /i/"),
    (
        "fn keep(rows, p) = rows | map p | sum p",
        "t | keep(/price|qty/)",
        "t | map /price|qty/ | sum /price|qty/",
    ),
    (
        "fn sizes(rows, k) = rows | join (rows | count by k) on k",
        "t | sizes(len(tags))",
        "t | join (t | count by k = len(tags)) on len(tags) == k",
    ),
    (
        "fn among(rows, tags) = rows | where city in tags",
        "t | among((t | map city | take 2))",
        "t | where city in (t | map city | take 2)",
    ),
    (
        "fn pairs(rows, v) = rows | emit (price, v + (rows | max price)) for price in [1, 2]",
        "t | pairs(qty)",
        "t | emit (p, qty + (t | max price)) for p in [1, 2]",
    ),
    (
        "fn pairs(rows, v) = rows | emit (qty, v) for qty in [1, 2] for qty in [qty * 2] if qty > 2",
        "t | pairs(qty + 1)",
        "t | emit (b, qty + 1) for a in [1, 2] for b in [a * 2] if b > 2",
    ),
    (
        "fn total(rows, value) = rows | emit city, qty * value | sum",
        "t | total(2)",
        "t | emit city, qty * 2 | sum",
    ),
    (
        "fn most(rows, max) = rows | emit city, max | reduce max(value) | max value overall",
        "t | sum qty by city, price | most(sum)",
        "t | sum qty by city, price | emit city, sum | reduce max(value) | max value overall",
    ),
];

const MISTAKES: &[&str] = &[
    "fn tidy(rows, f) = rows | set f = lower(f)\nt | tidy(cty)",
    "fn tidy(rows, f) = rows | set f = lower(f)\nt | tidy(\"city\")",
    "fn cut(rows, f) = rows | drop f\nt | cut(\"city\")",
    "fn cut(rows, f) = rows | drop f\nt | cut",
    "fn cut(rows, f) = rows | drop f\nt | cutt(city)",
    "fn big(rows, limit) = rows | where limit > 1\nt | drop limit | big(limit)",
    "fn double(x) = x * 2\nt | double",
    "fn other(rows) = t | count\nt | other",
    "fn save(rows) = rows | store \"out\"\nt | save | count",
    "fn big(rows) = rows | where qty > 1\nt | try big else store \"bad.csv\"",
    "fn mean(rows, f) = rows | avg f\nt | where price > mean(t, price)",
    "fn all_of(rows, f) = rows | map f\nt | where price in all_of(t, price)",
    "t | where qty in (let p = price; t | where price > p | map qty)",
    "fn inner(x) = x\nfn outer(y) = inner(price)\nt | map outer(1)",
    "t | map r = (let x = 1; x) + x",
    "[1].map(nothing)",
    "fn one(x) = x\n[1].fold(one)",
    "fn order(rows, k) = rows | sort by k\nt | order(2)",
    "fn half(x) = x / 2\nfn halve(rows, f) = rows | set f = half(f)\nt | halve(qty)\n  | halve(city)",
    "fn put(rows, f) = rows | set f = 1\nt | put(\"Home Town\")",
    "fn cut(rows, qty) = rows | drop qty\nt | cut(price * 2)",
    "fn only(rows, city) = rows | where city == city\nt | only(\"Oslo\")",
    "fn again(rows) = rows | again\nt | again",
    "fn late(rows, f) = rows | count by city | sort by f\nt | late(qty)",
    "fn pair(rows, k) = rows | join t on k\nt | pair(contains(city, tags))",
    "[1, 2].fold(max)",
    "fn move(rows, qty) = rows | rename n = qty\nt | move(price * 2)",
];

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("t.csv", TABLE);
    folder
}

fn script(definitions: &str, statement: &str) -> String {
    format!("let t = load 't.csv'\n{definitions}\n{statement}")
}

/// The steps of each job, and the combiner. The rest of `explain` quotes the script, so it differs.
fn jobs(folder: &Folder, script: &str) -> Vec<String> {
    let explained = folder.run(&["explain", "-e", script]);
    let steps = explained.printed().lines().skip_while(|line| !line.starts_with("Job"));
    let steps = steps.filter_map(|line| line.strip_prefix("  ")).filter(|line| !line.starts_with(' '));
    let step =
        |line: &str| if line.starts_with("combine") { line } else { line.split(' ').next().unwrap() }.into();
    steps.map(step).collect()
}

#[test]
fn a_call_means_its_body() {
    let folder = folder();
    for (position, (definitions, with_calls, written_out)) in SAME.iter().enumerate() {
        let [with_calls, written_out] = [script(definitions, with_calls), script("", written_out)];
        let expected = folder.script(&written_out, &["--to", "csv"]);
        let flags = [SETTINGS[position % SETTINGS.len()], &["--to", "csv"]].concat();
        assert_eq!(folder.script(&with_calls, &flags).printed(), expected.printed(), "{with_calls}");
        assert_eq!(jobs(&folder, &with_calls), jobs(&folder, &written_out), "{with_calls}");
    }
}

#[test]
fn mistakes_are_explained() {
    let folder = folder();
    let mut messages = String::new();
    for mistake in MISTAKES {
        let run = folder.script(&format!("let t = load 't.csv'\n{mistake}"), &["-q"]);
        assert_eq!(run.status, Some(1), "{mistake}");
        messages += &format!("{}\n", run.stderr);
    }
    insta::assert_snapshot!(messages);
}

#[test]
fn a_later_statement_can_load_what_an_own_stage_stores() {
    let script =
        script("fn save(rows, path) = rows | store path", "t | save('a.csv'); load 'a.csv' | sum qty");
    assert_eq!(folder().script(&script, &["-q"]).printed(), "10\n");
}

#[test]
fn a_shuffle_runs_once_however_often_a_body_names_its_rows() {
    let definitions = "fn high(rows) = rows | where count > (rows | avg count)";
    let script = script(definitions, "t | counter seen = count() | count by city | high");
    let run = folder().script(&script, &["--counters"]);
    assert_eq!(run.printed(), "Oslo\t2\n");
    assert!(run.stderr.contains("seen=4\n"), "{}", run.stderr);
}

#[test]
fn calls_that_never_end_or_that_double_are_refused() {
    let doubling = |first: &str, next: fn(usize) -> String| {
        format!("{first}\n{}", (1..60).map(|n| format!("fn f{n}{}\n", next(n - 1))).collect::<String>())
    };
    let scripts = [
        "fn again(f) = f(f); again(again)".into(),
        "fn again(rows, s) = rows | s(s); [1] | again(again)".into(),
        doubling("fn f0(r) = r | take 1", |n| format!("(r) = r | f{n} | f{n}")) + "[1] | f59 | store 'out'",
        doubling("fn f0(r) = r", |n| format!("(r) = f{n}(f{n}(r))")) + "f59(range(0, 1)) | count",
    ];
    for script in scripts {
        let error = Session::new(Settings::default()).unwrap().check(&script).map(drop).unwrap_err();
        assert!(error.message.contains("too large"), "{script}: {error}");
    }
}

/// Stages that keep the fields `a`, `b` and `c`, so that they can come in any order. A capital letter is a field.
const STAGES: [&str; 9] = [
    "where A > B - 5",
    "set A = A + B",
    "set A = let x = B * 2; x - A",
    "set C = [A, B].map(x => x + C).sum() % 7",
    "rename A = B, B = A",
    "sort by A desc, B",
    "reduce B = sum(B), C = max(C) by A",
    "scan A = sum(A) per B",
    "where A >= (ROWS | min B)",
];

#[test]
fn any_stages_can_be_moved_into_a_fn_with_any_names_for_its_parameters() {
    let files = Arc::new(MemoryFileSystem::default());
    let mut session = Session::with_files(Settings::default(), files).unwrap();
    session.run("let t = range(0, 30) | map a = n % 4, b = n % 7, c = n").unwrap();
    let mut random = fastrand::Rng::with_seed(18);
    for _ in 0..150 {
        let mut fields = ["a", "b", "c"];
        let mut parameters = ["a", "b", "c", "t", "len", "key"];
        random.shuffle(&mut fields);
        random.shuffle(&mut parameters);
        let stages: Vec<_> = (0..random.usize(1..5)).map(|_| STAGES[random.usize(..STAGES.len())]).collect();
        let spell = |names: &[&str], rows: &str| {
            let text = stages.join(" | ").replace("ROWS", rows);
            text.replace('A', names[0]).replace('B', names[1]).replace('C', names[2])
        };
        let (inner, arguments) = (parameters[..3].join(", "), fields.join(", "));
        let script = format!(
            "fn inner(rows, {inner}) = rows | {}
             fn outer(rows, c, a, b) = rows | inner(c, a, b)
             t | outer({arguments}) | expect (t | {})",
            spell(&parameters, "rows"),
            spell(&fields, "t"),
        );
        if let Err(error) = session.run(&script) {
            panic!("{script}\n{error}\n{:?}", error.help);
        }
    }
}
