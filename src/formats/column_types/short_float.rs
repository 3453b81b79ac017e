//! A 32-bit float stands for the number that it prints as, so that 0.1 does not become 0.10000000149.

/// A 32-bit float times one of these fits a 64-bit float exactly.
const POWERS_OF_TEN: [f64; 13] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12];

/// The 64-bit float that prints as this 32-bit float does.
#[inline]
pub fn widen_float(single: f32) -> f64 {
    widen_by_arithmetic(single).unwrap_or_else(|| single.to_string().parse().unwrap_or(f64::NAN))
}

/// Rounds to more and more decimals, until the result reads back as the same 32-bit float. It starts at six
/// digits, because at most one number of six digits or fewer does so.
#[inline]
fn widen_by_arithmetic(single: f32) -> Option<f64> {
    let exact = f64::from(single.abs());
    if exact == 0.0 || !exact.is_finite() {
        return Some(single.into());
    }
    if exact >= 1e7 {
        return None;
    }
    let first = POWERS_OF_TEN[1..].iter().filter(|&&power| exact * power < 1e6).count();
    for power in &POWERS_OF_TEN[first..] {
        let rounded = (exact * power + 0.5) as i64 as f64 / power;
        if rounded as f32 == single.abs() {
            return Some(rounded.copysign(single.into()));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_printing_and_parsing() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let any = f32::from_bits(random.u32(..));
            let short = random.i32(-99_999..99_999) as f32 / 10f32.powi(random.i32(0..9));
            let power_of_two = 2f32.powi(random.i32(-60..60));
            for single in [any, short, power_of_two].into_iter().filter(|single| !single.is_nan()) {
                assert_eq!(Ok(widen_float(single)), single.to_string().parse(), "{single}");
            }
        }
    }
}
