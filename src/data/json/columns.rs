//! Reads JSON values straight into columns.
//!
//! Each place in the records, such as `items` or the `price` of each item, has a reader. If all values at a place
//! are of one kind, they become a column of text, bools, lists or records. Otherwise they are read a second time,
//! one by one.

use std::sync::Arc;

use hashbrown::HashMap;

use super::keys::Keys;
use super::parts::WantedParts;
use super::scanner::{
    Expected, MAX_NESTING, MAX_VALUES, PADDING_BYTES, Scanned, Scanner, push_unescaped, value_at,
};
use crate::data::copy::total_length;
use crate::data::{Column, Lists, Records, Slice, TextBuilder, TextKind, Texts};

/// Objects with more different keys than this are used as maps, and get no column for each key.
const MAX_RECORD_FIELDS: usize = 1024;
/// So many of the keys that nothing reads are remembered, which makes skipping them faster.
const MAX_SKIPPED_KEYS: usize = 4096;
/// A new key is null in all rows before it. It gets a column only while all columns have fewer cells than this.
const MAX_CELLS_FOR_NEW_KEY: usize = 1 << 20;

/// One bit for each kind of value. Null is of no kind.
mod kind {
    pub const STRING: u8 = 1;
    pub const ESCAPED_STRING: u8 = 2;
    pub const NUMBER: u8 = 4;
    pub const BOOL: u8 = 8;
    pub const LIST: u8 = 16;
    pub const RECORD: u8 = 32;
    /// The values must be read one by one, whatever their kinds are.
    pub const IRREGULAR: u8 = 64;
}

/// Reads one JSON value from each text. Blank text gives null. Returns `None` if some text is not JSON.
pub fn parse_column(texts: &Texts) -> Option<Column> {
    let rows = texts.slices.len();
    let bytes = total_length(&texts.slices) + rows + PADDING_BYTES;
    if bytes > TextBuilder::MAX_BUFFER {
        return None;
    }
    // The scanner needs a line break after each record, and padding after the last.
    let mut lines = String::with_capacity(bytes);
    let mut append = |text: Option<&str>| {
        let start = lines.len();
        lines.extend([text.unwrap_or_default().trim_ascii(), "\n"]);
        start..lines.len() - 1
    };
    let records: Vec<_> = texts.iter().map(&mut append).collect();
    lines.extend(['\0'; PADDING_BYTES]);

    let mut reader = ColumnReader::new(WantedParts::All);
    for (row, record) in records.into_iter().enumerate().filter(|(_, record)| !record.is_empty()) {
        let mut scanner =
            Scanner { text: &lines, position: record.start, end: record.end, values_left: MAX_VALUES };
        scanner.count_value().and_then(|()| reader.read(&mut scanner, row, 0)).ok()?;
        if scanner.position != record.end {
            return None;
        }
    }
    Some(reader.finish(&Arc::new(lines), rows))
}

/// Reads the values at one place in the records.
pub struct ColumnReader {
    wanted: WantedParts,
    /// Where each row's value stands in the chunk. The rows past the end are null.
    slices: Vec<Slice>,
    /// The kinds of the values so far.
    kinds: u8,
    lists: Option<Box<ListReader>>,
    records: Option<Box<RecordReader>>,
}

impl ColumnReader {
    pub fn new(wanted: WantedParts) -> Self {
        Self { wanted, slices: Vec::new(), kinds: 0, lists: None, records: None }
    }

