//! The aggregate of `describe`. It gets each distinct cell of a field once, with the number of times that it occurs.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use num_traits::Float;

use super::exact::Exact;
use super::state::{State, start};
use crate::data::order::{ParsedText, ParsedValue, Rank};
use crate::data::{Column, Number, TextKind, TimeKind, Type, Value, iso};
use crate::error::Result;
use crate::functions::profile::CellKind;
use crate::functions::ranking::Spelling;
use crate::functions::{Aggregate, Help, Signature, to_auto};
use crate::wording::quote;

const MAX_MARKERS_SHOWN: usize = 5;

/// Takes the slot of a cell, its text and its count.
pub static PROFILE: Aggregate = Help::new("", "profile", "")
    .types(|given| Ok(Signature { parameters: given.types.to_vec(), result: Type::Auto }))
    .accumulator(Some("types, counts, smallest and largest value, and sum"), |_| start(Profile::default()));

#[derive(Clone, Copy, PartialEq)]
enum SeenType {
    Number,
    Float,
    Bool,
    Date,
    DateTime,
    Time,
    Text,
    /// Such as `$1,200`. As text, these and the next are not in the order of their values.
    AmountAsText,
    TimeAsText,
    List,
    Record,
}

const TYPE_NAMES: [(SeenType, &str); 11] = [
    (SeenType::Number, "number"),
    (SeenType::Float, "float"),
    (SeenType::Bool, "bool"),
    (SeenType::Date, "date"),
    (SeenType::DateTime, "datetime"),
    (SeenType::Time, "time"),
    (SeenType::Text, "text"),
    (SeenType::AmountAsText, "amount as text"),
    (SeenType::TimeAsText, "date or time as text"),
    (SeenType::List, "list"),
    (SeenType::Record, "record"),
];

impl SeenType {
    const fn bit(self) -> i64 {
        1 << self as u8
    }

    fn of_auto(text: &str, parsed: ParsedText, spelling: Spelling) -> Self {
        match (parsed, spelling) {
            (ParsedText::Number(_), _) => Self::Number,
            (ParsedText::Time(..), _) => match iso::read(text).map(|time| time.kind) {
                Some(TimeKind::Date) => Self::Date,
                Some(TimeKind::DateTime) => Self::DateTime,
                _ => Self::Time,
            },
            (_, Spelling::Amount | Spelling::AmountWithComma) => Self::AmountAsText,
            (_, Spelling::OtherDate | Spelling::OtherClock) => Self::TimeAsText,
            _ if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") => Self::Bool,
            _ => Self::Text,
        }
    }
}

#[derive(Clone, Default)]
struct Profile {
    /// A bit for each [`SeenType`].
    types: i64,
    cells: i64,
    /// The cells that are not null.
    values: i64,
    markers: i64,
    distinct: i64,
    /// The first few in the order of text, which does not depend on the order of merges.
    marker_texts: BTreeSet<String>,
    min: Option<ParsedValue>,
    max: Option<ParsedValue>,
    number_total: Exact<10>,
    float_total: Exact<2>,
}

impl Profile {
    fn add_text(&mut self, text: &str, kind: TextKind, count: i64) {
        let rank = Rank::new(text, kind);
        let spelling = if rank.parsed == ParsedText::Text { Spelling::of(text) } else { Spelling::Number };
        if spelling == Spelling::Marker {
            self.markers += count;
            return self.add_marker_text(text);
        }
        let seen =
            if kind.is_auto() { SeenType::of_auto(text, rank.parsed, spelling) } else { SeenType::Text };
        self.types |= seen.bit();
        if let ParsedText::Number(number) = rank.parsed {
            self.add_number(number, count);
        }
        // Most cells are between the two, and need not be copied.
        let order = |end: &Option<ParsedValue>| Some(rank.sort_order(&end.as_ref()?.rank()?));
        if order(&self.min) != Some(Ordering::Greater) || order(&self.max) != Some(Ordering::Less) {
            self.widen_range(Value::Text(text.into(), kind));
        }
    }

    fn add_number(&mut self, number: Number, count: i64) {
        // The product could have more than 128 bits, so each half of the digits is multiplied by itself.
        const HALF: i32 = 19;
        let exponent = -(number.scale() as i32);
        if let Some(product) = number.mantissa().checked_mul(count.into()) {
            return self.number_total.add(product, exponent);
        }
        let unit = 10_i128.pow(HALF as u32);
        self.number_total.add(number.mantissa() / unit * i128::from(count), exponent + HALF);
        self.number_total.add(number.mantissa() % unit * i128::from(count), exponent);
    }

    fn add_float(&mut self, float: f64, count: i64) {
        let (mantissa, exponent, sign) = float.integer_decode();
        self.float_total.add(i128::from(mantissa) * i128::from(sign) * i128::from(count), exponent.into());
        self.types |= SeenType::Float.bit();
        self.widen_range(Value::Float(float));
    }

