//! Assignments: `mrflow grade`, the students' copy, and `mrflow learn` on it.

mod common;

use common::{Folder, Run, project};
use serde_json::Value;

const WORD_COUNT: &str = "load 'in.txt' | split | count";

/// Every word of the hidden case, and every name in it, holds this.
const SECRET: &str = "zebra";

fn run(folder: &Folder, arguments: &str) -> Run {
    folder.run(&arguments.split(' ').collect::<Vec<_>>())
}

fn read(folder: &Folder, name: &str) -> String {
    std::fs::read_to_string(folder.path().join(name)).unwrap().replace('\\', "/")
}

/// An assignment `hw` with one open case and one hidden case.
fn word_count(settings: &str) -> Folder {
    let folder = Folder::new();
    folder.write("hw/assignment.toml", settings);
    folder.write("hw/task.md", "Count the words.\n");
    folder.write("hw/solution.mr", WORD_COUNT);
    folder.write("hw/open/small/in.txt", "b a\nb\n");
    folder.write("hw/hidden/zebra/in.txt", "zebra1 zebra2 zebra1\nzebra1\n");
    folder.write("hw/hidden/zebra/zebra.txt", "zebra3\n");
    folder
}

/// The message of a command that must have failed for a mistake of the teacher.
#[track_caller]
fn refusal(folder: &Folder, arguments: &str) -> String {
    let run = run(folder, arguments);
    assert_eq!((run.status, &*run.stdout), (Some(2), ""), "{arguments}: {}", run.stderr);
    run.stderr.replace('\\', "/")
}

/// Marks the folder `class`, and gives the first two columns of the CSV file.
fn points(folder: &Folder) -> Vec<String> {
    run(folder, "grade hw class --csv marks.csv").printed();
    let first_two = |line: &str| line.splitn(3, ',').take(2).collect::<Vec<_>>().join(",");
    read(folder, "marks.csv").lines().skip(1).map(first_two).collect()
}

#[test]
fn the_example_class_gets_its_marks() {
    let folder = Folder::with_copy(project("examples/assignment"), ".");
    let before = (folder.files("hw1"), folder.files("class"));
    let run = run(&folder, "grade hw1 class --csv marks.csv --feedback feedback");
    assert!(run.printed().contains("08.mr.txt: its name does not end in .mr"));
    assert!(run.stdout.ends_with("9 students marked, 1 not marked\n"));
    assert_eq!(
        read(&folder, "marks.csv"),
        "student,points,max_points,open/small,open/two-days,hidden/gaps,hidden/winter,demands,notes\n\
         01,10,10,1,1,2,3,3,\n\
         02,10,10,1,1,2,3,3,not marked: class/02/notes.txt: its name does not end in .mr\n\
         03,0,10,0,0,0,0,0,\n\
         04,7,10,1,1,2,3,0,\n\
         05,5,10,1,1,0,3,0,\n\
         06,1,10,1,0,0,0,0,\n\
         07,0,10,0,0,0,0,0,\n\
         08,,10,,,,,,not marked: class/08.mr.txt: its name does not end in .mr\n\
         09,0,10,0,0,0,0,0,\n\
         10,7,10,1,1,2,3,0,\n"
    );
    insta::assert_snapshot!(
        folder.files("feedback").into_values().collect::<Vec<_>>().join("\n").replace('\\', "/")
    );
    assert_eq!((folder.files("hw1"), folder.files("class")), before);
    assert_eq!(std::fs::read_dir(folder.temporary()).unwrap().count(), 0);
}

#[test]
fn the_settings_decide_the_points() {
    let folder = word_count("points = 0.1\nmax_shuffles = 1\n[hidden.zebra]\npoints = 0.2\n");
    folder.write("class/right.mr", WORD_COUNT);
    folder.write("class/sorted.mr", format!("{WORD_COUNT} | sort by key desc"));
    folder.write("class/uncombined.mr", "load 'in.txt' | split | reduce count() * median(1) + 0.0000001");
    assert_eq!(points(&folder), ["right,0.3", "sorted,0", "uncombined,0"]);
    folder.write("hw/assignment.toml", "any_order = true\ntolerance = 1e-6\n[open.small]\nmax_pairs = 2\n");
    assert_eq!(points(&folder), ["right,2", "sorted,1", "uncombined,1"]);
    folder.write("hw/assignment.toml", "any_order = true\nmax_shuffles = 1\ndemand_points = 5\n");
    assert_eq!(points(&folder), ["right,7", "sorted,2", "uncombined,0"]);
}

