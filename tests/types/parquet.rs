//! The types of the columns that `store` writes as Parquet, and what `load` makes of them.

use std::fs::{self, File};

use ::parquet::file::reader::{FileReader, SerializedFileReader};

use super::common::project;
use super::{Folder, printed, refuses};

/// The path and the type of each column, as the `parquet` crate reads them.
fn schema(folder: &Folder, name: &str) -> Vec<(String, String)> {
    let reader = SerializedFileReader::new(File::open(folder.path().join(name)).unwrap()).unwrap();
    let columns = reader.metadata().file_metadata().schema_descr().columns().iter();
    let describe = |column: &parquet::schema::types::ColumnDescPtr| {
        use parquet::basic::{ConvertedType, LogicalType};
        let ty = match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Timestamp(time)), _) => {
                format!("TIMESTAMP({:?}{})", time.unit, if time.is_adjusted_to_u_t_c { ",UTC" } else { "" })
            }
            (Some(LogicalType::Time(time)), _) => format!("TIME({:?})", time.unit),
            (Some(LogicalType::Uuid), _) => "UUID".into(),
            (_, ConvertedType::DECIMAL) => {
                format!("DECIMAL({},{})", column.type_precision(), column.type_scale())
            }
            (_, ConvertedType::NONE | ConvertedType::INT_32 | ConvertedType::INT_64) => {
                column.physical_type().to_string()
            }
            (_, other) => other.to_string(),
        };
        (column.path().string(), ty)
    };
    columns.map(describe).collect()
}

pub fn types(folder: &Folder, name: &str) -> Vec<String> {
    schema(folder, name).into_iter().map(|(_, ty)| ty).collect()
}

fn samples() -> Folder {
    Folder::with_copy(project("tests/types/data"), ".")
}

/// Stores a CSV column of these cells, which are separated by `|`. Gives its type and the cells that come back.
fn through_parquet(cells: &str) -> (String, String) {
    let folder = Folder::new();
    let rows: String = cells.split('|').map(|cell| format!("k,{cell}\n")).collect();
    folder.write("in.csv", format!("k,x\n{rows}"));
    let script = r#"load "in.csv" with header = true | store "out.parquet"; load "out.parquet" | map x"#;
    let back = printed(&folder, script).lines().collect::<Vec<_>>().join("|");
    (types(&folder, "out.parquet").remove(1), back)
}

#[test]
fn a_plain_column_gets_its_type_and_comes_back_as_it_was() {
    for (cells, expected) in [
        ("7||-12|0", "INT64"),
        ("9223372036854775807|1", "INT64"),
        ("93.5|512.3292|8", "DOUBLE"),
        ("1.50|20.00|0.05", "DOUBLE"),
        ("7.0|8.25|9.0", "DOUBLE"),
        ("0.30000000000000004|1", "DOUBLE"),
        ("1e+300|1e-300", "DOUBLE"),
        ("12345678901234567890|1", "DECIMAL(38,0)"),
        ("9007199254740993|0.5", "DECIMAL(38,9)"),
        ("0.123456789012345678", "DECIMAL(38,18)"),
        ("2024-03-09||9999-12-31|0001-01-01", "DATE"),
        ("2024-03-09 14:30:00|9999-12-31 23:59:59", "TIMESTAMP(MICROS)"),
        ("2024-03-09T14:30:00.120Z|1960-01-01T00:00:00.000Z", "TIMESTAMP(MICROS,UTC)"),
        ("2024-03-09T14:30:00.123456789", "TIMESTAMP(NANOS)"),
        ("true||false", "BOOLEAN"),
        ("True|False", "BOOLEAN"),
        ("FALSE|TRUE", "BOOLEAN"),
        ("10001|01001", "UTF8"),
        ("12E3|1234", "UTF8"),
        ("+4915112345678|+12025550100", "UTF8"),
        ("1.9|1.10|2.0", "UTF8"),
        ("7|NA", "UTF8"),
        ("1e999|1.0e999", "UTF8"),
        ("1234567890123456789012345678901234567890", "UTF8"),
        ("2024-02-30|2024-03-01", "UTF8"),
        ("2024-03-09 14:30:00|2024-03-09T14:30:00Z", "UTF8"),
        ("2016-12-31T23:59:60Z", "UTF8"),
        ("true|1", "UTF8"),
    ] {
        assert_eq!(through_parquet(cells), (expected.into(), cells.into()));
    }
}

