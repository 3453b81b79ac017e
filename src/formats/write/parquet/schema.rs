//! The schema of a Parquet output: that of the parts already there, that of the input, or one from the survey.

use std::sync::Arc;

use parquet::basic::{LogicalType, Repetition};
use parquet::errors::ParquetError;
use parquet::schema::types::{Type as Node, TypePtr};

use crate::data::Type;
use crate::error::{Error, Result, quote};
use crate::formats::write::nested::Step;
use crate::formats::write::survey::{Seen, Survey};
use crate::formats::write::{AutoStyle, ColumnType, Hint, StoredType, Target};
use crate::syntax::name_as_written;

/// The name and type of each top-level column of a file.
pub type Columns = Vec<(String, StoredType)>;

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
}

impl Schema {
    /// `existing` has the columns of the output that this one is appended to.
    pub fn new(target: &Target, survey: &Survey, existing: Option<&Columns>) -> Result<Self> {
        let chosen =
            |field: usize| surveyed(&target.fields[field].1, &target.hints[field], &mut survey.leaves(field));
        let mut columns = Vec::new();
        if let Some(existing) = existing {
            for (field, (name, there)) in positions(&target.fields, existing)?.into_iter().zip(existing) {
                let chosen = chosen(field);
                let fitted = fitted(&chosen, there, true).ok_or_else(|| {
                    let message =
                        format!("field `{name}` is {chosen}, but the parts that are there have {there}");
                    Error::new(message).with_help(format!("change the field with `set`, or {ANOTHER_FOLDER}"))
                })?;
                columns.push((field, fitted));
            }
        } else {
            for (field, hint) in target.hints.iter().enumerate() {
                let chosen = chosen(field);
                let kept =
                    if let Hint::Stored(source) = hint { fitted(&chosen, source, false) } else { None };
                columns.push((field, kept.unwrap_or(chosen)));
            }
        }
        Self::build(target, &columns).map_err(|error| Error::new(error.to_string()))
    }

    fn build(target: &Target, columns: &[(usize, StoredType)]) -> Result<Self, ParquetError> {
        let (mut nodes, mut leaves) = (Vec::new(), Vec::new());
        for (field, stored) in columns {
            let (name, is_json) = (&target.fields[*field].0, target.hints[*field] == Hint::Json);
            nodes.push(node(name, stored, &[], &mut |path, column, style| {
                leaves.push(Leaf { field: *field, name: name.clone(), path, column, style, is_json });
            })?);
        }
        Ok(Self { root: Arc::new(Node::group_type_builder("schema").with_fields(nodes).build()?), leaves })
    }
}

pub const ANOTHER_FOLDER: &str = "store these rows in another folder";

/// For each column that is there, the field of its name.
fn positions(fields: &[(String, Type)], existing: &Columns) -> Result<Vec<usize>> {
    if let Some((name, _)) = fields.iter().find(|(name, _)| existing.iter().all(|(other, _)| other != name)) {
        return Err(Error::new(format!("the parts that are there have no column {}", quote(name)))
            .with_help(format!("leave it out with `drop {}`, or {ANOTHER_FOLDER}", name_as_written(name))));
    }
    let position = |(name, _): &(String, StoredType)| {
        fields.iter().position(|(other, _)| other == name).ok_or_else(|| {
            Error::new(format!(
                "the parts that are there have a column {}, which these rows lack",
                quote(name)
            ))
            .with_help(format!("add it with `set {} = null`, or {ANOTHER_FOLDER}", name_as_written(name)))
        })
    };
    existing.iter().map(position).collect()
}

/// The type that the survey chooses for a field.
fn surveyed(ty: &Type, hint: &Hint, seen: &mut dyn Iterator<Item = Seen>) -> StoredType {
    match ty {
        Type::List(item) => StoredType::List(surveyed(item, hint, seen).into()),
        Type::Record(fields) if !fields.is_empty() => StoredType::Record(
            fields.iter().map(|(name, ty)| (name.clone(), surveyed(ty, hint, seen))).collect(),
        ),
        _ => seen.next().unwrap_or_default().stored_type(ty, hint),
    }
}

/// The type `wanted`, for values that would otherwise be stored as `chosen`. `None` if their shapes differ.
/// Whether each value fits is found when it is written.
fn fitted(chosen: &StoredType, wanted: &StoredType, is_required: bool) -> Option<StoredType> {
    use StoredType::*;
    Some(match (chosen, wanted) {
        (_, Leaf(column, _)) if !column.is_writable() => return None,
        (Unknown, _) => wanted.clone(),
        // These strings were stored with no look at their values.
        (Leaf(..), Leaf(ColumnType::String, Some(style))) if !style.quoted && !is_required => chosen.clone(),
        (Leaf(own, Some(style)), Leaf(column, Some(_)))
            if own.to_type() == column.to_type() || is_numeric(*own, *column) =>
        {
            Leaf(*column, Some(style.clone()))
        }
        (Leaf(..), Leaf(..)) | (_, Leaf(ColumnType::Json, _)) => wanted.clone(),
        (List(chosen), List(item)) => List(fitted(chosen, item, is_required)?.into()),
        (List(chosen), Map(entry)) => Map(fitted(chosen, entry, is_required)?.into()),
        (Record(chosen), Record(fields)) if chosen.len() == fields.len() => {
            let field = |(name, wanted): &(String, StoredType)| {
                let (_, chosen) = chosen.iter().find(|(other, _)| other == name)?;
                Some((name.clone(), fitted(chosen, wanted, is_required)?))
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
fn node(name: &str, stored: &StoredType, path: &[Step], add: AddLeaf) -> Result<TypePtr, ParquetError> {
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
            ColumnType::String.to_schema(name, repetition)?
        }
        StoredType::Leaf(column, style) => {
            add(path.to_vec(), *column, style.clone());
            column.to_schema(name, repetition)?
        }
        StoredType::Map(entry)
            if let StoredType::Record(fields) = &**entry
                && let [key, value] = &fields[..] =>
        {
            let nodes = vec![
                node(&key.0, &key.1, &below(&[Step::Entry(key.0.clone()), Step::Required]), add)?,
                node(&value.0, &value.1, &below(&[Step::Entry(value.0.clone())]), add)?,
            ];
            group
                .with_logical_type(Some(LogicalType::Map))
                .with_fields(repeated("key_value", nodes)?)
                .build()?
        }
        StoredType::List(item) | StoredType::Map(item) => {
            let nodes = vec![node("element", item, &below(&[Step::Item]), add)?];
            group.with_logical_type(Some(LogicalType::List)).with_fields(repeated("list", nodes)?).build()?
        }
        StoredType::Record(fields) => {
            let nodes =
                fields.iter().map(|(name, ty)| node(name, ty, &below(&[Step::Field(name.clone())]), add));
            group.with_fields(nodes.collect::<Result<_, _>>()?).build()?
        }
    }))
}