#[test]
fn an_assignment_can_fix_the_time() {
    for now in ["2024-03-09T23:30:00-01:00", "2024-03-10", "'2024-03-10 08:00'"] {
        let folder = word_count(&format!("now = {now}"));
        folder.write("hw/solution.mr", "load 'in.txt' | map today()");
        folder.write("class/clock.mr", "load 'in.txt' | map date(now())");
        folder.write("class/fixed.mr", "load 'in.txt' | map date('2024-03-10')");
        assert_eq!(points(&folder), ["clock,2", "fixed,2"]);
        run(&folder, "grade hw --handout copy").printed();
        assert!(read(&folder, "copy/assignment.toml").starts_with("now = \"2024-03-10"));
    }
}

#[test]
fn a_script_is_stopped_at_the_time_limit_of_the_assignment() {
    let folder = word_count("time_limit = 3");
    folder.write("slow.mr", "range(0, 1e17) | sum n");
    assert!(run(&folder, "grade hw slow.mr --details").printed().contains("time limit of 3 s"));
}

#[test]
fn a_mistake_in_the_assignment_is_explained() {
    for (file, text, said) in [
        ("assignment.toml", "\nmax_shufles = 1", "line 2: unknown setting `max_shufles`"),
        ("assignment.toml", "[open.small]\nany_order = true", "unknown setting `any_order`"),
        ("assignment.toml", "max_pairs = 'few'", "hw/assignment.toml, line 1"),
        ("assignment.toml", "points", "hw/assignment.toml, line 1"),
        ("assignment.toml", "points = -1", "points are a number from 0"),
        ("assignment.toml", "points = nan", "points are a number from 0"),
        ("assignment.toml", "time_limit = 0", "above 0"),
        ("assignment.toml", "now = 'soon'", "is not a time in ISO form"),
        ("assignment.toml", "now = 5", "write a time such as"),
        ("assignment.toml", "demand_points = 1", "but no demands"),
        ("assignment.toml", "[open.smal]", "did you mean `small`?"),
        ("assignment.toml", "max_shuffles = 0", "breaks a demand of the assignment on the case open/small"),
        ("assignment.toml", "[hidden.zebra]\nmax_pairs = 1", "the script shuffles 2, and may shuffle 1"),
        ("solution.mr", "\nload 'in.txt' | cuont", "solution.mr fails on the case open/small"),
        ("solution.mr", "load 'zebra.txt'", "zebra.txt"),
        ("solution.mr", "", "neither prints nor stores"),
        ("hiden/more/in.txt", "a", "did you mean `hidden`?"),
        ("expected/small.txt", "a", "makes the expected output from the model solution"),
        ("open/in.txt", "a", "hw/open/in.txt is not a folder"),
        ("open/a b/in.txt", "a", "use only letters"),
        ("open/empty/.keep", "", "has no input file"),
        ("hidden/zebra/expected.txt", "a", "looks like an answer"),
    ] {
        let folder = word_count("");
        folder.write(&format!("hw/{file}"), text);
        let message = refusal(&folder, "grade hw");
        assert!(message.contains(said), "{file}, {text}: {message}");
    }
    for file in ["assignment.toml", "task.md", "solution.mr"] {
        let folder = word_count("");
        std::fs::remove_file(folder.path().join("hw").join(file)).unwrap();
        assert!(refusal(&folder, "grade hw").contains(&format!("hw has no file {file}")));
    }
    let folder = word_count("");
    std::fs::remove_dir_all(folder.path().join("hw/open")).unwrap();
    assert!(refusal(&folder, "grade hw").contains("has no open case"));
}

