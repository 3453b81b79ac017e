//! `fields` on lines of up to 63 bytes, whose separators all fit in one word of bits.

use multiversion::multiversion;

use super::{Separator, WHITE_SPACE};
use crate::data::search::{mark_window, window};
use crate::data::{Column, Slice, TextKind, Texts};

/// A column of autos for each wanted piece, with null for an empty one. `None` unless every line is short
/// and has as many pieces as `wanted` has entries.
pub fn cut_short_lines(lines: &Column, separator: &Separator, wanted: &[bool]) -> Option<Vec<Column>> {
    // With one piece, a blank line would pass for a row.
    let (Column::Text(lines), 2..=32) = (lines, wanted.len()) else { return None };
    let longest = lines.slices.iter().fold(0, |all, line| all | line.length);
    let rows = Some(lines.slices.len()).filter(|_| longest < 64)?;
    let mut pieces: Vec<_> = wanted.iter().map(|_| vec![Slice::default(); rows]).collect();
    let fits = match (separator, longest) {
        (Separator::WhiteSpace, ..32) => cut::<32, 5>(lines, WHITE_SPACE, &mut pieces),
        (Separator::WhiteSpace, ..64) => cut::<64, 5>(lines, WHITE_SPACE, &mut pieces),
        (Separator::Text(text), ..32) => cut::<32, 1>(lines, text.as_bytes().try_into().ok()?, &mut pieces),
        (Separator::Text(text), ..64) => cut::<64, 1>(lines, text.as_bytes().try_into().ok()?, &mut pieces),
        _ => false,
    };
    let column =
        |(slices, &is_wanted)| if is_wanted { lines.resliced(slices, TextKind::Auto) } else { Column::NULL };
    fits.then(|| pieces.into_iter().zip(wanted).map(column).collect())
}

/// Fills in the pieces, and says whether each line had just so many.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"))]
fn cut<const WIDTH: usize, const N: usize>(
    lines: &Texts,
    separators: [u8; N],
    pieces: &mut [Vec<Slice>],
) -> bool {
    let (buffer, rows) = (lines.buffer.as_bytes(), &lines.slices[..]);
    // Given as arrays, the commonest counts get loops without an inner loop.
    match pieces {
        [first, second] => cut_into::<WIDTH, N>(buffer, rows, separators, &mut [first, second]),
        [first, second, third] => cut_into::<WIDTH, N>(buffer, rows, separators, &mut [first, second, third]),
        _ => cut_into::<WIDTH, N>(
            buffer,
            rows,
            separators,
            &mut pieces.iter_mut().map(Vec::as_mut_slice).collect::<Vec<_>>(),
        ),
    }
}

/// Several separators are white space, of which a run counts as one.
#[inline(always)]
fn cut_into<const WIDTH: usize, const N: usize>(
    buffer: &[u8],
    lines: &[Slice],
    separators: [u8; N],
    pieces: &mut [&mut [Slice]],
) -> bool {
    for (row, line) in lines.iter().enumerate() {
        let end = 1u64 << (line.length % 64);
        let marks = mark_window::<WIDTH, N>(&window(buffer, line.start as usize), separators);
        // A bit where each piece starts, and one just past its end.
        let (marks, inside) = (marks & (end - 1), !marks & (end - 1));
        let (mut starts, mut ends) = if N == 1 {
            (marks << 1 | 1, marks | end)
        } else {
            (inside & !(inside << 1), !inside & inside << 1)
        };
        if ends.count_ones() as usize != pieces.len() {
            return false;
        }
        for piece in pieces.iter_mut() {
            let (start, end) = (starts.trailing_zeros(), ends.trailing_zeros());
            piece[row] = if N == 1 && start == end {
                Slice::NULL
            } else {
                Slice { start: line.start + start, length: end - start }
            };
            (starts, ends) = (starts & starts.wrapping_sub(1), ends & ends.wrapping_sub(1));
        }
    }
    true
}
