//! The rules that order joins and pass their keys on need thousands of rows, which is too many for the naive
//! run. So these scripts are compared with their own runs without the optimizer.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;
use mrflow::data::Value;
use mrflow::error::Error;
use mrflow::optimize::optimize;
use mrflow::plan::Action;
use mrflow::storage::MemoryFileSystem;
use mrflow::{Session, Settings};

const CASES: u64 = 100;

/// The name and the rows of each table. Each has a serial number `id`, and two keys `a` and `b` into the others.
const TABLES: [(&str, usize); 4] = [("large", 6000), ("medium", 1500), ("small", 120), ("tiny", 6)];

/// Other ways to write a key. Only `7.0` matches `7`.
const ODD_KEYS: [&str; 6] = ["007", "7.0", "-0", "1.5", "x", "9223372036854775807"];

#[test]
fn reordered_joins_give_the_result_of_the_written_order() {
    let files = write_tables();
    let mut rules_seen = BTreeSet::new();
    let mut kinds_of_outcome = BTreeMap::new();
    for seed in 0..CASES {
        let script = Generator { random: Rng::with_seed(seed), lets: String::new(), names_made: 0 }.script();
        let mut checked = session(&files, Settings::default()).check(&script).expect(&script);
        let mut plan = checked.pop().unwrap().plan.unwrap();
        rules_seen.extend(optimize(&mut plan, true).changes.iter().map(|change| change.rule));

        let plain = run(&files, &script, Settings { threads: 1, optimize: false, ..Settings::default() });
        let optimized = run(&files, &script, Settings { threads: 1, ..Settings::default() });
        // The optimizer may remove an error, but then every setting must agree.
        if plain.is_ok() {
            assert!(optimized == plain, "seed {seed}:\n{script}\n{:?}", optimized.as_ref().err());
        }
        for (threads, split_size, memory) in [(3, 5000, 1 << 30), (2, 20_000, 200_000)] {
            let other = run(&files, &script, Settings { threads, split_size, memory, ..Settings::default() });
            assert!(
                other == optimized,
                "seed {seed}, memory {memory}:\n{script}\n{:?}",
                other.as_ref().err()
            );
        }
        *kinds_of_outcome.entry(optimized.ok().map(|(rows, _)| !rows.is_empty())).or_insert(0) += 1;
    }
    for rule in
        ["inline lets", "in to join", "push filters", "any order", "order joins", "pass keys", "hoist"]
    {
        assert!(rules_seen.contains(rule), "no script used `{rule}`");
    }
    assert!(kinds_of_outcome[&Some(true)] > CASES / 2 && kinds_of_outcome[&None] > 2, "{kinds_of_outcome:?}");
}

#[test]
fn a_reordered_join_reports_the_error_of_the_written_order() {
    let files = write_tables();
    // The small left side would run first, but in the written order the right side does.
    let script = "load 'small.csv' | set x = 1 // (id - 3) \
                  | semi join (load 'large.csv' | where 1 // (id - id) > 0) on id | sum x";
    let error = |optimize| run(&files, script, Settings { optimize, ..Settings::default() }).unwrap_err();
    assert_eq!(error(true), error(false));
    assert!(error(true).place.as_ref().unwrap().file.ends_with("large.csv"));
}

#[test]
fn passed_keys_change_no_round_and_no_count_of_try() {
    let files = write_tables();
    let scripts = [
        "let g = range(0, 3000) | count by n | map k = n, c = count
         [{n: 1, r: 0}] | repeat 3 as p (p | set n = n + 1, r = (range(0, 100) | map k = n | where k == (p | max n)
           | join (range(0, 50000) | map j = n % 3000 | join g on j == k) on k | count))",
        "[{n: 1, r: 0}] | repeat 2 as p (p | set n = n + 1, r = (load 'large.parquet' | semi join
           (range(0, 1000) | explode range(0, 2200) as e | where n < 10 or (p | max n) > 1 | map n) on id == n | count))",
        "load 'large.csv' | try set x = 100 // v | join range(0, 50000) on id == n | take 2",
    ];
    for script in scripts {
        let outcome = |optimize| run(&files, script, Settings { optimize, ..Settings::default() }).unwrap();
        assert_eq!(outcome(true), outcome(false), "{script}");
    }
}