    /// Reads the next value into this row. The value stands `depth` brackets deep.
    #[inline(always)]
    fn read(&mut self, scanner: &mut Scanner, row: usize, depth: usize) -> Scanned<()> {
        let first = scanner.skip_space();
        let start = scanner.position;
        let kind = if first == b'"' {
            if scanner.skip_string()? { kind::ESCAPED_STRING } else { kind::STRING }
        } else if first.is_ascii_digit() {
            scanner.skip_unsigned_number()?;
            kind::NUMBER
        } else if first == b'{' {
            scanner.with_copy(|scanner| self.read_record(scanner, row, depth))?
        } else if first == b'[' {
            scanner.with_copy(|scanner| self.read_list(scanner, row, depth))?
        } else {
            scanner.skip_word_or_negative_number()?;
            match scanner.text.as_bytes()[start..] {
                [b't' | b'f', ..] => kind::BOOL,
                [b'n' | b'N', ..] | [b'-', b'N', ..] => 0,
                _ => kind::NUMBER,
            }
        };
        self.kinds |= kind;
        if self.slices.len() != row {
            self.move_to(row);
        }
        self.slices.push(if kind == 0 { Slice::NULL } else { Slice::new(start, scanner.position) });
        Ok(())
    }

    /// Earlier rows lacked the key, or this row has it twice. In that case the later value counts.
    fn move_to(&mut self, row: usize) {
        if self.slices.len() > row {
            self.kinds |= kind::IRREGULAR;
        }
        self.slices.resize(row, Slice::NULL);
    }

    /// Returns the kind of the value.
    #[inline(never)]
    fn read_list(&mut self, scanner: &mut Scanner, row: usize, depth: usize) -> Scanned<u8> {
        let lists = self.lists.get_or_insert_with(|| ListReader::new(&self.wanted));
        let first = lists.item_count;
        scanner.with_copy(
            #[inline(always)]
            |scanner| {
                scanner.for_each_item(
                    b']',
                    depth,
                    #[inline(always)]
                    |scanner| {
                        scanner.count_value()?;
                        lists.items.read(scanner, lists.item_count, depth + 1)?;
                        lists.item_count += 1;
                        Ok(())
                    },
                )
            },
        )?;
        set_row(&mut lists.slices, row, Slice::new(first, lists.item_count), Slice::NULL);
        Ok(kind::LIST)
    }

    /// Returns the kind of the value.
    #[inline(never)]
    fn read_record(&mut self, scanner: &mut Scanner, row: usize, depth: usize) -> Scanned<u8> {
        if depth >= MAX_NESTING {
            return Err(Expected::LessNesting);
        }
        let records = self.records.get_or_insert_with(|| RecordReader::new(&self.wanted));
        if self.kinds & kind::IRREGULAR != 0 || records.is_too_sparse(row) {
            scanner.count_and_skip_value(depth)?;
            return Ok(kind::IRREGULAR);
        }
        let layout = if records.reads_all {
            records.read_all_fields(scanner, row, depth)?
        } else {
            records.fields.read(scanner, row, depth)?;
            Some(0)
        };
        set_row(&mut records.layout_of_row, row, layout.unwrap_or(Records::NULL), Records::NULL);
        Ok(if layout.is_some() { kind::RECORD } else { kind::IRREGULAR })
    }

    /// Makes a column of the first `rows` rows, and leaves the reader empty. `text` is that of the chunk.
    fn finish(&mut self, text: &Arc<String>, rows: usize) -> Column {
        let kinds = std::mem::take(&mut self.kinds);
        let capacity = self.slices.len();
        let mut slices = std::mem::replace(&mut self.slices, Vec::with_capacity(capacity));
        if kinds != kind::LIST {
            self.lists = None;
        }
        if kinds != kind::RECORD {
            self.records = None;
        }
        if kinds == 0 {
            return Column::NULL;
        }
        slices.resize(rows, Slice::NULL);
        let values = || slices.iter().map(|slice| text.get(slice.range()));
        match (kinds, &mut self.lists, &mut self.records) {
            (kind::NUMBER, ..) => Texts::new(text.clone(), slices, TextKind::Auto).into(),
            (kind::STRING, ..) => {
                let inside = |slice: Slice| {
                    if slice.is_null() {
                        slice
                    } else {
                        Slice { start: slice.start + 1, length: slice.length - 2 }
                    }
                };
                Texts::new(text.clone(), slices.into_iter().map(inside).collect(), TextKind::Quoted).into()
            }
            _ if kinds | kind::STRING == kind::STRING | kind::ESCAPED_STRING => {
                unescape_all(values(), slices.iter().map(|slice| slice.length as usize).sum())
            }
            (kind::BOOL, ..) => Column::bools(values().map(|word| word.map(|word| word == "true")).collect()),
            (_, Some(lists), _) => lists.finish(text, rows),
            (_, _, Some(records)) => records.finish(text, rows),
            _ => Column::from_values(slices.iter().map(|&slice| value_at(text, slice))),
        }
    }
}

