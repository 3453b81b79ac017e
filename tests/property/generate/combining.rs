//! Random stages that hold another pipeline: joins, unions and loops.

use super::expressions::{SCALARS, binary, name, size_of};
use super::stages::bare;
use super::{Generator, Key, Shape};
use crate::script::Kind::{self, *};
use crate::script::{JoinKey, Pipeline, Stage, Until};

const INEQUALITIES: &[&str] = &["<", "<=", ">", ">="];

impl Generator<'_> {
    fn other_side(&mut self, depth: usize) -> (Pipeline, Shape) {
        let length = self.pick(&[0, 0, 1, 2]);
        self.pipeline(length, depth)
    }

    /// Joins and other stages across rows, and then filters that the optimizer may move below them.
    pub(super) fn filters_after_jobs(&mut self) -> Pipeline {
        let (mut pipeline, mut shape) = self.source(1);
        for _ in 0..self.random.usize(1..4) {
            match self.random.u8(..6) {
                0 => pipeline.stages.push(self.union(&mut shape, 0)),
                1 => pipeline.stages.extend(self.stage(&mut shape, 0)),
                _ => pipeline.stages.push(self.join(&mut shape, 0)),
            }
            shape.has_place = false;
        }
        for _ in 0..self.random.usize(1..3) {
            let [a, b, c, d] = [(); 4].map(|()| self.expression(&shape, Bool, 1));
            let condition = match self.random.u8(..4) {
                0 => binary(a, "and", b),
                // The optimizer may make these a part of a join.
                2 if let Some(first) = self.inequality(&shape) => {
                    binary(first, "and", self.inequality(&shape).unwrap_or(b))
                }
                1 => binary(binary(a, "and", b), "or", binary(c, "and", d)),
                _ => a,
            };
            pipeline.stages.push(Stage::Where(condition));
        }
        pipeline
    }

    /// Compares a field from the first half of the row with one from the second.
    fn inequality(&mut self, shape: &Shape) -> Option<crate::script::Expr> {
        let (first, second) = shape.fields.split_at(shape.fields.len() / 2);
        let (left, _) = self.field(&Shape::of(first.into()), &[Digits, Number, Float])?;
        let (right, _) = self.field(&Shape::of(second.into()), &[Digits, Number, Float])?;
        Some(binary(name(&left), self.pick(INEQUALITIES), name(&right)))
    }

    pub(super) fn join(&mut self, shape: &mut Shape, depth: usize) -> Stage {
        let mut kind = self.pick(&["", "", "left", "full", "semi", "anti", "cross"]);
        let (mut right, mut other) = self.other_side(depth);
        let is_filter = matches!(kind, "semi" | "anti");
        let mut on = Vec::new();
        if is_filter && self.one_in(3) && self.reshape(&mut right, &other, shape, true).is_some() {
            return Stage::Join { kind, right, on, bounds: Vec::new() };
        }
        let (is_by_name, mut items, mut fields) = (self.random.bool(), Vec::new(), Vec::new());
        for _ in 0..if kind == "cross" { 0 } else { self.pick(&[1, 1, 2]) } {
            let Some((left, mine)) = self.field(shape, SCALARS) else { break };
            let Some((value, theirs)) = self.counterpart(&other, &left, mine, is_by_name) else { continue };
            if on.iter().all(|key: &JoinKey| key.left != left) {
                let right = if is_by_name { left.clone() } else { self.name() };
                items.push((right.clone(), value));
                fields.push((right.clone(), theirs));
                on.push(JoinKey { left, right, kind: common(mine, theirs) });
            }
        }
        let key_fields = fields.len();
        let mut bounds = Vec::new();
        for _ in 0..if kind == "cross" { 0 } else { self.pick(&[0, 0, 0, 1, 1, 2, 2, 3]) } {
            let Some((left, mine)) = self.field(shape, &[Digits, Digits, Number, Number, Float, Text, Auto])
            else {
                break;
            };
            let Some((value, theirs)) = self.counterpart(&other, &left, mine, false) else { continue };
            let right = self.name();
            items.push((right.clone(), value));
            fields.push((right.clone(), theirs));
            bounds.push((JoinKey { left, right, kind: common(mine, theirs) }, self.pick(INEQUALITIES)));
        }
        if !bounds.is_empty() && !is_by_name && self.random.bool() {
            on.clear();
        }
        kind = match kind {
            _ if on.is_empty() && bounds.is_empty() => "cross",
            "" if !bounds.is_empty() && self.random.bool() => "asof",
            "left" if !bounds.is_empty() && self.random.bool() => "left asof",
            _ => kind,
        };
        // One clash of names gets `_right`; a second would have no name left.
        other.fields.retain(|(field, _)| {
            !field.ends_with("_right") && shape.kind(&format!("{field}_right")).is_none()
        });
        other.fields.retain(|(field, _)| on.iter().all(|key| key.right != *field));
        other.fields.truncate(3);
        items.extend(other.fields.iter().map(|(field, _)| bare(field)));
        if items.is_empty() {
            return Stage::Where(self.expression(shape, Bool, 0));
        }
        right.stages.push(Stage::Map(items));
        if !matches!(kind, "semi" | "anti") {
            let added = fields.into_iter().skip(if is_by_name { key_fields } else { 0 }).chain(other.fields);
            let added: Vec<_> = added
                .map(|(field, ty)| (if shape.kind(&field).is_some() { field + "_right" } else { field }, ty))
                .collect();
            shape.fields.extend(added);
        }
        (shape.key, shape.is_emitted) = (Key::Unclear, false);
        Stage::Join { kind, right, on, bounds }
    }

    /// A value in the other rows to set against a field of this kind, or of just this kind if `is_strict`.
    fn counterpart(
        &mut self,
        other: &Shape,
        field: &str,
        kind: Kind,
        is_strict: bool,
    ) -> Option<(crate::script::Expr, Kind)> {
        let kinds: &[Kind] = match kind {
            _ if is_strict => &[kind],
            Auto | Text => &[Auto, Text],
            Digits | Number => &[Digits, Number],
            Float => &[Number, Float],
            _ => &[kind],
        };
        match other.kind(field) {
            _ if kind == Other => None,
            Some(theirs) if kinds.contains(&theirs) && !self.one_in(4) => Some((name(field), theirs)),
            _ if is_strict && matches!(kind, Auto | Digits) => {
                self.field(other, kinds).map(|(field, kind)| (name(&field), kind))
            }
            _ => Some(self.one_of(other, kinds, 1)),
        }
    }

    /// Gives other rows the fields of `wanted`, in any order. The result is their kinds, in `wanted`'s order.
    fn reshape(
        &mut self,
        rows: &mut Pipeline,
        other: &Shape,
        wanted: &Shape,
        is_strict: bool,
    ) -> Option<Vec<Kind>> {
        let made = wanted.fields.iter().map(|(field, kind)| {
            self.counterpart(other, field, *kind, is_strict)
                .map(|(value, kind)| ((field.clone(), value), kind))
        });
        let (mut items, kinds): (Vec<_>, _) = made.collect::<Option<_>>()?;
        self.random.shuffle(&mut items);
        rows.stages.push(Stage::Map(items));
        Some(kinds)
    }

    pub(super) fn union(&mut self, shape: &mut Shape, depth: usize) -> Stage {
        if shape.fields.iter().any(|(_, kind)| *kind == Other) {
            return self.ordering(shape);
        }
        let (mut rows, other) = self.other_side(depth);
        let kinds = self.reshape(&mut rows, &other, shape, false).unwrap();
        shape.fields.iter_mut().zip(kinds).for_each(|((_, mine), theirs)| *mine = common(*mine, theirs));
        (shape.key, shape.is_emitted) = (Key::Unclear, false);
        Stage::Union(rows, shape.fields.iter().map(|(_, kind)| *kind).collect())
    }

    pub(super) fn repeat(&mut self, shape: &mut Shape) -> Stage {
        *shape = Shape { key: Key::Unclear, ..Shape::of(shape.fields.clone()) };
        let previous = self.name();
        let stages = self.several(3, |this| match this.random.u8(..7) {
            0 => Stage::Where(this.expression(shape, Bool, 1)),
            1 => Stage::Distinct(Vec::new()),
            2 => {
                Stage::Union(Pipeline::from(&previous), shape.fields.iter().map(|(_, kind)| *kind).collect())
            }
            3 => {
                let right = Pipeline { stages: vec![this.ordering(shape)], ..Pipeline::from(&previous) };
                Stage::Join { kind: this.pick(&["semi", "anti"]), right, on: Vec::new(), bounds: Vec::new() }
            }
            4 | 5 if let Some((field, kind)) = this.field(shape, &[Number, Text, Float, Bool]) => {
                Stage::Set(vec![(field, this.expression(shape, kind, 1))])
            }
            _ => this.ordering(shape),
        });
        let (times, until) = match self.random.u8(..4) {
            0 => (4, Until::Stable),
            1 => (
                4,
                Until::Holds(binary(
                    size_of(Pipeline::from(&"next".to_string())),
                    ">=",
                    size_of(Pipeline::from(&previous)),
                )),
            ),
            _ => (self.random.usize(1..4), Until::Done),
        };
        Stage::Repeat { times, body: Pipeline { stages, ..Pipeline::from(&previous) }, name: previous, until }
    }
}

/// The kind that two kinds which can meet turn into.
fn common(left: Kind, right: Kind) -> Kind {
    [Float, Number, Text].into_iter().find(|kind| [left, right].contains(kind)).unwrap_or(left)
}
