//! Gives each page a checksum, by which a reader notices damage.
//!
//! The `parquet` crate checks them but does not write them. So it writes each page without one, and the
//! checksum is then put into the page's header.

use parquet::column::page::{CompressedPage, PageWriteSpec, PageWriter};
use parquet::errors::{ParquetError, Result};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};

/// A header is a struct in Thrift's compact protocol. There a field starts with one byte: in its high half
/// the step from the number of the previous field, and in its low half the type. This is a step of 1 to an `i32`.
const NEXT_INTEGER: u8 = 0x15;
const ONE_STEP: u8 = 0x10;

/// Appends a page to its column chunk.
pub fn write_page(chunk: &mut Vec<u8>, page: CompressedPage) -> Result<PageWriteSpec> {
    let checksum = integer_field(crc32fast::hash(page.data()) as i32);
    let mut bytes = TrackedWrite::new(Vec::new());
    let mut spec = SerializedPageWriter::new(&mut bytes).write_page(page)?;
    let bytes = bytes.into_inner()?;

    // Fields 1 to 3 are the page's type and two sizes. The checksum is field 4.
    let unexpected = || ParquetError::General("a page header has an unexpected form".into());
    let rest = (0..3).try_fold(&bytes[..], |rest, _| after_integer_field(rest)).ok_or_else(unexpected)?;
    let (&next_field, later) =
        rest.split_first().filter(|(next, _)| **next >= 2 * ONE_STEP).ok_or_else(unexpected)?;
    spec.offset = chunk.len() as u64;
    for part in [&bytes[..bytes.len() - rest.len()], &checksum, &[next_field - ONE_STEP], later] {
        chunk.extend_from_slice(part);
    }
    spec.uncompressed_size += checksum.len();
    spec.compressed_size += checksum.len();
    spec.bytes_written += checksum.len() as u64;
    Ok(spec)
}

/// An integer has seven bits in each byte, with the sign moved to the lowest bit.
fn integer_field(integer: i32) -> Vec<u8> {
    let mut field = vec![NEXT_INTEGER];
    crate::data::codec::write_signed(&mut field, integer.into());
    field
}

fn after_integer_field(bytes: &[u8]) -> Option<&[u8]> {
    let digits = bytes.strip_prefix(&[NEXT_INTEGER])?;
    Some(&digits[digits.iter().position(|&byte| byte < 0x80)? + 1..])
}
