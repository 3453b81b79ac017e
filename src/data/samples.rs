//! Random values and columns, for the tests that compare a fast form with plain values.

use std::sync::Arc;

use fastrand::Rng;

use super::{Column, Number, TextKind, Texts, Time, TimeKind, Type, Value};

pub const SIMPLE_TYPES: [Type; 8] =
    [Type::Bool, Type::Number, Type::Float, Type::Text, Type::Auto, Type::Date, Type::DateTime, Type::Time];

/// Draws the values of one test case. Most cases have only usual values, because one odd value is enough to
/// send a whole column to the general path.
pub struct Sampler {
    pub random: Rng,
    has_nulls: bool,
    has_odd_values: bool,
    /// The type that the texts of `auto`s are written in.
    auto_type: Type,
}

impl Sampler {
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let auto_type = random.choice(SIMPLE_TYPES).filter(|ty| *ty != Type::Auto).unwrap_or(Type::Number);
        Self { has_nulls: random.bool(), has_odd_values: random.u8(..3) == 0, auto_type, random }
    }

    pub fn any_type(&mut self) -> Type {
        match self.random.u8(..6) {
            0 => Type::list_of(self.any_type()),
            1 => Type::Record(vec![("b".into(), self.any_type()), ("a".into(), self.any_type())]),
            _ => self.choose(&SIMPLE_TYPES),
        }
    }

    pub fn choose<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.random.usize(..items.len())].clone()
    }

    pub fn values(&mut self, ty: &Type, rows: usize) -> Vec<Value> {
        (0..rows).map(|_| self.value(ty)).collect()
    }

    pub fn value(&mut self, ty: &Type) -> Value {
        if self.has_nulls && self.random.u8(..5) == 0 {
            return Value::Null;
        }
        let is_odd = self.has_odd_values && self.random.u8(..5) == 0;
        match ty {
            Type::Bool => Value::Bool(self.random.bool()),
            Type::Number => Value::Number(self.number(is_odd)),
            Type::Float if is_odd => {
                Value::Float(self.choose(&[1e308, -1e308, 5e-324, 1e19, 0.285, 2.5, -0.5]))
            }
            Type::Float => Value::Float(self.number(false).to_float() / self.choose(&[1.0, 3.0])),
            Type::Text => {
                Value::text(self.choose(&["", "a", "ab", "b", "é", "7", "a text of more than 16 bytes"]))
            }
            Type::Auto => self.auto(is_odd),
            Type::List(item) => {
                let length = self.random.usize(..4);
                Value::list(self.values(item, length))
            }
            Type::Record(fields) => Value::Record(
                fields.iter().map(|(name, ty)| (name.as_str().into(), self.value(ty))).collect(),
            ),
            _ => ty.time_kind().map_or(Value::Null, |kind| Value::Time(self.time(kind, is_odd))),
        }
    }

    fn number(&mut self, is_odd: bool) -> Number {
        if is_odd {
            let mantissa =
                self.choose(&[i64::MAX.into(), i64::MIN.into(), 1 << 53, -1 << 62, 10i128.pow(37), 1]);
            return Number::new(mantissa + self.random.i128(-1..=1), self.choose(&[0, 0, 9, 18, 25]))
                .unwrap();
        }
        let bound = self.choose(&[3, 3, 1000, 10_000_000]);
        Number::new(self.random.i128(-bound..=bound), self.choose(&[0, 0, 0, 1, 2])).unwrap()
    }

    fn time(&mut self, kind: TimeKind, is_odd: bool) -> Time {
        let seconds = match self.random.u8(..3) {
            _ if is_odd => self.choose(&[-377_705_116_800, 253_402_300_799, -62_167_219_201, -1]),
            0 => 86_400 * self.random.i128(19_780..19_784),
            _ => self.random.i128(-3_000_000_000..5_000_000_000),
        };
        let fraction = self.choose(&[0, 0, 0, 0, 0, 0, 250_000_000, if is_odd { 999_999_999 } else { 0 }]);
        Time::new(seconds * 1_000_000_000 + fraction, kind).unwrap()
    }

    fn auto(&mut self, is_odd: bool) -> Value {
        if !is_odd {
            let value = self.value(&self.auto_type.clone());
            return if value.is_null() { value } else { Value::auto(&value.to_string()) };
        }
        match self.random.u8(..8) {
            0 => Value::Text("7".into(), TextKind::Quoted),
            1 => self.value(&Type::list_of(Type::Auto)),
            2 => {
                let mut names = ["a", "b", "c"];
                self.random.shuffle(&mut names);
                let fields = names[self.random.usize(..3)..].iter().map(|&name| (name.into(), Type::Auto));
                self.value(&Type::Record(fields.collect()))
            }
            _ => Value::auto(self.choose(&[
                "",
                " 7",
                "007",
                "1.50",
                "1e3",
                "1,200",
                "N/A",
                "2024-02-30",
                "2024-03-01 07:00",
                "2024-03-01T09:00:00+01:00",
                "2024-03-01T23:59:60",
                "03/01/2024",
            ])),
        }
    }

    /// The values in a fast form, which may have items and entries that no row uses.
    pub fn column(&mut self, values: &[Value]) -> Column {
        let rows: Vec<u32> = (0..values.len() as u32).rev().collect();
        match Column::from_values(values.iter().rev().chain(values.first()).cloned()) {
            Column::Text(entries) if self.random.bool() => Texts::from_dictionary(entries, rows).into(),
            reversed => reversed.gather(&rows),
        }
    }
}

/// The values in the form that has no fast paths.
pub fn plain_column(values: &[Value]) -> Column {
    Column::Values(Arc::new(values.to_vec()))
}

#[track_caller]
pub fn assert_holds(column: &Column, values: &[Value], case: &str) {
    assert_eq!(column.length().unwrap_or(values.len()), values.len(), "{case}");
    for (row, value) in values.iter().enumerate() {
        let found = column.value(row);
        assert!(found.is_identical(value), "{case}, row {row}: {found:?} is not {value:?}");
        assert_eq!(column.is_null(row), value.is_null(), "{case}, row {row}");
    }
}
