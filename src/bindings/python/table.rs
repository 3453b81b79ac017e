//! A table that Python holds. It is the result of a statement, or an input that is ready to be read.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyTuple};

use super::allocator::GiveBackMemory;
use super::diagnostic::exception;
use super::streams;
use super::values::ValueMaker;
use crate::cli::table::{TableLayout, cell_text};
use crate::data::{Batch, Type, Value};
use crate::error::{Result, Stop};
use crate::formats::arrow::{ArrowTable, ArrowTableBuilder};
use crate::formats::{Hint, Host, MemoryTable};
use crate::wording::truncate_chars;

/// How many rows are shown.
const HEAD_ROWS: usize = 20;
/// How much of a value is shown in a notebook.
const MAX_CELL_CHARS: usize = 200;
/// The width of a table that is shown as text.
const LINE_WIDTH: usize = 120;

#[pyclass(frozen, module = "mrflow._native")]
pub struct Table {
    rows: Arc<ArrowTable>,
    /// The fields as the script saw them.
    fields: Vec<(String, Type)>,
    /// The first rows as the script saw them, so that they are shown as the command would print them.
    head: Vec<Vec<Value>>,
    /// It comes last, so that it is dropped after the rows.
    _memory: GiveBackMemory,
}

pub struct TableBuilder {
    rows: ArrowTableBuilder,
    head: Vec<Vec<Value>>,
}

impl TableBuilder {
    pub fn new(fields: Vec<(String, Type)>, hints: Vec<Hint>) -> Self {
        Self { rows: ArrowTableBuilder::new(fields, hints), head: Vec::new() }
    }

    pub fn add(&mut self, batch: &Batch) {
        self.head.extend(batch.each_row().take(HEAD_ROWS - self.head.len()));
        self.rows.add(batch);
    }

    pub fn finish(self, host: &Host) -> Result<Table> {
        let fields = self.rows.fields().to_vec();
        Ok(Table {
            rows: Arc::new(self.rows.finish(host)?),
            fields,
            head: self.head,
            _memory: GiveBackMemory,
        })
    }
}

impl Table {
    pub fn rows(&self) -> Arc<ArrowTable> {
        self.rows.clone()
    }
}

#[pymethods]
impl Table {
    /// Takes all rows from an object that offers Arrow's stream or array. `name` is for messages.
    #[staticmethod]
    fn from_arrow(source: &Bound<PyAny>, name: &str) -> PyResult<Self> {
        let rows = Arc::new(streams::import(source, name)?);
        Ok(Self { rows, fields: Vec::new(), head: Vec::new(), _memory: GiveBackMemory })
    }

    fn to_stream<'py>(&self, python: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        streams::export(python, &self.rows)
    }

    fn row_count(&self) -> u64 {
        self.rows.row_count()
    }

    /// The name and the type of each field.
    fn fields(&self) -> Vec<(&str, String)> {
        self.fields.iter().map(|(name, ty)| (name.as_str(), ty.to_string())).collect()
    }

    /// The rows from `start` on, but at most `count`, as tuples of Python values.
    fn values<'py>(&self, python: Python<'py>, start: u64, count: u64) -> PyResult<Vec<Bound<'py, PyTuple>>> {
        let columns = self.rows.columns();
        let mut batches = Vec::new();
        let range = start..self.row_count().min(start.saturating_add(count));
        let mut keep = |batch| {
            batches.push(batch);
            Ok(())
        };
        let outcome = self.rows.read(range, &vec![true; columns.len()], &mut keep);
        outcome.or_else(Stop::into_result).map_err(|error| exception(python, &error))?;

        let maker = ValueMaker::new(python)?;
        let mut tuples = Vec::new();
        for batch in batches {
            for row in 0..batch.row_count {
                let cells = batch.columns.iter().zip(columns);
                let values = cells.map(|(column, (_, stored))| maker.cell(column, row, stored));
                tuples.push(PyTuple::new(python, values.collect::<PyResult<Vec<_>>>()?)?);
            }
        }
        Ok(tuples)
    }

    /// The first rows. Each cell has its text, and tells whether it is aligned as a number.
    fn head_cells(&self) -> Vec<Vec<(String, bool)>> {
        let cell =
            |value: &Value| (truncate_chars(&cell_text(value), MAX_CELL_CHARS), value.as_float().is_some());
        self.head.iter().map(|row| row.iter().map(cell).collect()).collect()
    }

    /// The lines of a table of the first rows, and the number of fields that fit in it.
    fn head_lines(&self) -> (Vec<String>, usize) {
        let layout = TableLayout::within_width(&self.fields, &self.head, LINE_WIDTH);
        let lines = layout.heading().into_iter().chain(self.head.iter().map(|row| layout.row(row)));
        (lines.collect(), layout.column_count())
    }
}
