//! Tests of workbooks. Those that other programs wrote are in `workbooks_data`, with the script that makes them.

mod common;

use std::fs;
use std::io::{Cursor, Read, Write};
use std::sync::Arc;

use calamine::{Data, Reader, Xlsx};
use common::{Folder, SETTINGS, project};
use mrflow::storage::MemoryFileSystem;
use mrflow::{Session, Settings};
use rust_xlsxwriter::{Chart, ChartType, Format, Workbook, Worksheet};
use zip::write::SimpleFileOptions;

const SALES: &str = "shop|amount\nash|10\nelm|20";
const SHEET_PART: &str = "xl/worksheets/sheet1.xml";

/// Writes rows whose cells are separated by `|`. A number is a number unless it starts with an apostrophe.
fn fill(sheet: &mut Worksheet, first_row: u32, first_column: u16, rows: &str) {
    for (row, line) in (first_row..).zip(rows.lines()) {
        for (column, cell) in (first_column..).zip(line.split('|')) {
            match cell.parse::<f64>() {
                Ok(number) => sheet.write(row, column, number),
                Err(_) if cell.starts_with('=') => sheet.write_formula(row, column, cell),
                Err(_) => sheet.write(row, column, cell.trim_start_matches('\'').replace('¶', "\n")),
            }
            .unwrap();
        }
    }
}

fn workbook(build: impl FnOnce(&mut Workbook)) -> Vec<u8> {
    let mut book = Workbook::new();
    build(&mut book);
    book.save_to_buffer().unwrap()
}

fn add_sheet<'a>(book: &'a mut Workbook, name: &str, rows: &str) -> &'a mut Worksheet {
    let sheet = book.add_worksheet().set_name(name).unwrap();
    fill(sheet, 0, 0, rows);
    sheet
}

fn one_sheet(rows: &str) -> Vec<u8> {
    workbook(|book| _ = add_sheet(book, "March", rows))
}

fn folder_with(book: impl AsRef<[u8]>) -> Folder {
    let folder = Folder::new();
    folder.write("b.xlsx", book);
    folder
}

fn with_samples() -> Folder {
    Folder::with_copy(project("tests/workbooks_data"), ".")
}

/// The same zip file, with one part changed.
fn edit_part(book: &[u8], name: &str, edit: impl Fn(String) -> String) -> Vec<u8> {
    let mut old = zip::ZipArchive::new(Cursor::new(book)).unwrap();
    let mut new = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..old.len() {
        let mut part = old.by_index(index).unwrap();
        if part.name().unwrap() != name {
            new.raw_copy_file(part).unwrap();
            continue;
        }
        let mut text = String::new();
        part.read_to_string(&mut text).unwrap();
        let edited = edit(text.clone());
        assert_ne!(edited, text);
        new.start_file(name, SimpleFileOptions::default()).unwrap();
        new.write_all(edited.as_bytes()).unwrap();
    }
    new.finish().unwrap().into_inner()
}

#[track_caller]
fn prints(folder: &Folder, script: &str, expected: &str) {
    for flags in SETTINGS {
        assert_eq!(folder.script(script, flags).printed(), expected, "{script} with {flags:?}");
    }
}

#[track_caller]
fn run(folder: &Folder, script: &str) -> String {
    folder.script(script, SETTINGS[0]).printed().into()
}

#[track_caller]
fn refuses(folder: &Folder, script: &str, parts: &[&str]) {
    for flags in [SETTINGS[0], SETTINGS[2]] {
        let complaint = folder.script(script, flags).complaint();
        assert!(parts.iter().all(|part| complaint.contains(part)), "{script}: {complaint}");
    }
}

/// The rows as JSON, which shows their names and types.
#[track_caller]
fn as_json(folder: &Folder, rows: &str) -> String {
    run(folder, &format!("{rows} | store 'rows.jsonl'"));
    fs::read_to_string(folder.path().join("rows.jsonl")).unwrap()
}

mod reading {
    use super::*;

