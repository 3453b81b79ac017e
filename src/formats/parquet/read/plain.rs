//! Values in Parquet's plain encoding, which stores them one after another.

use bytes::{Buf, Bytes};
use parquet::basic::Type as Physical;
use parquet::schema::types::ColumnDescriptor;

use crate::data::Slice;

/// The length of a byte array stands before it, in this many bytes.
const LENGTH_BYTES: usize = 4;

/// Some values that are not null, copied out of their pages.
pub struct PlainValues {
    pub physical: Physical,
    /// The bytes of each value, or `None` for byte arrays, whose lengths differ.
    pub width: Option<usize>,
    /// Between byte arrays there are zeros, so these bytes are UTF-8 exactly if each array is.
    pub bytes: Vec<u8>,
    /// Where each byte array is.
    pub slices: Vec<Slice>,
    pub count: usize,
}

/// The bytes of each value of a column, or `None` if they differ. Here a bool takes a whole byte.
pub fn value_width(column: &ColumnDescriptor) -> Option<usize> {
    match column.physical_type() {
        Physical::BOOLEAN => Some(1),
        Physical::INT32 | Physical::FLOAT => Some(4),
        Physical::INT64 | Physical::DOUBLE => Some(8),
        Physical::INT96 => Some(12),
        Physical::FIXED_LEN_BYTE_ARRAY => Some(column.type_length().unsigned_abs() as usize),
        Physical::BYTE_ARRAY => None,
    }
}

impl PlainValues {
    pub fn new(column: &ColumnDescriptor) -> Self {
        let width = value_width(column);
        Self { physical: column.physical_type(), width, bytes: Vec::new(), slices: Vec::new(), count: 0 }
    }

    /// All values of a page, which keep its memory. Returns `None` if the page has too few.
    pub fn of_page(page: Bytes, count: usize, column: &ColumnDescriptor) -> Option<Self> {
        let mut values = Self { bytes: page.into(), count, ..Self::new(column) };
        let length = match values.width {
            Some(width) => count.checked_mul(width).filter(|&length| length <= values.bytes.len())?,
            None => {
                let (arrays, length) = find_arrays(&values.bytes, count)?;
                values.adopt_arrays(arrays, 0);
                length
            }
        };
        values.bytes.truncate(length);
        Some(values)
    }

    pub fn get(&self, index: usize) -> &[u8] {
        match self.width {
            Some(width) => &self.bytes[index * width..][..width],
            None => &self.bytes[self.slices[index].range()],
        }
    }

    /// Takes `count` values from the front of a page. It keeps those at the `chosen` indexes, which ascend, or
    /// else all. Returns `None` if the page has too few.
    pub fn take(&mut self, page: &mut Bytes, count: usize, chosen: Option<&[u32]>) -> Option<()> {
        let length = match self.width {
            Some(width) => self.add_with_width(page.get(..count.checked_mul(width)?)?, width, chosen),
            None => self.add_arrays(page, count, chosen)?,
        };
        page.advance(length);
        self.count += chosen.map_or(count, <[u32]>::len);
        Some(())
    }

    /// Returns the number of bytes that the values take in the page.
    fn add_with_width(&mut self, values: &[u8], width: usize, chosen: Option<&[u32]>) -> usize {
        fn pick<const WIDTH: usize>(output: &mut Vec<u8>, values: &[u8], chosen: &[u32]) {
            let (values, _) = values.as_chunks::<WIDTH>();
            output.extend(chosen.iter().flat_map(|&index| values[index as usize]));
        }
        match (chosen, width) {
            (None, _) => self.bytes.extend_from_slice(values),
            (Some(chosen), 4) => pick::<4>(&mut self.bytes, values, chosen),
            (Some(chosen), 8) => pick::<8>(&mut self.bytes, values, chosen),
            (Some(chosen), _) => {
                for &index in chosen {
                    self.bytes.extend_from_slice(&values[index as usize * width..][..width]);
                }
            }
        }
        values.len()
    }

    /// Returns the number of bytes that the values take in the page.
    fn add_arrays(&mut self, page: &[u8], count: usize, chosen: Option<&[u32]>) -> Option<usize> {
        let (arrays, length) = find_arrays(page, count)?;
        if let Some(chosen) = chosen {
            for &index in chosen {
                let start = self.bytes.len();
                self.bytes.extend_from_slice(&page[arrays[index as usize].range()]);
                self.slices.push(Slice::new(start, self.bytes.len()));
                self.bytes.push(0);
            }
        } else {
            let offset = self.bytes.len();
            self.bytes.extend_from_slice(&page[..length]);
            self.adopt_arrays(arrays, offset);
        }
        Some(length)
    }

    /// Adds the arrays of a page whose bytes stand at `offset`, and overwrites their lengths with zeros.
    fn adopt_arrays(&mut self, arrays: Vec<Slice>, offset: usize) {
        let page = &mut self.bytes[offset..];
        self.slices.extend(arrays.into_iter().map(|array| {
            page[array.start as usize - LENGTH_BYTES..][..LENGTH_BYTES].fill(0);
            Slice { start: array.start + offset as u32, ..array }
        }));
    }
}

/// The first `count` byte arrays of a page, and the number of bytes that they take.
fn find_arrays(page: &[u8], count: usize) -> Option<(Vec<Slice>, usize)> {
    if count > page.len() / LENGTH_BYTES {
        return None;
    }
    let mut arrays = vec![Slice::default(); count];
    let mut rest = page;
    for array in &mut arrays {
        let (length, after_length) = rest.split_first_chunk::<LENGTH_BYTES>()?;
        *array =
            Slice { start: (page.len() - after_length.len()) as u32, length: u32::from_le_bytes(*length) };
        rest = after_length.get(array.length as usize..)?;
    }
    Some((arrays, page.len() - rest.len()))
}