#[test]
fn a_column_of_several_spellings_keeps_its_values() {
    for (cells, expected, back) in [
        ("+1.5|-0.3", "DOUBLE", "1.5|-0.3"),
        ("1.50|2.5|3|.25|1.5e-3", "DOUBLE", "1.5|2.5|3|0.25|0.0015"),
        ("2024-03-09T14:30+01:00", "TIMESTAMP(MICROS,UTC)", "2024-03-09T13:30:00Z"),
        ("2024-03-09|2024-03-09 14:30", "TIMESTAMP(MICROS)", "2024-03-09 00:00:00|2024-03-09 14:30:00"),
        ("true|FALSE", "BOOLEAN", "true|false"),
    ] {
        assert_eq!(through_parquet(cells), (expected.into(), back.into()));
    }
}

#[test]
fn a_script_works_on_the_parquet_as_on_the_csv() {
    let folder = Folder::new();
    folder.write("in.csv", "zip,day,fare\n10001,2024-03-09,0.10\n10002,2024-04-01,0.20\n");
    let script = r#"load "in.csv" | store "t.parquet"
        load "t.parquet" | where zip != "x" and starts_with(day, "2024") | reduce n = sum(fare), m = max(len(zip))"#;
    assert_eq!(printed(&folder, script), "0.3\t5\n");
}

#[test]
fn a_json_value_keeps_its_kind() {
    let folder = Folder::new();
    let lines = concat!(
        r#"{"id":"1","day":"2024-03-09","ok":"true","n":1,"x":1000.0,"flag":true,"mixed":1,"tags":["7",7]}"#,
        "\n",
        r#"{"id":"2","day":"2024-03-10","ok":"false","n":2,"x":0.5,"flag":null,"mixed":"2","tags":[]}"#,
        "\n",
    );
    folder.write("in.jsonl", lines.replace("1000.0", "1e3"));
    let script = r#"load "in.jsonl" | store "t.parquet"; load "t.parquet" | store "out.jsonl"; load "out.jsonl" as text"#;
    assert_eq!(printed(&folder, script), lines);
    assert_eq!(
        types(&folder, "t.parquet"),
        ["UTF8", "UTF8", "UTF8", "INT64", "DOUBLE", "BOOLEAN", "JSON", "JSON"]
    );
}

