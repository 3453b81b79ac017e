//! Writes a workbook with one sheet. The type and the width of a column come before its cells, and depend on its
//! values. So the rows are spooled first, and the files are written in a second pass.

mod cells;
mod columns;
mod file;

use self::columns::SheetColumn;
use super::{MAX_COLUMNS, MAX_ROWS};
use crate::data::Batch;
use crate::error::{Error, Result};
use crate::formats::column_types::Statistics;
use crate::formats::location::FormatOption;
use crate::formats::read::Input;
use crate::formats::write::{FormatWriter, Mismatch, OutputFields, SecondPass, spool};
use crate::wording::quote;

pub struct WorkbookWriter {
    output: OutputFields,
    sheet_name: String,
}

impl WorkbookWriter {
    pub fn new(output: OutputFields) -> Self {
        Self { output, sheet_name: "Sheet1".into() }
    }
}

impl FormatWriter for WorkbookWriter {
    /// The only option is `sheet`.
    fn set_option(&mut self, option: &FormatOption) -> Result<()> {
        let name = option.text()?;
        // Excel keeps the name `History` for a sheet of its own.
        let is_reserved = name.eq_ignore_ascii_case("history");
        if is_reserved || name.contains(char::is_control) || rust_xlsxwriter::check_sheet_name(name).is_err()
        {
            return Err(Error::new(format!("Excel does not allow a sheet named {}", quote(name))).with_help(
                "use 1 to 31 characters, without any of * ? : [ ] \\ / and without an apostrophe at the start or \
                 the end; the name \"History\" is reserved",
            ));
        }
        self.sheet_name = name.into();
        Ok(())
    }

    fn finish_options(&self) -> Result<()> {
        let fields = self.output.fields.len();
        if fields <= MAX_COLUMNS as usize {
            return Ok(());
        }
        Err(Error::new(format!(
            "a sheet of Excel holds at most 16,384 columns, but these rows have {fields} fields"
        ))
        .with_help("keep fewer fields, or store as csv or parquet"))
    }

    fn sheet_name(&self) -> Option<&str> {
        Some(&self.sheet_name)
    }

    fn check_row_count(&self, rows: usize) -> Result<()> {
        if rows < MAX_ROWS as usize {
            return Ok(());
        }
        Err(Error::new("there are too many rows: a sheet of Excel holds at most 1,048,576, with the header").with_help(
            "store as csv or parquet, or write a folder of workbooks: `partition into 4 | store \"out\" as xlsx`",
        ))
    }

    fn encode(&self, rows: &Batch) -> Result<Vec<u8>> {
        Ok(spool::encode(rows, spool::RowsSize::of(rows)))
    }

    fn needs_second_pass(&self) -> bool {
        true
    }

    fn second_pass(&self, statistics: &Statistics, _existing: Option<&Input>) -> Result<SecondPass<'_>> {
        let mut columns = Vec::new();
        for (field, (name, ty)) in self.output.fields.iter().enumerate() {
            columns.push(SheetColumn::new(name, ty, &statistics.leaves(field).next().unwrap_or_default()));
        }
        Ok(SecondPass::WriteFiles(Box::new(move |parts| {
            file::write_files(&self.sheet_name, &columns, parts)
        })))
    }

    /// As for CSV, new columns may come only at the end.
    fn append_mismatch(&self, name: &str, existing: &Input, _new: Option<&Input>) -> Option<Mismatch> {
        let names = |fields: &[(String, _)]| fields.iter().map(|(name, _)| quote(name)).collect::<Vec<_>>();
        let (old, new) = (names(existing.own_fields()), names(&self.output.fields));
        if new.starts_with(&old) {
            return None;
        }
        let (old, new) = (old.join(", "), new.join(", "));
        let reason = format!("{} has the columns {old}, but this run's columns are {new}", quote(name));
        Some(Mismatch { reason, help: "use `map` to write the same columns in the same order" })
    }
}
