//! Functions that write a text in another code, or read it back: JSON, URLs, Unicode's normal forms and digests.

use md5::Md5;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;

use super::FunctionProperty::*;
use super::adapter::{KernelCall, Printer, check_length};
use super::{Function, Help, memory};
use crate::data::Type::{Auto, Text};
use crate::data::{Column, Value, json, write_json};
use crate::error::{Error, Result};
use crate::wording::quote;

const TOPIC: &str = "Encodings";

/// Every character but those that RFC 3986 calls unreserved.
const ESCAPED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(super) static FUNCTIONS: &[Function] = &[
    Help::new(TOPIC, "json", "json(text)")
        .summary("Reads JSON. The result is an `auto`, like a value from a JSON file. Empty text gives null.")
        .example(r#"json('{"tags": ["a", "b"]}').tags[1]"#, "b")
        .types(|given| given.accept(&[Text], Auto))
        .kernel(read_json)
        .with_memory(memory::json)
        .properties(&[CanFail]),
    Help::new(TOPIC, "to_json", "to_json(x)")
        .summary("The value as JSON text. Unlike `text`, it puts text in quotes, and writes null as `null`.")
        .example(r#"to_json({id: 7, name: "Ada"})"#, r#"{"id":7,"name":"Ada"}"#)
        .types(|given| given.accept_any(Text))
        .kernel(to_json)
        .with_memory(memory::escapes)
        .properties(&[CanFail]),
    Help::new(TOPIC, "url_decode", "url_decode(text)")
        .summary(
            "Replaces each escape such as `%20` by its character. A `+` stays. In the values of a query it \
             means a space, so there write `url_decode(replace(x, \"+\", \" \"))`.",
        )
        .example(r#"url_decode("caf%C3%A9%20noir")"#, "café noir")
        .types(|given| given.accept(&[Text], Text))
        .kernel(url_decode)
        .properties(&[CanFail]),
    Help::new(TOPIC, "url_encode", "url_encode(text)")
        .summary("Escapes every character except ASCII letters, digits and `-._~`.")
        .example(r#"url_encode("a/b é")"#, "a%2Fb%20%C3%A9")
        .types(|given| given.accept(&[Text], Text))
        .kernel(|call| {
            call.write_each(|text: &str, output| {
                output.extend(utf8_percent_encode(text, ESCAPED_IN_URLS));
                check_length("url_encode", output.len())
            })
        })
        .with_memory(memory::escapes)
        .properties(&[CanFail]),
    Help::new(TOPIC, "normalize", "normalize(text[, form])")
        .summary(
            "The text in a normal form of Unicode: \"NFC\" (the default), \"NFD\", \"NFKC\" or \"NFKD\". An `é` \
             can be one character or two, and these are equal only in a normal form.",
        )
        .example(r#"normalize("ｆ１", "NFKC")"#, "f1")
        .types(|given| given.accept_from(1, &[Text, Text], Text))
        .kernel(normalize)
        .with_constants(|call| call.text(1).map_or(Ok(()), |form| normalizer(form).map(drop)))
        .with_memory(memory::escapes)
        .properties(&[CanFail]),
    Help::new(TOPIC, "md5", "md5(x)")
        .summary("The MD5 digest of the value's text in UTF-8, as 32 hexadecimal digits.")
        .example(r#"md5("abc")"#, "900150983cd24fb0d6963f7d28e17f72")
        .types(|given| given.accept_any(Text))
        .kernel(digest::<Md5>)
        .with_memory(memory::digests),
    Help::new(TOPIC, "sha256", "sha256(x)")
        .summary("The SHA-256 digest of the value's text in UTF-8, as 64 hexadecimal digits.")
        .example(r#"sha256("abc")[..16]"#, "ba7816bf8f01cfea")
        .types(|given| given.accept_any(Text))
        .kernel(digest::<Sha256>)
        .with_memory(memory::digests),
];

fn read_json(call: KernelCall) -> Column {
    if let Column::Text(texts) = &call.arguments[0]
        && let Some(values) = json::parse_column(texts)
    {
        return values;
    }
    let mut buffer = String::new();
    call.try_each(|text: &str| match text.trim_ascii() {
        "" => Ok(Value::Null),
        text => json::parse_with_buffer(text, &mut buffer)
            .map_err(|error| error.with_help("write `try(json(x))` to get null for such a text")),
    })
}

fn to_json(call: KernelCall) -> Column {
    let values = &call.arguments[0];
    let mut bytes = Vec::new();
    call.write_rows(16, |row, output| {
        bytes.clear();
        write_json(&mut bytes, &values.value(row));
        output.push_str(&String::from_utf8_lossy(&bytes));
        Some(check_length("to_json", output.len()))
    })
}

fn url_decode(call: KernelCall) -> Column {
    let mut bytes = Vec::new();
    call.write_each(|text: &str, output| {
        if !text.contains('%') {
            output.push_str(text);
            return Ok(());
        }
        bytes.clear();
        bytes.extend(percent_decode_str(text));
        output.push_str(str::from_utf8(&bytes).map_err(|_| {
            Error::new(format!("the escapes in {} are not UTF-8", quote(text)))
                .with_help("write `try(url_decode(x)) ?? x` to keep such a text as it is")
        })?);
        Ok(())
    })
}

/// The function that appends a text in this normal form.
fn normalizer(form: &str) -> Result<fn(&str, &mut String)> {
    let is = |name: &str| form.eq_ignore_ascii_case(name);
    Ok(match () {
        _ if is("NFC") => |text, output| output.extend(text.nfc()),
        _ if is("NFD") => |text, output| output.extend(text.nfd()),
        _ if is("NFKC") => |text, output| output.extend(text.nfkc()),
        _ if is("NFKD") => |text, output| output.extend(text.nfkd()),
        _ => {
            return Err(Error::new(format!("there is no normal form {}", quote(form)))
                .with_help("the forms are \"NFC\", \"NFD\", \"NFKC\" and \"NFKD\""));
        }
    })
}

fn normalize(call: KernelCall) -> Column {
    let mut arguments = call.arguments.to_vec();
    arguments.resize(2, Column::Constant(Value::text("NFC")));
    KernelCall { arguments: &arguments, ..call }.write_each(|(text, form): (&str, &str), output| {
        let append = normalizer(form)?;
        // ASCII is the same in every form.
        if text.is_ascii() {
            output.push_str(text)
        } else {
            append(text, output)
        }
        check_length("normalize", output.len())
    })
}

fn digest<D: Digest>(call: KernelCall) -> Column {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    let values = &call.arguments[0];
    let mut printer = Printer::default();
    call.write_rows(2 * <D as Digest>::output_size(), |row, output| {
        let bytes = D::digest(printer.print(values, row)?);
        let halves = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
        output.extend(halves.map(|half| char::from(DIGITS[usize::from(half)])));
        Some(Ok(()))
    })
}