#[test]
fn a_student_works_on_the_handout() {
    let folder = word_count(
        "# zebra\nmax_shuffles = 1\ndemand_points = 1\nhints = ['one', 'two']\n[hidden.zebra]\npoints = 4",
    );
    folder.write("hw/zebra-notes.txt", SECRET);
    folder.write("hw/open/small/.solution.mr.swp", SECRET);
    run(&folder, "grade hw --handout copy").printed();
    let files = folder.files("copy");
    assert_eq!(
        files.keys().collect::<Vec<_>>(),
        ["assignment.toml", "expected/small.txt", "open/small/in.txt", "task.md"]
    );
    assert!(!format!("{files:?}").contains(SECRET));
    assert!(refusal(&folder, "grade copy").contains("is a handout"));
    assert_eq!(run(&folder, "grade hw --handout copy").status, Some(2));

    let task = run(&folder, "learn copy");
    assert_eq!(run(&folder, "learn hw").printed().replace("learn hw", "learn copy"), task.printed());
    assert!(task.stdout.starts_with("Count the words.\n\nThe script may have at most 1 shuffle.\n"));
    assert!(task.stdout.contains("in.txt:\n    b a\n    b\n\nExpected:\n    a\t1\n    b\t2\n"));
    assert!(run(&folder, "learn hw --solution").complaint().contains("does not show its solution"));
    std::fs::remove_dir_all(folder.path().join("hw")).unwrap();

    assert!(run(&folder, "learn copy --hint").printed().starts_with("one\n\nFor more"));
    assert_eq!(run(&folder, "learn copy --hint 2").printed(), "one\ntwo\n");
    assert_eq!(run(&folder, "learn copy --data").printed(), "in.txt\n");
    assert_eq!(read(&folder, "in.txt"), "b a\nb\n");
    // An answer of this name must not become the model solution.
    folder.write("copy/solution.mr", format!("{WORD_COUNT} | take 1"));
    assert!(run(&folder, "learn copy copy/solution.mr").complaint().contains("missing b 2"));
    let answer = |script: &str| folder.run(&["learn", "copy", "-e", script]);
    assert!(answer(WORD_COUNT).printed().contains("Right for every open case"));
    assert!(answer(&format!("{WORD_COUNT} | sort by count")).complaint().contains("too many shuffles"));
    assert!(answer("load '../../expected/small.txt'").complaint().contains("sandbox"));
}

#[test]
fn a_solution_may_store_a_file_or_parts() {
    let in_parts = format!("{WORD_COUNT} | partition by count % 2 | store 'out'");
    let folder = word_count("");
    folder.write("class/parts.mr", &in_parts);
    folder.write("class/printed.mr", WORD_COUNT);
    folder.write("hw/solution.mr", format!("{WORD_COUNT} | store 'counts.txt.gz'"));
    assert_eq!(points(&folder), ["parts,1", "printed,2"]);
    folder.write("hw/solution.mr", &in_parts);
    assert_eq!(points(&folder), ["parts,2", "printed,0"]);

    run(&folder, "grade hw --handout copy").printed();
    assert_eq!(folder.files("copy/expected/small").into_values().collect::<Vec<_>>(), ["b\t2\n", "a\t1\n"]);
    assert!(run(&folder, "learn copy").printed().contains("Expected in the stored file part-"));
    assert!(run(&folder, "learn copy class/parts.mr").printed().contains("Right"));
}