#[test]
fn a_join_that_drops_most_rows_stays_before_one_that_multiplies_them() {
    let script = "range(0, 10) | join (range(0, 6000) | set city = n % 10) on n \
                  | join (range(0, 20000) | map city = n % 10) on city | count";
    let mut checked = session(&MemoryFileSystem::default(), Settings::default()).check(script).unwrap();
    let mut plan = checked.pop().unwrap().plan.unwrap();
    optimize(&mut plan, true);
    // The plan is visited from its end, so this is the join that runs last.
    let mut stages = Vec::new();
    plan.visit(&mut |node| {
        if let Action::Join(_) = node.action {
            stages.push(&script[node.span.start..node.span.end]);
        }
    });
    assert!(stages[0].ends_with("on city"), "{stages:?}");
}

/// The table keeps such a column as a dictionary at first, then as short texts, and at last as plain text.
#[test]
fn a_table_gives_back_texts_of_any_number_and_length() {
    let files = MemoryFileSystem::default();
    let text = "if n % 97 == 0 then null else if n < 9000 then text(n % 50) \
                else if n < 30000 then f\"é{n}\" else f\"a text that is too long for a cell {n}\"";
    for rows in [5_000, 25_000, 40_000] {
        let texts = format!("range(0, {rows}) | map key = f\"k{{n}}\", t = {text}");
        let joined = format!("range(0, {rows} + 1) | map key = f\"k{{n}}\" | left join ({texts}) on key");
        let expected = format!("{texts} | union [{{key: 'k{rows}', t: null}}]");
        let rows_of = |script| run(&files, script, Settings { threads: 3, ..Settings::default() }).unwrap();
        assert!(rows_of(&joined) == rows_of(&expected), "{rows} rows");
    }
}

fn session(files: &MemoryFileSystem, settings: Settings) -> Session {
    let mut session = Session::with_files(settings, Arc::new(files.clone())).unwrap();
    session.expect_last_script();
    session
}

/// The rows as JSON, which tells `1` from `"1"`, and how many rows each `try` dropped.
fn run(files: &MemoryFileSystem, script: &str, settings: Settings) -> Result<(Vec<String>, Vec<u64>), Error> {
    let mut outcome = session(files, settings).run(script)?;
    let rows = outcome.tables.remove(0).rows.into_iter().map(|row| Value::list(row).to_json()).collect();
    Ok((rows, outcome.dropped.iter().map(|dropped| dropped.rows).collect()))
}

/// Each table is there as CSV, as CSV with some odd keys, and as Parquet with numbers.
fn write_tables() -> MemoryFileSystem {
    let files = MemoryFileSystem::default();
    let mut random = Rng::with_seed(1);
    for (name, rows) in TABLES {
        for (file, odd_keys) in [(format!("{name}.csv"), &[][..]), (format!("{name}_odd.csv"), &ODD_KEYS[..])]
        {
            let mut text = String::from("id,a,b,v,w\n");
            for id in 0..rows {
                let [a, b] = [1600, 130].map(|keys| match random.usize(..40) {
                    0 if rows < 1000 || random.u8(..8) == 0 => String::new(),
                    1 if let Some(key) = random.choice(odd_keys) => key.to_string(),
                    _ => random.i32(-3..keys).to_string(),
                });
                let word = random.choice(["ash", "elm", "oak", "", "a tree with a very long name"]).unwrap();
                text += &format!("{id},{a},{b},{},{word}\n", random.u8(..20));
            }
            files.put(file, text).unwrap();
        }
        let types = "{id: number, a: number, b: number, v: number, w: text}";
        let script = format!("load '{name}.csv' with types = {types} | store '{name}.parquet'");
        session(&files, Settings::default()).run(&script).unwrap();
    }
    files
}

struct Generator {
    random: Rng,
    lets: String,
    names_made: usize,
}

