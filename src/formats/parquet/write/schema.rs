//! The schema of a Parquet output. A column gets the type that it has in the existing parts, or else the type
//! that it had in the input, or else a type that is chosen from its values.

use std::sync::Arc;

use parquet::basic::{LogicalType, Repetition};
use parquet::errors::ParquetError;
use parquet::schema::types::{Type as Node, TypePtr};

use super::choose_type::choose_field_type;
use crate::data::Type;
use crate::error::{Error, Result};
use crate::formats::column_types::{AutoStyle, ColumnType, Hint, Statistics, Step, StoredType};
use crate::formats::parquet::types::{is_writable, to_schema};
use crate::formats::read::Input;
use crate::formats::write::OutputFields;
use crate::syntax::name_as_written;
use crate::wording::quote;

pub struct Schema {
    pub root: TypePtr,
    pub leaves: Vec<Leaf>,
}

/// One Parquet column: the values at the end of one path through a field's lists and records.
pub struct Leaf {
    pub field: usize,
    pub name: String,
    pub path: Vec<Step>,
    pub column: ColumnType,
    pub style: Option<AutoStyle>,
    /// Whether the values come from JSON, where `12E3` is a number.
    pub is_json: bool,
    /// Whether the type was chosen from the values, so that they all fit.
    pub is_chosen: bool,
}

impl Schema {
    /// `existing` is a part of the output that this one is appended to.
    pub fn new(output: &OutputFields, statistics: &Statistics, existing: Option<&Input>) -> Result<Self> {
        let mut columns = Vec::new();
        if let Some(existing) = existing {
            for (column, field) in
                field_of_each_column(&output.fields, existing.own_fields())?.into_iter().enumerate()
            {
                let chosen = chosen_type(output, statistics, field);
                // In an input of one file, only a column of the type `Null` has no stored type.
                let existing_type =
                    existing.stored_type(column).unwrap_or(StoredType::Leaf(ColumnType::Null, None));
                let Some(stored) = adapt_type(&chosen, &existing_type, true) else {
                    let (name, _) = &output.fields[field];
                    let message =
                        format!("field `{name}` is {chosen}, but the existing parts have {existing_type}");
                    return Err(Error::new(message)
                        .with_help(format!("change the field with `set`, or {HELP_ANOTHER_FOLDER}")));
                };
                columns.push((field, stored, false));
            }
        } else {
            for field in 0..output.fields.len() {
                let (stored, is_chosen) = output_type(output, statistics, field);
                columns.push((field, stored, is_chosen));
            }
        }
        Self::build(output, &columns).map_err(|error| Error::new(error.to_string()))
    }

    /// `columns` has the field and the type of each column, and whether that type was chosen from the values.
    fn build(output: &OutputFields, columns: &[(usize, StoredType, bool)]) -> Result<Self, ParquetError> {
        let mut nodes = Vec::new();
        let mut leaves = Vec::new();
        for &(field, ref stored, is_chosen) in columns {
            let (name, _) = &output.fields[field];
            let is_json = output.hints[field] == Hint::Json;
            nodes.push(build_node(name, stored, &[], &mut |path, column, style| {
                leaves.push(Leaf { field, name: name.clone(), path, column, style, is_json, is_chosen });
            })?);
        }
        Ok(Self { root: Arc::new(Node::group_type_builder("schema").with_fields(nodes).build()?), leaves })
    }
}

/// The type of a field in a new output, and whether it was chosen from the values.
pub fn output_type(output: &OutputFields, statistics: &Statistics, field: usize) -> (StoredType, bool) {
    let chosen = chosen_type(output, statistics, field);
    match &output.hints[field] {
        Hint::Stored(loaded) if let Some(kept) = adapt_type(&chosen, loaded, false) => (kept, false),
        _ => (chosen, true),
    }
}

fn chosen_type(output: &OutputFields, statistics: &Statistics, field: usize) -> StoredType {
    let (_, ty) = &output.fields[field];
    choose_field_type(ty, &output.hints[field], &mut statistics.leaves(field))
}

pub const HELP_ANOTHER_FOLDER: &str = "store these rows in another folder";

