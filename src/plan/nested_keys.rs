//! Refuses a nested JSON key that no record has. A missing key is null, so `actor.logn` would be null in every row.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Action, Load, Node, Plan, Step};
use crate::data::{Type, Value};
use crate::error::{Error, Kind, Result, Span, nearest};
use crate::expr::{Expr, Lambda, Operation};
use crate::io::read::{EXTRA_COLUMNS, MAX_REPLAYED_BYTES, Piece, Request};
use crate::syntax::name_as_written;

/// The way from a loaded field to a value inside it.
#[derive(Clone)]
struct Path<'a> {
    load: &'a Load,
    field: usize,
    /// A key of a record, or `None` for any item of a list.
    steps: Vec<Option<String>>,
}

pub(super) fn check(plan: &Plan) -> Result<()> {
    if !plan.inputs().iter().any(|input| input.format.has_kinds_of_cells()) {
        return Ok(());
    }
    let (mut outcome, mut checked) = (Ok(()), BTreeSet::new());
    plan.visit(&mut |node| {
        let mut found = Vec::new();
        expressions(node)
            .into_iter()
            .for_each(|(input, expr)| find_keys(expr, input, &mut Vec::new(), &mut found));
        for (path, key, span) in found {
            if outcome.is_ok()
                && checked.insert((path.load.number, path.field, path.steps.clone(), key.clone()))
            {
                outcome = check_key(&path, &key).map_err(|error| error.at(span));
            }
        }
    });
    outcome
}

/// The expressions that a node evaluates on its inputs' rows, each with that input.
fn expressions(node: &Node) -> Vec<(&Node, &Expr)> {
    let on = |input: usize| move |expr| (&*node.inputs[input], expr);
    match &node.action {
        Action::Step(step) => step.values().iter().map(on(0)).collect(),
        Action::Aggregate(aggregation) | Action::Scan(aggregation) => {
            let arguments = aggregation.calls.iter().flat_map(|call| &call.arguments);
            aggregation.keys.iter().chain(arguments).map(on(0)).collect()
        }
        Action::Sort(sort) => sort.keys.iter().map(|key| &key.value).map(on(0)).collect(),
        Action::Join(join) => {
            join.left_keys.iter().map(on(0)).chain(join.right_keys.iter().map(on(1))).collect()
        }
        _ => Vec::new(),
    }
}

/// Adds each key that an expression reads from loaded records. `variables` holds the paths of lambda parameters.
fn find_keys<'a>(
    expr: &Expr,
    input: &'a Node,
    variables: &mut Vec<Option<Path<'a>>>,
    found: &mut Vec<(Path<'a>, String, Span)>,
) {
    match (&expr.operation, &expr.operands[..]) {
        // `try(r.a)` says that the key may be absent. A branch's `Try` comes with a `Failure` of the same operand.
        (Operation::Try, _) => {}
        (Operation::Lambda(lambda, _), [list, body, start @ ..]) => {
            [list].into_iter().chain(start).for_each(|operand| find_keys(operand, input, variables, found));
            let (outer, item) =
                (variables.len(), path_of(list, input, variables).map(|path| path.then(None)));
            if *lambda == Lambda::Fold {
                variables.push(None);
            }
            variables.push(item);
            find_keys(body, input, variables, found);
            variables.truncate(outer);
        }
        (operation, operands) => {
            operands.iter().for_each(|operand| find_keys(operand, input, variables, found));
            if let (Operation::Index, [record, index]) = (operation, operands)
                && let Some(key) = index.as_constant().and_then(Value::as_text)
                && let Some(path) = path_of(record, input, variables).filter(|_| record.of == Type::Auto)
            {
                found.push((path, key.into(), index.span));
            }
        }
    }
}

