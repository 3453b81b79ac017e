//! Functions that search text, or split it into lists.

use memchr::memmem::Finder;
use regex::Regex;
use unicode_segmentation::UnicodeSegmentation;

use super::Function;
use super::FunctionProperty::*;
use super::adapter::{Arguments, Parts, check_length, once_if_constant, part_of_each, try_each, write_each};
use super::signature::{accept, accept_from};
use super::text::help;
use super::tokens::{self, Separator};
use crate::data::Type::{self, Text};
use crate::data::{Column, Fault, Faults, Pattern, Value};
use crate::error::{Error, Result};
use crate::wording::quote;

pub(super) static FUNCTIONS: &[Function] = &[
    Function {
        name: "split",
        help: help(
            "split(text[, separator])",
            "The pieces between separators, empty ones too. The separator is text or a regex. Without one, gives the pieces between runs of ASCII white space.",
            (r#"split("a,,b", ",")"#, r#"["a","","b"]"#),
        ),
        check: |given| accept_from("split", given, 1, &[Text, text_or_regex(given)], Type::list_of(Text)),
        properties: &[CanFail, Splits],
        kernel: |arguments, rows, faults| {
            once_if_constant(arguments, rows, faults, |rows, faults| split(arguments, rows, faults))
        },
    },
    Function {
        name: "words",
        help: help(
            "words(text)",
            "The words, by Unicode's rules, without punctuation.",
            (r#"words("Don't stop, now!")"#, r#"["Don't","stop","now"]"#),
        ),
        check: |given| accept("words", given, &[Text], Type::list_of(Text)),
        properties: &[],
        kernel: |arguments, rows, _| {
            list_each(arguments, rows, |text: &str, parts| {
                for word in text.unicode_words() {
                    parts.push(Some(word));
                }
            })
        },
    },
    Function {
        name: "chars",
        help: help("chars(text)", "The characters, each as a text.", (r#"chars("词频")"#, r#"["词","频"]"#)),
        check: |given| accept("chars", given, &[Text], Type::list_of(Text)),
        properties: &[],
        kernel: |arguments, rows, _| {
            list_each(arguments, rows, |text: &str, parts| {
                for char in text.matches(|_| true) {
                    parts.push(Some(char));
                }
            })
        },
    },
    Function {
        name: "replace",
        help: help(
            "replace(text, old, new)",
            "Replaces every `old`, which is text or a regex. After a regex, `${1}` or `${name}` in `new` is a group and `$$` a dollar sign. The result may have up to 256 MiB.",
            (r#"replace("1,234,567", ",", "")"#, "1234567"),
        ),
        check: |given| accept("replace", given, &[Text, text_or_regex(given), Text], Text),
        properties: &[CanFail, EditsText, Replaces],
        kernel: replace,
    },
    Function {
        name: "extract",
        help: help(
            "extract(text, regex)",
            "The first match, or its first group if the regex has groups. Null if nothing matches.",
            (r#"extract("id=42;", /id=(\d+)/)"#, "42"),
        ),
        check: |given| accept("extract", given, &[Text, Type::Regex], Text),
        properties: &[],
        kernel: extract,
    },
    Function {
        name: "extract_all",
        help: help(
            "extract_all(text, regex)",
            "Every match, or the first group of each if the regex has groups.",
            (r#"extract_all("a1 b22", /\d+/)"#, r#"["1","22"]"#),
        ),
        check: |given| accept("extract_all", given, &[Text, Type::Regex], Type::list_of(Text)),
        properties: &[],
        kernel: |arguments, rows, faults| match &arguments[1] {
            Column::Constant(Value::Regex(regex)) => once_if_constant(arguments, rows, faults, |rows, _| {
                tokens::matches(&arguments[0], rows, regex).into()
            }),
            _ => list_each(arguments, rows, |(text, regex): (&str, &Pattern), parts| {
                tokens::push_matches(text, regex, parts)
            }),
        },
    },
    Function {
        name: "regex",
        help: help(
            "regex(text)",
            "The text as a regex, for a pattern that is not known until the script runs.",
            (r#""abbc" ~ regex("ab+c")"#, "true"),
        ),
        check: |given| accept("regex", given, &[Text], Type::Regex),
        properties: &[CanFail],
        kernel: |arguments, rows, faults| {
            // Compiling is slow, and neighbouring rows often have the same pattern.
            let mut compiled = hashbrown::HashMap::new();
            try_each(arguments, rows, faults, |pattern: &str| {
                compiled.entry(pattern).or_insert_with(|| compile(pattern)).clone()
            })
        },
    },
];

fn text_or_regex(given: &[Type]) -> Type {
    if given.get(1) == Some(&Type::Regex) { Type::Regex } else { Text }
}

fn compile(pattern: &str) -> Result<Value> {
    Regex::new(pattern).map(|regex| Value::Regex(regex.into())).map_err(|error| {
        // The reason is on the last line. The earlier lines only show the pattern.
        let error = error.to_string();
        let reason = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Error::new(format!("{} is not a regex: {reason}", quote(pattern)))
            .with_help("put a backslash before a sign that stands for itself, or search with `contains`")
    })
}

/// The loop for a function that gives a list of parts of its first argument's text.
fn list_each<'a, A: Arguments<'a>>(
    arguments: &'a [Column],
    rows: usize,
    mut find: impl FnMut(A, &mut Parts),
) -> Column {
    once_if_constant(arguments, rows, &mut Faults::new(), |rows, _| {
        tokens::row_by_row(&arguments[0], rows, |row, _, parts| {
            A::read(arguments, row).map(|values| find(values, parts))
        })
        .into()
    })
}

fn split(arguments: &[Column], rows: usize, faults: &mut Faults) -> Column {
    let separator = match arguments.get(1) {
        None => Separator::WhiteSpace,
        Some(Column::Constant(Value::Text(text, _))) if !text.is_empty() => Separator::Text(text.to_string()),
        Some(Column::Constant(Value::Regex(regex))) => Separator::Regex(regex.clone()),
        Some(separators) => {
            let lists = tokens::row_by_row(&arguments[0], rows, |row, text, parts| {
                match separators.value(row) {
                    Value::Text(separator, _) if separator.is_empty() => {
                        let error = Error::new("the separator of `split` is empty");
                        faults.push(Fault::new(
                            row,
                            error.with_help("use `chars(text)` to get the characters"),
                        ));
                        return None;
                    }
                    Value::Text(separator, _) => {
                        for piece in text.split(&*separator) {
                            parts.push(Some(piece));
                        }
                    }
                    Value::Regex(regex) => {
                        for piece in regex.split(text) {
                            parts.push(Some(piece));
                        }
                    }
                    _ => return None,
                }
                Some(())
            });
            return lists.into();
        }
    };
    tokens::tokenize(&arguments[0], rows, &separator, true).into()
}

fn extract(arguments: &[Column], rows: usize, _: &mut Faults) -> Column {
    fn first<'a>(text: &'a str, regex: &Regex, groups: &mut regex::CaptureLocations) -> Option<&'a str> {
        if groups.len() == 1 {
            return regex.find(text).map(|found| found.as_str());
        }
        regex.captures_read(groups, text)?;
        groups.get(1).map(|(start, end)| &text[start..end])
    }
    if let Column::Constant(Value::Regex(regex)) = &arguments[1] {
        let regex = regex.own_copy();
        let mut groups = regex.capture_locations();
        return part_of_each(arguments, rows, |text: &str| first(text, regex, &mut groups));
    }
    part_of_each(arguments, rows, |(text, regex): (&str, &Pattern)| {
        first(text, regex, &mut regex.capture_locations())
    })
}

fn replace(arguments: &[Column], rows: usize, faults: &mut Faults) -> Column {
    match &arguments[1] {
        Column::Constant(Value::Text(old, _)) if !old.is_empty() => {
            let finder = Finder::new(old.as_bytes());
            write_each(arguments, rows, faults, |(text, (old, new)): (&str, (&str, &str)), output| {
                let found = finder.find_iter(text.as_bytes()).map(|start| (start, start + old.len()));
                splice(text, found, new, output)
            })
        }
        Column::Constant(Value::Regex(regex)) => {
            let regex = regex.own_copy();
            write_each(arguments, rows, faults, |(text, (_, new)): (&str, (&Pattern, &str)), output| {
                replace_matches(text, regex, new, output)
            })
        }
        _ => {
            write_each(
                arguments,
                rows,
                faults,
                |(text, (old, new)): (&str, (Value, &str)), output| match &old {
                    Value::Regex(regex) => replace_matches(text, regex, new, output),
                    _ => {
                        let found = text
                            .match_indices(old.as_text().unwrap_or_default())
                            .filter(|(_, old)| !old.is_empty());
                        splice(text, found.map(|(start, old)| (start, start + old.len())), new, output)
                    }
                },
            )
        }
    }
}

/// Writes the text with `new` in place of each of the ranges.
fn splice(
    text: &str,
    ranges: impl Iterator<Item = (usize, usize)>,
    new: &str,
    output: &mut String,
) -> Result<()> {
    let mut done = 0;
    for (start, end) in ranges {
        output.push_str(&text[done..start]);
        output.push_str(new);
        check_length("replace", output.len())?;
        done = end;
    }
    output.push_str(&text[done..]);
    Ok(())
}

fn replace_matches(text: &str, regex: &Regex, new: &str, output: &mut String) -> Result<()> {
    let references = new.matches('$').count();
    if references == 0 {
        return splice(text, regex.find_iter(text).map(|found| (found.start(), found.end())), new, output);
    }
    check_references(regex, new)?;
    let mut done = 0;
    for groups in regex.captures_iter(text) {
        let found = groups.get_match();
        output.push_str(&text[done..found.start()]);
        check_length("replace", output.len() + references.saturating_mul(found.len()))?;
        groups.expand(new, output);
        done = found.end();
    }
    output.push_str(&text[done..]);
    Ok(())
}

/// Refuses a reference to a group that does not exist. The regex library would silently drop `$5` or `$1st`.
fn check_references(regex: &Regex, new: &str) -> Result<()> {
    for after in new.split("$$").flat_map(|part| part.split('$').skip(1)) {
        let name = match after.strip_prefix('{') {
            Some(braced) => braced.split_once('}').map(|(name, _)| name),
            None => after
                .split(|char: char| !char.is_ascii_alphanumeric() && char != '_')
                .next()
                .filter(|name| !name.is_empty()),
        };
        let exists = |name: &str| match name.parse::<usize>() {
            Ok(index) => index < regex.captures_len(),
            Err(_) => regex.capture_names().any(|known| known == Some(name)),
        };
        if let Some(name) = name.filter(|name| !exists(name)) {
            return Err(Error::new(format!(
                "the replacement uses the group {}, which the regex does not have",
                quote(name)
            ))
            .with_help("write `$$` for a dollar sign, and `${1}st` where letters follow a group"));
        }
    }
    Ok(())
}
