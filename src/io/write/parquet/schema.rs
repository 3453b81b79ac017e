//! Chooses for each field the plainest Parquet type that holds all its values exactly.

use std::sync::Arc;

use parquet::basic::{LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::errors::Result;
use parquet::schema::types::{Type as Node, TypePtr};

use super::shred::{Step, visit};
use crate::data::{Batch, Column, Number, Numbers, Type, Value};

/// One Parquet column: the values at the end of one path through a field's lists and records.
pub struct Leaf {
    pub field: usize,
    pub path: Vec<Step>,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Bool,
    Whole,
    Decimal {
        scale: u32,
        digits: u32,
    },
    Float,
    Microseconds,
    Nanoseconds,
    Text,
    /// Text that `load` should treat as `auto`.
    Auto,
    Json,
}

/// What the values of each leaf have been like.
#[derive(Debug, Default)]
pub struct Survey(Vec<Seen>);

#[derive(Clone, Copy, Debug, Default)]
struct Seen {
    scale: u32,
    /// The largest whole part, without its sign.
    whole: u128,
    has_nanoseconds: bool,
    /// A time too far from 1970 to count its nanoseconds in 64 bits.
    has_far_time: bool,
    /// A bool, a list or a record.
    has_structure: bool,
    has_more_than_bools: bool,
}

impl Seen {
    fn add(&mut self, value: &Value) {
        self.has_more_than_bools |= !matches!(value, Value::Null | Value::Bool(_));
        match value {
            Value::Number(number) => {
                self.scale = self.scale.max(number.scale());
                self.whole = self.whole.max(number.mantissa().unsigned_abs() / 10u128.pow(number.scale()));
            }
            Value::Time(time) => {
                self.has_nanoseconds |= time.as_nanoseconds() % 1000 != 0;
                self.has_far_time |= i64::try_from(time.as_nanoseconds()).is_err();
            }
            Value::Bool(_) | Value::List(_) | Value::Record(_) => self.has_structure = true,
            _ => {}
        }
    }

    fn form(self, of: &Type) -> Form {
        let digits = self.whole.checked_ilog10().map_or(0, |log| log + 1) + self.scale;
        match of {
            Type::Bool => Form::Bool,
            Type::Float => Form::Float,
            Type::Number if self.scale == 0 && i64::try_from(self.whole).is_ok() => Form::Whole,
            Type::Number if digits <= 18 => Form::Decimal { scale: self.scale, digits: 18 },
            Type::Number if digits <= Number::DIGITS => {
                Form::Decimal { scale: self.scale, digits: Number::DIGITS }
            }
            Type::Date | Type::DateTime | Type::Time if !self.has_nanoseconds => Form::Microseconds,
            Type::Time if !self.has_far_time => Form::Nanoseconds,
            Type::Text | Type::Regex => Form::Text,
            _ if self.has_structure && !self.has_more_than_bools => Form::Bool,
            _ if self.has_structure => Form::Json,
            _ => Form::Auto,
        }
    }
}

impl Survey {
    pub fn of(fields: &[(String, Type)], rows: &Batch) -> Self {
        let mut all = Vec::new();
        for ((_, of), column) in fields.iter().zip(&rows.columns) {
            let has_values = || (0..rows.rows).any(|row| !column.is_null(row));
            for path in paths(of) {
                let mut seen = Seen::default();
                match column {
                    Column::Text(_) | Column::Float(_) => seen.has_more_than_bools = has_values(),
                    Column::Number(numbers) if numbers.scale == 0 => {
                        let wholes = numbers.mantissas.iter().filter(|&&whole| whole != Numbers::NULL);
                        seen.whole = wholes.map(|whole| whole.unsigned_abs()).max().unwrap_or(0).into();
                        seen.has_more_than_bools = has_values();
                    }
                    _ => (0..rows.rows)
                        .for_each(|row| visit(&column.value(row), &path, &mut |value, _| seen.add(value))),
                }
                all.push(seen);
            }
        }
        Self(all)
    }

    pub fn merge(&mut self, other: Self) {
        self.0.resize(self.0.len().max(other.0.len()), Seen::default());
        for (mine, theirs) in self.0.iter_mut().zip(other.0) {
            mine.scale = mine.scale.max(theirs.scale);
            mine.whole = mine.whole.max(theirs.whole);
            mine.has_nanoseconds |= theirs.has_nanoseconds;
            mine.has_far_time |= theirs.has_far_time;
            mine.has_structure |= theirs.has_structure;
            mine.has_more_than_bools |= theirs.has_more_than_bools;
        }
    }
}

/// The paths to a type's leaves, depth first. Parquet has no empty group, so `{}` is a leaf.
fn paths(of: &Type) -> Vec<Vec<Step>> {
    let below = |step: Step, of| paths(of).into_iter().map(move |rest| [vec![step.clone()], rest].concat());
    match of {
        Type::List(item) => below(Step::Item, item).collect(),
        Type::Record(fields) if !fields.is_empty() => {
            fields.iter().flat_map(|(name, of)| below(Step::Field(name.clone()), of)).collect()
        }
        _ => vec![Vec::new()],
    }
}

pub struct Schema {
    pub root: TypePtr,
    pub leaves: Vec<Leaf>,
    /// The fields in which text is `auto`.
    pub autos: Vec<String>,
}

impl Schema {
    pub fn new(fields: &[(String, Type)], survey: &Survey) -> Result<Self> {
        let (mut nodes, mut leaves, mut autos) = (Vec::new(), Vec::new(), Vec::new());
        let mut seen = survey.0.iter().copied();
        for (field, (name, of)) in fields.iter().enumerate() {
            let mut forms = Vec::new();
            nodes.push(node(name, of, &mut seen, &mut forms)?);
            if forms.iter().any(|form| matches!(form, Form::Auto | Form::Json)) {
                autos.push(name.clone());
            }
            leaves.extend(paths(of).into_iter().zip(forms).map(|(path, form)| Leaf { field, path, form }));
        }
        let root = Arc::new(Node::group_type_builder("schema").with_fields(nodes).build()?);
        Ok(Self { root, leaves, autos })
    }
}

/// Builds a field's part of the schema, and adds the form of each of its leaves to `forms`.
fn node(
    name: &str,
    of: &Type,
    seen: &mut dyn Iterator<Item = Seen>,
    forms: &mut Vec<Form>,
) -> Result<TypePtr> {
    let group = Node::group_type_builder(name).with_repetition(Repetition::OPTIONAL);
    Ok(Arc::new(match of {
        Type::List(item) => {
            let items = Node::group_type_builder("list")
                .with_repetition(Repetition::REPEATED)
                .with_fields(vec![node("element", item, seen, forms)?]);
            group
                .with_logical_type(Some(LogicalType::List))
                .with_fields(vec![Arc::new(items.build()?)])
                .build()?
        }
        Type::Record(fields) if !fields.is_empty() => {
            let nodes = fields.iter().map(|(name, of)| node(name, of, seen, forms));
            group.with_fields(nodes.collect::<Result<_>>()?).build()?
        }
        _ => {
            let form = seen.next().unwrap_or_default().form(of);
            forms.push(form);
            primitive(name, form)?
        }
    }))
}

fn primitive(name: &str, form: Form) -> Result<Node> {
    let plain = |physical| Node::primitive_type_builder(name, physical).with_repetition(Repetition::OPTIONAL);
    let logical = |physical, logical| plain(physical).with_logical_type(Some(logical));
    match form {
        Form::Bool => plain(Physical::BOOLEAN),
        Form::Whole => plain(Physical::INT64),
        Form::Float => plain(Physical::DOUBLE),
        Form::Decimal { scale, digits } => {
            let (scale, digits) = (scale as i32, digits as i32);
            let decimal = LogicalType::decimal(scale, digits);
            let builder = match digits {
                ..=18 => logical(Physical::INT64, decimal),
                _ => logical(Physical::FIXED_LEN_BYTE_ARRAY, decimal).with_length(16),
            };
            builder.with_precision(digits).with_scale(scale)
        }
        Form::Microseconds => logical(Physical::INT64, LogicalType::timestamp(true, TimeUnit::MICROS)),
        Form::Nanoseconds => logical(Physical::INT64, LogicalType::timestamp(true, TimeUnit::NANOS)),
        Form::Text | Form::Auto => logical(Physical::BYTE_ARRAY, LogicalType::String),
        Form::Json => logical(Physical::BYTE_ARRAY, LogicalType::Json),
    }
    .build()
}
