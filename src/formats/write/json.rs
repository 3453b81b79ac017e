//! JSON Lines, and the items of a JSON array: an object per row.

use super::cells::{Frame, Spelling, copy_text, write_rows};
use super::nested::paths;
use super::plain;
use super::survey::{Hint, Seen, Survey};
use crate::data::{
    Batch, Column, TextKind, Texts, Type, Value, is_json_number, write_json, write_json_string,
};

struct Json;

pub fn write_lines(output: &mut Vec<u8>, rows: &Batch, fields: &[(String, Type)]) {
    write_rows(output, rows, &frame(fields, "", "\n"), &Json);
}

/// Writes each row on a line of its own, with commas between rows but none after the last.
pub fn write_items(output: &mut Vec<u8>, rows: &Batch, fields: &[(String, Type)]) {
    write_rows(output, rows, &frame(fields, "\n", ","), &Json);
    output.pop_if(|last| *last == b',');
}

/// Whether a field has `auto`s that may be numbers, bools or strings, depending on their column.
pub fn needs_survey(ty: &Type, hint: &Hint) -> bool {
    *hint != Hint::Json && paths(ty).iter().any(|(_, leaf)| **leaf == Type::Auto)
}

/// The type of each field, with every `auto` in it replaced by what the survey found it to be.
pub fn surveyed_types(fields: &[(String, Type)], survey: &Survey) -> Vec<Type> {
    fn surveyed(ty: &Type, seen: &mut dyn Iterator<Item = Seen>) -> Type {
        match ty {
            Type::List(item) => Type::list_of(surveyed(item, seen)),
            Type::Record(fields) if !fields.is_empty() => {
                Type::Record(fields.iter().map(|(name, ty)| (name.clone(), surveyed(ty, seen))).collect())
            }
            _ => match seen.next() {
                Some(seen) if *ty == Type::Auto => seen.json_type(),
                _ => Type::Null,
            },
        }
    }
    fields.iter().enumerate().map(|(field, (_, ty))| surveyed(ty, &mut survey.leaves(field))).collect()
}

/// Changes the `auto`s of some rows so that each is written as the type of its column.
pub fn retyped(rows: &Batch, types: &[Type]) -> Batch {
    let retype = |(column, ty): (&Column, &Type)| match (column, ty) {
        (_, Type::Null) => column.clone(),
        (Column::Text(texts), Type::Text) => texts.resliced(texts.slices.clone(), TextKind::Quoted),
        (Column::Text(texts), Type::Number) if !texts.iter().flatten().any(needs_respelling) => {
            column.clone()
        }
        _ => Column::from_values((0..rows.rows).map(|row| retyped_value(column.value(row), ty))),
    };
    Batch::new(rows.columns.iter().zip(types).map(retype).collect(), rows.rows)
}

fn retyped_value(value: Value, ty: &Type) -> Value {
    match (&value, ty) {
        (Value::Text(text, TextKind::Auto), Type::Text) => Value::Text(text.clone(), TextKind::Quoted),
        (Value::Text(text, TextKind::Auto), Type::Bool) => plain::bool(text).map_or(value, Value::Bool),
        (Value::Text(text, TextKind::Auto), Type::Number) if needs_respelling(text) => {
            let text = text.trim_start_matches('+');
            Value::auto(&if needs_respelling(text) { text.replace('.', "0.") } else { text.into() })
        }
        (Value::List(items), Type::List(ty)) => {
            Value::list(items.iter().map(|item| retyped_value(item.clone(), ty)))
        }
        (Value::Record(fields), Type::Record(types)) => {
            let type_of =
                |name: &str| types.iter().find(|(other, _)| other == name).map_or(&Type::Null, |(_, ty)| ty);
            let fields = fields
                .iter()
                .map(|(name, value)| (name.clone(), retyped_value(value.clone(), type_of(name))));
            Value::Record(fields.collect())
        }
        _ => value,
    }
}

/// JSON allows no `+`, and needs a digit before the point.
fn needs_respelling(number: &str) -> bool {
    matches!(number.as_bytes(), [b'.' | b'+', ..] | [b'-', b'.', ..])
}

fn frame(fields: &[(String, Type)], before: &str, after: &str) -> Frame {
    let mut start = format!("{before}{{").into_bytes();
    let mut gaps = Vec::new();
    for (index, (name, _)) in fields.iter().enumerate() {
        let gap = gaps.last_mut().unwrap_or(&mut start);
        gap.extend((index > 0).then_some(b','));
        write_json_string(gap, name);
        gap.push(b':');
        gaps.push(Vec::new());
    }
    gaps.last_mut().unwrap_or(&mut start).extend(format!("}}{after}").bytes());
    Frame { start, after: gaps }
}

impl Spelling for Json {
    fn null(&self, output: &mut Vec<u8>) {
        output.extend_from_slice(b"null");
    }

    #[inline]
    fn text(&self, output: &mut Vec<u8>, texts: &Texts, row: usize) {
        let text = texts.get(row).unwrap_or_default();
        if texts.kind == TextKind::Auto && is_json_number(text) {
            copy_text(output, texts, row);
        } else if text.bytes().fold(false, |found, byte| found | matches!(byte, ..b' ' | b'"' | b'\\')) {
            write_json_string(output, text);
        } else {
            output.push(b'"');
            copy_text(output, texts, row);
            output.push(b'"');
        }
    }

    fn value(&self, output: &mut Vec<u8>, value: &Value) {
        write_json(output, value);
    }
}
