//! A column of text holds slices of one shared buffer, so splitting lines into words copies nothing.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::builder::pick_or;
use super::column::pick;
use super::copy::{adjacent_range, copy_slices, total_length};
use super::search::first_bytes;
use super::{Column, Numbers, TextKind, Value, write_time};

/// The range of a text buffer, or of a column of list items, that belongs to one row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Slice {
    pub start: u32,
    pub length: u32,
}

impl Slice {
    /// Null starts past the end of any buffer, so the bounds check also serves as the check for null.
    pub const NULL: Self = Self { start: u32::MAX, length: 0 };

    /// Buffers stay below 4 GiB: readers limit a record's size, and builders check as they grow.
    #[inline]
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, length: (end - start) as u32 }
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self.start == u32::MAX
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.length as usize
    }
}

#[derive(Debug)]
pub struct Texts {
    pub buffer: Arc<String>,
    pub slices: Vec<Slice>,
    pub kind: TextKind,
    /// The rows as numbers. They are cached so that `min(t), avg(t), max(t)` parse the digits only once.
    numbers: OnceLock<Option<Arc<Numbers>>>,
    times: OnceLock<Option<Column>>,
    dictionary: Option<Dictionary>,
}

/// Tells which rows of a text column repeat the same text, so that work can be done once for each entry.
#[derive(Clone, Debug)]
pub struct Dictionary {
    /// An entry may be null, may equal another entry, or may belong to no row.
    pub entries: Arc<Texts>,
    /// For each row, the index of its entry.
    pub codes: Vec<u32>,
}

impl Texts {
    pub fn new(mut buffer: Arc<String>, slices: Vec<Slice>, kind: TextKind) -> Self {
        // Fast loops read a fixed number of bytes from the start of each text, which is slow near the end of a
        // buffer. If many rows share a small buffer, most of them are near its end, so it is made longer.
        const PADDING: &str = "________________________________";
        if buffer.len() + 2 * PADDING.len() < slices.len() && !buffer.ends_with(PADDING) {
            buffer = Arc::new([&buffer, PADDING].concat());
        }
        Self { buffer, slices, kind, numbers: OnceLock::new(), times: OnceLock::new(), dictionary: None }
    }

    /// A column whose row `i` is the entry `codes[i]`.
    pub fn from_dictionary(entries: Arc<Texts>, codes: Vec<u32>) -> Self {
        if entries.dictionary.is_some() {
            return entries.gather(&codes);
        }
        let texts = Self::new(entries.buffer.clone(), pick(&entries.slices, &codes), entries.kind);
        Self { dictionary: Some(Dictionary { entries, codes }), ..texts }
    }

    /// Writes times as `auto`s in ISO form. In the rows that `has_space` names, a space takes the place of the `T`.
    pub fn from_times(times: Column, rows: usize, has_space: impl Fn(usize) -> bool) -> Column {
        let mut bytes = Vec::with_capacity(20 * rows);
        let write = |row| {
            let Some(time) = times.time(row) else { return Slice::NULL };
            let start = bytes.len();
            write_time(&mut bytes, time);
            if let Some(mark @ b'T') = bytes.get_mut(start + 10).filter(|_| has_space(row)) {
                *mark = b' ';
            }
            Slice::new(start, bytes.len())
        };
        let slices = (0..rows).map(write).collect();
        let texts = Self::new(Arc::new(String::from_utf8(bytes).unwrap_or_default()), slices, TextKind::Auto);
        // The next function on times then need not read the text. A negative year has no plain ISO form.
        let is_plain = !texts.iter().flatten().any(|text| text.starts_with('-'));
        if is_plain && matches!(times, Column::Time(..)) {
            texts.times.get_or_init(|| Some(times));
        }
        texts.into()
    }

    pub fn dictionary(&self) -> Option<&Dictionary> {
        self.dictionary.as_ref()
    }

    pub(super) fn gather(&self, rows: &[u32]) -> Self {
        if let Some(Dictionary { entries, codes }) = &self.dictionary {
            return Self::from_dictionary(entries.clone(), pick(codes, rows));
        }
        Self::new(self.buffer.clone(), pick(&self.slices, rows), self.kind)
    }

