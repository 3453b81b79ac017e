//! `mrflow test`: expectations, other inputs, requirements, limits and the sandbox.

mod common;

use common::Folder;
use serde_json::Value;

const WORD_COUNT: &str = "load 'in.txt' | split | count";

/// Tests each script with the same options, and gives its result from the JSON report.
fn grade(folder: &Folder, scripts: &[&str], options: &str) -> Vec<Value> {
    let _ = std::fs::remove_dir_all(folder.path().join("class"));
    for (number, script) in scripts.iter().enumerate() {
        folder.write(&format!("class/{number:02}.mr"), script);
    }
    let run = folder
        .run(&["test", "class", "--json"].into_iter().chain(options.split_whitespace()).collect::<Vec<_>>());
    let report: Value = serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:?}"));
    assert_eq!(run.status, Some(i32::from(report["failed"] != 0)));
    report["results"].as_array().unwrap().clone()
}

fn statuses(results: &[Value]) -> String {
    results.iter().map(|result| result["status"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

fn with_case() -> Folder {
    let folder = Folder::new();
    folder.write("case/in.txt", "b a\nb\n");
    folder.write("answer.txt", "\u{feff}a\t1\r\nb\t2\r\n");
    folder
}

#[test]
fn every_failed_expect_is_reported() {
    let folder = Folder::new();
    folder.write("t/good.mr", "range(1, 3) | expect [{n: 1}, {n: 2}]");
    folder.write(
        "t/more/bad.mr",
        "['a'] | expect ['b', 'c']\n['a'] | expect ['a']\n['a\u{1b}', 'b'] | expect ['b']",
    );
    folder.write("t/typo.mr", "\nrange(1, 3) | map m | expect [1]");
    folder.write("t/untested.mr", "range(1, 3)");
    folder.write("t/notes.txt", "no script");
    let run = folder.run(&["test", "t"]);
    assert_eq!(run.status, Some(1));
    insta::assert_snapshot!(run.stdout.replace("t\\", "t/").replace("more\\", "more/"));
    assert_eq!(folder.run(&["test", "t/good.mr"]).status, Some(0));
}

#[test]
fn a_teachers_mistake_is_no_students_failure() {
    let folder = with_case();
    folder.write("a.mr", WORD_COUNT);
    folder.write("no-parts/_SUCCESS", "");
    for arguments in [
        "nothing.mr",
        "case",
        "a.mr --sandbox none",
        "a.mr --expected none",
        "a.mr --expected no-parts",
        "a.mr --expected a.mr --expected a.mr",
    ] {
        let run = folder.run(&["test"].into_iter().chain(arguments.split(' ')).collect::<Vec<_>>());
        assert_eq!((run.status, &*run.stdout), (Some(2), ""), "{arguments}");
    }
}

#[test]
fn printed_or_stored_rows_are_compared_on_other_inputs() {
    let folder = with_case();
    let with = |end: &str| format!("{WORD_COUNT} | {end}");
    let scripts = [
        WORD_COUNT,
        &with("store 'out'"),
        &with("store 'out.txt.gz'"),
        &with("expect ['for other inputs']"),
        &format!("['x'] | expect ['y']; {WORD_COUNT}; ['x'] | expect ['y']"),
        &with("sort by key desc"),
        &with("take 1"),
        "let nothing = 1",
    ];
    let results = grade(&folder, &scripts, "--inputs case --expected answer.txt");
    assert_eq!(statuses(&results), "passed passed passed passed passed failed failed error");
    assert_eq!(results[6]["problems"][0]["details"][0], "row 2: missing  b  2");
    let results = grade(&folder, &scripts[5..7], "--inputs case --expected answer.txt --any-order");
    assert_eq!(statuses(&results), "passed failed");
}

#[test]
fn each_case_has_its_own_answer() {
    let folder = with_case();
    folder.write("other/in.txt", "c\n");
    folder.write("other.txt", "c\t1.0000001\n");
    let options = "--inputs case --expected answer.txt --inputs other --expected other.txt";
    let scripts = [WORD_COUNT, "[{w: 'a', n: 1}, {w: 'b', n: 2}]"];
    assert_eq!(statuses(&grade(&folder, &scripts, options)), "passed failed passed failed");
    let results = grade(&folder, &scripts, &format!("{options} --tolerance 1e-6"));
    assert_eq!((&*statuses(&results), &results[1]["case"]), ("passed passed passed failed", &"other".into()));
}

#[test]
fn a_folder_is_compared_part_by_part() {
    let folder = with_case();
    for (name, text) in
        [("part-r-00000", "b\t2\n"), ("part-r-00001", "a\t1\n"), ("part-r-00002", ""), ("_SUCCESS", "")]
    {
        folder.write(&format!("parts/{name}"), text);
    }
    let parted = |by: &str| format!("{WORD_COUNT} | partition by {by} | store 'out'");
    let scripts =
        [&parted("2 - count into 3"), &parted("count - 1 into 3"), &parted("2 - count into 2"), WORD_COUNT];
    let results = grade(&folder, &scripts, "--sandbox case --expected parts");
    assert_eq!(statuses(&results), "passed failed failed failed");
    assert_eq!(results[2]["problems"][0]["details"][0], "missing file  part-r-00002");
}

#[test]
fn requirements_are_checked_on_the_plan() {
    let folder = with_case();
    let scripts = [
        WORD_COUNT,
        &format!("let counts = {WORD_COUNT}; counts; counts | top 1 by count"),
        &format!("{WORD_COUNT} | sort by count | sort by key"),
        "range(1, 9) | reduce x = fold(n, (a, b) => (a + b) / 2) | top 1 by x",
        "range(1, 9)",
    ];
    let results = grade(&folder, &scripts, "--inputs case --require-combiner --max-shuffles 2");
    assert_eq!(statuses(&results), "passed passed failed failed failed");
    let message = |index: usize| results[index]["problems"][0]["message"].as_str().unwrap();
    assert_eq!(message(2), "too many shuffles: the plan has 3, and may have 2");
    assert!(message(3).ends_with("has none") && message(4).contains("nothing is aggregated"));
}

const READINGS: &str = "load 'in.txt' | fields city, text | map city, text, d = number(text)";

/// The message of `--require-combiner` for each end of a script, or "passed".
fn combiner_verdicts(ends: &[&str]) -> Vec<String> {
    let folder = Folder::new();
    folder.write("case/in.txt", "a 3\nb 1\na 2\na 2\n");
    folder.write("case/names.csv", "city,name,size\na,Aden,1\nb,Bern,2\n");
    let scripts: Vec<_> = ends.iter().map(|end| format!("let rows = {READINGS}\n{end}")).collect();
    let scripts: Vec<_> = scripts.iter().map(String::as_str).collect();
    let results = grade(&folder, &scripts, "--sandbox case --require-combiner");
    let message = |result: &Value| result["problems"][0]["message"].as_str().unwrap_or("passed").to_owned();
    results.iter().map(message).collect()
}

#[test]
fn a_script_that_gathers_every_value_has_no_combiner() {
    let (gathers, grows, none) = ("gathers the values", "grows with every value", "has none");
    let (one_pair, sorts, nothing) = ("into one pair", "`sort` shuffles all rows", "nothing is aggregated");
    let cases = [
        ("rows | scan all = collect(d) per city | reduce last(all) by city", gathers),
        ("rows | scan all = unique(d) per city | reduce last(all) by city", gathers),
        ("rows | scan all = tally(d) | reduce last(all) by city", gathers),
        ("rows | scan all = merge([d].tally()) | reduce last(all) by city", gathers),
        ("rows | scan m = median(d) per city | reduce last(m) by city", gathers),
        ("rows | scan m = percentile(d, 0.9) per city | take 1 per city", gathers),
        ("rows | emit city, d | scan m = len(values) | reduce last(m)", gathers),
        ("rows | count by city, d | scan all = collect(d)", gathers),
        ("let all = rows | scan all = collect(d); rows | count; all", gathers),
        ("rows | where d < (rows | scan m = median(d) | max m) | count", gathers),
        ("rows | repeat 2 as before (before | scan d = median(d)) | count", gathers),
        ("rows | scan total = sum(d) per city | reduce last(total) by city", none),
        ("rows | scan x = fold(d, (a, b) => (a + b) / 2) per city | reduce last(x) by city", none),
        ("rows | scan all = fold(d, [], (l, x) => l + [x]) | reduce last(all) by city", grows),
        ("rows | distinct | scan all = fold(d, [], (l, x) => (l + [x]).unique())", grows),
        ("rows | distinct | scan all = fold(d, [], (l, x) => [l, [x]].flatten())", grows),
        ("rows | distinct | scan all = fold(text, [''], (l, x) => [concat(l[0], x)].take(1))", grows),
        (
            "rows | distinct | scan s = fold(text, {a: '', b: ''}, (s, x) => {a: s.b, b: concat(s.a, x)})",
            grows,
        ),
        ("rows | reduce all = fold(d, [], (l, x) => l + [x]) by city", grows),
        ("rows | reduce m = fold(d, [], (l, x) => [x] + l).median() by city", grows),
        ("rows | reduce all = fold([d], (a, b) => a + b) by city", grows),
        ("rows | reduce all = fold(d, [], (l, x) => if x > 9 then l + [x] else l) by city", grows),
        ("rows | reduce all = fold(d, '', (t, x) => f\"{t},{x}\") by city", grows),
        (
            "rows | reduce s = fold(d, {n: 0, all: []}, (s, x) => {n: s.n + 1, all: s.all + [x]}) by city",
            grows,
        ),
        ("rows | set all = fold(d, [], (l, x) => l + [x]) per city", grows),
        (
            "rows | emit city, [d] | combine fold(value, (a, b) => a + b) | reduce fold(value, (a, b) => a + b)",
            grows,
        ),
        ("rows | emit city, d | reduce values.sort().take(1000000)", "keeps 1000000 values"),
        ("rows | top 1000000 by d per city", "keeps 1000000 values"),
        ("rows | count by city | explode (rows | map d) as d", none),
        ("rows | count by city | set has = count in (rows | map d) or city == 'a'", none),
        ("rows | reduce n = count(), all = collect(d) by city", none),
        ("rows | reduce unique(d) overall", one_pair),
        ("rows | reduce tally(d) by k = 1", one_pair),
        ("rows | emit 'all', [d].tally() | reduce merge(value)", one_pair),
        ("rows | emit 0, [d] | reduce values.flatten().unique()", one_pair),
        ("rows | sort by city, d | scan before = lag(city) | where before != city | distinct", sorts),
        ("rows | join (rows | count by city) on city | sort by d", sorts),
        ("rows | sort by d | store 'sorted'; load 'sorted' | distinct", sorts),
        ("rows | where (range(0, 1) | count) > 0", nothing),
        ("rows | count | store 'junk'; rows", nothing),
        ("range(0, 1) | store 'junk'; rows | where (load 'junk' | count) > 0", nothing),
    ];
    let verdicts = combiner_verdicts(&cases.map(|(end, _)| end));
    let is_wrong = |((_, said), verdict): &(&(&str, &str), &String)| !verdict.contains(said);
    assert_eq!(cases.iter().zip(&verdicts).filter(is_wrong).collect::<Vec<_>>(), []);
}

#[test]
fn a_script_with_small_states_has_a_combiner() {
    let ends = [
        "rows | emit city, [d].tally() | combine merge(value) | reduce merge(value)",
        "rows | reduce unique(d), tally(d), count_distinct(d) by city",
        "rows | top 2 by d per city",
        "rows | distinct",
        "rows | emit city, d | reduce values.sort().take(3)",
        "rows | emit city, [d] | reduce values.flatten().unique()",
        "rows | reduce best = fold(d, [], (l, x) => (l + [x]).sort().take(3)) by city",
        "rows | reduce longest = fold(text, (a, b) => if len(b) > len(a) then b else a) by city",
        "rows | reduce pair = fold(d, [0, 0], (s, x) => [s[0] + x, s[1] + 1]) by city",
        "rows | reduce s = fold(text, {n: 0, last: ''}, (s, x) => {n: s.n + 1, last: x}) by city",
        "rows | count by city | scan so_far = sum(count)",
        "let counts = rows | count by city; counts | scan rank = count(); counts",
        "rows | count by city | scan s = fold(city, {a: '', b: ''}, (s, x) => {a: x, b: concat(s.a, x)})",
        "rows | scan before = lag(d) per city | reduce max(d - before) by city",
        "rows | where d > (rows | avg d) | count by city",
        "rows | where d > (rows | avg d)",
        "rows | reduce count_distinct(d) overall",
        "rows | count by city | sort by count desc",
        "rows | sort by d desc | take 2",
        "rows | take 1 per city",
        "rows | set most = max(d) per city",
        "rows | join (load 'names.csv') on city | count by name | sort by count",
        "rows | count by city | join (load 'names.csv') on city | sort by name",
        "rows | count by city | store 'out'; load './out' | sort by line",
    ];
    let verdicts = combiner_verdicts(&ends);
    assert_eq!(
        ends.iter().zip(&verdicts).filter(|(_, verdict)| *verdict != "passed").collect::<Vec<_>>(),
        []
    );
}

#[test]
fn an_aggregate_beside_the_output_does_not_meet_the_demand() {
    let scripts = [
        "range(0, 3) | count; [{w: 'a', n: 1}, {w: 'b', n: 2}]",
        &format!("{WORD_COUNT} | store 'out'; load 'out'"),
    ];
    let results = grade(&with_case(), &scripts, "--sandbox case --expected answer.txt --require-combiner");
    assert_eq!(statuses(&results), "failed passed");
    assert_eq!(results[0]["problems"][0]["demand"], "combiner");
}

#[test]
fn the_pairs_of_all_statements_are_counted() {
    let scripts = [
        WORD_COUNT,
        "load 'in.txt' | split | reduce collect(key) by word = key",
        &format!("{WORD_COUNT} | store 'out'; load 'out' | sort by line"),
        "load 'in.txt' | map n = number(line) | sum n",
    ];
    let results = grade(&with_case(), &scripts, "--sandbox case --max-pairs 2");
    assert_eq!(statuses(&results), "passed failed failed error");
    let message = |index: usize| results[index]["problems"][0]["message"].as_str().unwrap();
    assert_eq!(message(1), "too many pairs: the script shuffles 3, and may shuffle 2");
    assert_eq!(message(2), "too many pairs: the script shuffles 4, and may shuffle 2");
    assert!(message(3).contains("in.txt, line 1"), "{}", message(3));
}

#[test]
fn a_state_that_holds_every_value_saves_no_pairs() {
    let cases = [
        ("reduce unique(key) overall", 3),
        ("map k = 1, word = key | reduce tally(word) by k", 3),
        ("reduce fold([key], [], (a, b) => a + b) by n = len(key)", 3),
        ("reduce tally(key) by n = len(key)", 1),
        ("emit key, [key].tally() | reduce merge(value)", 2),
        ("reduce max(key) overall", 1),
    ];
    let scripts = cases.map(|(end, _)| format!("load 'in.txt' | split | {end}"));
    let results =
        grade(&with_case(), &scripts.each_ref().map(String::as_str), "--sandbox case --max-pairs 0");
    for ((end, pairs), result) in cases.iter().zip(results) {
        let message = format!("too many pairs: the script shuffles {pairs}, and may shuffle 0");
        assert_eq!(result["problems"][0]["message"], message, "{end}");
    }
}

#[test]
fn a_missing_row_has_its_number_in_the_expected_output() {
    let results = grade(&with_case(), &["['a'] | expect ['a', 'b', 'c']"], "");
    assert_eq!(
        results[0]["problems"][0]["details"],
        serde_json::json!(["row 2: missing  b", "row 3: missing  c"])
    );
}

#[test]
fn a_file_that_is_not_tested_is_named() {
    let folder = Folder::new();
    for name in ["t/07.mr", "t/08.mr.txt", "t/.09.mr", "t/case/in.txt"] {
        folder.write(name, "[1] | expect [1]");
    }
    let run = folder.run(&["test", "t", "--inputs", "t/case"]);
    assert_eq!(
        run.printed().replace('\\', "/"),
        "passed  t/07.mr\n\
         skipped t/.09.mr: its name starts with a dot\n\
         skipped t/08.mr.txt: its name does not end in .mr\n\n\
         1 passed, 0 failed, 2 skipped\n"
    );
    let report: Value = serde_json::from_str(folder.run(&["test", "t", "--json"]).printed()).unwrap();
    assert!(report["skipped"][1]["file"].as_str().unwrap().ends_with("08.mr.txt"));
    assert!(folder.run(&["test", "t/case"]).stderr.contains("in.txt"));
}

#[test]
fn one_script_cannot_spoil_the_run_for_the_others() {
    let folder = with_case();
    let scripts = ["['x'] | store 'in.txt' overwrite", "range(0, 1e17) | sum n", WORD_COUNT];
    let results = grade(&folder, &scripts, "--sandbox case --expected answer.txt --time-limit 2");
    assert_eq!(statuses(&results), "failed timeout passed");
    assert_eq!(folder.files("case").into_values().collect::<Vec<_>>(), ["b a\nb\n"]);

    let scripts = ["range(0, 1e17) | map x = '0123456789012345678901234567890123456789'", WORD_COUNT];
    let results = grade(&folder, &scripts, "--sandbox case --expected answer.txt --memory-limit 100M");
    assert_eq!(statuses(&results), "memory passed");
    assert_eq!(std::fs::read_dir(folder.temporary()).unwrap().count(), 0);
}

#[cfg(unix)]
#[test]
fn the_time_limit_ends_a_stuck_check_and_a_stuck_program() {
    let folder = Folder::new();
    // Checking a script reads the header, and this one never comes.
    for pipe in ["never.csv", "held"] {
        assert!(
            std::process::Command::new("mkfifo").arg(folder.path().join(pipe)).status().unwrap().success()
        );
    }
    let held = folder.path().join("held");
    let reader = std::thread::spawn(|| std::fs::read_to_string(held).unwrap());
    let scripts = ["load 'never.csv'", "['a'] | stream ['sh', '-c', '(sleep 20; echo outlived) > held']"];
    assert_eq!(statuses(&grade(&folder, &scripts, "--time-limit 2")), "timeout timeout");
    assert_eq!(reader.join().unwrap(), "");
}

fn assert_refused(folder: &Folder, scripts: &[&str]) {
    for (script, result) in scripts.iter().zip(grade(folder, scripts, "--sandbox case --max-shuffles 9")) {
        let problems = result["problems"].to_string();
        assert!(problems.contains("sandbox") && result["status"] == "error", "{script}: {result}");
        assert!(!problems.contains("PRIVATE") && !problems.contains("answer.txt\\\"?"), "{script}: {result}");
    }
}

#[test]
fn a_sandbox_refuses_what_is_outside() {
    let folder = with_case();
    folder.write("case/sub/a.txt", "a\n");
    let outside = folder.path().display();
    assert_refused(
        &folder,
        &[
            &format!("load '{outside}/answer.txt'"),
            &format!("load '{outside}/answer.tx'"),
            &format!("load '{outside}/*'"),
            &format!("['x'] | store '{outside}/made.txt'"),
            "load '..'",
            "load '../*'",
            "load 'sub/../../stdout'",
            "load 'absent/../../stdout'",
            "load '*/../../stdout'",
            "load '**/../stdout'",
            "load ['in.txt', '../stdout']",
            "load concat('.', './stdout')",
            "load '-'",
            "let unused = load '..'",
            "fn far() = (load '..'); load 'in.txt' | union far()",
            "load 'in.txt' | where line in (load '..')",
            "['x'] | expect load '../stdout'",
            "['x'] | store '../out'",
            "['x'] | store '.' overwrite",
            "['x'] | store 'out'; load ['out', '..']",
            "['x'] | stream ['sort']",
            "['x'] | stream mapper ['sort'] reducer ['sort']",
        ],
    );
    assert!(!folder.path().join("made.txt").exists());
    // No pattern matches `..`.
    let dots = grade(&folder, &["load '.*/stdout'"], "--sandbox case");
    assert!(dots[0]["problems"].to_string().contains("no file matches"), "{dots:?}");
    let inside =
        ["load '.'", "load '**/*.txt'", "load 'sub/../in.txt'", "['x'] | store 'new/out'; load 'new'"];
    assert_eq!(
        statuses(&grade(&folder, &inside, "--sandbox case --max-shuffles 9")),
        ["passed"; 4].join(" ")
    );
}

/// With the feature `remote`, a broken sandbox would try the address, so it is one that this test holds.
#[test]
fn a_sandbox_refuses_servers() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("hdfs://{}/x", server.local_addr().unwrap());
    assert_refused(&with_case(), &[&format!("load '{address}'"), &format!("['x'] | store '{address}'")]);
}

#[test]
fn a_sandbox_holds_no_answer() {
    let folder = with_case();
    folder.write("case/answer.txt", "a\t1\nb\t2\n");
    let results =
        grade(&folder, &["load 'answer.txt'", WORD_COUNT], "--sandbox case --expected case/answer.txt");
    assert_eq!(statuses(&results), "error passed");
}

#[cfg(unix)]
#[test]
fn a_sandbox_follows_only_links_that_stay_inside() {
    let folder = with_case();
    folder.write("beside/PRIVATE.csv", "PRIVATE\n1\n");
    folder.write("case/deep/er/a.txt", "a\n");
    folder.write("case/fine/a.txt", "a\n");
    let links = [
        ("file.csv", "../beside/PRIVATE.csv"),
        ("door", "../beside"),
        ("deep/er/door", "../../door"),
        ("fine/again", "."),
        ("fine/b.txt", "../in.txt"),
    ];
    for (link, target) in links {
        std::os::unix::fs::symlink(target, folder.path().join("case").join(link)).unwrap();
    }
    assert_refused(
        &folder,
        &[
            "load 'file.csv'",
            "load '*.csv'",
            "load 'door'",
            "load 'door/*'",
            "load 'd*/absent'",
            "load 'door/../answer.txt'",
            "load 'deep'",
            "load 'deep/**/*.csv'",
            "['x'] | store 'door/out'",
            "['x'] | store 'file.csv' overwrite",
        ],
    );
    assert_eq!(folder.files("beside").into_values().collect::<Vec<_>>(), ["PRIVATE\n1\n"]);
    let inside = ["load 'fine' | expect ['a', 'b a', 'b']", "load '*.txt' | expect ['b a', 'b']"];
    assert_eq!(statuses(&grade(&folder, &inside, "--sandbox case")), "passed passed");
}

/// An exercise is checked in memory, where there are no links.
#[cfg(unix)]
#[test]
fn an_answer_to_an_exercise_may_use_libraries_behind_a_link() {
    let folder = Folder::new();
    folder.write("shared/words.mr", "use 'case.mr'\nfn clean(text) = small(text)");
    folder.write("shared/case.mr", "fn small(text) = lower(text)");
    folder.write(
        "work/answer.mr",
        "use 'lib/words.mr'\nload 'rhyme.txt' | set line = clean(line) | split | count",
    );
    std::os::unix::fs::symlink("../shared", folder.path().join("work/lib")).unwrap();
    assert!(folder.run(&["learn", "1a", "work/answer.mr"]).printed().starts_with("Right"));
}