#[test]
fn no_feedback_shows_a_hidden_case() {
    let folder = word_count("require_combiner = true\nmax_pairs = 2\ndemand_points = 1");
    let scripts = [
        "load 'in.txt'",
        "load '.' | map file",
        "load 'in.txt' | map number(line)",
        "load 'zebr.txt'",
        "load 'in.txt' as csv | map unknown",
        "load 'in.txt' | split | emit key, key | combine text(count()) | reduce max(value)",
    ];
    for (number, script) in scripts.iter().enumerate() {
        folder.write(&format!("class/{number}.mr"), script);
        run(&folder, &format!("grade hw class/{number}.mr --gradescope results.json")).printed();
        assert!(!read(&folder, "results.json").contains(SECRET), "{script}");
    }
    let details = run(&folder, "grade hw class --details --junit junit.xml --feedback feedback");
    // The teacher's report shows that each script did try to quote the hidden case.
    let reports: Vec<_> = details.printed().split(" of 3\n").skip(1).collect();
    assert_eq!(reports.len(), scripts.len());
    for report in reports {
        assert!(report.replace("hidden/zebra", "").contains(SECRET), "{report}");
    }
    let feedback = format!("{:?}{}", folder.files("feedback"), read(&folder, "junit.xml"));
    assert!(feedback.contains("hidden case 1") && !feedback.contains(SECRET), "{feedback}");
}

#[test]
fn a_script_reads_only_its_own_case() {
    let folder = word_count("");
    let hw = folder.path().join("hw");
    let paths = [
        hw.join("solution.mr"),
        hw.join("hidden/zebra/in.txt"),
        folder.temporary().join("*/open/*"),
        "../..".into(),
    ];
    for (number, path) in paths.iter().enumerate() {
        folder.write(&format!("class/{number}.mr"), format!("load {path:?}"));
    }
    run(&folder, "grade hw class --feedback feedback").printed();
    let feedback = folder.files("feedback");
    assert_eq!(
        feedback.values().filter(|text| text.contains("leads outside the sandbox")).count(),
        paths.len()
    );
}

#[test]
fn each_student_has_one_row_and_each_other_file_is_named() {
    let folder = word_count("script = 'answer.mr'");
    for name in [
        "a.MR",
        "a.pdf",
        "b/src/Answer.mr",
        "b/try.mr",
        "c/1.mr",
        "c/2.mr",
        "d.mr.txt",
        ".e.mr",
        "__MACOSX/a",
    ] {
        folder.write(&format!("class/{name}"), WORD_COUNT);
    }
    folder.write("class/f.mr", b"# caf\xe9");
    std::fs::create_dir(folder.path().join("class/g")).unwrap();
    assert_eq!(points(&folder), ["a,2", "b,2", "c,", "d,", "f,", "g,"]);
    let printed = run(&folder, "grade hw class").printed().replace('\\', "/");
    for said in [
        "a.pdf: its name does not end in .mr",
        "b/try.mr: class/b/src/Answer.mr is marked",
        "c/2.mr: there are 2 scripts",
        "d.mr.txt: its name",
        ".e.mr: its name starts with a dot",
        "__MACOSX: macOS",
        "must be a text file in UTF-8",
        "the folder is empty",
    ] {
        assert!(printed.contains(said), "{said}: {printed}");
    }
}

#[cfg(unix)]
#[test]
fn no_link_is_followed() {
    let folder = word_count("");
    let link =
        |target: &str, name: &str| std::os::unix::fs::symlink(target, folder.path().join(name)).unwrap();
    folder.write("class/a.mr", WORD_COUNT);
    link("../hw/solution.mr", "class/b.mr");
    link("../hw", "class/c");
    assert_eq!(points(&folder), ["a,2", "b,", "c,"]);
    link("class/new.mr", "link.csv");
    assert!(refusal(&folder, "grade hw class --csv link.csv").contains("not an earlier report"));
    link("class", "door");
    assert!(refusal(&folder, "grade hw class --csv door/marks.csv").contains("would change class"));
    link("../../solution.mr", "hw/open/small/more.txt");
    assert!(refusal(&folder, "grade hw --handout copy").contains("may hold no links"));
}