    /// The same texts as another kind.
    pub fn with_kind(&self, kind: TextKind) -> Column {
        let with_kind = |texts: &Self| Self::new(texts.buffer.clone(), texts.slices.clone(), kind);
        let dictionary = self.small_dictionary().map(|Dictionary { entries, codes }| Dictionary {
            entries: Arc::new(with_kind(entries)),
            codes: codes.clone(),
        });
        Self { dictionary, ..with_kind(self) }.into()
    }

    /// A column of other slices of the same buffer.
    pub fn with_slices(&self, slices: Vec<Slice>, kind: TextKind) -> Column {
        Self::new(self.buffer.clone(), slices, kind).into()
    }

    /// The text of a row, or `None` for null.
    #[inline(always)]
    pub fn get(&self, row: usize) -> Option<&str> {
        self.buffer.get(self.slices[row].range())
    }

    /// Like [`Texts::get`], but it skips the check that the slice ends between characters.
    #[inline]
    pub fn bytes(&self, row: usize) -> Option<&[u8]> {
        self.buffer.as_bytes().get(self.slices[row].range())
    }

    /// For each row, whether it equals this text.
    pub fn equal_to(&self, text: &str) -> Vec<bool> {
        if text.len() >= 16 {
            return (0..self.slices.len()).map(|row| self.bytes(row) == Some(text.as_bytes())).collect();
        }
        let wanted = first_bytes(text.as_bytes(), 0, text.len());
        let buffer = self.buffer.as_bytes();
        let is_equal = |slice: &Slice| {
            !slice.is_null()
                & (slice.length as usize == text.len())
                & (first_bytes(buffer, slice.start as usize, text.len()) == wanted)
        };
        self.slices.iter().map(is_equal).collect()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Option<&str>> {
        self.slices.iter().map(|slice| self.buffer.get(slice.range()))
    }

    /// The rows as numbers, if each is null or a plain decimal that fits a [`Numbers`] column. `None` does
    /// not mean that a row is wrong: the caller must then parse the rows one by one.
    pub fn numbers(&self) -> Option<&Arc<Numbers>> {
        let parse = || match self.small_dictionary() {
            Some(Dictionary { entries, codes }) if let Some(numbers) = entries.numbers() => {
                Some(numbers.gather(codes))
            }
            _ => super::digits::parse_all(self),
        };
        self.numbers.get_or_init(|| parse().map(Arc::new)).as_ref()
    }

    /// The rows as a [`Column::Time`], if each is null or in ISO form, and all are of one kind. It is cached, and
    /// `None` has the same meaning as for [`Texts::numbers`].
    pub fn times(&self) -> Option<&Column> {
        let parse = || match self.small_dictionary() {
            Some(Dictionary { entries, codes }) if let Some(times) = entries.times() => {
                Some(times.gather(codes))
            }
            _ => super::iso::read_all(self),
        };
        self.times.get_or_init(parse).as_ref()
    }

    /// The dictionary, unless it has more entries than there are rows. Work on it would then save nothing.
    pub fn small_dictionary(&self) -> Option<&Dictionary> {
        self.dictionary().filter(|dictionary| dictionary.entries.slices.len() <= self.slices.len())
    }
}

/// Builds a text column by copying.
#[derive(Debug)]
pub struct TextBuilder {
    buffer: String,
    slices: Vec<Slice>,
    kind: TextKind,
    /// Rows that were moved out because the buffer outgrew what a [`Slice`] can address.
    earlier: Vec<Value>,
}

impl TextBuilder {
    pub(super) const MAX_BUFFER: usize = 1 << 31;

    pub fn new(kind: TextKind) -> Self {
        Self::with_capacity(kind, 0, 0)
    }

    pub fn with_capacity(kind: TextKind, rows: usize, bytes: usize) -> Self {
        Self {
            buffer: String::with_capacity(bytes),
            slices: Vec::with_capacity(rows),
            kind,
            earlier: Vec::new(),
        }
    }

    pub fn kind(&self) -> TextKind {
        self.kind
    }

