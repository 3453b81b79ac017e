//! Functions on text.

use std::sync::Arc;

use memchr::memmem::Finder;

use super::FunctionProperty::*;
use super::adapter::{
    Printer, ResultType, check_length, each, once_if_constant, part_of_each, try_each, value_or_fault,
};
use super::signature::{accept, accept_either, as_given};
use super::{Function, Help, Signature, tokens};
use crate::data::Type::{self, Bool, Number, Text};
use crate::data::search::{mark_non_ascii, positions};
use crate::data::{Column, Faults, Slice, TextBuilder, TextKind, Texts, Value};
use crate::error::Error;
use crate::wording::quote;

pub(super) const fn help(
    signature: &'static str,
    summary: &'static str,
    example: (&'static str, &'static str),
) -> Help {
    Help { topic: "Text", signature, summary, example }
}

pub(super) static FUNCTIONS: &[Function] = &[
    Function {
        name: "len",
        help: help(
            "len(x)",
            "The number of characters in a text, or of items in a list.",
            (r#"len("naïve")"#, "5"),
        ),
        check: |given| {
            accept_either("len", given, "text or a list", |ty| matches!(ty, Text | Type::List(_)), Number)
        },
        properties: &[CanFail, CountsItems, GivesInteger],
        kernel: len,
    },
    Function {
        name: "lower",
        help: help("lower(text)", "The text in lower case.", (r#"lower("École")"#, "école")),
        check: |given| accept("lower", given, &[Text], Text),
        properties: &[],
        kernel: |arguments, rows, _| change_case(arguments, rows, false),
    },
    Function {
        name: "upper",
        help: help("upper(text)", "The text in upper case.", (r#"upper("École")"#, "ÉCOLE")),
        check: |given| accept("upper", given, &[Text], Text),
        properties: &[],
        kernel: |arguments, rows, _| change_case(arguments, rows, true),
    },
    Function {
        name: "trim",
        help: help(
            "trim(text)",
            "The text without the white space at its ends.",
            (r#"trim("  a b ")"#, "a b"),
        ),
        check: |given| accept("trim", given, &[Text], Text),
        properties: &[EditsText],
        kernel: |arguments, rows, _| part_of_each(arguments, rows, |text: &str| Some(text.trim())),
    },
    Function {
        name: "contains",
        help: help(
            "contains(text, part)",
            "Whether the part occurs in the text.",
            (r#"contains("shuffle", "ff")"#, "true"),
        ),
        check: |given| accept("contains", given, &[Text, Text], Bool),
        properties: &[Searches],
        kernel: |arguments, rows, _| match &arguments[1] {
            Column::Constant(Value::Text(part, _)) => {
                let finder = Finder::new(part.as_bytes());
                each(arguments, rows, |text: &str| finder.find(text.as_bytes()).is_some())
            }
            _ => each(arguments, rows, |(text, part): (&str, &str)| text.contains(part)),
        },
    },
    Function {
        name: "starts_with",
        help: help(
            "starts_with(text, start)",
            "Whether the text starts that way.",
            (r#"starts_with("mapper", "map")"#, "true"),
        ),
        check: |given| accept("starts_with", given, &[Text, Text], Bool),
        properties: &[Searches],
        kernel: |arguments, rows, _| {
            each(arguments, rows, |(text, start): (&str, &str)| text.starts_with(start))
        },
    },
    Function {
        name: "ends_with",
        help: help(
            "ends_with(text, end)",
            "Whether the text ends that way.",
            (r#"ends_with("a.txt", ".csv")"#, "false"),
        ),
        check: |given| accept("ends_with", given, &[Text, Text], Bool),
        properties: &[Searches],
        kernel: |arguments, rows, _| each(arguments, rows, |(text, end): (&str, &str)| text.ends_with(end)),
    },
    CONCAT,
    Function {
        name: "basename",
        help: help(
            "basename(path)",
            "The last name in a path, after any `/` or `\\`.",
            (r#"basename("in/2024/a.txt")"#, "a.txt"),
        ),
        check: |given| accept("basename", given, &[Text], Text),
        properties: &[],
        kernel: |arguments, rows, _| {
            part_of_each(arguments, rows, |path: &str| {
                path.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next()
            })
        },
    },
    Function {
        name: "hash",
        help: help(
            "hash(x)",
            "Hadoop's `Text.hashCode` of the value's text, without its sign bit.",
            (r#"hash("a")"#, "128"),
        ),
        check: |given| accept("hash", given, &[as_given(given, 0)], Number),
        properties: &[],
        kernel: |arguments, rows, _| hash_each(&arguments[0], rows, hadoop_hash),
    },
    Function {
        name: "java_hash",
        help: help(
            "java_hash(x)",
            "Java's `String.hashCode` of the value's text, without its sign bit.",
            (r#"java_hash("a")"#, "97"),
        ),
        check: |given| accept("java_hash", given, &[as_given(given, 0)], Number),
        properties: &[],
        kernel: |arguments, rows, _| hash_each(&arguments[0], rows, java_hash),
    },
];

pub const CONCAT: Function = Function {
    name: "concat",
    help: help(
        "concat(x, …)",
        "The values as one text of up to 256 MiB. Null adds nothing.",
        (r#"concat("part-", 7, null)"#, "part-7"),
    ),
    check: |given| Ok(Signature { parameters: given.to_vec(), result: Text }),
    properties: &[CanFail, Concatenates, TakesLabel],
    kernel: concat,
};

/// Hadoop's `Text.hashCode() & Integer.MAX_VALUE`. Java's bytes are signed.
pub fn hadoop_hash(text: &str) -> u32 {
    polynomial_hash(1, text.bytes().map(|byte| i32::from(byte as i8)))
}

fn java_hash(text: &str) -> u32 {
    polynomial_hash(0, text.encode_utf16().map(i32::from))
}

fn polynomial_hash(start: i32, units: impl Iterator<Item = i32>) -> u32 {
    (units.fold(start, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit)) & i32::MAX) as u32
}

fn hash_each(column: &Column, rows: usize, hash: impl Fn(&str) -> u32) -> Column {
    let mut printer = Printer::default();
    i64::column((0..rows).map(|row| printer.print(column, row).map(|text| hash(text).into())))
}

fn len(arguments: &[Column], rows: usize, faults: &mut Faults) -> Column {
    let characters = |text: &str| if text.is_ascii() { text.len() } else { text.chars().count() } as i64;
    match &arguments[0] {
        Column::Text(_) => each(arguments, rows, characters),
        Column::List(lists) => {
            i64::column(lists.slices.iter().map(|list| (!list.is_null()).then_some(list.length.into())))
        }
        _ => try_each(arguments, rows, faults, |value: Value| match &value {
            Value::Text(text, _) => Ok(characters(text)),
            Value::List(items) => Ok(items.len() as i64),
            _ => Err(Error::new(format!(
                "`len` needs text or a list, but was given {}",
                quote(&value.to_string())
            ))
            .with_help("count the fields of a record with `len(entries(x))`")),
        }),
    }
}

fn change_case(arguments: &[Column], rows: usize, to_upper: bool) -> Column {
    let change = |text: &str| if to_upper { text.to_uppercase() } else { text.to_lowercase() };
    let changes = |char: char| {
        if to_upper { char.to_uppercase().ne([char]) } else { char.to_lowercase().ne([char]) }
    };
    // ASCII letters keep their length, so adjacent rows are changed in one pass. A row in which some other
    // letter changes is then converted again.
    if let Column::Text(texts) = &arguments[0]
        && let Some(span) = tokens::dense_span(&texts.slices)
        && let Some(text) = texts.buffer.get(span.clone()).filter(|text| text.len() < 1 << 28)
    {
        let mut buffer = if to_upper { text.to_ascii_uppercase() } else { text.to_ascii_lowercase() };
        let moved = |&slice: &Slice| {
            if slice.is_null() { slice } else { Slice { start: slice.start - span.start as u32, ..slice } }
        };
        let mut slices = texts.slices.iter().map(moved).collect::<Vec<_>>();
        let mut row = 0;
        let char_at = |position: usize| text.get(position..)?.chars().next();
        for position in positions(&mark_non_ascii(text), 0).into_iter().map(|position| position as usize) {
            if char_at(position).is_some_and(changes) {
                row += slices[row..]
                    .iter()
                    .take_while(|slice| slice.is_null() || slice.range().end <= position)
                    .count();
                if let Some(slice) = slices.get_mut(row).filter(|slice| slice.range().contains(&position)) {
                    let start = buffer.len();
                    buffer.push_str(&change(&text[slice.range()]));
                    *slice = Slice::new(start, buffer.len());
                    row += 1;
                }
            }
        }
        return Texts::new(Arc::new(buffer), slices, TextKind::Plain).into();
    }
    once_if_constant(arguments, rows, &mut Faults::new(), |rows, _| {
        let mut texts = TextBuilder::with_capacity(TextKind::Plain, rows, arguments[0].bytes(rows));
        for row in 0..rows {
            match arguments[0].text(row) {
                Some(text) if text.is_ascii() => texts.push_with(|buffer| {
                    let start = buffer.len();
                    buffer.push_str(text);
                    if to_upper {
                        buffer[start..].make_ascii_uppercase()
                    } else {
                        buffer[start..].make_ascii_lowercase()
                    }
                }),
                other => texts.push(other.map(change).as_deref()),
            }
        }
        texts.finish()
    })
}

fn concat(arguments: &[Column], rows: usize, faults: &mut Faults) -> Column {
    once_if_constant(arguments, rows, faults, |rows, faults| {
        let mut printer = Printer::default();
        let mut text = String::new();
        let mut texts = TextBuilder::with_capacity(TextKind::Plain, rows, 16 * rows);
        for row in 0..rows {
            text.clear();
            let outcome = arguments.iter().try_for_each(|argument| {
                text.push_str(printer.print(argument, row).unwrap_or_default());
                check_length("concat", text.len())
            });
            texts.push(value_or_fault(outcome, row, faults).map(|()| text.as_str()));
        }
        texts.finish()
    })
}
