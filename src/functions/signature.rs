//! Checks the arguments of a call against a function's parameters, and writes the error if they do not fit.

use super::{Signature, aggregate, function};
use crate::data::Type;
use crate::error::{Error, Result};

/// Accepts one argument for each of `wanted`.
pub(super) fn accept(name: &str, given: &[Type], wanted: &[Type], result: Type) -> Result<Signature> {
    accept_from(name, given, wanted.len(), wanted, result)
}

/// Like [`accept`], but only the first `required` arguments must be given.
pub(super) fn accept_from(
    name: &str,
    given: &[Type],
    required: usize,
    wanted: &[Type],
    result: Type,
) -> Result<Signature> {
    if !(required..=wanted.len()).contains(&given.len()) {
        let count = match (required, wanted.len()) {
            (1, 1) => "1 argument".into(),
            (least, most) if least == most => format!("{least} arguments"),
            (least, most) => format!("{least} or {most} arguments"),
        };
        return Err(wrong_count(name, &count, given));
    }
    match given.iter().zip(wanted).position(|(given, wanted)| !can_convert(given, wanted)) {
        None => Ok(Signature { parameters: wanted[..given.len()].to_vec(), result }),
        Some(index) => {
            let mut wants = describe(&wanted[index]).to_owned();
            if wanted.len() > 1 {
                wants += &format!(" as argument {}", index + 1);
            }
            let error = wrong_type(name, &wants, &given[index]);
            Err(match conversion_advice(&given[index], &wanted[index]) {
                Some(help) => error.with_help(help),
                None => error,
            })
        }
    }
}

/// Accepts one argument, unconverted, if `allowed` holds for its type or it is an auto or null.
pub(super) fn accept_either(
    name: &str,
    given: &[Type],
    wants: &str,
    allowed: fn(&Type) -> bool,
    result: Type,
) -> Result<Signature> {
    match given {
        [only] if !allowed(only) && !matches!(only, Type::Auto | Type::Null) => {
            Err(wrong_type(name, wants, only))
        }
        _ => accept(name, given, &[as_given(given, 0)], result),
    }
}

pub(super) fn wrong_count(name: &str, count: &str, given: &[Type]) -> Error {
    Error::new(format!("`{name}` takes {count}, but was given {}", given.len())).with_help(usage(name))
}

pub(super) fn wrong_type(name: &str, wants: &str, given: &Type) -> Error {
    let given = match given {
        Type::List(_) => format!("a list of type {given}"),
        _ => describe(given).into(),
    };
    Error::new(format!("`{name}` needs {wants}, but was given {given}")).with_help(usage(name))
}

/// The parameter type that takes an argument as it is.
pub(super) fn as_given(given: &[Type], index: usize) -> Type {
    given.get(index).cloned().unwrap_or(Type::Null)
}

/// The parameter type for a first argument that may be a number or a float.
pub(super) fn numeric(given: &[Type]) -> Type {
    if given.first() == Some(&Type::Float) { Type::Float } else { Type::Number }
}

/// The type of the items of an argument that should be a list.
pub(super) fn item(given: &[Type], index: usize) -> Type {
    as_given(given, index).item().unwrap_or(Type::Null)
}

/// The parameter type for an argument that should be a list.
pub(super) fn list(given: &[Type], index: usize) -> Type {
    Type::list_of(item(given, index))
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
        (Type::Text, Type::Number | Type::Float) => "read the text as a number first, with `number(x)`",
        (Type::Float, Type::Number) => "make it exact first, with `round(x)` or `number(x)`",
        (Type::Bool, Type::Number | Type::Float) => "write `if x then 1 else 0`, or count with `count_if(x)`",
        (Type::Text, Type::Time) => "read the text as a time first, with `time(x)` or `time(x, format)`",
        (Type::Text | Type::Auto, Type::Regex) => {
            "write the pattern between slashes, as in /[a-z]+/, or make one with `regex(x)`"
        }
        (Type::Text, Type::List(_)) => {
            "cut the text into a list first, with `split(x, \" \")`, `words(x)` or `chars(x)`"
        }
        (Type::List(_), Type::Text) => {
            "use `.map(x => …)` to work on each item, `.join(\" \")` to make one text, or `x in list` to look for an item"
        }
        (Type::Regex, Type::Text) => "to search for a regex, write `text ~ /pattern/`",
        (_, Type::Text) => "turn it into text first, with `text(x)`",
        (_, Type::Bool) => "write a condition, such as `x > 0`",
        _ => return None,
    })
}

fn usage(name: &str) -> String {
    let help = function(name).map(|found| &found.help).or_else(|| aggregate(name).map(|found| &found.help));
    help.map_or_else(String::new, |help| {
        let (example, _) = help.example;
        format!("write `{}`, as in `{example}`", help.signature)
    })
}
