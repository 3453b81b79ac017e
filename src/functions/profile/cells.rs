//! Takes a row apart into its cells, also those inside lists and records.
//!
//! Each cell becomes one text, because the shuffle is fastest for a single text key. The text has three parts:
//!
//! 1. Its *place*: one character for the position of the field, and then the path inside the field, such as `.id`.
//! 2. A control character for its [`CellKind`].
//! 3. The value as it is printed.

use crate::data::{Column, Lists, Slice, TextBuilder, TextKind, Type, Value};
use crate::functions::adapter::{KernelCall, Printer};
use crate::functions::{Function, Help, Signature};
use crate::syntax::name_as_written;

/// In a path, this stands for "each item of the list". Keys are escaped as in JSON, so they have no control characters.
pub(super) const EACH_ITEM: char = '\u{1}';

/// What the printed value of a cell does not tell about its type.
#[derive(Clone, Copy, PartialEq)]
pub enum CellKind {
    Null = 2,
    /// The printed value tells all.
    Auto,
    Text,
    Float,
    List,
    Record,
}

impl CellKind {
    const ALL: [Self; 6] = [Self::Null, Self::Auto, Self::Text, Self::Float, Self::List, Self::Record];

    fn of_text(kind: TextKind) -> Self {
        if kind.is_auto() { Self::Auto } else { Self::Text }
    }
}

/// The place, the kind and the printed value of a cell.
pub fn parts_of_cell(cell: &str) -> Option<(&str, CellKind, &str)> {
    let kind_of = |byte: u8| CellKind::ALL.get(usize::from(byte.wrapping_sub(CellKind::Null as u8)));
    let (end, kind) =
        cell.bytes().enumerate().skip(1).find_map(|(end, byte)| Some((end, *kind_of(byte)?)))?;
    Some((&cell[..end], kind, &cell[end + 1..]))
}

/// The characters that stand for the fields, as letters do in a spreadsheet. They are in the order of their bytes, so places sort by field.
pub(super) fn field_marks() -> impl Iterator<Item = char> {
    'A'..=char::MAX
}

/// Takes the fields of a row, and gives the list of its cells.
pub static CELLS: Function = Help::new("", "cells", "")
    .types(|given| Ok(Signature { parameters: given.types.to_vec(), result: Type::list_of(Type::Text) }))
    .kernel(cells);

pub static PLACE_OF_CELL: Function = Help::new("", "place_of_cell", "")
    .types(|given| given.accept(&[Type::Text], Type::Text))
    .kernel(|call| call.part_of_each(|cell: &str| Some(parts_of_cell(cell)?.0)));

fn cells(KernelCall { arguments, rows, .. }: KernelCall) -> Column {
    const USUAL_CELL_BYTES: usize = 12;
    let count = rows * arguments.len();
    let texts = TextBuilder::with_capacity(TextKind::Plain, count, USUAL_CELL_BYTES * count);
    let mut cells = Cells { texts, count: 0, field: 'A', path: String::new() };
    let mut printer = Printer::default();
    let mut slices = Vec::with_capacity(rows);
    for row in 0..rows {
        let start = cells.count;
        for (column, field) in arguments.iter().zip(field_marks()) {
            cells.field = field;
            cells.add_row(column, row, &mut printer);
        }
        slices.push(Slice::new(start, cells.count));
    }
    Lists { slices, items: cells.texts.finish() }.into()
}

struct Cells {
    texts: TextBuilder,
    count: usize,
    /// The place of the value that is being taken apart.
    field: char,
    path: String,
}

impl Cells {
    #[inline(always)]
    fn push(&mut self, kind: CellKind, text: Option<&str>) {
        let kind = if text.is_some() { kind } else { CellKind::Null };
        self.count += 1;
        self.texts.push_with(|buffer| {
            buffer.push(self.field);
            if !self.path.is_empty() {
                buffer.push_str(&self.path);
            }
            buffer.push(char::from(kind as u8));
            buffer.push_str(text.unwrap_or_default());
        });
    }

    #[inline]
    fn add_row(&mut self, column: &Column, row: usize, printer: &mut Printer) {
        match column {
            Column::Text(texts) => self.push(CellKind::of_text(texts.kind), texts.get(row)),
            Column::Float(_) => self.push(CellKind::Float, printer.print(column, row)),
            Column::Number(_) | Column::Time(..) | Column::Bool(_) | Column::NullableBool(_) => {
                self.push(CellKind::Auto, printer.print(column, row))
            }
            _ => self.add_value(&column.value(row)),
        }
    }

    /// A list or a record is a cell too, with an empty text, so that it is counted as not null.
    fn add_value(&mut self, value: &Value) {
        let path_length = self.path.len();
        match value {
            Value::Null => self.push(CellKind::Null, None),
            Value::Text(text, kind) => self.push(CellKind::of_text(*kind), Some(text)),
            Value::Float(_) => self.push(CellKind::Float, Some(&value.to_string())),
            Value::List(items) => {
                self.push(CellKind::List, Some(""));
                self.path.push(EACH_ITEM);
                items.iter().for_each(|item| self.add_value(item));
            }
            Value::Record(members) => {
                self.push(CellKind::Record, Some(""));
                for (key, member) in members.iter() {
                    self.path.truncate(path_length);
                    self.add_key_to_path(key);
                    self.add_value(member);
                }
            }
            _ => self.push(CellKind::Auto, Some(&value.to_string())),
        }
        self.path.truncate(path_length);
    }

    /// Writes the key as a script would.
    fn add_key_to_path(&mut self, key: &str) {
        let is_plain = key.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if is_plain || !key.is_ascii() && name_as_written(key) == key {
            self.path.extend([".", key]);
        } else {
            self.path.extend(["[", &Value::text(key).to_json(), "]"]);
        }
    }
}