    fn add_marker_text(&mut self, text: &str) {
        self.marker_texts.insert(text.into());
        if self.marker_texts.len() > MAX_MARKERS_SHOWN {
            self.marker_texts.pop_last();
        }
    }

    fn widen_range(&mut self, value: Value) {
        let value = value.sort_key();
        if self.min.as_ref().is_none_or(|min| value < *min) {
            self.min = Some(value.clone());
        }
        if self.max.as_ref().is_none_or(|max| value > *max) {
            self.max = Some(value);
        }
    }
}

impl State for Profile {
    fn add(&mut self, arguments: &[Column], row: usize) {
        let [slot, count] = [0, 2].map(|argument| arguments[argument].value(row).as_whole().unwrap_or(0));
        self.cells += count;
        let Some(text) = arguments[1].text(row) else { return };
        let kind = CellKind::of_slot(slot);
        self.values += count;
        self.distinct += i64::from(!matches!(kind, CellKind::List | CellKind::Record));
        match kind {
            CellKind::Auto => self.add_text(text, TextKind::Auto, count),
            CellKind::Text => self.add_text(text, TextKind::Plain, count),
            CellKind::Float => self.add_float(text.parse().unwrap_or_default(), count),
            CellKind::List => self.types |= SeenType::List.bit(),
            CellKind::Record => self.types |= SeenType::Record.bit(),
        }
    }

    fn merge(&mut self, saved: &Value) {
        let Some([counts, marker_texts, ends, number_total, float_total]) = saved.as_list() else { return };
        fn items(list: &Value) -> &[Value] {
            list.as_list().unwrap_or_default()
        }
        let count = |position: usize| items(counts).get(position).and_then(Value::as_whole).unwrap_or(0);
        self.types |= count(0);
        self.cells += count(1);
        self.values += count(2);
        self.markers += count(3);
        self.distinct += count(4);
        items(marker_texts).iter().filter_map(Value::as_text).for_each(|text| self.add_marker_text(text));
        items(ends).iter().for_each(|end| self.widen_range(end.clone()));
        self.number_total.merge(items(number_total));
        self.float_total.merge(items(float_total));
    }

    fn save(self) -> Value {
        Value::list([
            Value::list(
                [self.types, self.cells, self.values, self.markers, self.distinct].map(Value::integer),
            ),
            Value::list(self.marker_texts.iter().map(|text| Value::text(text))),
            Value::list(self.min.into_iter().chain(self.max).map(|end| end.value)),
            Value::list(self.number_total.save()),
            Value::list(self.float_total.save()),
        ])
    }

    fn result(&self) -> Result<Value> {
        const MISLEADING: i64 = SeenType::AmountAsText.bit() | SeenType::TimeAsText.bit();
        const NESTED: i64 = SeenType::List.bit() | SeenType::Record.bit();
        // Among words, such as the titles of films, `100%` is only one more word.
        let types =
            if self.types & SeenType::Text.bit() == 0 { self.types } else { self.types & !MISLEADING };
        let end = |end: &Option<ParsedValue>| match end {
            Some(end) if types & MISLEADING == 0 => to_auto(&end.value),
            _ => Value::Null,
        };
        let mean = match self.values - self.markers {
            count if types == SeenType::Number.bit() => Value::float(self.number_total.divided_by(count)),
            count if types == SeenType::Float.bit() => Value::float(self.float_total.divided_by(count)),
            _ => None,
        };
        let is_only_nested = types & NESTED != 0 && self.distinct == 0;
        let names = TYPE_NAMES.iter().filter(|(seen, _)| types & seen.bit() != 0);
        let parts = [
            ("type", comma_separated(names.map(|(_, name)| name.to_string()))),
            ("cells", Value::integer(self.cells)),
            ("values", Value::integer(self.values)),
            ("markers", Value::integer(self.markers)),
            ("distinct", if is_only_nested { Value::Null } else { Value::integer(self.distinct) }),
            ("min", end(&self.min)),
            ("max", end(&self.max)),
            ("mean", mean.unwrap_or_default()),
            ("markers_seen", comma_separated(self.marker_texts.iter().map(|text| quote(text)))),
        ];
        Ok(Value::Record(parts.map(|(name, value)| (name.into(), value)).into()))
    }

    fn heap_bytes(&self) -> usize {
        [&self.min, &self.max].into_iter().flatten().map(|end| end.value.bytes()).sum()
    }
}

/// Gives null if there are no texts.
fn comma_separated(texts: impl Iterator<Item = String>) -> Value {
    let texts: Vec<_> = texts.collect();
    if texts.is_empty() { Value::Null } else { Value::text(&texts.join(", ")) }
}