    #[inline]
    pub fn push(&mut self, text: Option<&str>) {
        match text {
            Some(text) => self.push_with(|buffer| buffer.push_str(text)),
            None => self.slices.push(Slice::NULL),
        }
    }

    /// Adds a row whose text is whatever `write` appends.
    #[inline]
    pub fn push_with(&mut self, write: impl FnOnce(&mut String)) {
        let start = self.buffer.len();
        write(&mut self.buffer);
        if self.buffer.len() <= Self::MAX_BUFFER {
            self.slices.push(Slice::new(start, self.buffer.len()));
        } else {
            self.move_out(start);
        }
    }

    /// Adds these rows of a column.
    pub fn extend(&mut self, texts: &Texts, rows: impl Iterator<Item = usize>) {
        let first = self.slices.len();
        self.slices.extend(rows.map(|row| texts.slices[row]));
        self.copy_text(&texts.buffer, first);
    }

    /// The slices from `first` on are slices of `source`. This copies their text, and points them at the copy.
    fn copy_text(&mut self, source: &str, first: usize) {
        let added = &mut self.slices[first..];
        let mut end = self.buffer.len();
        if end + total_length(added) > Self::MAX_BUFFER {
            for slice in self.slices.split_off(first) {
                self.push(source.get(slice.range()));
            }
            return;
        }
        if let Some(text) = adjacent_range(added).and_then(|range| source.get(range)) {
            self.buffer.push_str(text);
        } else {
            let mut bytes = Vec::new();
            copy_slices(&mut bytes, source.as_bytes(), added);
            self.buffer.push_str(simdutf8::basic::from_utf8(&bytes).expect("slices hold whole characters"));
        }
        for slice in added {
            slice.start = select_unpredictable(slice.is_null(), slice.start, end as u32);
            end += slice.length as usize;
        }
    }

    /// A copy of these rows. A row past the end is null.
    pub(super) fn copy(&self, rows: &[u32]) -> Column {
        if !self.earlier.is_empty() {
            let value = |&row: &u32| match (row as usize).checked_sub(self.earlier.len()) {
                None => self.earlier[row as usize].clone(),
                Some(row) => {
                    let text = self.slices.get(row).and_then(|slice| self.buffer.get(slice.range()));
                    text.map_or(Value::Null, |text| Value::Text(text.into(), self.kind))
                }
            };
            return Column::Values(Arc::new(rows.iter().map(value).collect()));
        }
        let mut copy = Self { slices: pick_or(&self.slices, rows, Slice::NULL), ..Self::new(self.kind) };
        copy.copy_text(&self.buffer, 0);
        copy.finish()
    }

    #[cold]
    fn move_out(&mut self, last_start: usize) {
        let last = Value::Text(self.buffer[last_start..].into(), self.kind);
        self.earlier = self.take_values();
        self.earlier.push(last);
    }

    fn take_values(&mut self) -> Vec<Value> {
        let mut values = std::mem::take(&mut self.earlier);
        let buffer = std::mem::take(&mut self.buffer);
        let texts = self.slices.drain(..).map(|slice| buffer.get(slice.range()));
        values.extend(texts.map(|text| text.map_or(Value::Null, |text| Value::Text(text.into(), self.kind))));
        values
    }

    /// Makes room for more rows, which are expected to be about as long as those so far.
    pub(super) fn reserve(&mut self, rows: usize) {
        const MAX_EXPECTED_LENGTH: usize = 64;
        if self.slices.capacity() < self.slices.len() + rows {
            let length = self.buffer.len() / self.slices.len().max(1) + 2;
            self.buffer.reserve_exact(rows * length.min(MAX_EXPECTED_LENGTH));
            self.slices.reserve_exact(rows);
        }
    }

    /// The bytes of memory that the builder holds.
    pub fn bytes(&self) -> usize {
        self.buffer.capacity() + self.slices.capacity() * size_of::<Slice>()
    }

    pub fn finish(mut self) -> Column {
        if self.earlier.is_empty() {
            Texts::new(Arc::new(self.buffer), self.slices, self.kind).into()
        } else {
            Column::Values(Arc::new(self.take_values()))
        }
    }
}
