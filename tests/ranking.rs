//! One order for `auto`s, and one check on the whole column, in every stage and function that ranks.

mod common;

use common::{Folder, Run, SETTINGS};

/// A table with the columns `id`, from 0, and `x`.
fn table(cells: &[&str]) -> Folder {
    let folder = Folder::new();
    let rows: String = cells.iter().enumerate().map(|(id, cell)| format!("{id}\t{cell}\n")).collect();
    folder.write("in.txt", rows);
    folder
}

/// Runs stages on that table under every setting, which must agree.
#[track_caller]
fn run(folder: &Folder, stages: &str) -> Run {
    let script = format!("load 'in.txt' | fields id, x on \"\\t\"\n| {stages}");
    let first = folder.script(&script, SETTINGS[0]);
    for setting in &SETTINGS[1..] {
        let other = folder.script(&script, setting);
        assert_eq!((other.status, &other.stderr), (first.status, &first.stderr), "{stages} with {setting:?}");
        assert!(first.status != Some(0) || other.stdout == first.stdout, "{stages} with {setting:?}");
    }
    first
}

/// Each way to find the largest `x`.
const MAX_VALUE: [&str; 13] = [
    "max x",
    "reduce max_by(x, x)",
    "top 1 by x | map x",
    "top 1 by [x, id] | map x",
    "sort by x desc | take 1 | map x",
    "emit 0, x | reduce values.max() | drop key",
    "reduce xs = collect({v: x}) | map xs.fold((a, b) => if a.v >= b.v then a else b).v",
    "reduce fold(x, (a, b) => greatest(a, b))",
    "reduce fold(x, (a, b) => if b > a then b else a)",
    "reduce r = fold({x: x, id: id}, (a, b) => if b.x > a.x then b else a) | map r.x",
    "set m = max(x) | take 1 | map m",
    "scan m = fold(x, (a, b) => greatest(a, b)) | reduce last(m)",
    "reduce xs = collect(x) | map xs.max()",
];

#[test]
fn every_way_of_ranking_finds_the_same_largest() {
    for cells in [
        &["9", "1e2", "007", "-500"][..],
        &["2024-03-01T09:00:00+02:00", "2024-03-01 08:30:00", "2024-03-01T08:00:00Z", "2024-03-01"],
        &["2024-03-01T23:00-05:00", "9999-12-31", "2024-03-02"],
        &["100%", "Zoo", "1984", "Hello", "None", "Rain"],
        &["2024/02/10", "2024/11/01", "2023/12/31"],
        &["09:05", "14:00", "08:59:59"],
    ] {
        let folder = table(cells);
        for stages in MAX_VALUE {
            assert_eq!(run(&folder, stages).printed().trim_end(), cells[1], "{stages}");
        }
    }
}

#[test]
fn every_way_of_ranking_refuses_the_same_columns() {
    for (cells, culprit) in [
        (&["89", "1250", "n/a"][..], "n/a"),
        (&["89", "\\N", "\\N", "null", "\\N"], "\\\\N"),
        (&["89", "1250", "oops", "7"], "oops"),
        (&["89", "pending", "pending", "pending"], "pending"),
        (&["$1250", "$89", "free"], "$1250"),
        (&["2024-01-05", "2024-02-01", "NULL"], "NULL"),
        (&["15/01/2024"], "15/01/2024"),
        (&["5", "100", "absent", "absent", "sick"], "absent"),
        (&["$10", "$5", "Free", "Free", "Free"], "$10"),
    ] {
        let folder = table(cells);
        for stages in MAX_VALUE {
            let complaint = run(&folder, stages).complaint();
            assert!(complaint.contains(&format!("\"{culprit}\"")), "{stages}: {complaint}");
        }
    }
}

