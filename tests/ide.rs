//! What the REPL and the language server know about a script, without a terminal and without a disk.
//!
//! In the scripts here, `‸` marks the cursor.

use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;

use mrflow::ide::{Block, Candidate, Completer, FileSpan, Highlight, Workspace, highlight};
use mrflow::session::on_large_stack;
use mrflow::storage::MemoryFileSystem;
use mrflow::{Session, Settings};

const JOB: &str = "/project/jobs/job.mr";
const LIBRARY: &str = "/project/lib/clean.mr";
const CLEAN: &str = "\
# Words that say little.
let stop_words = [\"a\", \"the\"]
param floor = 1

# Without spaces at the ends.
fn trimmed(s) = trim(s)

# Keeps the rows whose field is large.
fn big(rows, field, limit) = rows
  | where field >= limit + floor
fn tidy(rows) = rows | distinct
";

fn files() -> MemoryFileSystem {
    let files = MemoryFileSystem::default();
    for (path, text) in [
        ("/project/data/sales.csv", "city,quantity,Order Date\nOslo,2,2024-01-01\nRome,5,2024-01-02\n"),
        ("/project/data/cities.csv", "city,country\nOslo,NO\n"),
        ("/project/data/it's.txt", "a b\n"),
        ("/project/data/old/events.jsonl", "{\"actor\": {\"login\": 1}}\n{\"actor\": {\"the town\": 2}}\n"),
        ("/project/jobs/near.tsv", "left\tright\n1\t2\n"),
        ("/project/lib/notes.txt", ""),
        (LIBRARY, CLEAN),
    ] {
        files.put(path, text).unwrap();
    }
    files
}

/// A workspace in which the job is open, and the position of the cursor.
fn open(files: &MemoryFileSystem, marked: &str) -> (Workspace, usize) {
    let mut workspace = Workspace::new(Arc::new(files.clone()));
    workspace.roots.push("/project".into());
    workspace.open(Path::new(JOB), marked.replace('‸', ""));
    (workspace, marked.find('‸').unwrap_or(0))
}

/// Lists each script with its answer. `SALES` and `USE` stand for two lines that many scripts need.
fn answers(scripts: &[&str], answer: impl Fn(&str) -> String + Sync) -> String {
    let mut text = String::new();
    for script in scripts {
        let whole =
            script.replace("SALES", "load \"data/sales.csv\"").replace("USE", "use \"../lib/clean.mr\"");
        let answer = on_large_stack(|| Ok(answer(&whole))).unwrap();
        writeln!(text, "{script}\n    => {}\n", answer.trim_end().replace('\n', "\n       ")).unwrap();
    }
    text
}

fn show(FileSpan { document, span }: &FileSpan) -> String {
    let line_start = document.text[..span.start].rfind('\n').map_or(0, |end| end + 1);
    let (before, name) = (&document.text[line_start..span.start], &document.text[span.start..span.end]);
    format!("{}:{}: {before}«{name}»", document.name(), span.line_in(&document.text))
}

fn problems(workspace: &Workspace) -> String {
    let document = workspace.document(Path::new(JOB)).unwrap();
    let mut text = String::new();
    for problem in workspace.diagnose(&document).unwrap().problems {
        writeln!(
            text,
            "{} {}",
            show(&FileSpan { document: document.clone(), span: problem.span }),
            problem.error
        )
        .unwrap();
        for (place, words) in &problem.related {
            writeln!(text, "  {} {words}", show(place)).unwrap();
        }
    }
    text
}

#[test]
fn completion_fits_the_place() {
    let scripts = [
        "SALES | where ‸",
        "SALES | where qu‸ > 1 | count",
        "SALES | map ord‸",
        "SALES | map `Or‸`, city",
        "SALES | map label = f\"{ci‸} is large\"",
        "SALES | count by city | sort by ‸",
        "SALES\n  | set twice = quantity * 2\n  # why\n  | top ‸",
        "SALES | where typo > 1 | set extra = 1 | sum ‸",
        "SALES | map typo | sum ‸",
        "let x = (1 +\nload \"absent\" | where\nSALES | sum q‸\nlet y = [\nfn (",
        "let sales = SALES\nsales |\nsales | where ci‸",
        "let sales = SALES\nsales | map a =\nsales | where ci‸",
        "param rate\nSALES | map paid = quantity * rate | where ‸",
        "SALES | join (load \"data/cities.csv\" | where co‸",
        "SALES | join load \"data/cities.csv\" on ‸",
        "SALES | repeat 3 as prev (prev | set n = q‸",
        "SALES | where line_‸",
        "[\"a\"] | emit (line, 1) | reduce va‸",
        "load \"near.tsv\" | map ‸",
        "load \"data/old\" | map actor.‸",
        "SALES | map city.upp‸",
        "SALES | so‸",
        "SALES | left ‸",
        "SALES | ‸\nSALES | count",
        "SALES |\n  ‸",
        "SALES\r\n  | where ‸\r\n  | count\r\n",
        "SALES | where\n‸",
        "SALES | map a = if ‸ | count",
        "SALES | map a = max(quantity,\n  ‸\nlet b = 1",
        "load \"data/s‸ | where city == \"Oslo\"",
        "USE\nSALES | ti‸",
        "USE as c\nSALES | c.‸",
        "USE as c\nSALES | where c.‸",
        "USE as c\nSALES | c.big(qu‸",
        "USE\nSALES | big(quantity, 3) | map ‸",
        "fn f(rows, limit) = rows | where ‸\nSALES | f(2)",
        "let rows = SALES\nfn f(rows) = rows | where ci‸",
        "fn bmi(weight, height) = let wide = height / 100; wi‸",
        "fn f(x) = let inner = SALES; inner | where ci‸",
        "[1].fold((so_far, item) => so_‸",
        "[1].map(item => 1).map(x => ite‸",
        "[\"a\"] | emit (wo‸, 1) for word in split(line)",
        "let later = lat‸\nlet latest = 1",
        "let bro‸",
        "let broken = SALES | where\nbro‸",
        "us‸",
        "SALES as ‸",
        "SALES with ‸",
        "load \"a.jsonl\" with columns = [\"a\", \"b\"], ‸",
        "SALES | store \"out\" as parquet with ‸",
        "SALES | join load \"data/cities.csv\" on city with ‸",
        "load \"‸",
        "load \"data/‸\"",
        "load 'data/‸",
        "load \"data/s‸xx.csv\" | count",
        "load [\"near.tsv\", \"da‸/sales.csv\"]",
        "SALES | store \"data/o‸",
        "use \"../lib/‸",
        "SALES | where city == \"d‸",
        "SALES # ci‸",
    ];
    insta::assert_snapshot!(answers(&scripts, |script| {
        let (workspace, cursor) = open(&files(), script);
        let document = workspace.document(Path::new(JOB)).unwrap();
        let found = workspace.complete(&document, cursor).unwrap();
        let first: Vec<_> = found.candidates.iter().take(7).map(Candidate::whole).collect();
        format!("«{}» {}", &document.text[found.start..found.end], first.join("· "))
    }));
}

#[test]
fn every_option_that_is_offered_is_known_to_the_binder() {
    let files = files();
    let mut count = 0;
    for start in
        ["load \"near.tsv\"", "[1] | store \"a.csv\"", "[1] | union [1]", "[1] | expect [1]", "[1] | plot"]
            .into_iter()
            .chain(["[1] | join [1] on value"])
    {
        let (workspace, cursor) = open(&files, &format!("{start} with ‸"));
        let document = workspace.document(Path::new(JOB)).unwrap();
        for option in workspace.complete(&document, cursor).unwrap().candidates {
            let message = |name: &str, value: &str| {
                problems(&open(&files, &format!("{start} with {name} = {value}")).0).replace(name, "NAME")
            };
            let is_known =
                ["true", "1"].iter().any(|value| message(&option.text, value) != message("zzz", value));
            assert!(is_known, "{start} with {}", option.text);
            count += 1;
        }
    }
    assert!(count > 15, "{count}");
}

#[test]
fn hover_explains_stages_functions_names_and_fields() {
    let scripts = [
        "SALES | co‸unt by city | top 1 by count",
        "SALES | ‸reduce middle = median(quantity) by city",
        "SALES | so‸rt by quantity | take 3",
        "SALES | wh‸ere quantity > 1 | sum",
        "SALES | le‸ft join load \"data/cities.csv\" on city",
        "SALES | emit (city, quantity) | com‸bine sum(value) | reduce sum(value)",
        "SALES | sto‸re \"out\"",
        "lo‸ad \"data/sales.csv\" | whe",
        "USE as c\nSALES | c.ti‸dy",
        "USE\nSALES | b‸ig(quantity, 2)",
        "fn totals(rows, k) = rows | su‸m quantity by k\nSALES | totals(city)",
        "fn totals(rows) = rows | cou‸nt",
        "USE as c\nc.trim‸med(\" a\")",
        "USE as c\nlen(c.stop_wo‸rds)",
        "# All of them.\nlet sa‸les = SALES\n  | map city",
        "SALES | map upp‸er(city)",
        "[\"a\"].map(upp‸er)",
        "SALES | where order_da‸te > \"2024\"",
        "SALES | set ha‸lf = quantity / 2",
        "SALES | count by city | where cou‸nt >",
        "SALES | map f\"{ci‸ty}\"",
        "fn f(x) = ‸x",
        "SALES | where ty‸po",
        "1 # cou‸nt",
    ];
    insta::assert_snapshot!(answers(&scripts, |script| {
        let (workspace, cursor) = open(&files(), script);
        let blocks =
            workspace.hover(Path::new(JOB), cursor).unwrap().map_or(Vec::new(), |hover| hover.blocks);
        blocks
            .into_iter()
            .map(|(Block::Code(text) | Block::Prose(text) | Block::Text(text))| text + "\n")
            .collect()
    }));
}

#[test]
fn a_name_leads_to_its_definition() {
    let scripts = [
        "let a = 1\nlet a = ‸a + 1\na",
        "let a = 1\nlet a = a + 1\nf\"{‸a}\"",
        "let total = 1\nfn total(x) = x\ntot‸al(total)",
        "let x = 1\nfn f(x) = ‸x",
        "fn f(x) = let x = ‸x + 1; x",
        "fn f(x) = let x = x + 1; ‸x",
        "fn f(x) = [1].map(x => ‸x)",
        "fn f(rows, k) = rows | drop ‸k",
        "fn add(a, b) = a + b\n[1].fold(a‸dd)",
        "fn f(x) = x\nfn apply(f, x) = ‸f(x)",
        "fn total(x) = x\n[{total: 1}] | sum tot‸al",
        "[1] | repeat 2 as prev (pr‸ev)",
        "use \"../li‸b/clean.mr\"",
        "USE\nSALES | ti‸dy",
        "USE as c\nSALES | c.b‸ig(quantity, 1)",
        "USE as c\nSALES | ‸c.tidy",
        "USE as c\n[\"a\"].map(c.tri‸mmed)",
        "USE as c\nSALES | where c.trim‸med(",
        "fn f(width) = [1].map(x => wid‸th +",
        "let broken = SALES | where\nbro‸ken",
        "use \"job.mr\"\nnoth‸ing",
    ];
    insta::assert_snapshot!(answers(&scripts, |script| {
        let (workspace, cursor) = open(&files(), script);
        workspace.definition(Path::new(JOB), cursor).as_ref().map_or("nothing".into(), show)
    }));
}

/// The files that a rename changes, or why it is refused. The last line of `script` is the new name.
fn renamed(files: &MemoryFileSystem, script: &str) -> String {
    let (script, name) = script.rsplit_once("\nto ").unwrap();
    let (workspace, cursor) = open(files, script);
    match workspace.rename(Path::new(JOB), cursor, name) {
        Err(error) => format!("refused: {error}"),
        Ok(changed) => {
            let mut text = String::new();
            for file in changed {
                let after = file.apply();
                for (_, line) in file.document.text.lines().zip(after.lines()).filter(|(old, new)| old != new)
                {
                    writeln!(text, "{}: {line}", file.document.name()).unwrap();
                }
            }
            text
        }
    }
}

#[test]
fn rename_changes_every_use_and_no_meaning() {
    let scripts = [
        "let ‸n = 1\nfn f(n) = n\nf\"{n:.2f} n {{n}}\" # n\n[{n: n}] | map m = [2].map(n => n)\nto size",
        "let a = 1\nlet ‸a = a + 1\na\nto the answer",
        "let `the ‸answer` = 1\n`the answer`\nto by",
        "param ‸sep = \",\"\n[\"a,b\"] | split sep\nto comma",
        "fn f(rows, ‸k) = rows | set k = lower(k) | count by k | drop k\nSALES | f(city)\nto field",
        "fn f(rows, ‸count) = rows | reduce n = count() + count\nto extra",
        "fn f(x) = let ‸m = x; m * (let m = 2; m)\nto half",
        "[1].fold((‸a, b) => a + b)\nto sum",
        "[\"a\"] | emit (‸w, 1) for w in split(line)\nto word",
        "fn ‸add(a, b) = a + b\nfn twice(f, x) = f(x, x)\n[1].fold(add) + twice(add, 1) + 1.add(2)\n(let g = add; [1].fold(g))\nto plus",
        "fn ‸double(x) = x * 2\n[{double: 1}] | where double > 0 | map double(double)\nto twice",
        "let ‸total = 1\nSALES | reduce total = sum(quantity) by city if total > 3\ntotal\nto limit",
        "USE as ‸c\nSALES | c.tidy | map x = c.trimmed(city), y = [{a: 1}].map(c => c.a)\nto clean",
        "USE\nSALES | ‸big(quantity, 1)\nto large",
        "USE\nSALES | map t = trim‸med(city)\nto neat",
        "let ‸a = 1\nSALES | where\na\nto b",
        "let ‸mean = (SALES | avg quantity)\nSALES | where quantity > mean\nto the mean",
        "SALES | map a = [city].map(‸x => x)\nto my item",
        // These are refused.
        "SALES | map ci‸ty\nto town",
        "up‸per(\"a\")\nto shout",
        "[1] | repeat 2 as p (p) until (ne‸xt | count) > 1\nto after",
        "let ‸a = 1\nto ",
        "let ‸a = 1\nlet b = 2\nto b",
        "let ‸a = 1\nfn f(x) = x + a\nto x",
        "let rate = 2\nfn f(‸x) = x * rate\nto rate",
        "fn f(‸a, b) = 1\nto b",
        "let ‸least = 1\nload \"-\" | where price > least\nto price",
        "let ‸least = 1\nSALES | where quantity > least\nto city",
        "fn ‸f(x) = x\nto upper",
        "fn ‸f(rows) = rows\n[1] | f\nto where",
        "USE\nlet ‸a = 1\nto stop_words",
        "USE\nSALES | ti‸dy\nto taken",
        "let ‸rate = 2\nload \"-\" | reduce sum(a * rate), sum(b)\nto factor",
        "fn f(rows, ‸k) = rows | count by k\nload \"-\" | f(lower(line))\nto key",
        "let ‸a = 1\nSALES | where a >\nto b",
    ];
    let files = files();
    files
        .put(
            "/project/other.mr",
            "use \"lib/clean.mr\" as c\n[1] | c.big(value, 2)\n[\"a\"] | map c.trimmed(line)\n",
        )
        .unwrap();
    files.put("/project/a/b/third.mr", "use \"../../lib/clean.mr\"\nfn taken(x) = x\n").unwrap();
    files.put("/project/unrelated.mr", "fn big(x) = x\nbig(1)\n").unwrap();
    insta::assert_snapshot!(answers(&scripts, |script| renamed(&files, script)));
}

#[test]
fn rename_keeps_the_names_of_fields_even_if_the_input_is_unknown() {
    let scripts = [
        "USE as ‸c\nload \"-\" | count by c.floor\nto clean",
        "USE as c\nload \"-\" | map city, c.fl‸oor\nto least",
        "fn g(rows, ‸k) = rows | count by k\nfn f(rows, j) = rows | g(j)\nload \"-\" | f(city)\nto field",
        "param input\nlet ‸a = 1\nload input | map b = price + a\nload input | split | where len(key) > a\nto least",
        "let ‸a = 1\nload \"-\" | where price > a\nload \"-\" | map total = price\nto total",
        // These are refused.
        "let ‸k = 2\nload \"-\" | distinct k\nto two",
        "fn f(rows) = let ‸k = city; rows | count by k\nload \"-\" | f\nto town",
        "fn f(rows) = let ‸k = upper(city); rows | count by k | sort by k\nto town",
        "fn g(rows, ‸k) = rows | count by k\nfn f(rows, j) = rows | g(j)\nload \"-\" | f(upper(city))\nto field",
        "fn f(rows, ‸g) = rows | map g(price)\nload \"-\" | f(abs)\nto function",
        "fn ‸f(x) = x\nparam input\nload input | map f(each(a, b)), a\nto same",
        "let ‸r = {a: 1}\nload \"absent.csv\" | map ...r, r.a\nto record",
    ];
    insta::assert_snapshot!(answers(&scripts, |script| renamed(&files(), script)));
}

#[test]
fn rename_reaches_the_neighbors_of_a_script_if_no_folder_is_open() {
    let files = files();
    files.put("/project/jobs/other.mr", "use \"../lib/clean.mr\"\n[1] | tidy").unwrap();
    let (mut workspace, cursor) = open(&files, "use \"../lib/clean.mr\"\n[1] | ti‸dy");
    workspace.roots.clear();
    let changed = workspace.rename(Path::new(JOB), cursor, "neat").unwrap();
    let names: Vec<_> = changed.iter().map(|file| file.document.name()).collect();
    assert_eq!(names, ["clean.mr", "job.mr", "other.mr"]);
}

#[test]
fn a_long_pipeline_with_mistakes_still_has_its_fields() {
    let stages = "\n| where quantity > 0".repeat(40);
    let script = format!(
        "load \"data/sales.csv\"{stages}\n| where typo > 1{stages}\n| set quota = 1\n| where{stages}\n| sum qu‸"
    );
    let (workspace, cursor) = open(&files(), &script);
    let document = workspace.document(Path::new(JOB)).unwrap();
    let found = on_large_stack(|| workspace.complete(&document, cursor)).unwrap();
    assert_eq!([&found.candidates[0].text, &found.candidates[1].text], ["quantity", "quota"]);
}

#[test]
fn mistakes_in_libraries_are_shown_in_the_script() {
    let scripts = [
        "SALES | where citty == \"a\"\nSALES | wher x\nlet unused = 1",
        "USE\nSALES | big(city, \"many\")",
        "use \"../lib/outer.mr\"",
        "use \"../lib/absent.mr\"",
        "fn f(rows) = rows | sum price\nSALES | f",
        "SALES with header = 3\n\nSALES with header = 3",
        "load \"data/sale.csv\"",
        "load \"data/old\" | map actor.logn",
        // Only a run could know the fields here, so there is nothing to report.
        "load \"-\" | map a\nload \"s3://bucket/a.csv\" | map b\nSALES | pivot count() on city | map Oslo\nparam p\nload p",
        "SALES | store \"out.csv\"\nload \"out.csv\" | map city",
    ];
    let files = files();
    files.put("/project/lib/outer.mr", "use \"inner.mr\"\n").unwrap();
    files.put("/project/lib/inner.mr", "fn ok(x) = x\nfn bad(x) = x + * 2\n").unwrap();
    insta::assert_snapshot!(answers(&scripts, |script| problems(&open(&files, script).0)));
}

#[test]
fn what_is_known_follows_the_files_and_the_unsaved_texts() {
    let files = files();
    let (mut workspace, _) = open(&files, "use \"../lib/clean.mr\"\nload \"new.csv\" | tidy | map price");
    let document = workspace.document(Path::new(JOB)).unwrap();
    let report = workspace.diagnose(&document).unwrap();
    assert!(report.problems.len() == 1 && !report.is_outdated());
    files.put("/project/new.csv", "cost\n1\n").unwrap();
    assert!(report.is_outdated());
    assert!(problems(&workspace).contains("«price»"));
    files.put("/project/new.csv", "price\n1\n").unwrap();
    assert_eq!(problems(&workspace), "");

    workspace.open(Path::new(LIBRARY), "fn neat(rows) = rows\nfn half(".into());
    assert!(problems(&workspace).contains("in clean.mr, line 2"));
    let names = workspace.complete(&document, document.text.find("tidy").unwrap()).unwrap().candidates;
    assert!(names.iter().any(|name| name.text == "neat") && names.iter().all(|name| name.text != "tidy"));
    workspace.close(Path::new(LIBRARY));
    assert_eq!(problems(&workspace), "");
}

#[test]
fn a_field_that_comes_late_in_a_large_input_is_no_mistake() {
    let files = files();
    let lines = |count| {
        format!("{{\"early\": {{\"a\": \"{}\"}}}}\n", "x".repeat(1000)).repeat(count)
            + "{\"late\": 1, \"early\": {\"b\": 1}}\n"
    };
    files.put("/project/small.jsonl", lines(700)).unwrap();
    files.put("/project/large.jsonl", lines(5000)).unwrap();
    for number in 0..150 {
        files
            .put(
                format!("/project/many/{number:03}.csv"),
                if number < 149 { "early\n1\n" } else { "late\n1\n" },
            )
            .unwrap();
    }
    for (input, is_read_to_the_end) in [("small.jsonl", true), ("large.jsonl", false), ("many", false)] {
        let problems_of = |field: &str| problems(&open(&files, &format!("load \"{input}\" | map {field}")).0);
        assert_eq!(problems_of("late, early.b"), "", "{input}");
        assert_eq!(problems_of("absent").contains("«absent»"), is_read_to_the_end, "{input}");
        assert!(problems_of("x = uppr(early)").contains("«uppr»"), "{input}");
        let (workspace, cursor) = open(&files, &format!("load \"{input}\" | where ear‸"));
        let found = workspace.complete(&workspace.document(Path::new(JOB)).unwrap(), cursor).unwrap();
        assert_eq!(found.candidates[0].text, "early");
    }
}

/// Asks every question at every position of scripts that were changed at random.
#[test]
fn no_text_and_no_position_causes_a_panic() {
    const SCRIPTS: [&str; 6] = [
        "use '../lib/clean.mr' as c\r\nload 'near.tsv' | c.big(left, 1) | count by `é😀` = right",
        "fn f(r, k) = let m = 2; r\n| sum k * m\n[{a: {b: 1}}] | f(a.b)",
        "param p\nlet 词 = f\"a{p:>3}{{\" # c\n[词].fold((a, b) => a)",
        "[1] | repeat 2 as p (p | join p on value with x = 1) until stable",
        "['a'] | emit (w, 1) for w in split(line, /,/) | combine sum(value) | reduce sum(value)",
        "\u{feff}try load \"data/old\" as jsonl else store \"x\" | map match 1 { _ => actor.login }",
    ];
    const INSERTED: [&str; 20] = [
        "|",
        "(",
        ")",
        "\"",
        "'",
        "`",
        "f\"{",
        "}",
        ".",
        ",",
        ";",
        "\n",
        "\r",
        " let x = ",
        "=>",
        "fn ",
        "é",
        "\\",
        "#",
        " as ",
    ];
    let rounds = std::env::var("MRFLOW_IDE_ROUNDS").map_or(18, |rounds| rounds.parse().unwrap());
    let (mut workspace, _) = open(&files(), "");
    let path = Path::new(JOB);
    let ask_everything = |workspace: &Workspace, text: &str| {
        let document = workspace.document(path).unwrap();
        assert!(
            workspace
                .diagnose(&document)
                .unwrap()
                .problems
                .iter()
                .all(|problem| problem.span.end <= text.len())
        );
        assert_eq!(highlight(text).into_iter().map(|(part, _)| part).collect::<String>(), text);
        for position in (0..=text.len()).filter(|&position| text.is_char_boundary(position)) {
            let found = workspace.complete(&document, position).unwrap();
            assert!(
                (found.start..=found.end).contains(&position) && !text[found.start..found.end].contains('\n')
            );
            workspace.hover(path, position).unwrap();
            workspace.definition(path, position).as_ref().map(show);
            for file in workspace.rename(path, position, "renamed").unwrap_or_default() {
                assert!(file.apply().contains("renamed"));
            }
        }
    };
    for seed in 0..rounds {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text = SCRIPTS[seed as usize % SCRIPTS.len()].to_owned();
        for _ in 0..seed as usize / SCRIPTS.len() % 5 {
            let start = text.floor_char_boundary(random.usize(..=text.len()));
            let end = text.floor_char_boundary(start + random.usize(..12));
            text.replace_range(start..end, INSERTED.get(random.usize(..30)).unwrap_or(&""));
        }
        println!("seed {seed}: {text:?}");
        workspace.open(path, text.clone());
        on_large_stack(|| {
            ask_everything(&workspace, &text);
            Ok(())
        })
        .unwrap();
    }
}

#[test]
fn the_repl_completes_from_the_sessions_files() {
    let files = MemoryFileSystem::default();
    files.put("data/sales.csv", "city,quantity\nOslo,2\n").unwrap();
    files.put("data/.hidden", "").unwrap();
    files.put("data/old/events.jsonl", "{\"quota\": 1}\n").unwrap();
    files
        .put("actors.jsonl", "{\"actor\": {\"login\": 1}}\n{\"actor\": {\"home\": {\"the town\": 2}}}")
        .unwrap();
    files.put("clean.mr", CLEAN).unwrap();
    let mut session = Session::with_files(Settings::default(), Arc::new(files)).unwrap();
    session.run("use 'clean.mr' as c; fn unique_rows(rows) = rows | distinct").unwrap();
    let earlier_pipeline = |_: &str| Some("load 'data/old'".into());
    let mut completer = Completer { session: &mut session, earlier_pipeline: &earlier_pipeline };
    for (before, word, expected) in [
        ("load 'data/", "", &["old/", "sales.csv'"][..]),
        ("load 'data/sales.csv' | sum ", "", &["city", "quantity"]),
        ("load 'data/sales.csv' | ", "LEF", &["left join "]),
        ("| where ", "quo", &["quota"]),
        ("load 'actors.jsonl' | map actor.", "", &["home", "login"]),
        ("load 'actors.jsonl' | map a = actor | where 1 < a.", "lo", &["login"]),
        ("load 'actors.jsonl' | map actor.home.", "th", &["`the town`"]),
        ("[{a: {b: {c: 1}}}] | map a.b.", "", &["c"]),
        ("['a'] | map line.", "upp", &["upper("]),
        ("[1] | plot ", "", &["bars ", "histogram ", "lines ", "value"]),
        ("[1] | scan s = sum(value) ", "ove", &["over ", "overall ", "overwrite "]),
        ("[1] | ", "aso", &["asof join "]),
        ("[1] | ", "unp", &["unpivot "]),
        ("[1] | try set a = 1 else ", "", &["store "]),
        ("load 'absent.csv' | sum ", "", &[]),
        ("use '", "c", &["clean.mr'"]),
        ("[1] | ", "uniq", &["unique_rows "]),
        ("| c.", "", &["big(", "tidy "]),
        ("use 'clean.mr'; [{cost: 1}] | tidy | map ", "cos", &["cos(", "cosh(", "cost"]),
        ("[1] | map let half = value / 2; ", "hal", &["half"]),
    ] {
        let completions = completer.complete(&format!("{before}{word}"));
        let mut candidates: Vec<_> = completions.candidates.iter().map(Candidate::whole).collect();
        candidates.sort();
        assert_eq!(candidates, expected, "{before}{word}");
        assert_eq!(completions.start, before.len(), "{before}{word}");
    }
}

#[test]
fn half_typed_text_is_highlighted() {
    let text = r#"x | try split /,\// | map count = a / 2 or "b\" # c"#;
    let mut parts = highlight(text);
    assert_eq!(parts.iter().map(|(part, _)| *part).collect::<String>(), text);
    parts.retain(|(_, highlight)| !matches!(highlight, Highlight::Plain | Highlight::Pipe));
    let expected = [
        ("try", Highlight::Stage),
        ("split", Highlight::Stage),
        (r"/,\//", Highlight::NumberOrRegex),
        ("map", Highlight::Stage),
        ("2", Highlight::NumberOrRegex),
        ("or", Highlight::Keyword),
        (r#""b\" # c"#, Highlight::Text),
    ];
    assert_eq!(parts, expected);
}

#[test]
fn libraries_own_stages_and_local_names_are_highlighted() {
    let text = r#"use "a.mr" as c; use | try c.tidy | big(n) | map let m = 2; f"{m + 1:>3}!""#;
    let mut parts = highlight(text);
    parts.retain(|(_, highlight)| {
        !matches!(highlight, Highlight::Plain | Highlight::Pipe | Highlight::Keyword)
    });
    let marked: Vec<_> = parts.iter().map(|(part, _)| *part).collect();
    assert_eq!(marked.join(" "), r#"use "a.mr" try c tidy big map let 2 f"{ 1 :>3}!""#);
}
