//! An open workbook, and the cells of its sheets. This is the only code that calls calamine's readers.
//!
//! The cells of `.xlsx` are streamed. For the other kinds, calamine holds a whole sheet in memory.

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use calamine::{
    Data, DataRef, Ods, OdsError, Range, Reader, Sheet, SheetType, Sheets, WorkbookProperties, Xls, XlsError,
    XlsOptions, Xlsb, Xlsx, XlsxCellReader, XlsxError,
};
use self_cell::{MutBorrow, self_cell};

use super::lines::LineOptions;
use super::package::{Kind, Package, PackageReader};
use super::survey::{Survey, Table};
use crate::error::{Error, Result};
use crate::formats::host::Host;
use crate::formats::workbook::properties;
use crate::storage::{cannot_read, read_error};
use crate::wording::escape_controls;

type CalamineResult<T> = Result<T, calamine::Error>;

/// One cell. Rows and columns count from 0.
pub struct Cell<'a> {
    pub row: u32,
    pub column: u32,
    pub value: DataRef<'a>,
    pub has_formula: bool,
}

pub struct Book {
    pub file_name: String,
    sheets: Sheets<PackageReader>,
    /// These are kept only if the workbook is mrflow's own output.
    own_properties: Option<WorkbookProperties>,
    /// The last sheet that was loaded into memory, with its name.
    loaded: Option<(String, Range<Data>)>,
    cancelled: Arc<AtomicBool>,
}

impl Book {
    pub fn open(package: &Package, host: &Host) -> Result<Self> {
        let mut sheets = checked(&package.name, || {
            Ok(match package.kind {
                Kind::Xlsx => Sheets::Xlsx(Xlsx::new(package.reader())?),
                Kind::Xlsb => Sheets::Xlsb(Xlsb::new(package.reader())?),
                Kind::Ods => Sheets::Ods(Ods::new(package.reader())?),
                // A newer workbook that has a password is kept in the same kind of file as `.xls`.
                Kind::Xls if let Err(XlsxError::Password) = Xlsx::new(package.reader()) => {
                    return Err(XlsxError::Password.into());
                }
                Kind::Xls => {
                    let mut options = XlsOptions::default();
                    options.max_cells = host.memory.max_value_bytes() / size_of::<Data>();
                    Sheets::Xls(Xls::new_with_options(package.reader(), options)?)
                }
            })
        })?;
        let own_properties = match &mut sheets {
            Sheets::Xlsx(xlsx) if package.has_own_packing => {
                xlsx.workbook_properties().ok().filter(properties::is_own_output)
            }
            _ => None,
        };
        let file_name = package.name.clone();
        Ok(Self { file_name, sheets, own_properties, loaded: None, cancelled: host.cancelled.clone() })
    }

    pub fn is_own_output(&self) -> bool {
        self.own_properties.is_some()
    }

    /// The sheets that have cells. A chart, for example, has none.
    pub fn worksheets(&self) -> Vec<Sheet> {
        self.sheets
            .sheets_metadata()
            .iter()
            .filter(|sheet| sheet.typ == SheetType::WorkSheet)
            .cloned()
            .collect()
    }