/// Where an expression's values are in a loaded file, if they are taken from it unchanged.
fn path_of<'a>(expr: &Expr, input: &'a Node, variables: &[Option<Path<'a>>]) -> Option<Path<'a>> {
    let inner = || path_of(&expr.operands[0], input, variables);
    match &expr.operation {
        Operation::Field { index, .. } => path_of_column(input, *index),
        Operation::Variable { level, .. } => variables.get(*level)?.clone(),
        Operation::Convert
        | Operation::CheckOrder(_)
        | Operation::Lambda(Lambda::Filter | Lambda::SortBy, _) => inner(),
        Operation::Index if expr.operands[1].of == Type::Number => Some(inner()?.then(None)),
        Operation::Index => Some(inner()?.then(Some(expr.operands[1].as_constant()?.as_text()?))),
        _ => None,
    }
}

fn path_of_column(node: &Node, column: usize) -> Option<Path<'_>> {
    let width = node.inputs.first().map_or(0, |input| input.fields.len());
    match &node.action {
        Action::Load(load) if load.input.format.has_kinds_of_cells() => {
            Some(Path { load, field: column, steps: Vec::new() })
        }
        Action::Shared(shared) => path_of_column(&shared.node, column),
        Action::Step(Step::Project(values)) => path_of(&values[column], &node.inputs[0], &[]),
        Action::Step(Step::Explode(list)) if column == width => {
            Some(path_of(list, &node.inputs[0], &[])?.then(None))
        }
        Action::Join(_) if column >= width => path_of_column(&node.inputs[1], column - width),
        Action::Step(_)
        | Action::Sort(_)
        | Action::Take(_)
        | Action::Number
        | Action::Join(_)
        | Action::Hold(_)
            if column < width =>
        {
            path_of_column(&node.inputs[0], column)
        }
        _ => None,
    }
}

impl Path<'_> {
    fn then(mut self, key: Option<&str>) -> Self {
        self.steps.push(key.map(String::from));
        self
    }
}

/// The most keys that are remembered for the message.
const MAX_LISTED_KEYS: usize = 200;

/// Reads the input until a record has the key, which is nearly always the first.
fn check_key(path: &Path, key: &str) -> Result<()> {
    let input = &path.load.input;
    let mut wanted = vec![false; input.fields.len() + EXTRA_COLUMNS.len()];
    wanted[path.field] = true;
    // Only the start of a pipe can be read twice, so a longer one is not judged.
    let has_pipe =
        input.files.iter().any(|file| file.path.as_ref().is_none_or(|path| path.exists() && !path.is_file()));
    let split_size: u64 = if has_pipe { 16 << 10 } else { 1 << 20 };
    let most_splits = if has_pipe { MAX_REPLAYED_BYTES / 4 / split_size as usize } else { usize::MAX };
    let request = Request {
        wanted,
        files: path.load.files.clone(),
        split_size,
        pack_files: false,
        number: path.load.number,
    };

    let mut others = BTreeSet::new();
    let mut receive = |piece| {
        let Piece::Rows(batch) = piece else { return Ok(()) };
        let has_key = |row| has_key(&batch.columns[path.field].value(row), &path.steps, key, &mut others);
        if (0..batch.rows).any(has_key) { Err(Error::enough()) } else { Ok(()) }
    };
    for (count, split) in input.splits(request, &Arc::default()).enumerate() {
        if crate::io::STOP_SCANNING.load(std::sync::atomic::Ordering::Relaxed) {
            return Err(Error::cancelled());
        }
        match split.and_then(|split| split.read(&mut receive)) {
            Ok(()) if count < most_splits => {}
            Err(error) if error.kind == Kind::Cancelled => return Err(error),
            // The key is found, or the file has a fault that the run will report in its turn.
            _ => return Ok(()),
        }
    }
    if others.is_empty() {
        // There is no record here at all, so nothing shows that the key is misspelt.
        return Ok(());
    }
    let steps = path
        .steps
        .iter()
        .map(|step| step.as_ref().map_or("[…]".into(), |key| format!(".{}", name_as_written(key))));
    let records = name_as_written(&input.fields[path.field].0) + &steps.collect::<String>();
    let guess = match nearest(key, others.iter().map(|other: &Arc<str>| &**other)) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!(
            "the keys there are: {}",
            others.iter().take(20).map(|other| name_as_written(other)).collect::<Vec<_>>().join(", ")
        ),
    };
    Err(Error::new(format!("no record in `{records}` has the key `{key}`")).with_help(format!(
        "{guess}\nif the key may be absent from all the input, put `try(…)` around it to get null"
    )))
}

/// Whether a record at the end of these steps has the key. Adds the keys that it has instead to `others`.
fn has_key(value: &Value, steps: &[Option<String>], key: &str, others: &mut BTreeSet<Arc<str>>) -> bool {
    match (value, steps) {
        (Value::Record(fields), []) => {
            let room = MAX_LISTED_KEYS.saturating_sub(others.len());
            others.extend(fields.iter().take(room).map(|(name, _)| name.clone()));
            fields.iter().any(|(name, _)| **name == *key)
        }
        (Value::Record(fields), [Some(step), rest @ ..]) => {
            fields.iter().any(|(name, inner)| **name == **step && has_key(inner, rest, key, others))
        }
        (Value::List(items), [None, rest @ ..]) => items.iter().any(|item| has_key(item, rest, key, others)),
        _ => false,
    }
}