impl Generator {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.random.choice(choices).unwrap().clone()
    }

    fn script(mut self) -> String {
        let format = self.pick(&[".parquet", ".parquet", ".csv", "_odd.csv"]);
        let (mut pipeline, first) = self.table(format);
        // The number that ends the field names of each table whose fields the rows have.
        let mut tables = vec![first];
        for _ in 0..self.random.usize(1..4) {
            let (right, new) = self.table(format);
            let old = self.pick(&tables);
            let key = self.pick(&["a", "a", "b", "id"]);
            let mut on = match self.random.bool() {
                true => format!("{key}{old} == id{new}"),
                false => format!("id{old} == {key}{new}"),
            };
            if self.random.u8(..6) == 0 {
                on += &format!(" and w{} == w{new}", self.pick(&tables));
            }
            let kind = self.pick(&["", "", "", "", "", "left", "full", "semi", "anti", "in", "not in"]);
            pipeline += &match kind {
                "in" | "not in" => format!("\n| where {key}{old} {kind} ({right} | map a{new})"),
                _ => format!("\n| {kind} join ({right}) on {on}"),
            };
            if matches!(kind, "" | "left" | "full") {
                tables.push(new);
            }
            if self.random.u8(..3) == 0 {
                pipeline += &self.filter(&tables);
            }
        }
        if self.random.u8(..5) == 0 {
            let old = self.pick(&tables);
            pipeline += &format!(
                "\n| cross join (load 'tiny{format}' | map other = b) | where b{old} == other or v{old} == 3"
            );
        }
        if self.random.u8(..5) == 0 {
            let old = self.pick(&tables);
            pipeline +=
                &format!("\n| cross join (load 'small{format}' | map partner = b) | where b{old} == partner");
        }
        if self.random.u8(..3) == 0 {
            pipeline = self.named(pipeline);
        }
        pipeline += &self.filter(&tables);
        let (one, other) = (self.pick(&tables), self.pick(&tables));
        let totals = format!("\n| reduce rows = count(), total = sum(v{other}) by w{one}");
        pipeline = match self.random.u8(..8) {
            0 | 1 => pipeline,
            2 => format!("{pipeline}\n| reduce first(id{other}) by v{one}"),
            3 => format!(
                "[{{rows: 1}}] | repeat 3 as before (before | join ({pipeline}{totals} | map n = 0, total) on rows * 0 == number(n) \
                 | reduce rows = sum(rows + total))"
            ),
            _ => pipeline + &totals,
        };
        self.lets + &pipeline
    }

    /// A pipeline whose field names end with a new number, and that number.
    fn table(&mut self, format: &str) -> (String, usize) {
        self.names_made += 1;
        let n = self.names_made;
        let name = self.pick(&["large", "large", "medium", "medium", "small", "tiny"]);
        let mut pipeline =
            format!("load '{name}{format}' | map id{n} = id, a{n} = a, b{n} = b, v{n} = v, w{n} = w");
        match self.random.u8(..10) {
            0 | 1 => pipeline += &self.filter(&[n]),
            2 => {
                pipeline += &format!(
                    " | reduce v{n} = count(), b{n} = first(b{n}), w{n} = first(w{n}) by id{n} = a{n}"
                );
                pipeline = self.named(pipeline + &format!(" | set a{n} = id{n}"));
            }
            3 => pipeline += &format!(" | sort by v{n} desc"),
            4 => pipeline += &format!(" | {} set v{n} = 40 // v{n}", self.pick(&["try", "try", ""])),
            _ => {}
        }
        (pipeline, n)
    }

    fn named(&mut self, pipeline: String) -> String {
        self.names_made += 1;
        self.lets += &format!("let rows{} = {pipeline}\n", self.names_made);
        format!("rows{}", self.names_made)
    }

    fn filter(&mut self, tables: &[usize]) -> String {
        let [a, b, c, d] = [(); 4].map(|()| self.test(tables));
        let condition = match self.random.u8(..6) {
            0 => format!("{a} and {b}"),
            1 => format!("{a} and {b} or {c} and {d}"),
            _ => a,
        };
        format!("\n| {}where {condition}", if self.random.u8(..12) == 0 { "try " } else { "" })
    }

    fn test(&mut self, tables: &[usize]) -> String {
        let (one, other) = (self.pick(tables), self.pick(tables));
        match self.random.u8(..12) {
            0 | 1 => format!("w{one} == 'oak'"),
            2 => format!("w{one} == null"),
            3 => format!("w{one} != w{other}"),
            4 => format!("id{one} < {}", self.random.u16(..2000)),
            5 => format!("v{one} <= v{other}"),
            6 => format!("(v{one} == 0 or 20 // v{one} > 2)"),
            7 => format!("20 // (v{one} - 19) < -1"),
            8 => format!("not (v{one} in [1, 2, 3])"),
            _ => format!("v{one} > {}", self.random.u8(..15)),
        }
    }
}
