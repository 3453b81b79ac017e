//! Writes an array of integers with 0, 1, 2, 4 or 8 bytes each: the fewest that hold the largest of them.
//!
//! With these widths, the compiler can use SIMD instructions for the loops.

use multiversion::multiversion;

/// Appends the width, and then the `code` of each item.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"))]
pub(super) fn write_array<T>(output: &mut Vec<u8>, items: &[T], code: impl Fn(&T) -> u64) {
    let mut all_bits = 0;
    for item in items {
        all_bits |= code(item);
    }
    match all_bits {
        0 => output.push(0),
        1..=0xFF => write_with_width::<1, T>(output, items, code),
        0x100..=0xFFFF => write_with_width::<2, T>(output, items, code),
        0x1_0000..=0xFFFF_FFFF => write_with_width::<4, T>(output, items, code),
        _ => write_with_width::<8, T>(output, items, code),
    }
}

#[inline(always)]
fn write_with_width<const WIDTH: usize, T>(output: &mut Vec<u8>, items: &[T], code: impl Fn(&T) -> u64) {
    output.push(WIDTH as u8);
    let start = output.len();
    output.resize(start + WIDTH * items.len(), 0);
    for (bytes, item) in output[start..].as_chunks_mut::<WIDTH>().0.iter_mut().zip(items) {
        bytes.copy_from_slice(&code(item).to_le_bytes()[..WIDTH]);
    }
}

/// Takes an array from the front of `bytes`, and makes an item of each code. Returns `None` if it is damaged.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"))]
pub(super) fn read_array<T: Copy + Default>(
    bytes: &mut &[u8],
    count: usize,
    mut item: impl FnMut(u64) -> T,
) -> Option<Vec<T>> {
    let width = usize::from(*bytes.split_off_first()?);
    let codes = bytes.split_off(..count.checked_mul(width)?)?;
    Some(match width {
        0 => (0..count).map(|_| item(0)).collect(),
        1 => read_with_width::<1, T>(codes, item),
        2 => read_with_width::<2, T>(codes, item),
        4 => read_with_width::<4, T>(codes, item),
        8 => read_with_width::<8, T>(codes, item),
        _ => return None,
    })
}

#[inline(always)]
fn read_with_width<const WIDTH: usize, T: Copy + Default>(
    codes: &[u8],
    mut item: impl FnMut(u64) -> T,
) -> Vec<T> {
    let mut items = vec![T::default(); codes.len() / WIDTH];
    for (slot, bytes) in items.iter_mut().zip(codes.as_chunks::<WIDTH>().0) {
        let mut code = [0; 8];
        code[..WIDTH].copy_from_slice(bytes);
        *slot = item(u64::from_le_bytes(code));
    }
    items
}