    #[test]
    fn values_keep_their_types_whichever_program_wrote_them() {
        let expected = concat!(
            r#"{"code":"007","whole":3,"fraction":0.3,"day":"2024-02-29","moment":"2024-03-09T12:30:05","#,
            r#""clock":"09:30:00","length":"36:15:00","flag":true,"note":"two\nlines, \"é\" \\n"}"#,
            "\n",
            r#"{"code":"12","whole":-123456789012,"fraction":0.333333333333333,"day":"1999-12-31","#,
            r#""moment":"2024-03-10T00:00:00","clock":"23:59:59","length":"00:05:00","flag":false,"#,
            r##""note":"#N/A"}"##,
            "\n"
        );
        let folder = with_samples();
        for name in [
            "openpyxl.xlsx",
            "1904.xlsx",
            "iso.xlsx",
            "xlsxwriter.xlsx",
            "libreoffice.xlsx",
            "libreoffice.xls",
        ] {
            assert_eq!(as_json(&folder, &format!("load 'types-{name}'")), expected, "{name}");
        }
        // LibreOffice has saved the bools of this file as numbers.
        let expected = expected.replace("true", "1").replace("false", "0");
        assert_eq!(as_json(&folder, "load 'types-libreoffice.ods'"), expected);
    }

    #[test]
    fn unusual_numbers_and_dates() {
        let folder = folder_with(workbook(|book| {
            let sheet =
                add_sheet(book, "S", "x\n1234567890123456\n1e20\n-0\n1.5e-7\n-1.1000000000000001\n2.675");
            let format = Format::new().set_num_format("[Red]d \"th\" mmm");
            for (row, serial) in (7..).zip([1.0, 59.0, 61.0, -365.0, 45_000.999_999_999_9, 45_000.5, 1e9]) {
                sheet.write_with_format(row, 0, serial, &format).unwrap();
            }
        }));
        let expected = "1234567890123456 1e+20 0 0.00000015 -1.1 2.675 1900-01-01 1900-02-28 1900-03-01 1898-12-30 \
                        2023-03-16 2023-03-15T12:00:00 1000000000 ";
        assert_eq!(run(&folder, "load 'b.xlsx'").replace('\n', " "), expected);
    }

    #[test]
    fn a_formula_gives_its_saved_value_or_an_error() {
        let folder = with_samples();
        prints(&folder, "load 'formulas-libreoffice.xlsx' | map twice", "4\n0\n#DIV/0!\n");
        prints(&folder, "load 'formulas-libreoffice.xlsx' with null = '#DIV/0!' | sum twice", "4\n");
        let message = ["row 2", "\"twice\" was saved without its value"];
        refuses(&folder, "load 'formulas-openpyxl.xlsx'", &message);
        prints(
            &folder,
            "load 'formulas-openpyxl.xlsx' with null = '#FORMULA!' | where twice == null | sum n",
            "7\n",
        );
        // This library saves 0 as the value of every formula.
        folder.write("b.xlsx", one_sheet("n|twice\n1|=A2*2"));
        refuses(&folder, "load 'b.xlsx'", &message);
    }

    #[test]
    fn titles_and_totals_follow_the_rules_for_csv() {
        let folder = folder_with(workbook(|book| {
            let sheet = add_sheet(book, "March", "");
            sheet.merge_range(0, 0, 0, 3, "Sales report", &Format::new()).unwrap();
            fill(sheet, 3, 2, "shop|amount\nash¶tree|10\n\n elm |20\nTotal|30\n\nSource: the tills");
        }));
        refuses(
            &folder,
            "load 'b.xlsx' | sum amount",
            &["b.xlsx, sheet \"March\", row 8", "Total | 30", "footer = 3"],
        );
        prints(&folder, "try load 'b.xlsx' | sum amount", "30\n");
        prints(
            &folder,
            "load 'b.xlsx' with footer = 3 | map line_number, offset, len(shop)",
            "5\t4\t8\n7\t6\t3\n",
        );
        prints(
            &folder,
            "load 'b.xlsx' with all_rows = true, trim = false | where amount == 20 | map shop",
            " elm \n",
        );
        prints(&folder, "load 'b.xlsx' with skip = 4, footer = 3, columns = ['a', 'b', 'c'] | sum b", "30\n");
        prints(
            &folder,
            "load 'b.xlsx' with comment = 'Source', footer = 0 | where shop != 'Total' | count",
            "2\n",
        );
        assert_eq!(
            as_json(&folder, "load 'b.xlsx' with footer = 4"),
            "{\"shop\":\"ash\\ntree\",\"amount\":10}\n"
        );
    }

    #[test]
    fn options_for_numbers_change_only_text() {
        let folder = folder_with(one_sheet("price\n1.234\n'1.234\n2,5"));
        prints(&folder, "load 'b.xlsx' with thousands = '.'", "1.234\n1234\n2.5\n");
    }

