//! A Parquet schema as a tree of lists, records and leaves.
//!
//! Parquet stores only leaves. With each entry it keeps two levels: the definition level counts
//! the optional and repeated nodes above it that are present, and the repetition level says
//! which of the lists above it the entry continues.

use std::sync::Arc;

use parquet::basic::{ConvertedType, LogicalType, Repetition};
use parquet::schema::types::Type as Schema;

use crate::data::Type;
use crate::error::{Error, Result};
use crate::formats::column_types::{AutoStyle, ColumnType, StoredType};
use crate::formats::limits::MAX_NESTING;
use crate::formats::parquet::types::column_type;
use crate::formats::read::WantedParts;

#[derive(Clone)]
pub struct Node {
    /// The lowest definition level at which the node is not null.
    pub defined: i16,
    /// How many leaves it has.
    pub leaves: usize,
    pub kind: NodeKind,
    /// Whether it is a map, which is read as a list of records.
    is_map: bool,
}

#[derive(Clone)]
pub enum NodeKind {
    /// It has a style if it loads as `auto`.
    Leaf(ColumnType, Option<AutoStyle>),
    /// The number is the repetition level of the items after the first.
    List(i16, Box<Node>),
    Record(Vec<(Arc<str>, Node)>),
}

/// The counts of the nodes between a node and the root.
#[derive(Clone, Copy, Default)]
struct Ancestors {
    /// How many of them are optional or repeated.
    defined: i16,
    /// How many of them are repeated.
    repeated: i16,
    depth: usize,
}

impl Node {
    fn new(defined: i16, leaves: usize, kind: NodeKind) -> Self {
        Self { defined, leaves, kind, is_map: false }
    }

    pub fn column(schema: &Schema) -> Result<Self> {
        Self::field(schema, Ancestors::default())
    }

    fn field(schema: &Schema, above: Ancestors) -> Result<Self> {
        match repetition(schema) {
            Repetition::REQUIRED => Self::without_repetition(schema, above),
            Repetition::OPTIONAL => {
                Self::without_repetition(schema, Ancestors { defined: above.defined + 1, ..above })
            }
            Repetition::REPEATED => Self::list(above, |inside| Self::without_repetition(schema, inside)),
        }
    }

    fn list(above: Ancestors, item: impl FnOnce(Ancestors) -> Result<Self>) -> Result<Self> {
        let item = item(Ancestors { defined: above.defined + 1, repeated: above.repeated + 1, ..above })?;
        Ok(Self::new(above.defined, item.leaves, NodeKind::List(above.repeated + 1, item.into())))
    }

    /// A node whose own repetition is already counted in `above`.
    fn without_repetition(schema: &Schema, above: Ancestors) -> Result<Self> {
        let defined = above.defined;
        let above = Ancestors { depth: above.depth + 1, ..above };
        if above.depth > MAX_NESTING + 1 {
            return Err(Error::new(format!("values cannot be nested more than {MAX_NESTING} levels deep")));
        }
        if schema.is_primitive() {
            return Ok(Self::new(defined, 1, NodeKind::Leaf(column_type(schema), None)));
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
            // Old writers repeat the item itself. Newer ones repeat a group that holds the item.
            let wraps_item = is_list
                && inner.is_group()
                && matches!(inner.get_fields(), [item] if repetition(item) != Repetition::REPEATED)
                && inner.name() != "array"
                && inner.name() != format!("{}_tuple", schema.name());
            let list = Self::list(above, |inside| {
                if wraps_item {
                    Self::field(&inner.get_fields()[0], inside)
                } else {
                    Self::without_repetition(inner, inside)
                }
            });
            return Ok(Self { is_map, ..list? });
        }
        let fields =
            schema.get_fields().iter().map(|field| Ok((field.name().into(), Self::field(field, above)?)));
        let fields: Vec<(_, Self)> = fields.collect::<Result<_>>()?;
        let leaves = fields.iter().map(|(_, field)| field.leaves).sum();
        Ok(Self::new(defined, leaves, NodeKind::Record(fields)))
    }

    pub fn ty(&self) -> Type {
        self.stored_type().to_type()
    }

    /// The node's type in the file. The parts of a style that depend on the file's values are left out.
    pub fn stored_type(&self) -> StoredType {
        match &self.kind {
            NodeKind::Leaf(column, style) => {
                let style =
                    style.as_ref().map(|style| AutoStyle { quoted: style.quoted, ..AutoStyle::default() });
                StoredType::Leaf(*column, style)
            }
            NodeKind::List(_, entry) if self.is_map => StoredType::Map(entry.stored_type().into()),
            NodeKind::List(_, item) => StoredType::List(item.stored_type().into()),
            NodeKind::Record(fields) => StoredType::Record(
                fields.iter().map(|(name, field)| (name.to_string(), field.stored_type())).collect(),
            ),
        }
    }

    /// The type and style of each leaf, in the order of the file's columns.
    pub fn leaf_types(&self) -> Vec<(ColumnType, Option<&AutoStyle>)> {
        match &self.kind {
            NodeKind::Leaf(column, style) => vec![(*column, style.as_ref())],
            NodeKind::List(_, item) => item.leaf_types(),
            NodeKind::Record(fields) => fields.iter().flat_map(|(_, field)| field.leaf_types()).collect(),
        }
    }

    /// The same node without the fields of records that nothing reads. For each of this node's leaves, it adds
    /// to `is_kept` whether the new node has it.
    pub fn with_only(&self, parts: &WantedParts, is_kept: &mut Vec<bool>) -> Self {
        let (leaves, kind) = match (&self.kind, parts) {
            (NodeKind::List(repeated, item), WantedParts::Items(parts)) => {
                let item = item.with_only(parts, is_kept);
                (item.leaves, NodeKind::List(*repeated, item.into()))
            }
            // Some leaf must stay, because its levels tell which records are null and how long the lists are.
            (NodeKind::Record(fields), WantedParts::Fields(wanted))
                if fields.iter().any(|(name, field)| {
                    field.leaves > 0 && wanted.iter().any(|(other, _)| **other == **name)
                }) =>
            {
                let mut kept = Vec::new();
                for (name, field) in fields {
                    match wanted.iter().find(|(other, _)| **other == **name) {
                        Some((_, parts)) => kept.push((name.clone(), field.with_only(parts, is_kept))),
                        None => is_kept.resize(is_kept.len() + field.leaves, false),
                    }
                }
                (kept.iter().map(|(_, field)| field.leaves).sum(), NodeKind::Record(kept))
            }
            _ => {
                is_kept.resize(is_kept.len() + self.leaves, true);
                return self.clone();
            }
        };
        Self { leaves, kind, ..*self }
    }

    /// Gives each leaf, in the same order, the style that `style_of` finds for its type.
    pub fn set_styles(&mut self, style_of: &mut dyn FnMut(ColumnType) -> Option<AutoStyle>) {
        match &mut self.kind {
            NodeKind::Leaf(column, style) => *style = style_of(*column),
            NodeKind::List(_, item) => item.set_styles(style_of),
            NodeKind::Record(fields) => {
                for (_, field) in fields {
                    field.set_styles(style_of);
                }
            }
        }
    }
}

fn repetition(schema: &Schema) -> Repetition {
    let info = schema.get_basic_info();
    if info.has_repetition() { info.repetition() } else { Repetition::REQUIRED }
}
