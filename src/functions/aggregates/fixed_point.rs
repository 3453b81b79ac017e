//! Adds up a batch of floats in few groups, exactly and fast.
//!
//! Floats of similar size are all multiples of one small power of two. So each is turned into two integers of
//! 50 bits, and those are added up for each group.

use multiversion::multiversion;

/// The integers of this many rows have a sum that fits in 64 bits.
pub(super) const MAX_ROWS: usize = 1 << 12;
const PART_BITS: i32 = 50;

/// The values of one group add up to `mantissa * 2^exponent`.
pub(super) struct Subtotal {
    pub count: i64,
    pub mantissa: i128,
    pub exponent: i32,
}

/// The subtotal of each group. NaN stands for null. Returns `None` if the floats differ too much in size.
pub(super) fn subtotals(groups: &[u32], floats: &[f64], group_count: usize) -> Option<Vec<Subtotal>> {
    let (highs, lows, exponent) = split(floats)?;
    let mut totals = vec![[0; 3]; group_count];
    for (((&group, float), high), low) in groups.iter().zip(floats).zip(highs).zip(lows) {
        let [count, high_total, low_total] = &mut totals[group as usize];
        *count += i64::from(!float.is_nan());
        *high_total += high;
        *low_total += low;
    }
    let subtotal = |[count, high, low]: [i64; 3]| {
        let mantissa = (i128::from(high) << PART_BITS) + i128::from(low);
        // Without its last zeros, the mantissa leaves more room in the total that it is added to.
        let zeros = mantissa.trailing_zeros() % i128::BITS;
        Subtotal { count, mantissa: mantissa >> zeros, exponent: exponent + zeros as i32 }
    };
    Some(totals.into_iter().map(subtotal).collect())
}

/// `2^exponent`, for an exponent from -1022 to 1023.
#[inline]
pub(super) fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// Writes each float as `(high * 2^50 + low) * 2^exponent`, with one exponent for all.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"))]
fn split(floats: &[f64]) -> Option<(Vec<i64>, Vec<i64>, i32)> {
    /// Adding this to a float below 2^51 rounds it to an integer, which is then in the lowest bits of the sum.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    let or_zero = |float: f64| if float.is_nan() { 0.0 } else { float };
    let mut highest_exponent_bits = 0;
    for &float in floats {
        highest_exponent_bits = highest_exponent_bits.max((or_zero(float).abs().to_bits() >> 52) as i32);
    }
    // Every float is below 2^limit.
    let limit = highest_exponent_bits - 1022;
    if limit.abs() > 500 {
        return None;
    }
    let factor = power_of_two(PART_BITS - limit);
    let round = |float: f64| {
        let sum = float + ROUNDER;
        (sum.to_bits().wrapping_sub(ROUNDER.to_bits()) as i64, float - (sum - ROUNDER))
    };
    let mut highs = vec![0; floats.len()];
    let mut lows = vec![0; floats.len()];
    let mut is_exact = true;
    for ((high, low), &float) in highs.iter_mut().zip(&mut lows).zip(floats) {
        let scaled = or_zero(float) * factor;
        let mut rest;
        (*high, rest) = round(scaled);
        (*low, rest) = round(rest * power_of_two(PART_BITS));
        is_exact &= (rest == 0.0) & ((scaled == 0.0) == (or_zero(float) == 0.0));
    }
    if is_exact { Some((highs, lows, limit - 2 * PART_BITS)) } else { None }
}

#[cfg(test)]
mod tests {
    use num_rational::BigRational;

    use super::*;

    #[test]
    fn subtotals_are_exact() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut accepted = 0;
        for round in 0..300 {
            let size = random.i32(-600..600);
            let spread = random.i32(1..70);
            let mut float = |_| match random.u16(..2000) {
                0 => f64::from_bits(1),
                1..100 => f64::NAN,
                100..200 => 0.0,
                _ => (random.f64() - 0.4) * 2f64.powi(size + random.i32(0..spread)),
            };
            let floats: Vec<_> = (0..if round % 100 == 0 { MAX_ROWS } else { 30 }).map(&mut float).collect();
            let groups: Vec<_> = floats.iter().map(|_| random.u32(..2)).collect();
            let Some(subtotals) = subtotals(&groups, &floats, 3) else { continue };
            accepted += 1;
            for (group, Subtotal { count, mantissa, exponent }) in (0..).zip(subtotals) {
                let own = floats.iter().zip(&groups).filter(|(_, other)| **other == group);
                let terms: Vec<_> = own.filter_map(|(&float, _)| BigRational::from_float(float)).collect();
                let total = BigRational::from_integer(mantissa.into())
                    * BigRational::from_integer(2.into()).pow(exponent);
                assert_eq!((count as usize, total), (terms.len(), terms.into_iter().sum()));
            }
        }
        assert!((100..280).contains(&accepted), "{accepted}");
    }
}