#[test]
fn the_check_sees_the_whole_column_and_names_the_line() {
    // No group holds both a number and the marker.
    let folder = table(&["5", "6", "N/A", "7"]);
    for stages in
        ["max x by id", "top 1 by x per id", "sort by x", "where x > id | take 1", "map greatest(x, id)"]
    {
        assert!(run(&folder, stages).complaint().contains("in.txt, line 3: `x`: \"N/A\""), "{stages}");
    }
    // A group that holds only `100%` belongs to a column of titles.
    let titles = table(&["Hello", "100%", "Zoo", "1984"]);
    assert_eq!(run(&titles, "min x by id | map min").printed(), "Hello\n100%\nZoo\n1984\n");
    assert_eq!(run(&titles, "where x < 'I' | map x").printed(), "Hello\n100%\n1984\n");
    let pairs = "cross join (load 'in.txt' | fields _, y on \"\\t\") | where x < y | count";
    assert_eq!(run(&titles, pairs).printed(), "6\n");
}

#[test]
fn rows_that_the_script_leaves_out_do_not_count() {
    let folder = table(&["5", "N/A", "12"]);
    for (stages, expected) in [
        ("where x != 'N/A' | max x", "12\n"),
        ("where x != 'N/A' and x > id | count", "2\n"),
        ("try where x > id | count", "2\n"),
        ("map try(x > '9')", "false\n\ntrue\n"),
        ("map try(greatest(x, id) > least(x, id))", "true\n\ntrue\n"),
        ("try reduce max(x), sum(x)", "12\t17\n"),
        ("max try(number(x))", "12\n"),
    ] {
        assert_eq!(run(&folder, stages).printed(), expected, "{stages}");
    }
}

#[test]
fn an_ascending_sort_puts_a_stray_word_last() {
    let folder = table(&["10", "x", "007", "9"]);
    assert_eq!(run(&folder, "sort by x | map x").printed(), "007\n9\n10\nx\n");
    assert!(run(&table(&["900", "1,200", "5000"]), "sort by x").complaint().contains("\"1,200\""));
}

#[test]
fn the_order_holds_against_a_constant() {
    let folder = table(&[
        "2024-03-01 07:00:00",
        "2024-03-01T10:00+03:00",
        "2024-03-01 09:00",
        "2024-04-01",
        "9999-12-31",
    ]);
    for (test, ids) in [
        ("x >= '2024-03-01T08:00:00'", "2 3 4"),
        ("'2024-03-01T09:00:00+01:00' > x", "0 1"),
        ("x <= '2024-03-01 07:00Z'", "0 1"),
        ("x >= '2024-03' and x < '2024-04'", "0 1 2"),
        ("greatest(x, '2024-03-01T08:00') == x", "2 3 4"),
    ] {
        let run = run(&folder, &format!("where {test} | map id"));
        assert_eq!(run.printed().split_whitespace().collect::<Vec<_>>().join(" "), ids, "{test}");
    }
    for (cells, test) in [
        (["15/01/2024"], "x > '2024-01-01'"),
        (["$89"], "x > '$100'"),
        (["N/A"], "x < '5'"),
        (["9:05"], "x < '10:00'"),
    ] {
        assert!(run(&table(&cells), &format!("where {test}")).complaint().contains("line 1"), "{test}");
    }
}

#[test]
fn a_constant_in_another_form_than_the_column_is_named() {
    let (numbers, times) = (table(&["5", "100"]), table(&["2024-03-01 07:00"]));
    for (folder, stages, constant) in [
        (&numbers, "where x < '1OO'", "1OO"),
        (&numbers, "where x > '$50'", "$50"),
        (&numbers, "reduce fold(x, '', (a, b) => greatest(a, b))", ""),
        (&times, "where x >= '2024'", "2024"),
        (&times, "where x >= '2024/03/01'", "2024/03/01"),
        (&times, "where x >= 'March' | take 1", "March"),
    ] {
        assert!(
            run(folder, stages).complaint().contains(&format!("the constant \"{constant}\"")),
            "{stages}"
        );
    }
}