#[test]
fn only_an_earlier_report_is_replaced() {
    let folder = word_count("");
    folder.write("class/a.mr", WORD_COUNT);
    folder.write("last-year/a.txt", "mine");
    let before = folder.files(".");
    for (options, said) in [
        ("class --csv class/a.mr", "would change class"),
        ("class --junit hw/../class/new.xml", "would change class"),
        ("class --feedback class", "would change class"),
        ("class --feedback hw/open/feedback", "would change hw"),
        ("class/a.mr --gradescope class/a.mr", "would change class/a.mr"),
        ("class --csv last-year/a.txt", "not an earlier report"),
        ("class --feedback last-year", "not an earlier report"),
        ("class --feedback last-year/a.txt", "is not a folder"),
        ("class --csv same --junit ./same", "two reports"),
        ("class --csv absent/marks.csv", "first make the folder"),
        ("class --gradescope results.json", "for one student"),
        (". --csv ../marks.csv", "holds the assignment itself"),
        ("--csv marks.csv", "SUBMISSIONS"),
    ] {
        let message = refusal(&folder, &format!("grade hw {options}"));
        assert!(message.contains(said), "{options}: {message}");
    }
    for target in ["hw", "hw/copy", "class", "class/a.mr"] {
        assert_eq!(run(&folder, &format!("grade hw --handout {target}")).status, Some(2), "{target}");
    }
    assert_eq!(folder.files("."), before);
    for _ in 0..2 {
        run(&folder, "grade hw class/a.mr --csv a.csv --junit a.xml --gradescope a.json --feedback new")
            .printed();
    }
}

#[cfg(unix)]
#[test]
fn a_students_text_stays_text() {
    let folder = word_count("");
    let names = ["007", "<a b=\"'\">&\u{ffff}", "=SUM(A1,B1)", "x\n\u{1b}[2J"];
    for name in names {
        folder.write(&format!("class/{name}.mr"), "['</failure>]]>&\u{1}\u{fffe}']");
    }
    let run = run(&folder, "grade hw class --details --csv marks.csv --junit junit.xml --feedback feedback");
    assert!(!run.printed().contains(['\u{1b}', '\u{1}']));
    assert_eq!(
        folder.files("feedback").into_keys().collect::<Vec<_>>(),
        names.map(|name| format!("{name}.txt"))
    );
    let csv = read(&folder, "marks.csv");
    assert!(
        csv.lines().count() == 5 && csv.contains("\n007,0,") && csv.contains("\n\"'=SUM(A1,B1)\",0,"),
        "{csv}"
    );

    let xml = read(&folder, "junit.xml");
    let document = roxmltree::Document::parse(&xml).unwrap();
    let named = |tag| document.descendants().filter(move |node| node.has_tag_name(tag));
    assert_eq!(named("testsuite").nth(1).unwrap().attribute("name"), Some("<a b=\"'\">&\u{fffd}"));
    assert!(named("failure").next().unwrap().text().unwrap().contains("</failure>]]>&"));
    assert_eq!(named("failure").count(), 2 * names.len());
}

#[test]
fn junit_has_a_suite_for_each_student() {
    let folder = word_count("");
    folder.write("class/a.mr", format!("{WORD_COUNT} | where key < 'z'"));
    folder.write("class/b.mr", "1 / 0");
    folder.write("class/c.txt", "");
    run(&folder, "grade hw class --junit junit.xml").printed();
    insta::assert_snapshot!(read(&folder, "junit.xml"));
}

#[test]
fn gradescope_gets_the_results_of_one_student() {
    let folder = word_count("[hidden.zebra]\npoints = 2.5");
    folder.write("submission/README.md", "");
    let command = "grade hw submission --one-student --gradescope results.json";
    run(&folder, command).printed();
    let results: Value = serde_json::from_str(&read(&folder, "results.json")).unwrap();
    assert!(results["score"] == 0.0 && results["output"].as_str().unwrap().contains("README.md"));

    folder.write("submission/answer.mr", format!("{WORD_COUNT} | where key < 'z'"));
    run(&folder, command).printed();
    insta::assert_snapshot!(read(&folder, "results.json"));
}

