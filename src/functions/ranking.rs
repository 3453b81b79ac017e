//! How `<` and `>` rank `auto`s.

use std::cmp::Ordering;

use crate::data::{Number, Value};
use crate::error::{Error, Result, quote};

/// The order for `<` where either side is an `auto`: as numbers if both are, as text if neither is.
pub fn order_loosely(left: &Value, right: &Value) -> Result<Ordering> {
    match (left, right) {
        (Value::List(_), Value::List(_)) | (Value::Record(_), Value::Record(_)) => Ok(left.cmp(right)),
        _ => order_texts(&left.to_string(), &right.to_string()),
    }
}

pub fn order_texts(left: &str, right: &str) -> Result<Ordering> {
    match (Number::parse(left), Number::parse(right)) {
        (Ok(left), Ok(right)) => Ok(left.cmp(&right)),
        (Err(_), Err(_)) => Ok(left.cmp(right)),
        (Ok(_), Err(_)) => Err(mixed(right)),
        (Err(_), Ok(_)) => Err(mixed(left)),
    }
}

/// The error for ranking a number against other text.
pub fn mixed(text: &str) -> Error {
    let text = quote(text);
    Error::new(format!("{text} is not a number, but it is compared with numbers")).with_help(format!(
        "to compare all values as text, use `text(x)`; to leave out those that are no numbers, use \
         `try(number(x))`, or load a CSV or TSV file `with null = {text}`"
    ))
}
