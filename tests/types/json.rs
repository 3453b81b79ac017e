//! Which cells `store` writes to JSON as numbers and bools, and `+` on lists from JSON.

use super::{Folder, printed, refuses};

#[test]
fn the_whole_column_decides() {
    for (cells, expected) in [
        ("10001|01001", r#""10001"|"01001""#),
        ("1234|12E3", r#""1234"|"12E3""#),
        ("7|NA", r#""7"|"NA""#),
        ("+1.5|-0.3|+.5", "1.5|-0.3|0.5"),
        ("4.5|4.50|129.10|1.9", "4.5|4.50|129.10|1.9"),
        ("1.9|1.10", r#""1.9"|"1.10""#),
        ("7||1.50|.5|-.5|1.5e-7", "7|null|1.50|0.5|-0.5|1.5e-7"),
        ("TRUE|False|", "true|false|null"),
        ("true|maybe", r#""true"|"maybe""#),
        ("2024-03-09", r#""2024-03-09""#),
    ] {
        let folder = Folder::new();
        let rows: String = cells.split('|').map(|cell| format!("k,{cell}\n")).collect();
        folder.write("in.csv", format!("k,x\n{rows}"));
        let line = |cell| format!("{{\"x\":{cell},\"r\":{{\"xs\":[{cell}]}}}}\n");
        let script = r#"load "in.csv" with header = true | map x, r = {xs: [x]} | store "out.jsonl"; load "out.jsonl" as text"#;
        assert_eq!(printed(&folder, script), expected.split('|').map(line).collect::<String>());
    }
}

#[test]
fn one_late_code_decides_for_every_part() {
    let folder = Folder::new();
    let rows: String = (10_000..30_000).map(|n| format!("{n},{n}\n")).collect();
    folder.write("in.csv", format!("n,zip\n{rows}1,01001\n"));
    for options in ["as jsonl", "as json", r#"as json with compression = "gz""#] {
        let script = format!(
            r#"load "in.csv" | partition by n % 3 | store "out" {options}
            load "out" as text | reduce quoted = count_if(line ~ /^\{{"n":\d+,"zip":"\d+"\}}/)
            load "out" | sum n"#
        );
        assert_eq!(folder.script(&script, &["--split-size", "50k"]).printed(), "20001\n399990001\n");
    }
}

#[test]
fn json_is_copied_as_it_is() {
    let folder = Folder::new();
    let lines = "{\"a\":1e3,\"b\":\"7\",\"c\":1.9}\n{\"a\":\"x\",\"b\":7,\"c\":1.10}\n";
    folder.write("in.jsonl", lines);
    assert_eq!(
        printed(&folder, r#"load "in.jsonl" | sort by a | store "out.jsonl"; load "out.jsonl" as text"#),
        lines
    );
}

#[test]
fn plus_joins_lists_and_still_adds_numbers() {
    let folder = Folder::new();
    folder.write(
        "in.jsonl",
        concat!(
            r#"{"a":null,"b":null,"n":1,"r":{"xs":["p"],"n":"2"}}"#,
            "\n",
            r#"{"a":[1,2],"b":[3],"n":2,"r":{"xs":[],"n":3}}"#,
            "\n",
        ),
    );
    for (stages, expected) in [
        ("map c = a + b", "\n[1,2,3]\n"),
        ("map c = len(a + b + a)", "\n5\n"),
        ("map c = r.xs + r.xs, m = n + r.n", "[\"p\",\"p\"]\t3\n[]\t5\n"),
        ("sort by n desc | map x = a, y = b | explode x + y as item | sum item overall", "6\n"),
        ("reduce c = last(a) + last(b)", "[1,2,3]\n"),
        ("reduce c = fold(r.xs, (all, xs) => all + xs), m = fold(n, (x, y) => x + y)", "[\"p\"]\t3\n"),
        ("emit 0, a | reduce c = values.fold((all, xs) => all + xs)", "0\t[1,2]\n"),
        ("where n == 2 | map c = b.map(x => x + a[0]), d = b.map(x => a + b)", "[4]\t[[1,2,3]]\n"),
        ("scan c = fold(r.xs, (all, xs) => [] + all + xs) | map c", "[\"p\"]\n[\"p\"]\n"),
    ] {
        assert_eq!(printed(&folder, &format!("load \"in.jsonl\" | {stages}")), expected, "{stages}");
    }
    refuses(&folder, r#"load "in.jsonl" | scan c = fold(r.xs, (all, xs) => all + xs)"#, &["[] + a + b"]);
}
