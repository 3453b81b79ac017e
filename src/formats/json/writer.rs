//! Writes JSON Lines, or a JSON array with one item on each line. Each row is an object.

use std::sync::Arc;

use super::record_ends::Variant;
use crate::data::{
    Batch, Column, Lists, Records, TextKind, Texts, Type, Value, find_field, write_json, write_json_string,
};
use crate::error::Result;
use crate::formats::column_types::{Hint, LeafStatistics, Statistics, has, paths, plain};
use crate::formats::location::FormatOption;
use crate::formats::read::Input;
use crate::formats::write::{
    CellWriter, FormatWriter, OutputFields, RowTemplate, SecondPass, needs_json_escape, write_json_text,
    write_rows,
};

pub struct JsonWriter {
    is_array: bool,
    /// Whether each `auto` gets its own type, so that a column may have both numbers and strings.
    has_mixed_types: bool,
    output: OutputFields,
    template: RowTemplate,
}

impl JsonWriter {
    pub fn new(variant: Variant, output: OutputFields) -> Self {
        let template = match variant {
            Variant::Lines => object_template(&output.fields, "", "\n"),
            Variant::Document => object_template(&output.fields, "\n", ","),
        };
        Self { is_array: variant == Variant::Document, has_mixed_types: false, output, template }
    }
}

impl FormatWriter for JsonWriter {
    fn set_option(&mut self, option: &FormatOption) -> Result<()> {
        self.has_mixed_types = option.flag()?;
        Ok(())
    }

    fn file_start(&self) -> Result<Vec<u8>> {
        Ok(if self.is_array { "[" } else { "" }.into())
    }

    fn encode(&self, rows: &Batch) -> Result<Vec<u8>> {
        let mut output = Vec::new();
        write_rows(&mut output, rows, &self.template, &JsonCells);
        // No comma may follow the last item of an array.
        output.pop_if(|last| *last == b',');
        Ok(output)
    }

    fn between_batches(&self) -> &'static [u8] {
        if self.is_array { b"," } else { b"" }
    }

    fn file_end(&self, has_rows: bool) -> &'static [u8] {
        match (self.is_array, has_rows) {
            (false, _) => b"",
            (true, false) => b"]\n",
            (true, true) => b"\n]\n",
        }
    }

    /// An `auto` may become a number, a bool or a string, depending on the other values of its column.
    fn needs_second_pass(&self) -> bool {
        let has_auto = |ty: &Type| paths(ty).iter().any(|(_, leaf)| **leaf == Type::Auto);
        let OutputFields { fields, hints } = &self.output;
        !self.has_mixed_types
            && fields.iter().zip(hints).any(|((_, ty), hint)| *hint != Hint::Json && has_auto(ty))
    }

    fn kinds_of_text(&self) -> u32 {
        has::TEXT | has::DATE | has::DATETIME | has::INSTANT
    }

    fn second_pass(&self, statistics: &Statistics, _existing: Option<&Input>) -> Result<SecondPass<'_>> {
        let mut types = Vec::new();
        for (field, (_, ty)) in self.output.fields.iter().enumerate() {
            types.push(choose_type(ty, &mut statistics.leaves(field)));
        }
        Ok(SecondPass::ConvertRows(Box::new(move |rows| convert_rows(rows, &types))))
    }
}

/// Replaces each `auto` in a type with the type that its values get in JSON. Any other leaf becomes
/// `Type::Null`, which means that its values stay as they are.
fn choose_type(ty: &Type, leaves: &mut dyn Iterator<Item = LeafStatistics>) -> Type {
    match ty {
        Type::List(item) => Type::list_of(choose_type(item, leaves)),
        Type::Record(fields) if !fields.is_empty() => {
            Type::Record(fields.iter().map(|(name, ty)| (name.clone(), choose_type(ty, leaves))).collect())
        }
        _ => match leaves.next() {
            Some(leaf) if *ty == Type::Auto => type_of_auto(&leaf),
            _ => Type::Null,
        },
    }
}

/// The type that the unquoted `auto`s of a leaf get. The quoted ones are strings in any case.
fn type_of_auto(leaf: &LeafStatistics) -> Type {
    if leaf.is_only(has::NUMBER | has::QUOTED | has::BOOL | has::STRUCTURE) && !leaf.has_versions() {
        Type::Number
    } else if leaf.is_only(has::ANY_BOOL | has::QUOTED) {
        Type::Bool
    } else {
        Type::Text
    }
}

