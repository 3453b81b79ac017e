//! Parquet files that pyarrow and DuckDB wrote must give the rows that went into them.
//!
//! `tests/parquet_writers/make.py` makes the files. `MRFLOW_PARQUET_FILES` names a folder with fresh ones.

mod common;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::PathBuf;

use common::{library_settings, project};
use mrflow::{Session, Settings, Type, Value};
use parquet::file::reader::{FileReader, SerializedFileReader};

fn files_folder() -> PathBuf {
    std::env::var_os("MRFLOW_PARQUET_FILES").map_or(project("tests/parquet_writers/files"), PathBuf::from)
}

fn files_of(writer: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(files_folder()).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> =
        paths.filter(|path| path.file_name().unwrap().to_str().unwrap().starts_with(writer)).collect();
    assert!(!files.is_empty(), "there is no file of {writer}");
    files
}

#[test]
fn every_file_gives_the_rows_that_were_written() {
    let expected = fs::read_to_string(files_folder().join("rows.jsonl")).unwrap();
    for input in [files_of("pyarrow"), files_of("duckdb")].concat() {
        for settings in library_settings() {
            let parameters = vec![("input".into(), input.display().to_string())];
            let mut session = Session::new(Settings { parameters, ..settings }).unwrap();
            let table = session.run("param input = ''; load input").unwrap().tables.remove(0);
            let actual: Vec<_> = table.rows.iter().map(|row| to_json(&table.fields, row)).collect();
            assert_eq!(
                actual,
                expected.lines().collect::<Vec<_>>(),
                "{input:?} with {:?}",
                session.settings()
            );
        }
    }
}

fn to_json(fields: &[(String, Type)], row: &[Value]) -> String {
    let members = fields.iter().zip(row).map(|((name, _), value)| format!("{name:?}:{}", value.to_json()));
    format!("{{{}}}", members.collect::<Vec<_>>().join(","))
}

/// A new release of a writer could ignore an option, and the test above would then cover less.
#[test]
fn the_files_use_the_codecs_encodings_and_pages_that_they_are_meant_to() {
    let common = "SNAPPY GZIP ZSTD LZ4_RAW DICTIONARY_PAGE DATA_PAGE PLAIN RLE_DICTIONARY \
                  DELTA_BINARY_PACKED DELTA_LENGTH_BYTE_ARRAY BYTE_STREAM_SPLIT";
    for (writer, own) in
        [("pyarrow", "UNCOMPRESSED DATA_PAGE_V2 DELTA_BYTE_ARRAY"), ("duckdb", "PLAIN_DICTIONARY")]
    {
        let mut used = BTreeSet::new();
        for path in files_of(writer) {
            let reader = SerializedFileReader::new(File::open(&path).unwrap()).unwrap();
            assert!(reader.num_row_groups() > 1, "{path:?}");
            let group = reader.get_row_group(0).unwrap();
            for column in 0..group.num_columns() {
                // A codec is shown with its level, as in `GZIP(GzipLevel(6))`.
                let codec = group.metadata().column(column).compression().to_string();
                used.insert(codec.split('(').next().unwrap().to_owned());
                for page in group.get_column_page_reader(column).unwrap().map(Result::unwrap) {
                    used.extend([page.page_type().to_string(), page.encoding().to_string()]);
                }
            }
        }
        for feature in common.split(' ').chain(own.split(' ')) {
            assert!(used.contains(feature), "no file of {writer} uses {feature}: {used:?}");
        }
    }
}