    pub fn is_empty(&mut self, sheet: &str) -> Result<bool> {
        let mut is_empty = true;
        self.visit_first_cells(sheet, |cell, _| {
            is_empty = cell.value == DataRef::Empty;
            if is_empty { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        Ok(is_empty)
    }

    /// Finds the table of a sheet from its first rows.
    pub fn survey(&mut self, sheet: &str, options: LineOptions) -> Result<Table> {
        let mut survey = Survey::new(options, self.is_own_output());
        let stated_rows = self.visit_first_cells(sheet, |cell, format| survey.add(&cell, format))?;
        let mut table = survey.finish();
        if let Some(own_properties) = &self.own_properties {
            table.own_rows = Some(stated_rows);
            for (index, column) in table.columns.iter_mut().enumerate() {
                column.style = properties::style(own_properties, index);
            }
        }
        Ok(table)
    }

    /// Gives each cell with its number format, until `visit` stops. It returns the number of rows that the sheet
    /// states, which many programs get wrong. calamine gives either formats or formulas, so the first cells are read
    /// here for their formats, and once more with all other cells.
    fn visit_first_cells(
        &mut self,
        sheet: &str,
        mut visit: impl FnMut(Cell, &str) -> ControlFlow<()>,
    ) -> Result<u32> {
        let Sheets::Xlsx(xlsx) = &mut self.sheets else {
            let range = self.take_range(sheet)?;
            let _ = (0..).map_while(|index| cell_at(&range, index)).try_for_each(|cell| visit(cell, ""));
            self.loaded = Some((sheet.into(), range));
            return Ok(0);
        };
        let stated_rows = checked(&self.file_name, || {
            let mut reader = xlsx.worksheet_cells_reader(sheet)?;
            while let Some((cell, style)) = reader.next_cell_with_style_id()? {
                let format = reader.styles().get(style).and_then(|style| style.number_format.as_ref());
                let (row, column) = cell.get_position();
                let cell = Cell { row, column, value: cell.get_value().clone(), has_formula: false };
                let format = format.map_or("", |format| &format.format_code);
                if visit(cell, format).is_break() || self.cancelled.load(Ordering::Relaxed) {
                    break;
                }
            }
            Ok(reader.dimensions().end.0.saturating_add(1))
        })?;
        if self.cancelled.load(Ordering::Relaxed) { Err(Error::cancelled()) } else { Ok(stated_rows) }
    }

    fn take_range(&mut self, sheet: &str) -> Result<Range<Data>> {
        match self.loaded.take() {
            Some((name, range)) if name == sheet => Ok(range),
            _ => checked(&self.file_name, || self.sheets.worksheet_range(sheet)),
        }
    }

    pub fn into_cells(mut self, sheet: &str) -> Result<Cells> {
        let source = match self.sheets {
            Sheets::Xlsx(xlsx) => CellSource::Streamed(checked(&self.file_name, || {
                let owner = MutBorrow::new(xlsx);
                Ok(StreamedCells::try_new(owner, |xlsx| xlsx.borrow_mut().worksheet_cells_reader(sheet))?)
            })?),
            _ => CellSource::Loaded { range: self.take_range(sheet)?, next: 0 },
        };
        Ok(Cells { source, file_name: self.file_name, cancelled: self.cancelled })
    }
}

/// The cells of one sheet, row by row.
pub struct Cells {
    source: CellSource,
    file_name: String,
    cancelled: Arc<AtomicBool>,
}

enum CellSource {
    Streamed(StreamedCells),
    Loaded { range: Range<Data>, next: usize },
}

type CellReader<'a> = XlsxCellReader<'a, PackageReader>;

self_cell!(
    /// calamine's reader borrows the workbook, so the two are kept together.
    struct StreamedCells {
        owner: MutBorrow<Xlsx<PackageReader>>,
        #[not_covariant]
        dependent: CellReader,
    }
);

impl Cells {
    /// Gives the next cells, until `visit` stops. It returns `None` at the end of the sheet.
    pub fn visit<T>(&mut self, mut visit: impl FnMut(Cell) -> ControlFlow<T>) -> Result<Option<T>> {
        if self.cancelled.load(Ordering::Relaxed) {
            return Err(Error::cancelled());
        }
        checked(&self.file_name, || match &mut self.source {
            CellSource::Streamed(cells) => cells.with_dependent_mut(|_, reader| {
                while let Some(cell) = reader.next_cell_with_formula_metadata()? {
                    let (row, column) = cell.pos;
                    let cell = Cell { row, column, value: cell.value, has_formula: cell.formula.is_some() };
                    if let ControlFlow::Break(outcome) = visit(cell) {
                        return Ok(Some(outcome));
                    }
                }
                Ok(None)
            }),
            CellSource::Loaded { range, next } => {
                let mut cells = std::iter::from_fn(|| cell_at(range, *next).inspect(|_| *next += 1));
                Ok(cells.try_for_each(visit).break_value())
            }
        })
    }
}

/// `index` counts the cells of the range row by row.
fn cell_at(range: &Range<Data>, index: usize) -> Option<Cell<'_>> {
    let (first_row, first_column) = range.start()?;
    let (row, column) = (index / range.width(), index % range.width());
    let value = match range.get((row, column))? {
        Data::Empty => DataRef::Empty,
        Data::Int(integer) => DataRef::Int(*integer),
        Data::Float(float) => DataRef::Float(*float),
        Data::Bool(flag) => DataRef::Bool(*flag),
        Data::String(text) => DataRef::SharedString(text),
        Data::DateTime(time) => DataRef::DateTime(*time),
        Data::DateTimeIso(text) => DataRef::DateTimeIso(text.clone()),
        Data::DurationIso(text) => DataRef::DurationIso(text.clone()),
        Data::Error(error) => DataRef::Error(error.clone()),
    };
    Some(Cell {
        row: first_row + row as u32,
        column: first_column + column as u32,
        value,
        has_formula: false,
    })
}

/// Calls calamine. Its errors, and its panics on some damaged files, become errors that name the file.
fn checked<T>(name: &str, work: impl FnOnce() -> CalamineResult<T>) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err("its contents make no sense".into()));
    outcome.map_err(|error| match error {
        calamine::Error::Xlsx(XlsxError::Password)
        | calamine::Error::Xls(XlsError::Password)
        | calamine::Error::Ods(OdsError::Password) => cannot_read(name, &"it is protected by a password")
            .with_help("open it in a spreadsheet program, and save a copy without the password"),
        calamine::Error::Xlsx(XlsxError::Io(cause)) => read_error(name, cause, true),
        error => {
            let reason = escape_controls(&error.to_string());
            cannot_read(name, &format_args!("it is damaged, or is not a workbook ({reason})"))
                .with_help("if a spreadsheet program can open it, save it again as .xlsx")
        }
    })
}