/// Changes the `auto`s of some rows, so that each is written as the type of its column.
fn convert_rows(rows: &Batch, types: &[Type]) -> Batch {
    let convert = |(column, ty)| convert_column(column, rows.row_count, ty);
    Batch::new(rows.columns.iter().zip(types).map(convert).collect(), rows.row_count)
}

fn convert_column(column: &Column, rows: usize, ty: &Type) -> Column {
    match (column, ty) {
        (_, Type::Null) => column.clone(),
        (Column::Text(texts), Type::Text) => texts.with_kind(TextKind::Quoted),
        (Column::Text(texts), Type::Number)
            if !(0..rows).filter_map(|row| texts.bytes(row)).any(needs_rewriting) =>
        {
            column.clone()
        }
        (Column::Text(texts), Type::Bool) if texts.kind == TextKind::Auto => {
            Column::bools(texts.iter().map(|text| plain::bool(text?)).collect())
        }
        (Column::List(lists), Type::List(item)) if let Some(items) = lists.items.length() => {
            Lists { slices: lists.slices.clone(), items: convert_column(&lists.items, items, item) }.into()
        }
        (Column::Record(records), Type::Record(types)) => {
            let field = |(name, field): (&Arc<str>, &Column)| {
                convert_column(field, rows, find_field(types, name).unwrap_or(&Type::Null))
            };
            let fields = records.names.iter().zip(&records.fields).map(field).collect();
            let Records { names, layouts, layout_of_row, .. } = &**records;
            Records {
                names: names.clone(),
                fields,
                layouts: layouts.clone(),
                layout_of_row: layout_of_row.clone(),
            }
            .into()
        }
        _ => Column::from_values((0..rows).map(|row| convert_value(column.value(row), ty))),
    }
}

fn convert_value(value: Value, ty: &Type) -> Value {
    match (&value, ty) {
        (Value::Text(text, TextKind::Auto), Type::Text) => Value::Text(text.clone(), TextKind::Quoted),
        (Value::Text(text, TextKind::Auto), Type::Bool) => plain::bool(text).map_or(value, Value::Bool),
        (Value::Text(text, TextKind::Auto), Type::Number) if needs_rewriting(text.as_bytes()) => {
            let text = text.trim_start_matches('+');
            Value::auto(&if needs_rewriting(text.as_bytes()) { text.replace('.', "0.") } else { text.into() })
        }
        (Value::List(items), Type::List(ty)) => {
            Value::list(items.iter().map(|item| convert_value(item.clone(), ty)))
        }
        (Value::Record(fields), Type::Record(types)) => {
            let type_of = |name: &str| find_field(types, name).unwrap_or(&Type::Null);
            let fields = fields
                .iter()
                .map(|(name, value)| (name.clone(), convert_value(value.clone(), type_of(name))));
            Value::Record(fields.collect())
        }
        _ => value,
    }
}

/// JSON allows no `+`, and needs a digit before the point.
fn needs_rewriting(number: &[u8]) -> bool {
    matches!(number, [b'.' | b'+', ..] | [b'-', b'.', ..])
}

/// The braces and the keys of an object, with some text before and after it.
fn object_template(fields: &[(String, Type)], before: &str, after: &str) -> RowTemplate {
    let mut start = format!("{before}{{").into_bytes();
    let mut gaps = Vec::new();
    for (index, (name, _)) in fields.iter().enumerate() {
        let gap = gaps.last_mut().unwrap_or(&mut start);
        if index > 0 {
            gap.push(b',');
        }
        write_json_string(gap, name);
        gap.push(b':');
        gaps.push(Vec::new());
    }
    gaps.last_mut().unwrap_or(&mut start).extend(format!("}}{after}").bytes());
    RowTemplate { start, after: gaps }
}

struct JsonCells;

impl CellWriter for JsonCells {
    fn null(&self) -> &str {
        "null"
    }

    fn quote_for_all(&self, texts: &Texts) -> Option<&'static str> {
        let mut slices = texts.slices.iter().copied().filter(|slice| !slice.is_null());
        if texts.kind == TextKind::Auto {
            slices.all(|slice| plain::short_number(texts, slice).is_some()).then_some("")
        } else {
            slices.all(|slice| !needs_json_escape(texts, slice)).then_some("\"")
        }
    }

    #[inline]
    fn text(&self, output: &mut Vec<u8>, texts: &Texts, row: usize) {
        write_json_text(output, texts, row);
    }

    fn value(&self, output: &mut Vec<u8>, value: &Value) {
        write_json(output, value);
    }
}