#[test]
fn numbers_that_became_text_on_the_way_are_refused() {
    let folder = table(&["5", "100", "7.5"]);
    for stages in ["max x ?? '0'", "sort by replace(x, ',', '')", "top 1 by trim(x)", "where trim(x) > '9'"] {
        assert!(run(&folder, stages).complaint().contains("rank by `number("), "{stages}");
    }
    assert_eq!(run(&folder, "max text(trim(x))").printed(), "7.5\n");
    assert_eq!(run(&table(&["b", "a", "c", "7"]), "max x ?? ''").printed(), "c\n");
}

#[test]
fn every_cure_ranks_the_column_rightly() {
    // Each column is in ascending order. Of two cures, the number says which one fits.
    for (cells, choice) in [
        (&["-$5", "$9", "$89", "$1250"][..], 0),
        (&["$9", "$89", "$1,250.50"], 0),
        (&["(12.50)", "3.00", "10.00"], 0),
        (&["−5", "3", "10"], 0),
        (&["9,5", "89,00", "1.250,50"], 0),
        (&["9,50 €", "1 250,00 €"], 0),
        (&["900", "1,200", "15,000"], 0),
        (&["9,500", "12,250"], 1),
        (&["900", "1'200"], 0),
        (&["5%", "12.5%", "100%"], 0),
        (&["9 kg", "12kg", "100 kg"], 0),
        (&["9", "n/a"], 0),
        (&["900", "1.2K", "3.4M"], 0),
        (&["500+", "1000+"], 0),
        (&["$89/mo", "$125/mo"], 0),
        (&["Dec-23", "Jan-24"], 0),
        (&["2024-01-05", "N/A"], 0),
        (&["2024/01/05", "N/A"], 0),
        (&["09/12/2023", "15/01/2024", "03/02/2024"], 0),
        (&["12/9/2023", "1/15/2024"], 1),
        (&["12/31/23 9:05 PM", "1/15/24 10:00 AM"], 0),
        (&["31.12.2023", "01.01.2024"], 0),
        (&["2024-3-5", "2024-11-1"], 0),
        (&["2024年3月5日", "2024年11月1日"], 0),
        (&["Mar 5, 2024", "Apr 1, 2024"], 0),
        (&["May 5, 2024", "August 1, 2024"], 0),
        (&["March 1st, 2024", "April 22nd, 2024"], 0),
        (&["05-Mar-24", "01-Apr-24"], 0),
        (&["Jan 2024", "Feb 2024"], 0),
        (&["11/2023", "03/2024"], 0),
        (&["10/Oct/2000:13:55:36 -0700", "01/Nov/2000:01:00:00 +0000"], 0),
        (&["Mon, 01 Jan 2024 09:00:00 GMT", "Fri, 05 Jan 2024 09:00:00 GMT"], 0),
        (&["Jan  5 10:00:00", "Feb 29 09:00:00"], 0),
        (&["9:05", "10:00"], 0),
        (&["11:30 AM", "1:15 PM"], 0),
    ] {
        let folder = table(cells);
        let complaint = run(&folder, "sort by x").complaint();
        let cure = complaint.split("by `").skip(1).nth(choice).and_then(|rest| rest.split('`').next());
        let cured = run(&folder, &format!("sort by {}, id desc | map x", cure.expect(&complaint)));
        assert_eq!(cured.stdout, cells.join("\n") + "\n", "{complaint}\n{}", cured.stderr);
    }
}

#[test]
fn an_id_that_pandas_wrote_joins() {
    let folder = table(&["1.0", "-2.0", "007", "1.10", "3", "04.0"]);
    folder.write(
        "names.jsonl",
        ["1", "-2", "7", "1.1", "3.0", "\"04\""].map(|id| format!("{{\"x\":{id}}}\n")).concat(),
    );
    for stages in [
        "join load 'names.jsonl' on x",
        "semi join load 'names.jsonl' on x",
        "join (load 'names.jsonl' | map y = text(x)) on x == y",
        "where x in (load 'names.jsonl')",
    ] {
        assert_eq!(run(&folder, &format!("{stages} | map x")).printed(), "1.0\n-2.0\n3\n", "{stages}");
    }
}
