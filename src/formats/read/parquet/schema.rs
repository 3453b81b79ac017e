//! A Parquet schema as a tree of lists, records and leaves, and the rebuilding of nested values.
//!
//! Parquet stores only leaves. With each entry it keeps two levels: the definition level counts
//! the optional and repeated nodes above it that are present, and the repetition level says
//! which of the lists above it the entry continues.

use std::sync::Arc;

use parquet::basic::{ConvertedType, LogicalType, Repetition};
use parquet::schema::types::Type as Schema;

use super::leaf::Entries;
use crate::data::{Type, Value};
use crate::error::{Error, Result};
use crate::formats::read::MAX_NESTING;
use crate::formats::write::{AutoStyle, ColumnType, StoredType};

#[derive(Debug)]
pub struct Node {
    /// The definition level from which it is not null.
    defined: i16,
    /// How many leaves it has.
    pub leaves: usize,
    pub form: Form,
    /// Whether it is a map, which is read as a list of records.
    is_map: bool,
}

#[derive(Debug)]
pub enum Form {
    /// It has a style if it loads as `auto`.
    Leaf(ColumnType, Option<AutoStyle>),
    /// With the repetition level of its later items.
    List(i16, Box<Node>),
    Record(Vec<(Arc<str>, Node)>),
}

/// What the nodes above a node pass down.
#[derive(Clone, Copy, Default)]
pub struct Above {
    defined: i16,
    repeated: i16,
    depth: usize,
}

impl Node {
    pub fn column(schema: &Schema) -> Result<Self> {
        Self::field(schema, Above::default())
    }

    fn field(schema: &Schema, above: Above) -> Result<Self> {
        match repetition(schema) {
            Repetition::REQUIRED => Self::present(schema, above),
            Repetition::OPTIONAL => Self::present(schema, Above { defined: above.defined + 1, ..above }),
            Repetition::REPEATED => Self::list(above, |inside| Self::present(schema, inside)),
        }
    }

    fn list(above: Above, item: impl FnOnce(Above) -> Result<Self>) -> Result<Self> {
        let item = item(Above { defined: above.defined + 1, repeated: above.repeated + 1, ..above })?;
        Ok(Self {
            defined: above.defined,
            leaves: item.leaves,
            form: Form::List(above.repeated + 1, item.into()),
            is_map: false,
        })
    }

    /// A node whose own repetition is already counted in `above`.
    fn present(schema: &Schema, above: Above) -> Result<Self> {
        let (defined, above) = (above.defined, Above { depth: above.depth + 1, ..above });
        if above.depth > MAX_NESTING + 1 {
            return Err(Error::new(format!("values cannot be nested more than {MAX_NESTING} deep")));
        }
        if schema.is_primitive() {
            return Ok(Self {
                defined,
                leaves: 1,
                form: Form::Leaf(ColumnType::of(schema), None),
                is_map: false,
            });
        }
        let info = schema.get_basic_info();
        let is_list = info.converted_type() == ConvertedType::LIST
            || info.logical_type_ref() == Some(&LogicalType::List);
        let is_map = matches!(info.converted_type(), ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE)
            || info.logical_type_ref() == Some(&LogicalType::Map);
        if let [inner] = schema.get_fields()
            && (is_list || is_map)
            && repetition(inner) == Repetition::REPEATED
        {
            // Old writers repeat the item itself, where today's put a group around it.
            let wraps_item = is_list
                && inner.is_group()
                && matches!(inner.get_fields(), [item] if repetition(item) != Repetition::REPEATED)
                && inner.name() != "array"
                && inner.name() != format!("{}_tuple", schema.name());
            let list = Self::list(above, |inside| match wraps_item {
                true => Self::field(&inner.get_fields()[0], inside),
                false => Self::present(inner, inside),
            });
            return Ok(Self { is_map, ..list? });
        }
        let fields =
            schema.get_fields().iter().map(|field| Ok((field.name().into(), Self::field(field, above)?)));
        let fields: Vec<(_, Self)> = fields.collect::<Result<_>>()?;
        Ok(Self {
            defined,
            leaves: fields.iter().map(|(_, field)| field.leaves).sum(),
            form: Form::Record(fields),
            is_map: false,
        })
    }

    pub fn of_type(&self) -> Type {
        match &self.form {
            Form::Leaf(_, Some(_)) => Type::Auto,
            Form::Leaf(column, None) => column.to_type(),
            Form::List(_, item) => Type::list_of(item.of_type()),
            Form::Record(fields) => {
                Type::Record(fields.iter().map(|(name, field)| (name.to_string(), field.of_type())).collect())
            }
        }
    }

    /// Its type in the file. Of a style it keeps only what does not depend on the file's values.
    pub fn stored_type(&self) -> StoredType {
        match &self.form {
            Form::Leaf(column, style) => {
                let style =
                    style.as_ref().map(|style| AutoStyle { quoted: style.quoted, ..AutoStyle::default() });
                StoredType::Leaf(*column, style)
            }
            Form::List(_, entry) if self.is_map => StoredType::Map(entry.stored_type().into()),
            Form::List(_, item) => StoredType::List(item.stored_type().into()),
            Form::Record(fields) => StoredType::Record(
                fields.iter().map(|(name, field)| (name.to_string(), field.stored_type())).collect(),
            ),
        }
    }

    /// The type and style of each leaf, in the order of the file's columns.
    pub fn leaf_types(&self) -> Vec<(ColumnType, Option<&AutoStyle>)> {
        match &self.form {
            Form::Leaf(column, style) => vec![(*column, style.as_ref())],
            Form::List(_, item) => item.leaf_types(),
            Form::Record(fields) => fields.iter().flat_map(|(_, field)| field.leaf_types()).collect(),
        }
    }

    /// Gives each leaf, in the same order, the style that `style_of` finds for its type.
    pub fn set_styles(&mut self, style_of: &mut dyn FnMut(ColumnType) -> Option<AutoStyle>) {
        match &mut self.form {
            Form::Leaf(column, style) => *style = style_of(*column),
            Form::List(_, item) => item.set_styles(style_of),
            Form::Record(fields) => fields.iter_mut().for_each(|(_, field)| field.set_styles(style_of)),
        }
    }

    /// Takes the next value from this node's leaves. `None` if they run out.
    pub fn take(&self, leaves: &mut [Entries]) -> Option<Value> {
        let Some(first) = leaves.first() else { return Some(Value::Null) };
        let level = first.definition()?;
        let mut skip = |value| {
            leaves.iter_mut().for_each(|leaf| leaf.next += 1);
            Some(value)
        };
        match &self.form {
            _ if level < self.defined => skip(Value::Null),
            Form::List(..) if level == self.defined => skip(Value::list([])),
            Form::Leaf(..) => {
                leaves[0].next += 1;
                Some(leaves[0].values.value(leaves[0].next - 1))
            }
            Form::List(repeated, item) => {
                let mut items = vec![item.take(leaves)?];
                while leaves[0].repetitions.get(leaves[0].next) == Some(repeated) {
                    items.push(item.take(leaves)?);
                }
                Some(Value::List(items.into()))
            }
            Form::Record(fields) => {
                let mut rest = leaves;
                let field = |(name, field): &(Arc<str>, Node)| {
                    Some((name.clone(), field.take(rest.split_off_mut(..field.leaves)?)?))
                };
                fields.iter().map(field).collect::<Option<_>>().map(Value::Record)
            }
        }
    }
}

fn repetition(schema: &Schema) -> Repetition {
    let info = schema.get_basic_info();
    if info.has_repetition() { info.repetition() } else { Repetition::REQUIRED }
}
