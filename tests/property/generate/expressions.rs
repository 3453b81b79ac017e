//! Random expressions of a wanted kind.

use mrflow::data::{Number, Value};

use super::{Generator, Shape};
use crate::inputs::WORDS;
use crate::script::Kind::{self, *};
use crate::script::{Expr, Pipeline, Stage};

pub const SCALARS: &[Kind] = &[Auto, Digits, Text, Number, Float, Bool];
pub const COMPARISONS: &[&str] = &["<", "<=", ">", ">="];

pub fn name(name: &str) -> Expr {
    Expr::Name(name.into())
}

pub fn whole(whole: i64) -> Expr {
    Expr::Constant(Value::integer(whole))
}

pub fn text(text: &str) -> Expr {
    Expr::Constant(Value::text(text))
}

pub fn binary(left: Expr, operator: &'static str, right: Expr) -> Expr {
    Expr::Binary(operator, Box::new([left, right]))
}

pub fn choice(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
    Expr::If(Box::new([condition, then, otherwise]))
}

pub fn call(function: &'static str, operands: impl Into<Vec<Expr>>) -> Expr {
    Expr::Call(function, operands.into())
}

/// `(rows | count overall)`.
pub fn size_of(mut rows: Pipeline) -> Expr {
    let results = vec![("count".into(), Expr::Aggregate("count", Vec::new(), Number))];
    rows.stages.push(Stage::Reduce { results, keys: Vec::new(), is_implied: false });
    Expr::Scalar(Box::new(rows))
}

