//! Checks the arguments of a call against a function's parameters, and writes the error if they do not fit.

use super::Signature;
use crate::data::Type;
use crate::error::{Error, Misuse, Result};
use crate::syntax::Help;

/// The types of a call's arguments, and the help of the function that is called.
#[derive(Clone, Copy)]
pub(super) struct GivenTypes<'a> {
    pub help: &'a Help,
    pub types: &'a [Type],
}

impl GivenTypes<'_> {
    /// Accepts one argument for each of `wanted`.
    pub fn accept(self, wanted: &[Type], result: Type) -> Result<Signature> {
        self.accept_from(wanted.len(), wanted, result)
    }

    /// Like [`Self::accept`], but only the first `required` arguments must be given.
    pub fn accept_from(self, required: usize, wanted: &[Type], result: Type) -> Result<Signature> {
        if !(required..=wanted.len()).contains(&self.types.len()) {
            return Err(self.wrong_count(&match (required, wanted.len()) {
                (1, 1) => "1 argument".into(),
                (least, most) if least == most => format!("{least} arguments"),
                (least, most) => format!("{least} or {most} arguments"),
            }));
        }
        for (index, (given, parameter)) in self.types.iter().zip(wanted).enumerate() {
            if !can_convert(given, parameter) {
                let position =
                    if wanted.len() > 1 { format!(" as argument {}", index + 1) } else { String::new() };
                let error = self.wrong_type(&format!("{}{position}", describe(parameter)), given);
                return Err(match conversion_advice(given, parameter) {
                    Some(help) => error.with_help(help),
                    None => error,
                });
            }
        }
        Ok(Signature { parameters: wanted[..self.types.len()].to_vec(), result })
    }

    /// Accepts one argument of any type, and does not convert it.
    pub fn accept_any(self, result: Type) -> Result<Signature> {
        self.accept(&[self.at(0)], result)
    }

    /// Accepts one argument, unconverted, if `allowed` holds for its type or it is an auto or null.
    pub fn accept_either(self, wants: &str, allowed: fn(&Type) -> bool, result: Type) -> Result<Signature> {
        match self.types {
            [only] if !allowed(only) && !matches!(only, Type::Auto | Type::Null) => {
                Err(self.wrong_type(wants, only))
            }
            _ => self.accept_any(result),
        }
    }

    pub fn wrong_count(self, count: &str) -> Error {
        self.error(format!("takes {count}, but was given {}", self.types.len()))
            .with_misuse(Misuse::ArgumentCount)
    }

    pub fn wrong_type(self, wants: &str, given: &Type) -> Error {
        match given {
            Type::List(_) => self.error(format!("needs {wants}, but was given a list of type {given}")),
            _ => self.error(format!("needs {wants}, but was given {}", describe(given))),
        }
    }

    fn error(self, problem: String) -> Error {
        let Help { name, usage, example, .. } = self.help;
        Error::new(format!("`{name}` {problem}")).with_help(format!("write `{usage}`, as in `{example}`"))
    }

    /// The type of an argument. It is null if the call has too few.
    pub fn at(self, index: usize) -> Type {
        self.types.get(index).cloned().unwrap_or(Type::Null)
    }

    /// The parameter type for an argument that may be a number or a float.
    pub fn numeric(self, index: usize) -> Type {
        if self.at(index) == Type::Float { Type::Float } else { Type::Number }
    }

    /// The type of the items of an argument that should be a list.
    pub fn item(self, index: usize) -> Type {
        self.at(index).item().unwrap_or(Type::Null)
    }

    /// The parameter type for an argument that should be a list.
    pub fn list(self, index: usize) -> Type {
        Type::list_of(self.item(index))
    }
}

/// The type of a list of pairs. All items of a list have one type, so items of different types become
/// `auto`s.
pub(super) fn pairs_of(left: Type, right: Type) -> Type {
    let item = match (left, right) {
        (Type::Null, known) | (known, Type::Null) => known,
        (left, right) if left == right => left,
        _ => Type::Auto,
    };
    Type::list_of(Type::list_of(item))
}

fn can_convert(given: &Type, wanted: &Type) -> bool {
    match (given, wanted) {
        (Type::Auto, Type::Regex) => false,
        (Type::Null | Type::Auto, _) | (Type::Number, Type::Float) => true,
        (Type::Date | Type::DateTime, Type::Time) => true,
        _ => given == wanted,
    }
}

pub(super) fn describe(ty: &Type) -> &'static str {
    match ty {
        Type::Null => "null",
        Type::Bool => "true or false",
        Type::Number => "a number",
        Type::Float => "a float",
        Type::Text => "text",
        Type::Auto => "an auto field",
        Type::Date => "a date",
        Type::DateTime => "a datetime",
        Type::Time => "a time",
        Type::Regex => "a regex",
        Type::List(_) => "a list",
        Type::Record(_) => "a record",
    }
}

fn conversion_advice(given: &Type, wanted: &Type) -> Option<&'static str> {
    Some(match (given, wanted) {
        (Type::Text, Type::Number | Type::Float) => "convert the text to a number first, with `number(x)`",
        (Type::Float, Type::Number) => "make it exact first, with `round(x)` or `number(x)`",
        (Type::Bool, Type::Number | Type::Float) => "write `if x then 1 else 0`, or count with `count_if(x)`",
        (Type::Text, Type::Time) => "convert the text to a time first, with `time(x)` or `time(x, format)`",
        (Type::Text | Type::Auto, Type::Regex) => {
            "write the pattern between slashes, as in /[a-z]+/, or make one with `regex(x)`"
        }
        (Type::Text, Type::List(_)) => {
            "split the text into a list first, with `split(x, \" \")`, `words(x)` or `chars(x)`"
        }
        (Type::List(_), Type::Text) => {
            "use `.map(x => …)` to work on each item, `.join(\" \")` to make one text, or `x in list` to look for an item"
        }
        (Type::Regex, Type::Text) => "to search for a regex, write `text ~ /pattern/`",
        (_, Type::Text) => "convert it to text first, with `text(x)`",
        (_, Type::Bool) => "write a condition, such as `x > 0`",
        _ => return None,
    })
}
