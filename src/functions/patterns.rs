//! Functions that search text, or split it into lists.

use std::ops::Range;

use memchr::memmem::Finder;
use regex::Regex;
use unicode_segmentation::UnicodeSegmentation;

use super::FunctionProperty::*;
use super::adapter::{Arguments, KernelCall, SubstringBuilder, check_length};
use super::text::TOPIC;
use super::tokens::{self, Separator};
use super::{Function, GivenTypes, Help};
use crate::data::Type::{self, Text};
use crate::data::{Column, Fault, Pattern, Value};
use crate::error::{Error, Result};
use crate::wording::quote;

pub(super) static FUNCTIONS: &[Function] = &[
    Help::new(TOPIC, "split", "split(text[, separator])")
        .summary(
            "The pieces between separators, empty ones too. The separator is text or a regex. Without one, \
             gives the pieces between runs of ASCII white space.",
        )
        .example(r#"split("a,,b", ",")"#, r#"["a","","b"]"#)
        .types(|given| given.accept_from(1, &[Text, text_or_regex(given)], Type::list_of(Text)))
        .kernel(split)
        .properties(&[CanFail, Splits]),
    Help::new(TOPIC, "words", "words(text)")
        .summary("The words, by Unicode's rules, without punctuation.")
        .example(r#"words("Don't stop, now!")"#, r#"["Don't","stop","now"]"#)
        .types(|given| given.accept(&[Text], Type::list_of(Text)))
        .kernel(|call| list_each(call, |text: &str, builder| builder.extend(text.unicode_words()))),
    Help::new(TOPIC, "chars", "chars(text)")
        .summary("The characters, each as a text.")
        .example(r#"chars("词频")"#, r#"["词","频"]"#)
        .types(|given| given.accept(&[Text], Type::list_of(Text)))
        .kernel(|call| list_each(call, |text: &str, builder| builder.extend(text.matches(|_| true)))),
    Help::new(TOPIC, "replace", "replace(text, old, new)")
        .summary(
            "Replaces every `old`, which is text or a regex. After a regex, `${1}` or `${name}` in `new` is \
             a group and `$$` a dollar sign. The result may have up to 256 MiB.",
        )
        .example(r#"replace("1,234,567", ",", "")"#, "1234567")
        .types(|given| given.accept(&[Text, text_or_regex(given), Text], Text))
        .kernel(replace)
        .properties(&[CanFail, EditsText, Replaces]),
    Help::new(TOPIC, "extract", "extract(text, regex)")
        .summary("The first match, or its first group if the regex has groups. Null if nothing matches.")
        .example(r#"extract("id=42;", /id=(\d+)/)"#, "42")
        .types(|given| given.accept(&[Text, Type::Regex], Text))
        .kernel(extract),
    Help::new(TOPIC, "extract_all", "extract_all(text, regex)")
        .summary("Every match, or the first group of each if the regex has groups.")
        .example(r#"extract_all("a1 b22", /\d+/)"#, r#"["1","22"]"#)
        .types(|given| given.accept(&[Text, Type::Regex], Type::list_of(Text)))
        .kernel(|call| match &call.arguments[1] {
            Column::Constant(Value::Regex(regex)) => {
                tokens::matches(&call.arguments[0], call.rows, regex).into()
            }
            _ => list_each(call, |(text, regex): (&str, &Pattern), builder| {
                tokens::push_matches(text, regex, builder)
            }),
        }),
    Help::new(TOPIC, "regex", "regex(text)")
        .summary("The text as a regex, for a pattern that is not known until the script runs.")
        .example(r#""abbc" ~ regex("ab+c")"#, "true")
        .types(|given| given.accept(&[Text], Type::Regex))
        .kernel(|call| {
            // Compiling is slow, and neighbouring rows often have the same pattern.
            let mut compiled = hashbrown::HashMap::new();
            call.try_each(|pattern: &str| compiled.entry(pattern).or_insert_with(|| compile(pattern)).clone())
        })
        .properties(&[CanFail]),
];

fn text_or_regex(given: GivenTypes) -> Type {
    if given.at(1) == Type::Regex { Type::Regex } else { Text }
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
    call: KernelCall<'a>,
    mut find: impl FnMut(A, &mut SubstringBuilder),
) -> Column {
    let find_in_row = |row, _, builder: &mut SubstringBuilder| {
        A::read(call.arguments, row).map(|values| find(values, builder)).is_some()
    };
    tokens::row_by_row(&call.arguments[0], call.rows, find_in_row).into()
}

fn split(call: KernelCall) -> Column {
    let separator = match call.arguments.get(1) {
        None => Separator::WhiteSpace,
        Some(Column::Constant(Value::Text(text, _))) if !text.is_empty() => Separator::Text(text.to_string()),
        Some(Column::Constant(Value::Regex(regex))) => Separator::Regex(regex.clone()),
        Some(_) => return split_on_each_separator(call),
    };
    tokens::tokenize(&call.arguments[0], call.rows, &separator, true).into()
}

fn split_on_each_separator(call: KernelCall) -> Column {
    let lists = tokens::row_by_row(&call.arguments[0], call.rows, |row, text, builder| {
        match call.arguments[1].value(row) {
            Value::Text(separator, _) if separator.is_empty() => {
                let error = Error::new("the separator of `split` is empty");
                call.faults.push(Fault::new(row, error.with_help("use `chars(text)` to get the characters")));
                return false;
            }
            Value::Text(separator, _) => builder.extend(text.split(&*separator)),
            Value::Regex(regex) => builder.extend(regex.split(text)),
            _ => return false,
        }
        true
    });
    lists.into()
}

fn extract(call: KernelCall) -> Column {
    fn first<'a>(text: &'a str, regex: &Regex, groups: &mut regex::CaptureLocations) -> Option<&'a str> {
        if groups.len() == 1 {
            return regex.find(text).map(|found| found.as_str());
        }
        regex.captures_read(groups, text)?;
        groups.get(1).map(|(start, end)| &text[start..end])
    }
    if let Column::Constant(Value::Regex(regex)) = &call.arguments[1] {
        let regex = regex.own_copy();
        let mut groups = regex.capture_locations();
        return call.part_of_each(|text: &str| first(text, regex, &mut groups));
    }
    call.part_of_each(|(text, regex): (&str, &Pattern)| first(text, regex, &mut regex.capture_locations()))
}

fn replace(call: KernelCall) -> Column {
    match &call.arguments[1] {
        Column::Constant(Value::Text(old, _)) if !old.is_empty() => {
            let finder = Finder::new(old.as_bytes());
            call.write_each(|(text, (old, new)): (&str, (&str, &str)), output| {
                let found = finder.find_iter(text.as_bytes()).map(|start| start..start + old.len());
                splice(text, found, new, output)
            })
        }
        Column::Constant(Value::Regex(regex)) => {
            let regex = regex.own_copy();
            call.write_each(|(text, (_, new)): (&str, (&Pattern, &str)), output| {
                replace_matches(text, regex, new, output)
            })
        }
        _ => call.write_each(|(text, (old, new)): (&str, (Value, &str)), output| {
            if let Value::Regex(regex) = &old {
                return replace_matches(text, regex, new, output);
            }
            let found =
                text.match_indices(old.as_text().unwrap_or_default()).filter(|(_, old)| !old.is_empty());
            splice(text, found.map(|(start, old)| start..start + old.len()), new, output)
        }),
    }
}

/// Writes the text with `new` in place of each of the ranges.
fn splice(
    text: &str,
    ranges: impl Iterator<Item = Range<usize>>,
    new: &str,
    output: &mut String,
) -> Result<()> {
    let mut done = 0;
    for Range { start, end } in ranges {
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
        return splice(text, regex.find_iter(text).map(|found| found.range()), new, output);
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
    let ends_name = |char: char| !char.is_ascii_alphanumeric() && char != '_';
    for after in new.split("$$").flat_map(|part| part.split('$').skip(1)) {
        let name = match after.strip_prefix('{') {
            Some(braced) => braced.split_once('}').map(|(name, _)| name),
            None => after.split(ends_name).next().filter(|name| !name.is_empty()),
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