impl Generator<'_> {
    pub(super) fn field(&mut self, shape: &Shape, kinds: &[Kind]) -> Option<(String, Kind)> {
        let fitting: Vec<_> = shape.fields.iter().filter(|(_, kind)| kinds.contains(kind)).collect();
        self.random.choice(fitting).cloned()
    }

    /// Mostly a field of one of these kinds, or else something worked out.
    pub(super) fn one_of(&mut self, shape: &Shape, kinds: &[Kind], depth: usize) -> (Expr, Kind) {
        match self.field(shape, kinds) {
            Some((field, kind)) if depth == 0 || !self.one_in(3) => (name(&field), kind),
            _ => {
                let made: Vec<_> =
                    kinds.iter().copied().filter(|kind| !matches!(kind, Auto | Digits | Other)).collect();
                let kind = self.pick(&made);
                (self.expression(shape, kind, depth), kind)
            }
        }
    }

    /// A value of any kind.
    pub(super) fn anything(&mut self, shape: &Shape) -> (Expr, Kind) {
        self.one_of(shape, &[SCALARS, &[Number, Text, Numbers, Texts, Other]].concat(), 2)
    }

    /// An `auto` can only be a field, so the shape must have one if that is what is wanted.
    pub(super) fn expression(&mut self, shape: &Shape, kind: Kind, depth: usize) -> Expr {
        if let Some((field, _)) = self.field(shape, &[kind])
            && (depth == 0 || matches!(kind, Auto | Digits | Other) || self.one_in(3))
        {
            return name(&field);
        }
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(shape, kind) };
        let alike = |this: &mut Self| this.expression(shape, kind, depth);
        match (self.random.u8(..14), kind) {
            (0, _) => choice(self.expression(shape, Bool, depth), alike(self), alike(self)),
            (1, _) => choice(self.expression(shape, Bool, depth), alike(self), Expr::Constant(Value::Null)),
            (2, _) => binary(alike(self), "??", alike(self)),
            (3, _) => call("try", [self.expression(shape, kind, depth + 1)]),
            (_, Number) => self.number(shape, depth),
            (_, Float) => match self.random.u8(..3) {
                0 => binary(
                    alike(self),
                    self.pick(&["+", "-", "*"]),
                    self.one_of(shape, &[Digits, Number, Float], depth).0,
                ),
                _ => binary(self.numeric(shape, depth), "/", self.divisor(shape)),
            },
            (_, Text) => self.text(shape, depth),
            (_, Bool) => self.condition(shape, depth),
            (4..7, _) => {
                let item = if kind == Numbers { Number } else { Text };
                Expr::List(self.several(3, |this| this.expression(shape, item, depth)))
            }
            (7, _) => binary(alike(self), "+", alike(self)),
            (8, _) => Expr::Method("take", vec![alike(self), whole(self.random.i64(0..3))], kind),
            (9, _) => Expr::Method(self.pick(&["sort", "reverse"]), vec![alike(self)], kind),
            (_, Numbers) if self.random.bool() => {
                Expr::Each("filter", Box::new([alike(self), binary(name("x"), ">", self.numeric(shape, 0))]))
            }
            (_, Numbers) => {
                Expr::Each("map", Box::new([self.expression(shape, Texts, depth), call("len", [name("x")])]))
            }
            _ => call("split", [self.wording(shape, depth), text(self.pick(&["_", " ", "a"]))]),
        }
    }

    fn leaf(&mut self, shape: &Shape, kind: Kind) -> Expr {
        let source = self.field(shape, &[Auto, Digits, Text, Number]);
        let wording = source.map_or(call("text", [text("a b")]), |(field, _)| call("text", [name(&field)]));
        match kind {
            Number => match self.field(shape, &[Digits]) {
                Some((field, _)) => call("number", [name(&field)]),
                None => call("len", [wording]),
            },
            Float => call("float", [self.numeric(shape, 0)]),
            Text => wording,
            Bool => binary(self.numeric(shape, 0), self.pick(COMPARISONS), self.constant()),
            Numbers => Expr::List(vec![self.expression(shape, Number, 0), self.constant()]),
            _ => call("split", [wording, text("_")]),
        }
    }

    pub(super) fn constant(&mut self) -> Expr {
        let (mantissa, scale) = self.pick(&[(0, 0), (1, 0), (2, 0), (7, 0), (-1, 0), (15, 1), (25, 2)]);
        Expr::Constant(Value::Number(Number::from_scaled(mantissa, scale)))
    }

    pub(super) fn numeric(&mut self, shape: &Shape, depth: usize) -> Expr {
        self.one_of(shape, &[Digits, Number], depth).0
    }

    fn wording(&mut self, shape: &Shape, depth: usize) -> Expr {
        self.one_of(shape, &[Auto, Text], depth).0
    }

    /// Now and then one that may be zero.
    fn divisor(&mut self, shape: &Shape) -> Expr {
        if self.one_in(8) { self.numeric(shape, 0) } else { whole(self.pick(&[2, 3, 7, -4])) }
    }

    fn number(&mut self, shape: &Shape, depth: usize) -> Expr {
        match self.random.u8(..16) {
            0 | 1 => binary(self.numeric(shape, depth), self.pick(&["+", "-", "*"]), self.constant()),
            2 | 3 => binary(self.numeric(shape, depth), self.pick(&["//", "%"]), self.divisor(shape)),
            4 => call("len", [self.one_of(shape, &[Text, Numbers, Texts], depth).0]),
            5 => call("floor", [self.numeric(shape, depth)]),
            6 => call("round", [self.one_of(shape, &[Digits, Number, Float], depth).0, whole(1)]),
            7 => call("hash", [self.wording(shape, depth)]),
            8 => Expr::Method(
                self.pick(&["sum", "max", "count", "first"]),
                vec![self.expression(shape, Numbers, depth)],
                Number,
            ),
            9 => Expr::Index(Box::new(self.expression(shape, Numbers, depth)), self.pick(&[0, -1, 1])),
            10 => call(
                self.pick(&["least", "greatest"]),
                [self.expression(shape, Number, depth), self.constant()],
            ),
            11 | 12 if shape.has_place => name(self.pick(&["offset", "line_number"])),
            13 if !self.lets.is_empty() && self.most_rows < 100 => {
                self.is_lazy = true;
                size_of(self.named_rows().0)
            }
            _ => binary(self.numeric(shape, depth), self.pick(&["+", "-", "*"]), self.numeric(shape, depth)),
        }
    }

    fn text(&mut self, shape: &Shape, depth: usize) -> Expr {
        match self.random.u8(..6) {
            0 => call("lower", [self.wording(shape, depth)]),
            1 => {
                call("concat", [self.wording(shape, depth), text("_"), self.one_of(shape, SCALARS, depth).0])
            }
            2 => Expr::Method("join", vec![self.expression(shape, Texts, depth), text("-")], Text),
            3 if shape.has_place => call("basename", [name("file")]),
            4 => call("text", [self.one_of(shape, SCALARS, depth).0]),
            _ => Expr::Slice(
                Box::new(self.expression(shape, Text, depth)),
                self.random.usize(0..2),
                self.pick(&[1, 2, 16]),
            ),
        }
    }

    fn condition(&mut self, shape: &Shape, depth: usize) -> Expr {
        let (equality, any) =
            (self.pick(&["==", "!=", "!="]), self.pick(&[COMPARISONS, &["==", "!="]].concat()));
        match self.random.u8(..12) {
            0 | 1 => binary(
                self.expression(shape, Bool, depth),
                self.pick(&["and", "or"]),
                self.expression(shape, Bool, depth),
            ),
            2 => call("not", [self.expression(shape, Bool, depth)]),
            3 => binary(self.one_of(shape, SCALARS, depth).0, equality, Expr::Constant(Value::Null)),
            4 => binary(self.wording(shape, depth), equality, text(self.pick(WORDS))),
            5 => binary(self.wording(shape, depth), any, self.wording(shape, depth)),
            6 => binary(
                self.wording(shape, depth),
                "in",
                Expr::List(self.several(4, |this| text(this.pick(WORDS)))),
            ),
            7 => call("contains", [self.wording(shape, depth), text(self.pick(&["a", "_", "1"]))]),
            8 | 9 => {
                binary(self.numeric(shape, depth), any, self.one_of(shape, &[Digits, Number, Float], depth).0)
            }
            _ => binary(self.numeric(shape, depth), any, self.constant()),
        }
    }
}
