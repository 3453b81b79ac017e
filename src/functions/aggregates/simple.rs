//! The aggregates whose state is one value: `any`, `all` and the product.

use super::state::State;
use crate::data::{Column, Number, NumberError, Value};
use crate::error::{Error, Result};
use crate::functions::adapter::Arguments;

/// `any` and `all`.
#[derive(Clone)]
pub(super) struct AnyAll {
    /// The value that decides the result as soon as one row has it: true for `any`, and false for `all`.
    decisive: bool,
    so_far: Option<bool>,
}

impl AnyAll {
    pub fn decided_by(decisive: bool) -> Self {
        Self { decisive, so_far: None }
    }
}

impl State for AnyAll {
    fn add(&mut self, arguments: &[Column], row: usize) {
        self.merge(&arguments[0].value(row));
    }

    fn merge(&mut self, saved: &Value) {
        if let &Value::Bool(flag) = saved
            && self.so_far != Some(self.decisive)
        {
            self.so_far = Some(flag);
        }
    }

    fn save(self) -> Value {
        self.so_far.map_or(Value::Null, Value::Bool)
    }

    fn result(&self) -> Result<Value> {
        Ok(self.clone().save())
    }
}

/// A product of integers. Only a zero can make it smaller, so its digits do not matter once it is too large.
#[derive(Clone, Copy)]
pub(super) enum Product {
    Exact(Number),
    TooLarge,
    /// A factor had a fraction. Such products are rounded, so their order would matter.
    NotInteger,
}

impl Product {
    pub fn one() -> Self {
        Self::Exact(1.into())
    }

    fn times(self, other: Self) -> Self {
        match (self, other) {
            (Self::NotInteger, _) | (_, Self::NotInteger) => Self::NotInteger,
            (Self::Exact(Number::ZERO), _) | (_, Self::Exact(Number::ZERO)) => Self::Exact(Number::ZERO),
            (Self::Exact(left), Self::Exact(right)) => left.times(right).map_or(Self::TooLarge, Self::Exact),
            _ => Self::TooLarge,
        }
    }
}

impl State for Product {
    fn add(&mut self, arguments: &[Column], row: usize) {
        if let Some(factor) = Number::read(arguments, row) {
            *self = self.times(if factor.scale() == 0 { Self::Exact(factor) } else { Self::NotInteger });
        }
    }

    fn merge(&mut self, saved: &Value) {
        *self = self.times(match saved {
            Value::Number(product) => Self::Exact(*product),
            Value::Bool(true) => Self::TooLarge,
            _ => Self::NotInteger,
        });
    }

    fn save(self) -> Value {
        match self {
            Self::Exact(product) => Value::Number(product),
            failed => Value::Bool(matches!(failed, Self::TooLarge)),
        }
    }

    fn result(&self) -> Result<Value> {
        match self {
            Self::Exact(product) => Ok(Value::Number(*product)),
            Self::TooLarge => Err(NumberError::TooLarge.into()),
            Self::NotInteger => Err(Error::new("an exact product needs whole numbers")),
        }
    }
}
