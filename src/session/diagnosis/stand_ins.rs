//! Says what is still known about the rows after a stage that has a mistake. A *stand-in* is a stage without
//! mistakes that gives the same fields.

use super::doubts::{GuessedTypes, Guesses};
use super::findings::Function;
use super::probes::Remainder;
use super::trees::{fill_holes, has_hole, last_stage, made_up_rows, mentions, null, pipeline};
use crate::data::Value;
use crate::error::Span;
use crate::plan::Names;
use crate::syntax::parts::{Part, is_local};
use crate::syntax::tree::{
    Expr, ExprKind, Grouping, Item, JoinKind, Name, ReducerOutput, SortKey, Stage, StageKind,
};

/// A pipeline that has no mistakes and no holes.
#[derive(Clone)]
pub struct Rows {
    pub source: Expr,
    pub stages: Vec<Stage>,
    pub guesses: Guesses,
}

impl Rows {
    pub fn new(source: Expr) -> Self {
        Self { source, stages: Vec::new(), guesses: Guesses::default() }
    }

    pub fn into_expr(self) -> Expr {
        if self.stages.is_empty() { self.source } else { pipeline(self.source, self.stages) }
    }

    pub fn followed_by(&self, stages: &[Stage]) -> Expr {
        pipeline(self.source.clone(), [&self.stages, stages].concat())
    }

    /// The rows after a stage that has no mistake, or that can be bound with its holes.
    pub fn after(mut self, mut stage: Stage, has_holes: bool) -> Self {
        let guessed = &mut self.guesses.types;
        match &mut stage.kind {
            // An end gives no rows, and a `combine` cannot be bound without its `reduce`.
            kind if kind.is_end() || matches!(kind, StageKind::Combine(_)) => return self,
            _ if !has_holes && *guessed == GuessedTypes::None => {}
            kind if keeps_fields(kind) || matches!(kind, StageKind::Drop(_)) => {}
            StageKind::Map(items) | StageKind::Set { items, .. } | StageKind::Scan { items, .. } => {
                let before = guessed.clone();
                for Item { name, value } in items {
                    match name {
                        _ if !mentions(value, |name| name.is_empty() || before.covers(name)) => {}
                        Some(name) => guessed.add([name.text.clone()]),
                        None if matches!(value.kind, ExprKind::Name(_)) => {}
                        None => *guessed = GuessedTypes::All,
                    }
                }
            }
            _ => *guessed = GuessedTypes::All,
        }
        self.guesses.is_key_guessed &= !sets_key(&stage.kind);
        let mut filled = fill_holes(pipeline(null(stage.span), vec![stage]));
        self.stages.extend(last_stage(&mut filled).cloned());
        self
    }

    /// The rows after a stage with a mistake, if their fields are known. `remainder` is what a search has left of it.
    pub fn after_broken(mut self, stage: &Stage, remainder: Option<Remainder>) -> Option<Self> {
        let kind = match &stage.kind {
            // A `scan` may rank the rows by their order.
            StageKind::Sort(_) | StageKind::Top { .. } => {
                StageKind::Sort(vec![SortKey { value: null(stage.span), descending: false }])
            }
            StageKind::Drop(_) | StageKind::Partition(_) => {
                self.guesses.types.add([]);
                return Some(self);
            }
            kind if keeps_fields(kind) => return Some(self),
            StageKind::Rename(items) if items.iter().all(|item| item.name.is_some()) => {
                let unknown =
                    |item: &Item| Item { name: item.name.clone(), value: Expr::hole(item.value.span) };
                self.guesses.is_key_guessed = true;
                StageKind::Set { items: items.iter().map(unknown).collect(), per: Vec::new() }
            }
            StageKind::Join { source, .. } if !has_hole(&mut source.clone()) => StageKind::Join {
                kind: JoinKind::Cross,
                is_asof: false,
                source: source.clone(),
                on: Vec::new(),
                options: Vec::new(),
            },
            kind if names_its_fields(kind) => {
                let mut remainder = remainder.filter(|remainder| !remainder.has_unknown_field)?;
                last_stage(&mut remainder.tree)?.kind.clone()
            }
            _ => return None,
        };
        Some(self.after(Stage { kind, has_try: false, rejects: None, span: stage.span }, true))
    }

    /// The rows after a broken call of a stage of the script's own, if each stage of its body keeps the fields or
    /// sets some by name. `span` is that of the call.
    pub fn after_broken_call(mut self, function: &Function, arguments: &[Expr], span: Span) -> Option<Self> {
        let (input, parameters) = function.parameters.split_first()?;
        let mut locals = Vec::new();
        let mut body = &function.body;
        while let ExprKind::Let { name, body: result, .. } = &body.kind {
            locals.push(name.clone());
            body = result;
        }
        let ExprKind::Pipeline { source, stages } = &body.kind else { return None };
        if !matches!(&source.kind, ExprKind::Name(name) if name.text == input.text && !is_local(name, &locals))
        {
            return None;
        }
        // A parameter stands for the field that its argument names.
        let unknown = |item: &Item| {
            let name = item.name.as_ref().filter(|name| !is_local(name, &locals))?;
            let field =
                match parameters.iter().zip(arguments).find(|(parameter, _)| parameter.text == name.text) {
                    None => name,
                    Some((_, Expr { kind: ExprKind::Name(field), .. })) if !field.text.is_empty() => field,
                    Some(_) => return None,
                };
            Some(Item { name: Some(Name::new(&field.text, span)), value: Expr::hole(span) })
        };
        // `set f = lower(f)` adds no field, so a misspelt argument must not become one.
        let may_be_new = |item: &&Item| {
            let parameter = item.name.as_ref().filter(|name| is_local(name, parameters));
            !parameter
                .is_some_and(|parameter| mentions(&mut item.value.clone(), |name| name == parameter.text))
        };
        for stage in stages {
            let stand_in = |kind| Stage { kind, has_try: false, rejects: None, span };
            self = match &stage.kind {
                StageKind::Set { items, .. } | StageKind::Scan { items, .. } => {
                    // If an argument is misspelt, the call was meant to change some other field.
                    self.guesses.types = GuessedTypes::All;
                    let items: Vec<_> =
                        items.iter().filter(may_be_new).map(unknown).collect::<Option<_>>()?;
                    if items.is_empty() {
                        continue;
                    }
                    self.after(stand_in(StageKind::Set { items, per: Vec::new() }), true)
                }
                kind if keeps_fields(kind) || matches!(kind, StageKind::Drop(_)) => {
                    self.after_broken(&stand_in(kind.clone()), None)?
                }
                _ => return None,
            };
        }
        Some(self)
    }