    #[test]
    fn a_sheet_is_chosen_only_if_no_other_has_data() {
        let folder = folder_with(workbook(|book| {
            add_sheet(book, "Lists", "hidden\n1").set_hidden(true);
            add_sheet(book, "Empty", "").set_active(true);
            add_sheet(book, "March ", SALES);
            let mut chart = Chart::new(ChartType::Bar);
            chart.add_series().set_values(("March ", 1, 1, 2, 1));
            book.add_chartsheet().insert_chart(0, 0, &chart).unwrap();
        }));
        for option in ["", "with sheet = 'march'", "with sheet = 2"] {
            prints(&folder, &format!("load 'b.xlsx' {option} | sum amount"), "30\n");
        }
        prints(&folder, "load 'b.xlsx' with sheet = 'Lists'", "1\n");
        refuses(&folder, "load 'b.xlsx' with sheet = 'May'", &[r#"are "Lists" (hidden), "Empty", "March ""#]);
        refuses(&folder, "load 'b.xlsx' with sheet = 'Empty'", &["sheet \"Empty\" of b.xlsx is empty"]);
        refuses(&folder, "load 'b.xlsx' with sheet = 0", &["position from 1"]);
        folder.write(
            "b.xlsx",
            workbook(|book| ["May", "June"].iter().for_each(|name| _ = add_sheet(book, name, SALES))),
        );
        refuses(&folder, "load 'b.xlsx'", &[r#"2 sheets with data: "May", "June""#, "with sheet = \"May\""]);
    }

    #[test]
    fn the_stated_size_and_empty_styled_cells_do_not_count() {
        let book = workbook(|book| {
            let sheet = add_sheet(book, "March", SALES);
            for (row, column) in [(1, 16_383), (5, 0), (1_048_575, 1)] {
                sheet.write_blank(row, column, &Format::new().set_bold()).unwrap();
            }
        });
        let too_small = edit_part(&book, SHEET_PART, |xml| xml.replace("A1:XFD1048576", "A1"));
        for book in [book, too_small] {
            prints(&folder_with(book), "load 'b.xlsx'", "ash\t10\nelm\t20\n");
        }
    }

    /// The sheet is longer than the text that is kept in memory, and has a fault near its end.
    fn long_sheet() -> Vec<u8> {
        let rows: String = (1..=2000).map(|n| format!("{n}|line¶{}\n", "x".repeat(n % 400))).collect();
        workbook(|book| {
            let sheet = add_sheet(book, "Long", "");
            fill(sheet, 0, 1, &format!("n|text\n{rows}many|x"));
            fill(sheet, 2002, 0, "left|1|x\n|1|x||right");
        })
    }

    #[test]
    fn errors_far_down_a_sheet_name_their_rows() {
        let folder = folder_with(long_sheet());
        refuses(&folder, "load 'b.xlsx' | sum n", &["sheet \"Long\", row 2002", "\"many\" is not a number"]);
        refuses(&folder, "load 'b.xlsx' | count", &["row 2003", "\"left\" is in a column that has no name"]);
        prints(&folder, "try load 'b.xlsx' | try where line_number == n + 1 | sum n", "2001000\n");
    }

    #[test]
    fn many_workbooks_are_matched_by_their_headers() {
        let folder = Folder::new();
        for month in 0..20 {
            folder.write(&format!("in/{month}.xlsx"), one_sheet(SALES));
        }
        folder.write("in/other.XLSM", one_sheet("Report of May\n\nAmount|Shop\n5|oak"));
        folder.write("in/~$1.xlsx", "the lock of Excel");
        folder.write("in/.~lock.1.xlsx#", "the lock of LibreOffice");
        prints(&folder, "load 'in' with sheet = 'March' | sum amount", "605\n");
        prints(&folder, "load 'in/*.xlsx' | sum amount", "600\n");
    }

    #[test]
    fn a_workbook_may_be_compressed_piped_or_named_otherwise() {
        let book = one_sheet(SALES);
        let folder = folder_with(&book);
        folder.write("download", &book);
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        archive.start_file("b.xlsx", SimpleFileOptions::default()).unwrap();
        archive.write_all(&book).unwrap();
        folder.write("books.zip", archive.finish().unwrap().into_inner());
        folder.write("b.xlsx.zst", zstd::encode_all(&book[..], 1).unwrap());
        for source in ["'books.zip'", "'b.xlsx.zst'", "'download' as xlsx"] {
            prints(&folder, &format!("load {source} | sum amount"), "30\n");
        }
        refuses(&folder, "load 'download'", &["Excel workbook", "`as xlsx`"]);
        let input = fs::File::open(folder.path().join("b.xlsx")).unwrap();
        let piped =
            common::Run::of(folder.command().args(["run", "-e", "load '-' as xlsx | count"]).stdin(input));
        assert_eq!(piped.printed(), "2\n");
    }

    #[test]
    fn files_that_cannot_be_read_are_explained() {
        let folder = with_samples();
        refuses(&folder, "load 'password.xlsx'", &["protected by a password"]);
        let book = one_sheet(SALES);
        let unordered = edit_part(&book, SHEET_PART, |xml| xml.replace("\"B3\"", "\"B1\""));
        for (bytes, message) in [
            (&b"shop,amount\nash,10\n"[..], "`as csv`"),
            (b"shop\tamount\nash\t10\n", "`as tsv`"),
            (b"\n<html><table><tr><td>1</td></tr></table></html>", "HTML"),
            (b"", "it is empty"),
            (&book[..book.len() / 2], "incomplete or damaged"),
            (&unordered, "not in order"),
        ] {
            folder.write("b.xls", bytes);
            refuses(&folder, "try load 'b.xls'", &["b.xls", message]);
        }
    }

    #[test]
    fn a_small_file_that_stands_for_a_huge_one_is_refused() {
        let mut book = one_sheet(SALES);
        // The last header in the directory gets the size 0x7f000000.
        let header = book.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
        book[header + 27] = 0x7f;
        let folder = with_samples();
        folder.write("b.xlsx", book);
        refuses(&folder, "load 'b.xlsx'", &["would unpack to more than"]);

        let repeat = |xml: String| {
            xml.replace("<table:table-row ", "<table:table-row table:number-rows-repeated=\"300000\" ")
                .replace("<table:table-cell ", "<table:table-cell table:number-columns-repeated=\"1000\" ")
        };
        let sample = fs::read(folder.path().join("types-libreoffice.ods")).unwrap();
        folder.write("b.ods", edit_part(&sample, "content.xml", repeat));
        refuses(&folder, "load 'b.ods'", &["b.ods does not fit in memory"]);
    }

    #[test]
    fn damaged_workbooks_cause_no_panic() {
        let mut random = fastrand::Rng::with_seed(1);
        let sample = |name: &str| fs::read(project("tests/workbooks_data").join(name)).unwrap();
        let (new, old) = (sample("types-libreoffice.xlsx"), sample("types-libreoffice.xls"));
        let mut failures = 0;
        for round in 0..120 {
            let (position, digit) = (random.usize(..), random.digit(10));
            let damaged = if round % 2 == 0 {
                edit_part(&new, SHEET_PART, |xml| {
                    let (before, after) = xml.split_at(position % xml.len());
                    format!("{before}{}{after}", digit.to_string().repeat(1 + round % 14))
                })
            } else {
                let mut bytes = old.clone();
                (0..8).for_each(|_| bytes[random.usize(..old.len())] = random.u8(..));
                bytes
            };
            let files = MemoryFileSystem::default();
            files.put("b.xlsx", damaged).unwrap();
            let mut session =
                Session::with_files(Settings { threads: 1, ..Settings::default() }, Arc::new(files)).unwrap();
            if let Err(error) = session.run("load 'b.xlsx'") {
                assert!(error.to_string().contains("b.xlsx"), "{error}");
                failures += 1;
            }
        }
        assert!((1..120).contains(&failures));
    }

    #[cfg(unix)]
    #[test]
    fn a_cluster_reads_and_stores_the_same() {
        let folder = folder_with(long_sheet());
        let on_cluster = |script: &str| {
            let mut command = folder.command();
            command.env("SPARK_HOME", project("tests/stand_in"));
            common::Run::of(command.args(["run", "-e", script, "--cluster", "local"]))
        };
        let script = |name: &str| {
            format!("try load 'b.xlsx' | count by len(text) % 7 | store '{name}'; load '{name}'")
        };
        assert_eq!(on_cluster(&script("there.xlsx")).printed(), run(&folder, &script("here.xlsx")));
        let bytes = |name: &str| fs::read(folder.path().join(name)).unwrap();
        assert_eq!(bytes("there.xlsx"), bytes("here.xlsx"));
        assert!(on_cluster("load 'b.xlsx' | sum n").complaint().contains("sheet \"Long\", row 2002"));
    }
}

mod storing {
    use super::*;

    /// The cells of each column below the header, each with a letter for its type.
    fn columns(folder: &Folder, sheet: &str) -> Vec<String> {
        let mut book = Xlsx::new(Cursor::new(fs::read(folder.path().join("b.xlsx")).unwrap())).unwrap();
        assert!(book.worksheet_formula(sheet).unwrap().is_empty());
        let cells = book.worksheet_range(sheet).unwrap();
        let describe = |cell: &Data| match cell {
            Data::String(text) => format!("t:{text}"),
            Data::Float(number) => format!("n:{number}"),
            Data::DateTime(time) => format!("d:{}", time.as_f64()),
            other => other.to_string(),
        };
        let column =
            |index| cells.rows().skip(1).map(|row| describe(&row[index])).collect::<Vec<_>>().join(" ");
        (0..cells.width()).map(column).collect()
    }

    #[test]
    fn each_column_gets_the_type_that_loses_nothing() {
        let text = "zip,id,fare,paid,day,at,utc,version,note,long\n\
                    10001,1,93.50,TRUE,2024-01-01,2024-01-01 12:00:00,2024-01-01T06:00:00Z,1.9,=1+2,0.5\n\
                    01001,1234567890123456,7.25,FALSE,1850-05-01,2024-01-02 00:00:00,2024-01-01T00:00:00Z,1.10,'x,\
                    0.12345678901234567890\n";
        let folder = Folder::new();
        folder.write("in.csv", text);
        run(&folder, "load 'in.csv' | store 'b.xlsx' with sheet = 'Fares & <co>'");
        let expected = [
            "t:10001 t:01001",
            "t:1 t:1234567890123456",
            "n:93.5 n:7.25",
            "true false",
            "d:45292 t:1850-05-01",
            "d:45292.5 d:45293",
            "d:45292.25 d:45292",
            "t:1.9 t:1.10",
            "t:=1+2 t:'x",
            "t:0.5 t:0.12345678901234567890",
        ];
        assert_eq!(columns(&folder, "Fares & <co>"), expected);
        assert_eq!(run(&folder, "load 'b.xlsx'"), run(&folder, "load 'in.csv'"));
    }

    #[test]
    fn typed_values_come_back_as_they_were() {
        let rows = "[{n: 1, f: 1 / 3, s: '12', t: time('2024-03-09T12:00:00.123456Z'), l: [1], b: true}, \
                    {n: 0.1234567890123456789, f: 4 / 2, s: '', t: null, l: [], b: null}]";
        let folder = Folder::new();
        prints(&folder, &format!("{rows} | store 'b.xlsx'; load 'b.xlsx'"), &run(&folder, rows));
        let simple = "drop l, n";
        assert_eq!(
            as_json(&folder, &format!("load 'b.xlsx' | {simple}")),
            as_json(&folder, &format!("{rows} | {simple}"))
        );
    }

    #[test]
    fn a_workbook_keeps_its_mixed_cells_when_it_is_stored_again() {
        let folder = Folder::new();
        folder.write("in.xlsx", one_sheet("code|n\n'12|1\n'13|n/a\n14|2.5"));
        run(&folder, "load 'in.xlsx' | store 'b.xlsx'");
        assert_eq!(columns(&folder, "Sheet1"), ["t:12 t:13 n:14", "n:1 t:n/a n:2.5"]);
    }

    #[test]
    fn any_rows_come_back_and_give_the_same_bytes_with_every_setting() {
        const PIECES: [&str; 22] = [
            "=",
            "A1",
            "Total",
            "#",
            "#FORMULA!",
            " ",
            "\u{a0}",
            "\n",
            "\r",
            "\t",
            "\0",
            "\u{1}",
            "_x0041_",
            "_x",
            "\"",
            "\\",
            ",",
            "'",
            "<&>",
            "😀",
            "007",
            "\u{feff}",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = |max_pieces| -> String {
            (0..random.usize(..=max_pieces)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
        };
        let mut lines = String::new();
        for n in 0..600 {
            let row = match n % 50 {
                0 | 48 | 49 => serde_json::json!({"# a: b": null, "2015": null, " n": null}),
                1 => serde_json::json!({"# a: b": "", "2015": null, " n": null}),
                _ => serde_json::json!({"# a: b": text(4), "2015": text(1), " n": n}),
            };
            lines += &format!("{row}\n");
        }
        let folder = Folder::new();
        folder.write("in.jsonl", &lines);
        let books = SETTINGS.map(|flags| {
            folder.script("load 'in.jsonl' | store 'b.xlsx'", flags).printed();
            fs::read(folder.path().join("b.xlsx")).unwrap()
        });
        assert!(books.iter().all(|book| *book == books[0]));
        folder.write("copy.xlsx", &books[0]);
        let expected = as_json(&folder, "load 'in.jsonl'");
        for flags in SETTINGS {
            folder.script("load 'copy.xlsx' | store 'rows.jsonl'", flags).printed();
            assert_eq!(fs::read_to_string(folder.path().join("rows.jsonl")).unwrap(), expected);
        }
    }

    #[test]
    fn the_rules_for_tables_apply_again_after_another_program_has_saved_it() {
        let folder = Folder::new();
        run(&folder, "[{shop: 'ash', n: 1}, {shop: 'elm', n: 2}, {shop: 'Total', n: 3}] | store 'own.xlsx'");
        prints(&folder, "load 'own.xlsx' | sum n", "6\n");
        let own = fs::read(folder.path().join("own.xlsx")).unwrap();
        folder.write("b.xlsx", edit_part(&own, SHEET_PART, |xml| xml.replace("ash", "oak")));
        refuses(&folder, "load 'b.xlsx' | sum n", &["a total"]);
    }

    #[test]
    fn the_limits_of_excel_are_errors_that_keep_the_old_file() {
        let folder = Folder::new();
        folder.write("long.txt", "a".repeat(32_767) + "\n" + &"😀".repeat(16_384));
        folder.write("wide.csv", (0..=16_384).map(|column| format!("v{column},")).collect::<String>());
        run(&folder, "load 'long.txt' | take 1 | store 'b.xlsx'");
        let complaint = folder.script("range(0, 1048576) | store 'b.xlsx'", SETTINGS[0]).complaint();
        assert!(complaint.contains("at most 1,048,576"), "{complaint}");
        refuses(
            &folder,
            "load 'long.txt' | store 'b.xlsx'",
            &["32,767 characters", "\"line\" has more in row 3"],
        );
        let complaint =
            folder.script("load 'wide.csv' with header = true | store 'b.xlsx'", SETTINGS[0]).complaint();
        assert!(complaint.contains("16,384 columns"), "{complaint}");
        for name in ["", "a/b", "History", &"x".repeat(32)] {
            refuses(
                &folder,
                &format!("[1] | store 'b.xlsx' with sheet = '{name}'"),
                &["does not allow a sheet"],
            );
        }
        refuses(&folder, "[1] | store 'b.xlsx' with sheet = 'Other'", &["\"Sheet1\", which would be lost"]);
        refuses(&folder, "[1] | store 'b.xlsx' append", &["is one file"]);
        refuses(&folder, "[1] | store 'b.ods'", &["cannot write .ods files"]);
        prints(&folder, "load 'b.xlsx' | map len(line)", "32767\n");
        prints(
            &folder,
            "[1] | store 'b.xlsx' with sheet = 'Other' overwrite; load 'b.xlsx' with sheet = 'Other'",
            "1\n",
        );
    }

    #[test]
    fn a_folder_has_a_workbook_for_each_part() {
        let folder = Folder::new();
        prints(
            &folder,
            "range(0, 3) | partition by n % 5 | store 'parts' as xlsx; load 'parts'",
            "0\n1\n2\n",
        );
        assert!(folder.path().join("parts/part-m-00004.xlsx").exists());
        run(&folder, "range(3, 5) | store 'parts' as xlsx append");
        prints(&folder, "load 'parts' | sum n", "10\n");
        refuses(&folder, "[{m: 1}] | store 'parts' as xlsx append", &["has the columns \"n\""]);
        let lake = "range(0, 4) | set odd = n % 2 | partition by each odd | store 'lake' as xlsx";
        prints(&folder, &format!("{lake}; load 'lake' | sum n by odd"), "0\t2\n1\t4\n");
        prints(&folder, "range(0, 3) | store 'b.xlsx.gz'; load 'b.xlsx.gz' | sum n", "3\n");
    }
}
