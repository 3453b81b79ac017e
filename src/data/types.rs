//! The types of a script's fields and expressions. They are known before the script runs.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::TimeKind;
use crate::error::{Error, Result};
use crate::wording::closest_name;

/// The type of a field or an expression. A value of any type may be null.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Type {
    /// The type of `null` and of the items of `[]`. It fits wherever a type is expected.
    Null,
    /// `true` or `false`.
    Bool,
    /// An exact decimal number of up to 38 digits.
    Number,
    /// A 64-bit floating-point number.
    Float,
    /// Unicode text.
    Text,
    /// A value that was read from a file and has no declared type. It keeps its text, and acts as a number or
    /// a time where one is needed. If it comes from JSON, it may also be a bool, a list or a record.
    Auto,
    /// A day in the calendar.
    Date,
    /// A day and a time of day, with no zone.
    DateTime,
    /// An instant: one moment, the same all over the world.
    Time,
    /// A regular expression.
    Regex,
    /// A list whose items have this type.
    List(Box<Type>),
    /// A record, with the name and the type of each field.
    Record(Vec<(String, Type)>),
}

impl Type {
    /// The type of a list of such items.
    pub fn list_of(item: Type) -> Self {
        Self::List(Box::new(item))
    }

    /// The type that a script declares by this name, as in `fields n: number`.
    pub fn from_name(name: &str) -> Result<Self> {
        use Type::*;
        let types = [Text, Number, Float, Bool, Date, DateTime, Time, Auto];
        let names = types.each_ref().map(Self::to_string);
        types.into_iter().find(|ty| ty.to_string() == name).ok_or_else(|| {
            let near = match &*name.to_lowercase() {
                "int" | "integer" | "long" | "bigint" | "decimal" => Some("number"),
                "string" | "str" | "chararray" | "varchar" => Some("text"),
                "double" | "real" => Some("float"),
                "boolean" => Some("bool"),
                "timestamp" => Some("time"),
                _ => closest_name(name, names.iter().map(String::as_str)),
            };
            let guess = near.map(|near| format!("did you mean `{near}`? ")).unwrap_or_default();
            Error::new(format!("there is no type `{name}`"))
                .with_help(format!("{guess}the types are: {}", names.join(", ")))
        })
    }

    /// Whether two equal values of this type may be written differently, as `1` and `"1"` are in JSON.
    pub(crate) fn may_have_several_forms(&self) -> bool {
        match self {
            Self::List(item) => item.may_have_several_forms(),
            _ => matches!(self, Self::Auto | Self::Record(_)),
        }
    }

    /// The kind of time that this type holds, if it is `date`, `datetime` or `time`.
    pub fn time_kind(&self) -> Option<TimeKind> {
        TimeKind::ALL.into_iter().find(|kind| kind.to_type() == *self)
    }

    /// The type of the items, if this type can hold a list.
    pub fn item(&self) -> Option<Type> {
        match self {
            Self::List(item) => Some((**item).clone()),
            Self::Auto | Self::Null => Some(self.clone()),
            _ => None,
        }
    }

    /// The type that values of both types can be converted to, for a comparison or a `union`.
    pub fn common(&self, other: &Self) -> Option<Self> {
        match (self, other) {
            _ if self == other => Some(self.clone()),
            (Self::Null, known) | (known, Self::Null) => Some(known.clone()),
            // The items of `[]` have no type, so those of the `auto` stay `auto`.
            (Self::Auto, Self::List(item)) | (Self::List(item), Self::Auto) => {
                Self::Auto.common(item).map(Self::list_of)
            }
            (Self::Auto, known) | (known, Self::Auto) => Some(known.clone()),
            (Self::Number, Self::Float) | (Self::Float, Self::Number) => Some(Self::Float),
            (Self::Date, Self::DateTime) | (Self::DateTime, Self::Date) => Some(Self::DateTime),
            _ if self.time_kind().is_some() && other.time_kind().is_some() => Some(Self::Time),
            (Self::List(left), Self::List(right)) => left.common(right).map(Self::list_of),
            (Self::Record(left), Self::Record(right)) if left.len() == right.len() => {
                let common_field =
                    |(name, ty): &(String, Type)| Some((name.clone(), ty.common(find_field(right, name)?)?));
                left.iter().map(common_field).collect::<Option<_>>().map(Self::Record)
            }
            _ => None,
        }
    }
}

/// The item that has this name, in a record or in the type of a record.
pub fn find_field<'a, T>(fields: &'a [(impl AsRef<str>, T)], name: &str) -> Option<&'a T> {
    fields.iter().find(|(other, _)| other.as_ref() == name).map(|(_, item)| item)
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Null => "null",
            Self::Bool => "bool",
            Self::Number => "number",
            Self::Float => "float",
            Self::Text => "text",
            Self::Auto => "auto",
            Self::Date => "date",
            Self::DateTime => "datetime",
            Self::Time => "time",
            Self::Regex => "regex",
            Self::List(item) => return write!(formatter, "[{item}]"),
            Self::Record(fields) => {
                let fields: Vec<_> = fields.iter().map(|(name, ty)| format!("{name}: {ty}")).collect();
                return write!(formatter, "{{{}}}", fields.join(", "));
            }
        })
    }
}
