//! Chooses what the cells of a column are in Excel, and how it shows them.

use rust_xlsxwriter::Format;

use crate::data::{TimeKind, Type};
use crate::formats::column_types::{AutoStyle, LeafStatistics, has};
use crate::formats::workbook::SHOWN_DIGITS;

/// Excel's general format shows a longer whole number with an exponent.
const GENERAL_DIGITS: usize = 11;
/// Excel allows no more digits after the point in a format.
const MAX_PLACES: u32 = 30;

/// What the cells of a column are. A value that Excel cannot hold exactly is text in any column.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CellType {
    Text,
    Time(TimeKind),
    /// Numbers that are shown with this many digits after the point.
    Fixed(u32),
    /// Each cell has the type of its value, and Excel chooses how to show a number.
    General,
}

pub struct SheetColumn {
    pub name: String,
    pub cell_type: CellType,
    /// How `load` writes the values.
    pub style: AutoStyle,
    /// In a narrower column, Excel would show `####` in place of some number or time.
    pub min_width: usize,
}

impl SheetColumn {
    pub fn new(name: &str, ty: &Type, leaf: &LeafStatistics) -> Self {
        let cell_type = match ty {
            Type::Bool | Type::Float | Type::Null => CellType::General,
            Type::Number => number_type(leaf, leaf.scale == 0),
            Type::Date => CellType::Time(TimeKind::Date),
            Type::DateTime => time_type(leaf, TimeKind::DateTime),
            Type::Time => time_type(leaf, TimeKind::Instant),
            Type::Auto => auto_type(leaf),
            _ => CellType::Text,
        };
        let style = match ty {
            Type::Float => AutoStyle { places: 1, ..AutoStyle::default() },
            Type::Auto if cell_type != CellType::Text => AutoStyle::of_values(leaf),
            _ => AutoStyle::default(),
        };
        let min_width = match cell_type {
            CellType::Text => 0,
            CellType::Time(kind) => time_format(kind).replace('"', "").len(),
            CellType::Fixed(places) => "-.".len() + integer_digits(leaf) + places as usize,
            CellType::General => "-.".len() + integer_digits(leaf).min(GENERAL_DIGITS),
        };
        Self { name: name.into(), cell_type, style, min_width }
    }
}

impl CellType {
    pub fn format(self) -> Format {
        match self {
            // With this format, `007` and `=1+2` stay text even after a person edits the cell.
            Self::Text => Format::new().set_num_format("@"),
            Self::Time(kind) => Format::new().set_num_format(time_format(kind)),
            Self::Fixed(0) => Format::new().set_num_format("0"),
            Self::Fixed(places) => Format::new().set_num_format(format!("0.{}", "0".repeat(places as usize))),
            Self::General => Format::new(),
        }
    }
}

/// Excel has no zones, so the format of an instant says that it is in UTC.
fn time_format(kind: TimeKind) -> &'static str {
    match kind {
        TimeKind::Date => "yyyy-mm-dd",
        TimeKind::DateTime => "yyyy-mm-dd hh:mm:ss",
        TimeKind::Instant => "yyyy-mm-dd hh:mm:ss \"UTC\"",
    }
}

/// A string from JSON or from a workbook is text in any case, so it does not count here.
fn auto_type(leaf: &LeafStatistics) -> CellType {
    let kinds = leaf.kinds & !has::QUOTED;
    let has_long_id = kinds & has::NUMBER == has::INTEGER && integer_digits(leaf) > SHOWN_DIGITS;
    if kinds & has::TEXT != 0 || leaf.has_versions() || leaf.exceeds_float || has_long_id {
        return CellType::Text;
    }
    match kinds {
        0 if leaf.kinds == has::QUOTED => CellType::Text,
        has::DATE => CellType::Time(TimeKind::Date),
        has::INSTANT => time_type(leaf, TimeKind::Instant),
        _ if kinds & has::INSTANT != 0 => CellType::Text,
        _ if kinds & !has::DATE == has::DATETIME => time_type(leaf, TimeKind::DateTime),
        _ if kinds != 0 && kinds & !has::NUMBER == 0 => number_type(leaf, kinds == has::INTEGER),
        _ => CellType::General,
    }
}

fn number_type(leaf: &LeafStatistics, is_whole: bool) -> CellType {
    let digits = integer_digits(leaf);
    let has_equal_places = leaf.places == Some(leaf.scale as usize) && leaf.scale > 0;
    if is_whole && digits > SHOWN_DIGITS {
        CellType::Text
    } else if has_equal_places || (GENERAL_DIGITS + 1..=SHOWN_DIGITS).contains(&digits) {
        CellType::Fixed(leaf.scale.min(MAX_PLACES))
    } else {
        CellType::General
    }
}

fn time_type(leaf: &LeafStatistics, kind: TimeKind) -> CellType {
    if leaf.has_nanoseconds { CellType::Text } else { CellType::Time(kind) }
}

fn integer_digits(leaf: &LeafStatistics) -> usize {
    leaf.max_integer_part.checked_ilog10().map_or(1, |log| log as usize + 1)
}
