//! The types that a script's fields and expressions have before it runs.

use std::fmt;

/// Any value of any type may be null.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    /// The type of `null` and of the items of `[]`. It fits wherever a type is expected.
    Null,
    Bool,
    Number,
    Float,
    Text,
    /// Read from a file with no declared type: it keeps its text, and acts as a number or a time
    /// where one is needed. From JSON it may also hold a bool, a list or a record.
    Auto,
    Time,
    Regex,
    List(Box<Type>),
    Record(Vec<(String, Type)>),
}

impl Type {
    pub fn list_of(item: Type) -> Self {
        Self::List(Box::new(item))
    }

    /// The type of this one's items, if it can hold a list.
    pub fn item(&self) -> Option<Type> {
        match self {
            Self::List(item) => Some((**item).clone()),
            Self::Auto | Self::Null => Some(self.clone()),
            _ => None,
        }
    }

    /// The type that values of both can be converted to, for comparing or uniting them.
    pub fn common(&self, other: &Self) -> Option<Self> {
        match (self, other) {
            _ if self == other => Some(self.clone()),
            (Self::Null, known) | (known, Self::Null) => Some(known.clone()),
            (Self::Auto, known) | (known, Self::Auto) => Some(known.clone()),
            (Self::Number, Self::Float) | (Self::Float, Self::Number) => Some(Self::Float),
            (Self::List(left), Self::List(right)) => left.common(right).map(Self::list_of),
            (Self::Record(left), Self::Record(right)) if left.len() == right.len() => left
                .iter()
                .map(|(name, mine)| {
                    let (_, theirs) = right.iter().find(|(other, _)| other == name)?;
                    Some((name.clone(), mine.common(theirs)?))
                })
                .collect::<Option<_>>()
                .map(Self::Record),
            _ => None,
        }
    }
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
            Self::Time => "time",
            Self::Regex => "regex",
            Self::List(item) => return write!(formatter, "[{item}]"),
            Self::Record(fields) => {
                let fields: Vec<_> = fields.iter().map(|(name, of)| format!("{name}: {of}")).collect();
                return write!(formatter, "{{{}}}", fields.join(", "));
            }
        })
    }
}