#[test]
fn the_format_of_a_stored_file_does_not_matter() {
    let folder = word_count("");
    let ends = ["", "| store 'o.csv'", "| store 'o.jsonl'", "| store 'o.tsv'", "| store 'o' as csv"];
    for (number, end) in ends.iter().enumerate() {
        folder.write(&format!("class/{number}.mr"), format!("{WORD_COUNT} {end}"));
    }
    folder.write("class/5.mr", format!("{WORD_COUNT} | map word = key, n = count | store 'o.csv'"));
    folder.write("class/6.mr", format!("{WORD_COUNT} | take 1 | store 'o.csv'"));
    for end in ["", "| store 'o.csv'", "| store 'o.json'"] {
        folder.write("hw/solution.mr", format!("{WORD_COUNT} {end}"));
        assert_eq!(points(&folder), ["0,2", "1,2", "2,2", "3,2", "4,2", "5,2", "6,0"], "{end}");
    }
}

#[test]
fn a_run_for_fewer_students_does_not_replace_a_report() {
    let folder = word_count("");
    for name in ["007", "=1+1", "a,'b&", "null"] {
        folder.write(&format!("class/{name}.mr"), WORD_COUNT);
    }
    for option in ["--csv marks.csv", "--junit marks.xml"] {
        for submissions in ["class/007.mr", "class", "class"] {
            run(&folder, &format!("grade hw {submissions} {option}")).printed();
        }
        let before = folder.files(".");
        let message = refusal(&folder, &format!("grade hw class/007.mr {option}"));
        assert!(message.contains("not in this run") && message.contains("=1+1"), "{message}");
        assert_eq!(folder.files("."), before);
    }
}

#[test]
fn a_dot_file_is_no_part_of_a_case() {
    let folder = word_count("");
    folder.write("hw/open/small/.notes", SECRET);
    folder.write("hw/open/small/.old/notes.txt", SECRET);
    for script in ["load '.notes'", "load '.old/notes.txt'"] {
        let complaint = folder.run(&["learn", "hw", "-e", script]).complaint();
        assert!(complaint.contains("error open/small") && !complaint.contains(SECRET), "{complaint}");
    }
}

#[test]
fn a_students_name_may_have_a_dot() {
    let folder = word_count("");
    for name in
        ["j.md.mr", "k.lee", "k.lee.PDF", "k.mrozek", "k.wong", "m.mr", "m.mr~", "m.mr.old", "m.tar.gz"]
    {
        folder.write(&format!("class/{name}"), WORD_COUNT);
    }
    assert_eq!(points(&folder), ["j.md,2", "k.lee,", "k.mrozek,", "k.wong,", "m,2"]);
}

#[test]
fn one_script_that_is_not_utf8_gets_a_report() {
    let folder = word_count("");
    folder.write("a.mr", b"# caf\xe9");
    run(&folder, "grade hw a.mr --gradescope results.json").printed();
    let results: Value = serde_json::from_str(&read(&folder, "results.json")).unwrap();
    assert_eq!(results["score"], 0.0);
    assert_eq!(
        results["output"],
        "not marked: a.mr: a script must be a text file in UTF-8; save it as UTF-8"
    );
}

#[test]
fn demands_with_their_own_points_are_described_only_there() {
    let folder = word_count("max_pairs = 2\ndemand_points = 1");
    folder.write("a.mr", format!("{WORD_COUNT} | sort by key desc | take 9 | sort by key"));
    run(&folder, "grade hw a.mr --feedback feedback").printed();
    let feedback = read(&folder, "feedback/a.txt");
    let expected = "passed  open/small: 1 of 1\npassed  hidden case 1: 1 of 1\nfailed  demands: 0 of 1\n        \
                    open/small: too many pairs";
    assert!(feedback.contains(expected), "{feedback}");
}

#[test]
fn the_task_and_the_settings_may_be_utf16() {
    let folder = word_count("");
    let as_utf16 =
        |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    folder.write("hw/assignment.toml", as_utf16("any_order = true\r\n"));
    folder.write("hw/task.md", as_utf16("Zähle.\r\n"));
    assert!(
        run(&folder, "learn hw").printed().starts_with("Zähle.\n\nThe lines of the output may be in any")
    );
    folder.write("hw/task.md", b"Z\xe4hle.");
    assert!(run(&folder, "learn hw").complaint().contains("task.md: its text is not UTF-8"));
}
