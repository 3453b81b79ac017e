//! The points of a case.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A number of points. It is counted in hundredths, so that sums are exact.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(try_from = "f64", into = "f64")]
pub struct Points(pub(super) u64);

impl TryFrom<f64> for Points {
    type Error = &'static str;

    fn try_from(number: f64) -> Result<Self, Self::Error> {
        let points = Self((number * 100.0).round() as u64);
        if f64::from(points) == number && number <= 1e6 {
            Ok(points)
        } else {
            Err("points are a number from 0 to 1000000, with at most two decimal places")
        }
    }
}

impl From<Points> for f64 {
    fn from(points: Points) -> Self {
        points.0 as f64 / 100.0
    }
}

impl fmt::Display for Points {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        f64::from(*self).fmt(formatter)
    }
}

impl std::iter::Sum for Points {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        Self(all.map(|points| points.0).sum())
    }
}
