//! Random stages on one table. Each changes the shape to what it gives.

use mrflow::data::Value;

use super::expressions::{SCALARS, binary, call, name, whole};
use super::{Generator, Key, Shape};
use crate::inputs::WORDS;
use crate::script::Kind::{self, *};
use crate::script::{Expr, Item, Partition, Rank, Stage};

type Fields = Vec<(String, Kind)>;

pub fn bare(field: &str) -> Item {
    (field.into(), name(field))
}

impl Generator<'_> {
    pub(super) fn stage(&mut self, shape: &mut Shape, depth: usize) -> Vec<Stage> {
        let stage = match self.random.u8(..28) {
            0..8 => {
                let stage = self.row_stage(shape);
                return vec![if matches!(stage, Stage::Drop(_)) { stage } else { self.perhaps_tried(stage) }];
            }
            8 | 9 => return vec![self.emit(shape), self.reduce(shape, None)],
            10..13 if depth > 0 => self.join(shape, depth - 1),
            13 if depth > 0 => self.union(shape, depth - 1),
            14 if depth > 0 => self.repeat(shape),
            15..17 => self.window(shape),
            17 => {
                let fields = if self.random.bool() { Vec::new() } else { self.some_fields(shape) };
                let names = fields.iter().map(|(name, _)| name.clone()).collect();
                *shape = Shape::of(if fields.is_empty() { shape.fields.clone() } else { fields });
                Stage::Distinct(names)
            }
            26 => return self.ranking(shape),
            27 => self.window(shape),
            18..22 => self.ordering(shape),
            _ => self.reduce(shape, None),
        };
        shape.has_place = false;
        vec![if self.random.bool() { stage } else { self.perhaps_tried(stage) }]
    }

    pub(super) fn perhaps_tried(&mut self, stage: Stage) -> Stage {
        if self.one_in(4) { Stage::Try(Box::new(stage)) } else { stage }
    }

    fn row_stage(&mut self, shape: &mut Shape) -> Stage {
        match self.random.u8(..10) {
            0 if let Some((field, _)) = self.field(shape, &[Text, Auto]) => self.split(shape, field),
            1 | 2 => {
                let kept = self.some_fields(shape);
                let (made, fields) = self.items(2, |this| this.anything(shape));
                let items = kept.iter().map(|(field, _)| bare(field)).chain(made).collect();
                shape.keep([kept, fields].concat());
                Stage::Map(items)
            }
            3..5 => {
                let (mut items, mut fields) = self.items(2, |this| this.anything(shape));
                if self.one_in(3) {
                    let replaced = self.random.usize(..shape.fields.len());
                    items[0].0 = shape.fields[replaced].0.clone();
                    shape.fields[replaced].1 = fields.remove(0).1;
                }
                shape.fields.extend(fields);
                Stage::Set(items)
            }
            5 if shape.fields.len() > 1 => {
                let mut fields = shape.fields.clone();
                let (dropped, _) = fields.remove(self.random.usize(..fields.len()));
                shape.keep(fields);
                Stage::Drop(dropped)
            }
            6 => {
                let ((list, kind), item) = (self.one_of(shape, &[Numbers, Texts], 2), self.name());
                shape.fields.push((item.clone(), if kind == Numbers { Number } else { Text }));
                shape.key = Key::Unclear;
                Stage::Explode(list, item)
            }
            7 => self.emit(shape),
            _ => Stage::Where(self.expression(shape, Bool, 2)),
        }
    }

    pub(super) fn split(&mut self, shape: &mut Shape, field: String) -> Stage {
        let name = if shape.kind("key").is_none() { "key".into() } else { self.name() };
        let fields = shape
            .fields
            .iter()
            .map(|old| if old.0 == field { (name.clone(), Text) } else { old.clone() })
            .collect();
        shape.keep(fields);
        (shape.key, shape.is_emitted) = (Key::Field(name.clone()), false);
        Stage::Split { field, separator: self.pick(&[None, None, Some(" "), Some(","), Some("_b")]), name }
    }

    fn emit(&mut self, shape: &mut Shape) -> Stage {
        let (key, key_kind) = self.one_of(shape, SCALARS, 1);
        let value =
            (!self.one_in(5)).then(|| self.one_of(shape, &[Digits, Number, Number, Float, Text, Bool], 1));
        shape.fields = vec![
            ("key".into(), key_kind),
            ("value".into(), value.as_ref().map_or(Number, |(_, kind)| *kind)),
        ];
        (shape.key, shape.is_emitted) = (Key::Field("key".into()), true);
        Stage::Emit(key, value.map(|(value, _)| value))
    }

    /// A few new fields.
    fn items(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> (Expr, Kind)) -> (Vec<Item>, Fields) {
        let made = self.several(most, |this| (this.name(), make(this)));
        made.into_iter().map(|(name, (value, kind))| ((name.clone(), value), (name, kind))).unzip()
    }

    fn some_fields(&mut self, shape: &Shape) -> Fields {
        let mut fields = shape.fields.clone();
        self.random.shuffle(&mut fields);
        fields.truncate(self.pick(&[1, 1, 2, 3]));
        fields
    }

    /// Keys to group by, if any.
    fn keys(&mut self, shape: &Shape) -> (Vec<Item>, Fields) {
        match self.random.u8(..8) {
            0 | 1 => Default::default(),
            2 | 3 => self.items(2, |this| this.anything(shape)),
            4 if let Some(kind) = shape.kind("g") => (vec![bare("g")], vec![("g".into(), kind)]),
            _ => self.some_fields(shape).into_iter().map(|field| (bare(&field.0), field)).unzip(),
        }
    }

    fn reduce(&mut self, shape: &mut Shape, by: Option<&str>) -> Stage {
        let is_implied = by.is_none()
            && shape.key != Key::Unclear
            && self.one_in(if shape.key == Key::Nothing { 6 } else { 2 });
        let mut visible = shape.clone();
        let (keys, key_fields) = match (by, &shape.key) {
            (Some(key), _) => (vec![bare(key)], vec![(key.to_string(), shape.kind(key).unwrap())]),
            (None, Key::Field(key)) if is_implied => {
                // To aggregate the key itself, a script has to say `by`.
                visible.fields.retain(|(field, _)| field != key);
                visible.is_emitted &= key != "value";
                (vec![bare(key)], vec![(key.clone(), shape.kind(key).unwrap())])
            }
            _ if is_implied => Default::default(),
            _ => self.keys(shape),
        };
        let (mut results, mut fields) = self.items(4, |this| this.summary(&visible));
        if let [(result, Expr::Aggregate(short @ ("count" | "sum" | "min" | "max" | "avg"), ..))] =
            &mut results[..]
            && shape.kind(short).is_none()
        {
            (*result, fields[0].0) = (short.to_string(), short.to_string());
        }
        *shape = Shape::of([key_fields, fields].concat());
        Stage::Reduce { results, keys, is_implied }
    }

    /// `set … per` or `scan`.
    fn window(&mut self, shape: &mut Shape) -> Stage {
        let (is_scan, (keys, _)) = (self.random.bool(), self.keys(shape));
        let (items, fields) = self.items(3, |this| match this.random.u8(..9) {
            0 | 1 if is_scan => {
                let ((value, kind), rows) = (this.anything(shape), this.random.usize(1..4));
                let value = Box::new(value);
                (
                    this.pick(&[
                        Expr::Lag(value.clone(), rows),
                        Expr::Lead(value.clone(), rows),
                        Expr::Fill(value),
                    ]),
                    kind,
                )
            }
            5..8 if is_scan => {
                let (value, kind) = if this.one_in(3) { this.summary(shape) } else { this.aggregate(shape) };
                (Expr::Over(Box::new(value), this.pick(&[1, 2, 3, 7])), kind)
            }
            2 => (
                binary(
                    this.numeric(shape, 0),
                    "-",
                    Expr::Aggregate("sum", vec![this.numeric(shape, 1)], Number),
                ),
                Number,
            ),
            3 => this.summary(shape),
            4 => {
                let (size, (value, kind)) = (this.expression(shape, Number, 0), this.aggregate(shape));
                (this.optional(size, value), kind)
            }
            _ => this.aggregate(shape),
        });
        shape.fields.extend(fields);
        if is_scan { Stage::Scan(items, keys) } else { Stage::SetPer(items, keys) }
    }

    /// Ranks a new field, which the rows may be sorted by.
    fn ranking(&mut self, shape: &mut Shape) -> Vec<Stage> {
        let (field, (value, kind), (keys, _)) =
            (self.name(), self.one_of(shape, SCALARS, 1), self.keys(&Shape::of(shape.fields.clone())));
        let mut stages = vec![Stage::Set(vec![(field.clone(), value)])];
        let is_sorted = self.random.bool();
        let descends = is_sorted && self.random.bool();
        if is_sorted {
            stages.push(Stage::Sort(vec![(name(&field), descends)]));
        }
        let (items, fields) = self.items(2, |this| {
            let is_implied = is_sorted && this.random.bool();
            (
                Expr::Rank(Rank { is_dense: this.random.bool(), field: field.clone(), descends, is_implied }),
                Number,
            )
        });
        stages.push(Stage::Scan(items, keys));
        shape.fields.extend([(field, kind)].into_iter().chain(fields));
        shape.has_place = false;
        stages
    }

    /// `sort`, `take` or `top`, none of which changes the fields.
    pub(super) fn ordering(&mut self, shape: &Shape) -> Stage {
        let (count, (keys, _)) = (self.pick(&[0, 1, 1, 2, 3, 10, 1500]), self.keys(shape));
        match self.random.u8(..4) {
            0 => {
                self.is_lazy |= keys.is_empty() || count == 0;
                Stage::Take(count, keys)
            }
            1 => {
                Stage::Top(count, self.one_of(shape, &[Auto, Digits, Digits, Text, Number, Float], 1).0, keys)
            }
            _ => Stage::Sort(self.several(3, |this| (this.anything(shape).0, this.random.bool()))),
        }
    }

    /// The stages that label rows with parts, before or after a last stage across rows.
    pub(super) fn partitioned(&mut self, shape: &mut Shape) -> Vec<Stage> {
        let (key, (mut value, kind)) = (self.name(), self.one_of(shape, &[Auto, Digits, Text, Number], 1));
        if kind == Number {
            value = call("floor", [value]);
        }
        let mut stages = vec![Stage::Set(vec![(key.clone(), value)])];
        shape.fields.push((key.clone(), kind));
        let parts = self.random.usize(1..5);
        let partition = match self.random.u8(..6) {
            0 => Partition::Runs(parts),
            1 => Partition::Each(key.clone()),
            2 if kind != Number => {
                Partition::Match(key.clone(), WORDS[..parts].iter().map(|word| Value::text(word)).collect())
            }
            3 => Partition::Numbered(
                binary(call("len", [call("concat", [name(&key)])]), "%", whole(3)),
                parts + 1,
            ),
            _ => Partition::Modulo(key.clone(), parts),
        };
        let is_early = !matches!(partition, Partition::Runs(_)) && self.random.bool();
        match self.random.u8(..3) {
            0 => stages.push(self.reduce(shape, Some(&key))),
            1 => stages.push(Stage::Sort(vec![(self.anything(shape).0, self.random.bool())])),
            _ => {}
        }
        stages.insert(if is_early { 1 } else { stages.len() }, Stage::Partition(partition));
        // In a list, an `auto` is written as its file had it, which the naive run does not remember.
        let scalars = shape.fields.iter().filter(|(_, kind)| *kind != Other).map(|(field, _)| bare(field));
        stages.push(Stage::Map(scalars.chain([("one".into(), whole(1))]).collect()));
        stages
    }
}