    /// The rows after a stage whose input is unknown, if the stage replaces all the fields. `remainder` is what a
    /// search has left of it, on made-up rows.
    pub fn after_unknown(remainder: Remainder) -> Option<Self> {
        let Remainder { mut tree, has_unknown_field } = remainder;
        let chooses_fields = mentions(&mut tree, |name| name == "each");
        let stage = last_stage(&mut tree)?.clone();
        let is_map = matches!(stage.kind, StageKind::Map(_));
        if has_unknown_field
            || chooses_fields
            || has_regex_item(stage.clone())
            || !is_map && !sets_key(&stage.kind)
        {
            return None;
        }
        let guesses = Guesses { types: GuessedTypes::All, is_key_guessed: true };
        Some(Self { guesses, ..Self::new(made_up_rows(stage.span)) }.after(stage, true))
    }
}

/// Prepares a stage for made-up rows: each name that could be a field becomes a hole.
pub fn without_fields(mut tree: Expr, names: &Names) -> Expr {
    for item in last_stage(&mut tree).into_iter().flat_map(output_items) {
        // `key` and `value` can stand for a field with another name.
        if let (None, ExprKind::Name(name)) = (&item.name, &item.value.kind)
            && !matches!(&*name.text, "key" | "value" | "")
        {
            item.name = Some(name.clone());
        }
    }
    tree.visit_parts(&mut |part, locals| {
        if let Part::Expr(expr) = part {
            match &expr.kind {
                ExprKind::Name(name)
                    if !is_local(name, locals) && !names.defined(false).any(|known| known == name.text) =>
                {
                    *expr = Expr::hole(expr.span);
                }
                _ => {}
            }
        }
    });
    tree
}

/// Whether the fields after a stage depend on what an aggregate without `by` groups by.
pub fn uses_key(kind: &StageKind) -> bool {
    matches!(kind, StageKind::Own { .. } | StageKind::Repeat { .. })
        || matches!(grouping(kind), Some(Grouping::Unstated))
}

fn sets_key(kind: &StageKind) -> bool {
    matches!(kind, StageKind::Emit { .. })
        || matches!(grouping(kind), Some(Grouping::By(_) | Grouping::Overall))
}

fn grouping(kind: &StageKind) -> Option<&Grouping> {
    match kind {
        StageKind::Reduce { grouping, .. }
        | StageKind::SingleAggregate { grouping, .. }
        | StageKind::Pivot { grouping, .. } => Some(grouping),
        _ => None,
    }
}

fn keeps_fields(kind: &StageKind) -> bool {
    use StageKind::*;
    matches!(kind, Where(_) | Sort(_) | Take { .. } | Top { .. } | Counter(_) | Combine(_) | Partition(_))
        || matches!(kind, Join { kind: JoinKind::Semi | JoinKind::Anti, .. })
}

/// Whether a stage gives the same fields with a null in the place of a value.
fn names_its_fields(kind: &StageKind) -> bool {
    use StageKind::*;
    matches!(
        kind,
        Map(_)
            | Set { .. }
            | Scan { .. }
            | Reduce { .. }
            | SingleAggregate { .. }
            | Emit { .. }
            | Explode { .. }
    )
}

fn has_regex_item(mut stage: Stage) -> bool {
    let is_regex = |value: &Expr| matches!(value.kind, ExprKind::Literal(Value::Regex(_)));
    matches!(&stage.kind, StageKind::SingleAggregate { argument: Some(argument), .. } if is_regex(argument))
        || output_items(&mut stage).iter().any(|item| is_regex(&item.value))
}

/// The items of a `map`, or the keys and results of an aggregate.
fn output_items(stage: &mut Stage) -> Vec<&mut Item> {
    let (items, grouping) = match &mut stage.kind {
        StageKind::Map(items) => (Some(items), None),
        StageKind::Reduce { output: ReducerOutput::Fields(items), grouping, .. } => {
            (Some(items), Some(grouping))
        }
        StageKind::Reduce { grouping, .. } | StageKind::SingleAggregate { grouping, .. } => {
            (None, Some(grouping))
        }
        _ => (None, None),
    };
    let keys = if let Some(Grouping::By(keys)) = grouping { Some(keys) } else { None };
    items.into_iter().chain(keys).flatten().collect()
}
