//! `with types = {…}` on `load` and `store`.

use super::parquet::types;
use super::{Folder, printed, refuses};

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("in.csv", "Zip Code,fare,day\n10001,7,2024-03-09\n10002,8,2024-03-10\n");
    folder.write("bad.csv", "zip,fare\n10001,7\n10002,n/a\n10003,9\n");
    folder
}

#[test]
fn load_converts_in_every_format() {
    let folder = folder();
    for name in ["t.csv", "t.tsv", "t.jsonl", "t.json", "t.parquet"] {
        let script = format!(
            r#"load "in.csv" | map zip = zip_code, fare, day | store "{name}"
            load "{name}" with types = {{zip: text, fare: float, day: date}} | take 1 | map r = {{zip: zip, fare: fare, next: day + 60}}"#
        );
        assert_eq!(
            printed(&folder, &script),
            "{\"zip\":\"10001\",\"fare\":7.0,\"next\":\"2024-03-09T00:01:00\"}\n"
        );
    }
    folder.write("n.txt", "7\n8\n");
    assert_eq!(
        printed(&folder, r#"load "n.txt" with types = {line: number} | map n = line + line_number"#),
        "8\n10\n"
    );
}

#[test]
fn text_is_not_rewritten_as_a_number() {
    let folder = Folder::new();
    folder.write("in.csv", "Item Code;price\n1.100;1.250,5\n1,10;2,5\n");
    let script = r#"load "in.csv" with decimal = ",", thousands = ".", types = {item_code: text}"#;
    assert_eq!(printed(&folder, script), "1.100\t1250.5\n1,10\t2.5\n");
}

#[test]
fn store_writes_the_declared_types() {
    let folder = folder();
    let store = |name: &str| {
        format!(
            r#"load "in.csv" | take 1 | store "{name}" with types = {{zip_code: text, fare: float, day: time}}"#
        )
    };
    printed(&folder, &store("t.parquet"));
    assert_eq!(types(&folder, "t.parquet"), ["UTF8", "DOUBLE", "TIMESTAMP(MICROS,UTC)"]);
    assert_eq!(
        printed(&folder, &(store("t.jsonl") + r#"; load "t.jsonl" as text"#)),
        "{\"Zip Code\":\"10001\",\"fare\":7.0,\"day\":\"2024-03-09T00:00:00Z\"}\n"
    );
}

#[test]
fn a_value_of_another_type_is_named_with_its_line() {
    let folder = folder();
    let parts = ["bad.csv, line 3", "fare", "n/a"];
    refuses(&folder, r#"load "bad.csv" with types = {fare: float} | sum fare"#, &parts);
    refuses(
        &folder,
        r#"load "bad.csv" | sort by zip | store "t.parquet" with types = {fare: float}"#,
        &parts,
    );
    assert_eq!(
        printed(&folder, r#"try load "bad.csv" with types = {fare: number} | map zip"#),
        "10001\n10003\n"
    );
}

#[test]
fn a_key_that_only_a_late_record_has_can_be_declared() {
    let folder = Folder::new();
    folder.write("in.jsonl", "{\"n\":1}\n".repeat(100_000) + "{\"late\":\"2\"}\n");
    let run = folder.script(r#"load "in.jsonl" with types = {late: float} | sum late"#, &[] as &[&str]);
    assert_eq!(run.printed(), "2.0\n");
}

#[test]
fn a_wrong_declaration_is_explained() {
    let folder = folder();
    for (types, part) in [
        ("{fares: float}", "did you mean `fare`?"),
        ("{fare: double}", "did you mean `float`?"),
        ("{fare: \"float\"}", "{zip: text, fare: float}"),
        ("[text]", "{zip: text, fare: float}"),
        ("{fare: float, fare: text}", "twice"),
        ("{fare: float}, types = {day: date}", "given twice"),
    ] {
        refuses(&folder, &format!("load \"in.csv\" with types = {types}"), &[part]);
    }
    refuses(&folder, r#"[{n: 1}] | store "t.csv" with types = {n: date}"#, &["cannot become date"]);
}