/// Sets the last item of a list. The rows before it that have no item yet get `null`.
#[inline(always)]
fn set_row<T: Copy>(items: &mut Vec<T>, row: usize, item: T, null: T) {
    if items.len() != row {
        items.resize(row, null);
    }
    items.push(item);
}

fn unescape_all<'a>(strings: impl ExactSizeIterator<Item = Option<&'a str>>, bytes: usize) -> Column {
    let mut builder = TextBuilder::with_capacity(TextKind::Quoted, strings.len(), bytes);
    for string in strings {
        match string {
            Some(string) => builder.push_with(|output| push_unescaped(string, output)),
            None => builder.push(None),
        }
    }
    builder.finish()
}

struct ListReader {
    /// Which items each row has.
    slices: Vec<Slice>,
    items: ColumnReader,
    item_count: usize,
}

impl ListReader {
    #[cold]
    fn new(wanted: &WantedParts) -> Box<Self> {
        let wanted =
            if let WantedParts::Items(parts) = wanted { (**parts).clone() } else { WantedParts::All };
        Box::new(Self { slices: Vec::new(), items: ColumnReader::new(wanted), item_count: 0 })
    }

    fn finish(&mut self, text: &Arc<String>, rows: usize) -> Column {
        let mut slices = std::mem::replace(&mut self.slices, Vec::with_capacity(rows));
        slices.resize(rows, Slice::NULL);
        Lists { slices, items: self.items.finish(text, std::mem::take(&mut self.item_count)) }.into()
    }
}

/// Reads some fields of objects, and skips the others.
pub struct FieldReaders {
    pub keys: Keys,
    /// There is a reader for each of the first keys.
    readers: Vec<ColumnReader>,
}

impl FieldReaders {
    /// The names must differ.
    pub fn new<'a>(wanted: impl ExactSizeIterator<Item = (&'a str, WantedParts)>) -> Self {
        let mut fields = Self { keys: Keys::new(wanted.len() + MAX_SKIPPED_KEYS), readers: Vec::new() };
        for (name, parts) in wanted {
            fields.keys.number_of(name);
            fields.readers.push(ColumnReader::new(parts));
        }
        fields
    }

    /// Reads the object that starts here, `depth` brackets deep.
    #[inline(never)]
    pub fn read(&mut self, scanner: &mut Scanner, row: usize, depth: usize) -> Scanned<()> {
        let readers = &mut self.readers[..];
        scanner.with_copy(
            #[inline(always)]
            |scanner| {
                self.keys.read_object(
                    scanner,
                    #[inline(always)]
                    |scanner, key| read_or_skip(readers.get_mut(key), scanner, row, depth + 1),
                )
            },
        )
    }

    /// Reads a value that is not in an object, as if it had this key.
    pub fn read_as_field(&mut self, name: &str, scanner: &mut Scanner, row: usize) -> Scanned<()> {
        read_or_skip(self.readers.get_mut(self.keys.number_of(name)), scanner, row, 0)
    }

    /// Makes a column for each reader.
    pub fn finish(&mut self, text: &Arc<String>, rows: usize) -> Vec<Column> {
        self.readers.iter_mut().map(|reader| reader.finish(text, rows)).collect()
    }
}

#[inline(always)]
fn read_or_skip(
    reader: Option<&mut ColumnReader>,
    scanner: &mut Scanner,
    row: usize,
    depth: usize,
) -> Scanned<()> {
    match reader {
        Some(reader) => reader.read(scanner, row, depth),
        None => scanner.skip_value(depth),
    }
}

