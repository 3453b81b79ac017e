//! Copies many short texts quickly.
//!
//! Copying a fixed number of bytes takes a few instructions. Copying an exact length takes a call, and a branch
//! that cannot be predicted. So a short text is copied with the bytes after it, which the next copy overwrites.

use std::ops::Range;
use std::sync::Arc;

use super::{Column, Slice, TextKind, Texts, prefetch};

/// A target needs room for this many bytes after its last text.
pub const COPY_BYTES: usize = 32;

/// Copies `length` bytes of `source` to a position, and returns the position after them.
#[inline(always)]
pub fn copy_span(
    target: &mut [u8],
    position: usize,
    source: &[u8],
    (start, length): (usize, usize),
) -> usize {
    match source.get(start..start + COPY_BYTES) {
        Some(bytes) if length <= COPY_BYTES => target[position..position + COPY_BYTES].copy_from_slice(bytes),
        _ => copy_exactly(&mut target[position..position + length], &source[start..start + length]),
    }
    position + length
}

/// As [`copy_span`]. Null counts as empty text.
#[inline(always)]
pub fn copy_slice(target: &mut [u8], position: usize, source: &[u8], slice: Slice) -> usize {
    let start = std::hint::select_unpredictable(slice.is_null(), 0, slice.start);
    copy_span(target, position, source, (start as usize, slice.length as usize))
}

/// Appends `length` bytes of `source`.
#[inline(always)]
pub fn append_span(output: &mut Vec<u8>, source: &[u8], (start, length): (usize, usize)) {
    let end = output.len() + length;
    match source.get(start..start.wrapping_add(COPY_BYTES)).and_then(<[u8]>::first_chunk::<COPY_BYTES>) {
        Some(bytes) if length <= COPY_BYTES => {
            output.extend_from_slice(bytes);
            output.truncate(end);
        }
        _ => append_exactly(output, source.get(start..start + length).unwrap_or_default()),
    }
}

#[inline(never)]
fn append_exactly(output: &mut Vec<u8>, bytes: &[u8]) {
    output.extend_from_slice(bytes);
}

/// This is not inlined, or the compiler would merge both kinds of copy into one call.
#[inline(never)]
fn copy_exactly(target: &mut [u8], source: &[u8]) {
    target.copy_from_slice(source);
}

pub fn total_length(slices: &[Slice]) -> usize {
    slices.iter().map(|slice| slice.length as usize).sum()
}

/// The range of all the slices, if each starts where the one before it ends. Nulls are passed over.
pub(super) fn adjacent_range(slices: &[Slice]) -> Option<Range<usize>> {
    let start = slices.iter().find(|slice| !slice.is_null())?.start;
    let mut end = start;
    for slice in slices {
        if (slice.start != end) & !slice.is_null() {
            return None;
        }
        end += slice.length;
    }
    Some(start as usize..end as usize)
}

/// Appends the bytes of these slices, end to end.
pub(super) fn copy_slices(output: &mut Vec<u8>, source: &[u8], slices: &[Slice]) {
    /// While one row is copied, the text of the row this far ahead is prefetched.
    const LOOK_AHEAD: usize = 48;
    if let Some(range) = adjacent_range(slices) {
        return output.extend_from_slice(&source[range]);
    }
    let mut end = output.len();
    output.resize(end + total_length(slices) + COPY_BYTES, 0);
    let target = &mut output[..];
    for slice in slices.iter().take(LOOK_AHEAD) {
        prefetch(source, slice.start as usize);
    }
    for (row, &slice) in slices.iter().enumerate() {
        if let Some(later) = slices.get(row + LOOK_AHEAD) {
            prefetch(source, later.start as usize);
        }
        end = copy_slice(target, end, source, slice);
    }
    output.truncate(end);
}

/// Joins the `items` of each list with a separator. Returns `None` if that may take more than `max_bytes`.
pub fn join_texts(items: &Texts, lists: &[Slice], separator: &str, max_bytes: usize) -> Option<Column> {
    let items_of = |list: &Slice| items.slices.get(list.range()).unwrap_or_default();
    let item_bytes: usize = lists.iter().map(|list| total_length(items_of(list))).sum();
    let total = item_bytes.saturating_add(total_length(lists).saturating_mul(separator.len()));
    if total > max_bytes {
        return None;
    }
    let mut bytes = vec![0; total + COPY_BYTES];
    let padded = [separator.as_bytes(), &[0; COPY_BYTES]].concat();
    let mut end = 0;
    let join = |list: &Slice| {
        let start = end;
        for &item in items_of(list) {
            end = copy_slice(&mut bytes, end, items.buffer.as_bytes(), item);
            end = copy_span(&mut bytes, end, &padded, (0, separator.len()));
        }
        end = end.saturating_sub(separator.len()).max(start);
        if list.is_null() { Slice::NULL } else { Slice::new(start, end) }
    };
    let slices = lists.iter().map(join).collect();
    let buffer = simdutf8::basic::from_utf8(&bytes[..end]).expect("slices hold whole characters");
    Some(Texts::new(Arc::new(buffer.into()), slices, TextKind::Plain).into())
}
