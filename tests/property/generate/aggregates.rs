//! Random expressions over a group: aggregates, work on `values`, and folds that do and do not combine.

use mrflow::data::Value;

use super::expressions::{COMPARISONS, SCALARS, binary, call, choice, name, text, whole};
use super::stages::bare;
use super::{Generator, Shape};
use crate::script::Kind::{self, *};
use crate::script::{Expr, Fold, Pipeline, Stage};

impl Generator<'_> {
    /// `load | emit | reduce` over a few keys. Combiners have more special cases than all else together,
    /// and a long script seldom brings enough rows as far as one.
    pub(super) fn classic_job(&mut self) -> Pipeline {
        let (mut job, loaded) = self.load();
        let (key, _) = self.one_of(&loaded, SCALARS, 0);
        let (key, value, ty) = match loaded.kind("n") {
            Some(_) if self.one_in(3) => (name("g"), name("w"), loaded.kind("w").unwrap()),
            Some(ty) => (name("g"), name("n"), ty),
            None => (key, name("offset"), Number),
        };
        if ty != Text && self.one_in(4) {
            let unread = vec![("unread".into(), binary(whole(1), "/", value.clone()))];
            job.stages.push(Stage::Try(Box::new(Stage::Set(unread))));
        }
        job.stages.push(Stage::Emit(key, Some(value)));
        let shape = Shape { is_emitted: true, ..Shape::of(vec![("value".into(), ty)]) };
        // Where all results are optional, a value that is no number may not fail the run.
        let are_optional = self.one_in(3);
        let results = self.several(10, |this| {
            let (result, _) =
                if this.random.bool() { this.fold(&shape) } else { this.on_list(Expr::Values, ty) };
            (
                this.name(),
                if are_optional { this.optional(call("len", [Expr::Values]), result) } else { result },
            )
        });
        job.stages.push(Stage::Reduce { results, keys: vec![bare("key")], is_implied: true });
        job
    }

    pub(super) fn summary(&mut self, shape: &Shape) -> (Expr, Kind) {
        match self.random.u8(..12) {
            0..3 => self.fold(shape),
            3..8 if shape.is_emitted => self.on_list(Expr::Values, shape.kind("value").unwrap()),
            3 | 4 => {
                let (item, kind) = self.one_of(shape, SCALARS, 1);
                self.on_list(Expr::Aggregate("collect", vec![item], Other), kind)
            }
            5 => {
                let [left, right] = [(); 2].map(|()| {
                    let value = self.expression(shape, Number, 1);
                    Expr::Aggregate(self.pick(&["sum", "max", "count", "last"]), vec![value], Number)
                });
                (binary(left, self.pick(&["+", "-"]), right), Number)
            }
            6 => {
                let (value, kind) = self.summary(shape);
                (self.optional(Expr::Aggregate("count", Vec::new(), Number), value), kind)
            }
            _ => self.aggregate(shape),
        }
    }

    /// A value under `try`, or in a branch that is taken only if `size` is large.
    pub(super) fn optional(&mut self, size: Expr, value: Expr) -> Expr {
        if self.random.bool() {
            choice(binary(size, ">", whole(2)), value, Expr::Constant(Value::Null))
        } else {
            call("try", [value])
        }
    }

    pub(super) fn aggregate(&mut self, shape: &Shape) -> (Expr, Kind) {
        match self.random.u8(..10) {
            0 => (Expr::Aggregate("count", Vec::new(), Number), Number),
            1 => {
                let ((value, kind), (rank, _)) =
                    (self.anything(shape), self.one_of(shape, &[Auto, Digits, Text, Number, Float], 1));
                (Expr::Aggregate(self.pick(&["min_by", "max_by"]), vec![value, rank], kind), kind)
            }
            choice => {
                let (value, ty) = if choice < 6 {
                    self.one_of(shape, &[Digits, Number, Number, Float], 1)
                } else {
                    self.anything(shape)
                };
                let (name, kind) = self.aggregate_for(ty);
                (Expr::Aggregate(name, vec![value], kind), kind)
            }
        }
    }

    /// An aggregate that takes values of this kind, and the kind of its result.
    fn aggregate_for(&mut self, ty: Kind) -> (&'static str, Kind) {
        let list = match ty {
            Number => Numbers,
            Text => Texts,
            _ => Other,
        };
        let mut choices = vec![
            ("count", Number),
            ("first", ty),
            ("last", ty),
            ("collect", list),
            ("unique", list),
            ("count_distinct", Number),
        ];
        choices.extend(matches!(ty, Auto | Digits | Text | Number).then_some(("tally", Other)));
        let total = if ty == Float { Float } else { Number };
        match ty {
            Digits | Number | Float => {
                choices.extend([
                    ("sum", total),
                    ("sum", total),
                    ("avg", Float),
                    ("var", Float),
                    ("stddev", Float),
                    ("min", ty),
                    ("max", ty),
                ]);
                choices.extend((ty != Float).then_some(("median", Number)));
            }
            Auto | Text => choices.extend([("min", ty), ("max", ty)]),
            Bool => choices.extend([("any", Bool), ("all", Bool), ("count_if", Number)].repeat(3)),
            _ => {}
        }
        self.pick(&choices)
    }

    /// Work on the list of a group's values, which are of kind `of`.
    fn on_list(&mut self, list: Expr, ty: Kind) -> (Expr, Kind) {
        let (size, is_numeric) = (call("len", [list.clone()]), matches!(ty, Digits | Number));
        match self.random.u8(..10) {
            0 => (size, Number),
            1 if is_numeric => (binary(Expr::Method("sum", vec![list], Number), "/", size), Float),
            2 if is_numeric => {
                let each = binary(name("x"), self.pick(&["*", "+"]), self.constant());
                self.on_list(Expr::Each("map", Box::new([list, each])), Number)
            }
            3 if is_numeric => {
                self.on_list(Expr::Each("filter", Box::new([list, binary(name("x"), ">", whole(1))])), ty)
            }
            4 if is_numeric => {
                let each = binary(whole(7), "//", name("x"));
                self.on_list(Expr::Each("map", Box::new([list, each])), Number)
            }
            4 | 5 => {
                let (value, kind) = self.on_list(list, ty);
                (self.optional(size, value), kind)
            }
            6 | 7 if SCALARS.contains(&ty) => {
                let (start, step, kind) = self.step(name("a"), name("b"), ty, None);
                (Expr::Fold(Box::new(Fold { items: list, over_rows: false, start, step, kind })), kind)
            }
            _ => {
                let (method, kind) = self.aggregate_for(ty);
                (Expr::Method(method, vec![list], kind), kind)
            }
        }
    }

    fn fold(&mut self, shape: &Shape) -> (Expr, Kind) {
        let (items, start, step, kind) = if self.random.bool() {
            let has_start = self.random.bool();
            let (mut items, mut starts, mut steps) = (Vec::new(), Vec::new(), Vec::new());
            for field in ["p", "q", "r"].into_iter().take(self.random.usize(1..4)) {
                let ty = self.pick(&[Number, Number, Number, Text, Bool, Numbers]);
                let [state, item] = ["a", "b"].map(|record| Expr::Member(Box::new(name(record)), field));
                let (start, step, _) = self.step(state, item, ty, Some(has_start));
                items.push((field.to_string(), self.expression(shape, ty, 1)));
                starts.extend(start.map(|start| (field.to_string(), start)));
                steps.push((field.to_string(), step));
            }
            let mut items = Expr::Record(items);
            if self.one_in(3) {
                items = choice(self.expression(shape, Bool, 0), items, Expr::Constant(Value::Null));
            }
            (items, has_start.then_some(Expr::Record(starts)), Expr::Record(steps), Other)
        } else {
            let (mut items, mut ty) =
                self.one_of(shape, &[Auto, Digits, Number, Number, Float, Text, Bool, Numbers], 1);
            if ty == Number && self.random.bool() {
                // Only what is known to be whole may be multiplied in any order.
                (items, ty) = (binary(call("floor", [items]), "%", whole(4)), Number);
            }
            let (start, step, kind) = self.step(name("a"), name("b"), ty, None);
            (items, start, step, kind)
        };
        (Expr::Fold(Box::new(Fold { items, over_rows: true, start, step, kind })), kind)
    }

    /// A fold's start, its step and the kind of its state, for items of kind `of`.
    fn step(
        &mut self,
        state: Expr,
        item: Expr,
        ty: Kind,
        has_start: Option<bool>,
    ) -> (Option<Expr>, Expr, Kind) {
        // An `auto` can only be a field, so a fold that is to keep one must start with null.
        let is_null = has_start.is_none() && matches!(ty, Auto | Digits | Number | Text) && self.one_in(4);
        let has_start = !is_null && has_start.unwrap_or_else(|| self.random.bool()) && ty != Auto;
        let start = (has_start || is_null).then(|| match ty {
            _ if is_null => Expr::Constant(Value::Null),
            Text => text(self.pick(&["", "b"])),
            Bool => Expr::Constant(Value::Bool(self.random.bool())),
            Numbers => Expr::List(vec![whole(0)]),
            Float => call("float", [self.constant()]),
            _ => self.constant(),
        });
        // With a start, the step may do as it likes with the item before it meets the state.
        let item = match ty {
            Digits if has_start => call("number", [item]),
            Number if has_start && self.one_in(3) => binary(item, self.pick(&["*", "%"]), whole(3)),
            _ => item,
        };
        let ty = if ty == Digits && has_start { Number } else { ty };
        let mut either_way =
            || if self.random.bool() { [state.clone(), item.clone()] } else { [item.clone(), state.clone()] };
        let ([left, right], [then, otherwise]) = (either_way(), either_way());
        let total = if ty == Float { Float } else { Number };
        let (step, kind) = match (ty, self.random.u8(..10)) {
            (Bool, _) => (binary(left, self.pick(&["and", "or", "and", "or", "!="]), right), Bool),
            (Numbers, _) => (binary(left, "+", right), Numbers),
            (_, 0..3) => (choice(binary(left, self.pick(COMPARISONS), right), then, otherwise), ty),
            (_, 3 | 4) => (call(self.pick(&["least", "greatest"]), [left, right]), ty),
            (Auto | Text, 5..8) => (call("concat", [state, text("+"), item]), Text),
            (Auto | Text, _) => (call("concat", [left, right]), Text),
            (_, 5) => (binary(left, "-", right), total),
            (_, 6 | 7) => (binary(left, "*", right), total),
            _ => (binary(left, "+", right), total),
        };
        (start, step, kind)
    }
}