struct RecordReader {
    fields: FieldReaders,
    /// If this is false, the script uses only the fields that have readers from the start.
    reads_all: bool,
    layout_of_row: Vec<u32>,
    /// The different orders of keys, as in [`Records::layouts`].
    layouts: Vec<Vec<u32>>,
    layout_numbers: HashMap<Vec<u32>, u32>,
    /// The keys of the current object.
    current_layout: Vec<u32>,
    /// How many fields all rows have together.
    field_count: usize,
}

impl RecordReader {
    #[cold]
    fn new(wanted: &WantedParts) -> Box<Self> {
        let fields = match wanted {
            WantedParts::Fields(fields) => {
                FieldReaders::new(fields.iter().map(|(name, parts)| (name.as_str(), parts.clone())))
            }
            _ => FieldReaders { keys: Keys::new(MAX_RECORD_FIELDS), readers: Vec::new() },
        };
        Box::new(Self {
            fields,
            reads_all: !matches!(wanted, WantedParts::Fields(_)),
            layout_of_row: Vec::new(),
            layouts: Vec::new(),
            layout_numbers: HashMap::new(),
            current_layout: Vec::new(),
            field_count: 0,
        })
    }

    /// Whether the columns would hold so many nulls that they would take far more memory than their text.
    fn is_too_sparse(&self, rows: usize) -> bool {
        const CELLS_PER_FIELD: usize = 8;
        const FREE_CELLS: usize = 1 << 16;
        self.reads_all && rows * self.fields.readers.len() > CELLS_PER_FIELD * self.field_count + FREE_CELLS
    }

    /// Reads an object, and returns the number of its layout. An object with a repeated key has none, and nor has
    /// one with a key that gets no column.
    #[inline(always)]
    fn read_all_fields(&mut self, scanner: &mut Scanner, row: usize, depth: usize) -> Scanned<Option<u32>> {
        let FieldReaders { keys, readers } = &mut self.fields;
        self.current_layout.clear();
        scanner.with_copy(
            #[inline(always)]
            |scanner| {
                keys.read_object(
                    scanner,
                    #[inline(always)]
                    |scanner, key| {
                        self.current_layout.push(key as u32);
                        scanner.count_value()?;
                        if key == readers.len() && row * key <= MAX_CELLS_FOR_NEW_KEY {
                            readers.push(ColumnReader::new(WantedParts::All));
                        }
                        read_or_skip(readers.get_mut(key), scanner, row, depth + 1)
                    },
                )
            },
        )?;
        self.field_count += self.current_layout.len();
        let is_current = |number: &u32| {
            self.layouts.get(*number as usize).is_some_and(|layout| layout.iter().eq(&self.current_layout))
        };
        match self.layout_of_row.last().copied().filter(is_current) {
            Some(number) => Ok(Some(number)),
            None => Ok(self.look_up_layout()),
        }
    }

    #[inline(never)]
    fn look_up_layout(&mut self) -> Option<u32> {
        if let Some(&number) = self.layout_numbers.get(&self.current_layout) {
            return Some(number);
        }
        let mut has_key = vec![false; self.fields.readers.len()];
        for &key in &self.current_layout {
            if std::mem::replace(has_key.get_mut(key as usize)?, true) {
                return None;
            }
        }
        let number = self.layouts.len() as u32;
        self.layouts.push(self.current_layout.clone());
        self.layout_numbers.insert(self.current_layout.clone(), number);
        Some(number)
    }

    fn finish(&mut self, text: &Arc<String>, rows: usize) -> Column {
        let fields = self.fields.finish(text, rows);
        let mut records = Records::new(self.fields.keys.names[..fields.len()].into(), fields, 0);
        if self.reads_all {
            records.layouts = std::mem::take(&mut self.layouts).into();
            self.layout_numbers.clear();
            self.field_count = 0;
        }
        records.layout_of_row = std::mem::replace(&mut self.layout_of_row, Vec::with_capacity(rows));
        records.layout_of_row.resize(rows, Records::NULL);
        Column::Record(Arc::new(records))
    }
}