#[test]
fn a_calculated_decimal_has_the_same_type_every_day() {
    let folder = samples();
    for price in ["1.5", "2.25", "1234567.123456"] {
        printed(&folder, &format!(r#"[{{p: {price}}}] | store "t.parquet""#));
        assert_eq!(types(&folder, "t.parquet"), ["DECIMAL(38,9)"]);
    }
    printed(
        &folder,
        r#"load "pyarrow.parquet" | reduce cents = sum(price * 100), n = count() | store "t.parquet""#,
    );
    assert_eq!(types(&folder, "t.parquet"), ["DECIMAL(38,9)", "INT64"]);
}

#[test]
fn columns_from_parquet_keep_their_types_and_values() {
    let folder = samples();
    for name in ["pyarrow.parquet", "duckdb.parquet", "int96.parquet"] {
        let load = format!("load \"{name}\"");
        for stages in [
            "where id > 0".to_owned(),
            "where id > 100".to_owned(),
            "sort by id desc | take 2".to_owned(),
            "distinct".to_owned(),
            "set n = count() per id | drop n".to_owned(),
            "left join ([{id: 1, other: 2}]) on id | drop other".to_owned(),
            format!("union ({load})"),
        ] {
            let stored =
                printed(&folder, &format!(r#"{load} | {stages} | store "t.parquet"; load "t.parquet""#));
            assert_eq!(stored, printed(&folder, &format!("{load} | {stages}")), "{name} | {stages}");
            assert_eq!(schema(&folder, "t.parquet"), schema(&folder, name), "{name} | {stages}");
        }
    }
    let script = r#"load "pyarrow.parquet" | reduce p = max(price), r = first(ratio), x = first(point.x) by day, small | store "t.parquet""#;
    printed(&folder, script);
    assert_eq!(types(&folder, "t.parquet"), ["DATE", "INT_8", "DECIMAL(7,2)", "FLOAT", "INT_16"]);
    printed(&folder, r#"load "pyarrow.parquet" | map n = small * 1000, r = ratio / 3 | store "t.parquet""#);
    assert_eq!(types(&folder, "t.parquet"), ["INT64", "DOUBLE"]);
}

#[test]
fn dates_and_zoneless_times_stay_so() {
    let script = r#"load "pyarrow.parquet" | where day >= "2024-03-09" | map day, local, utc, d = day(day, "America/Lima")"#;
    assert_eq!(
        printed(&samples(), script),
        "2024-03-09\t2024-03-09T14:30:00.25\t2024-03-09T14:30:00Z\t9\n9999-12-31\t9999-12-31T23:59:59\t1969-12-31T23:59:59Z\t31\n"
    );
}

#[test]
fn a_file_of_the_first_release_opens_whole() {
    let folder = samples();
    let script = r#"load "first-release.parquet" | store "out.jsonl"; load "out.jsonl" as text"#;
    let lines = concat!(
        r#"{"zip":"01001","fare":1.50,"day":"2024-03-09T00:00:00Z","r":{"zip":"01001","n":2.5},"tags":["01001"]}"#,
        "\n",
        r#"{"zip":"x","fare":93.5,"day":"2024-03-10T00:00:00Z","r":{"zip":"x","n":2.5},"tags":["x"]}"#,
        "\n",
    );
    assert_eq!(printed(&folder, script), lines);
    assert_eq!(printed(&folder, r#"load "first-release.parquet" | sum fare"#), "95\n");
    printed(&folder, r#"load "first-release.parquet" | map zip, fare | store "t.parquet""#);
    assert_eq!(types(&folder, "t.parquet"), ["UTF8", "DOUBLE"]);
}

#[test]
fn files_whose_types_differ_harmlessly_load_together() {
    let together = |first: &str, second: &str| {
        let folder = Folder::new();
        folder.write("codes.csv", "x,y\n01001,1\n");
        printed(&folder, &format!(r#"{first} | store "in/a.parquet"; {second} | store "in/b.parquet""#));
        folder
    };
    for (first, second, expected) in [
        ("[{x: 1}]", "[{x: 2.5}]", "1\n2.5\n"),
        ("[{x: 1}]", "[{x: 5 / 2}]", "1.0\n2.5\n"),
        ("[{x: [1]}]", "[{x: [5 / 2]}]", "[1.0]\n[2.5]\n"),
        ("[{x: null}]", "[{x: 2}]", "\n2\n"),
        ("[{x: text(null)}]", "[{x: [2]}]", "\n[2]\n"),
        ("[{x: {a: 1}}]", "[{x: {a: 2, b: 3}}]", "{\"a\":1,\"b\":null}\n{\"a\":2,\"b\":3}\n"),
        (
            r#"[{x: date("2024-03-09")}]"#,
            r#"[{x: datetime("2024-03-09 01:00")}]"#,
            "2024-03-09T00:00:00\n2024-03-09T01:00:00\n",
        ),
        (r#"load "codes.csv" | map x"#, r#"load "codes.csv" | map x = y"#, "01001\n1\n"),
        (r#"load "codes.csv" | map x"#, "[{x: 7}]", "01001\n7\n"),
    ] {
        assert_eq!(printed(&together(first, second), r#"load "in""#), expected, "{first} and {second}");
    }
    refuses(&together("[{x: 1}]", r#"[{x: "a"}]"#), r#"load "in""#, &["is text in in/b.parquet, but number"]);
    refuses(
        &together("[{x: 9007199254740993}]", "[{x: 1 / 2}]"),
        r#"load "in""#,
        &["in/a.parquet", "no float is exactly"],
    );
}

#[test]
fn a_changed_byte_in_a_page_is_found() {
    let folder = samples();
    printed(
        &folder,
        r#"[{word: "cherry"}, {word: "damson"}] | store "own.parquet" with compression = "none""#,
    );
    for name in ["own.parquet", "checksums.parquet"] {
        let script = format!("load \"{name}\"");
        assert_eq!(printed(&folder, &script), "cherry\ndamson\n");
        let mut bytes = fs::read(folder.path().join(name)).unwrap();
        let place = memchr::memmem::find(&bytes, b"damson").unwrap();
        bytes[place] = b's';
        folder.write(name, bytes);
        refuses(&folder, &script, &[name, "checksum"]);
    }
}