/// For each existing column, the position of the field that has its name.
fn field_of_each_column(fields: &[(String, Type)], existing: &[(String, Type)]) -> Result<Vec<usize>> {
    if let Some((name, _)) = fields.iter().find(|(name, _)| existing.iter().all(|(other, _)| other != name)) {
        let help = format!("remove it with `drop {}`, or {HELP_ANOTHER_FOLDER}", name_as_written(name));
        return Err(Error::new(format!("the existing parts have no column {}", quote(name))).with_help(help));
    }
    let position = |(name, _): &(String, Type)| {
        fields.iter().position(|(other, _)| other == name).ok_or_else(|| {
            let message =
                format!("the existing parts have a column {}, which these rows do not have", quote(name));
            let help =
                format!("add it with `set {} = null`, or {HELP_ANOTHER_FOLDER}", name_as_written(name));
            Error::new(message).with_help(help)
        })
    };
    existing.iter().map(position).collect()
}

/// Adapts the type `wanted` to values that would otherwise be stored as `chosen`. It returns `None` if the two
/// have different lists and records. Whether each value fits is found only when it is written.
fn adapt_type(chosen: &StoredType, wanted: &StoredType, is_required: bool) -> Option<StoredType> {
    use StoredType::*;
    Some(match (chosen, wanted) {
        (_, Leaf(column, _)) if !is_writable(*column) => return None,
        (Unknown, _) => wanted.clone(),
        // These `auto`s were stored as strings whatever their values were, so a better type may be chosen now.
        (Leaf(..), Leaf(ColumnType::String, Some(style))) if !style.quoted && !is_required => chosen.clone(),
        (Leaf(own, Some(style)), Leaf(column, Some(_)))
            if own.to_type() == column.to_type() || is_numeric(*own, *column) =>
        {
            Leaf(*column, Some(style.clone()))
        }
        (Leaf(..), Leaf(..)) | (_, Leaf(ColumnType::Json, _)) => wanted.clone(),
        (List(chosen), List(item)) => List(adapt_type(chosen, item, is_required)?.into()),
        (List(chosen), Map(entry)) => Map(adapt_type(chosen, entry, is_required)?.into()),
        (Record(chosen), Record(fields)) if chosen.len() == fields.len() => {
            let field = |(name, wanted): &(String, StoredType)| {
                let (_, chosen) = chosen.iter().find(|(other, _)| other == name)?;
                Some((name.clone(), adapt_type(chosen, wanted, is_required)?))
            };
            Record(fields.iter().map(field).collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

fn is_numeric(first: ColumnType, second: ColumnType) -> bool {
    [first, second].iter().all(|column| matches!(column.to_type(), Type::Number | Type::Float))
}

type AddLeaf<'a> = &'a mut dyn FnMut(Vec<Step>, ColumnType, Option<AutoStyle>);

/// Builds the part of the schema at the end of a path, and reports each of its leaves.
fn build_node(name: &str, stored: &StoredType, path: &[Step], add: AddLeaf) -> Result<TypePtr, ParquetError> {
    let repetition =
        if let [.., Step::Required] = path { Repetition::REQUIRED } else { Repetition::OPTIONAL };
    let group = Node::group_type_builder(name).with_repetition(repetition);
    let repeated = |name, nodes| {
        let group = Node::group_type_builder(name).with_repetition(Repetition::REPEATED).with_fields(nodes);
        group.build().map(|group| vec![Arc::new(group)])
    };
    let below = |steps: &[Step]| [path, steps].concat();
    Ok(Arc::new(match stored {
        StoredType::Unknown => {
            add(path.to_vec(), ColumnType::String, Some(AutoStyle { quoted: true, ..AutoStyle::default() }));
            to_schema(ColumnType::String, name, repetition)?
        }
        StoredType::Leaf(column, style) => {
            add(path.to_vec(), *column, style.clone());
            to_schema(*column, name, repetition)?
        }
        StoredType::Map(entry)
            if let StoredType::Record(fields) = &**entry
                && let [(key, key_type), (value, value_type)] = &fields[..] =>
        {
            let nodes = vec![
                build_node(key, key_type, &below(&[Step::Entry(key.clone()), Step::Required]), add)?,
                build_node(value, value_type, &below(&[Step::Entry(value.clone())]), add)?,
            ];
            group
                .with_logical_type(Some(LogicalType::Map))
                .with_fields(repeated("key_value", nodes)?)
                .build()?
        }
        StoredType::List(item) | StoredType::Map(item) => {
            let nodes = vec![build_node("element", item, &below(&[Step::Item]), add)?];
            group.with_logical_type(Some(LogicalType::List)).with_fields(repeated("list", nodes)?).build()?
        }
        StoredType::Record(fields) => {
            let nodes = fields
                .iter()
                .map(|(name, ty)| build_node(name, ty, &below(&[Step::Field(name.clone())]), add));
            group.with_fields(nodes.collect::<Result<_, _>>()?).build()?
        }
    }))
}
