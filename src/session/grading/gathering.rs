//! Follows the rows from the input to the output, to see whether combiners do the work.
//!
//! A script can avoid that although no aggregate lacks a combiner. A `scan` or a `sort` can do the work on all
//! rows, and an aggregate can stand beside the way to the output.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hashbrown::HashMap;

use super::growth::{DistinctValues, grows};
use super::large_states::{check_kept, find_large_states, growing_fold};
use crate::error::{Error, Result, Span};
use crate::expr::{Expr, Operation};
use crate::functions::Aggregate;
use crate::plan::{Action, Call, CallKind, Load, Node, Plan, Sort, Subplans};
use crate::storage::FileTree;

pub struct Statement {
    /// It is optimized.
    pub plan: Plan,
    /// The path after `store`.
    pub stored: Option<String>,
    pub is_output: bool,
}

/// Gives the error for the first stage that avoids the demand for a combiner.
pub fn check_flow(tree: &dyn FileTree, statements: &[Statement]) -> Result<()> {
    let (mut output, loads_input) = follow(tree, statements, &Rows::default())?;
    if !loads_input {
        // Then the ranges and lists are the script's input.
        (output, _) = follow(tree, statements, &Rows::of_file(PathBuf::new()))?;
    }
    if let Some(span) = output.sort_of_all_rows {
        return Err(Error::new("a combiner is required, but this `sort` shuffles all rows without one")
            .at(span)
            .with_help("first make the rows fewer with `reduce`, `count` or `top`, and then sort them"));
    }
    if !output.aggregates_input {
        return Err(Error::new("a combiner is required, but nothing is aggregated for the output")
            .with_help("compute the output from the input with a stage such as `reduce`, `count` or `top`"));
    }
    Ok(())
}

/// Gives the rows of the output, and whether the script loads a file that it has not stored itself.
fn follow(tree: &dyn FileTree, statements: &[Statement], of_lists: &Rows) -> Result<(Rows, bool)> {
    let mut output = Rows::default();
    let mut loads_input = false;
    let mut of_stored = Vec::new();
    for Statement { plan, stored, is_output } in statements {
        let mut search = Search {
            tree,
            subplans: &plan.subplans,
            of_lists,
            of_stored: &of_stored,
            of_subplan: HashMap::new(),
            of_held: HashMap::new(),
            loads_input: false,
        };
        let rows = search.visit(&plan.root)?;
        loads_input |= search.loads_input;
        if *is_output {
            output.add(&rows);
        }
        of_stored.extend(stored.as_deref().map(|path| (real_path(tree, path), rows)));
    }
    Ok((output, loads_input))
}

/// One file can have several names, such as `out` and `./out`.
fn real_path(tree: &dyn FileTree, name: &str) -> PathBuf {
    tree.real_path(Path::new(name)).unwrap_or_else(|_| name.into())
}

/// Where some rows come from.
#[derive(Clone, Default)]
struct Rows {
    /// The input files whose rows have been through no combiner.
    uncombined: BTreeSet<PathBuf>,
    combined: BTreeSet<PathBuf>,
    /// Whether they depend on an aggregate of the input, if only through a scalar.
    aggregates_input: bool,
    /// The first `sort` of uncombined rows that they depend on.
    sort_of_all_rows: Option<Span>,
}

impl Rows {
    fn of_file(path: PathBuf) -> Self {
        Self { uncombined: [path].into(), ..Self::default() }
    }

    fn add(&mut self, other: &Self) {
        self.uncombined.extend(other.uncombined.iter().cloned());
        self.combined.extend(other.combined.iter().cloned());
        self.depend_on(other);
    }

    fn depend_on(&mut self, other: &Self) {
        self.aggregates_input |= other.aggregates_input;
        self.sort_of_all_rows = self.sort_of_all_rows.or(other.sort_of_all_rows);
    }

    fn combine(&mut self) {
        self.combined.append(&mut self.uncombined);
        self.aggregates_input |= !self.combined.is_empty();
    }

    fn is_combined(&self) -> bool {
        self.uncombined.is_empty() && !self.combined.is_empty()
    }
}

struct Search<'a> {
    tree: &'a dyn FileTree,
    subplans: &'a Subplans,
    /// What is known of the rows of a range or a list.
    of_lists: &'a Rows,
    /// The same for each path that an earlier statement has stored.
    of_stored: &'a [(PathBuf, Rows)],
    /// The same for each subplan, and for the held rows, by their numbers.
    of_subplan: HashMap<usize, Rows>,
    of_held: HashMap<usize, Rows>,
    loads_input: bool,
}

impl Search<'_> {
    /// Checks a node and all that it depends on, and says which rows it gives.
    fn visit(&mut self, node: &Node) -> Result<Rows> {
        let mut inputs = Vec::new();
        for input in &node.inputs {
            let rows = self.visit(input)?;
            // The later inputs of these nodes read the rows of the earlier ones.
            let held = match &node.action {
                Action::HoldRows(number) if inputs.is_empty() => vec![*number],
                Action::Repeat(repeat) => vec![repeat.previous, repeat.next],
                _ => Vec::new(),
            };
            self.of_held.extend(held.into_iter().map(|number| (number, rows.clone())));
            inputs.push(rows);
        }
        let mut rows = Rows::default();
        for &number in &node.scalars {
            rows.depend_on(&self.visit_subplan(number)?);
        }
        for (position, input) in inputs.iter().enumerate() {
            match node.action {
                Action::HoldRows(_) | Action::Repeat(_) if position != 1 => rows.depend_on(input),
                _ => rows.add(input),
            }
        }
        match &node.action {
            Action::Load(load) => rows.add(&self.visit_load(load)),
            Action::Range(..) | Action::Items(_) => rows.add(self.of_lists),
            Action::LetRows(number) => rows.add(&self.visit_subplan(*number)?),
            Action::ReadHeldRows(number) if let Some(held) = self.of_held.get(number) => rows.add(held),
            Action::Aggregate(aggregation) => {
                if let Some((_, error)) =
                    find_large_states(node, aggregation, self.subplans).into_iter().next()
                {
                    return Err(error);
                }
                rows.combine();
            }
            Action::Sort(Sort { limit: Some(limit), .. }) => {
                check_kept(limit.rows, node.span)?;
                rows.combine();
            }
            Action::Sort(_) if !rows.uncombined.is_empty() => {
                rows.sort_of_all_rows.get_or_insert(node.span);
            }
            // Combined rows that are looked up in another file, as totals are for their names, are still few.
            Action::Join(_)
                if inputs.iter().any(Rows::is_combined) && rows.uncombined.is_disjoint(&rows.combined) =>
            {
                rows.combine();
            }
            Action::Scan(scan) => scan.calls.iter().try_for_each(|call| check_scan(call, &rows))?,
            _ => {}
        }
        Ok(rows)
    }

    fn visit_load(&mut self, load: &Load) -> Rows {
        let mut rows = Rows::default();
        for file in &load.input.files {
            let file = real_path(self.tree, file.name());
            match self.of_stored.iter().rfind(|(path, _)| file.starts_with(path)) {
                Some((_, stored)) => rows.add(stored),
                None => {
                    self.loads_input = true;
                    rows.add(&Rows::of_file(file));
                }
            }
        }
        rows
    }

    fn visit_subplan(&mut self, number: usize) -> Result<Rows> {
        if let Some(rows) = self.of_subplan.get(&number) {
            return Ok(rows.clone());
        }
        let rows = self.visit(&self.subplans[number].root)?;
        self.of_subplan.insert(number, rows.clone());
        Ok(rows)
    }
}

fn check_scan(call: &Call, input: &Rows) -> Result<()> {
    let refuse = |reason: &str| {
        let subject = call.aggregate().map_or("fold".into(), |_| call.as_written());
        Err(Error::new(format!("a combiner is required, but `{subject}` in a `scan` {reason}"))
            .at(call.span)
            .with_help("a `scan` sends all its rows through one task; compute the aggregate with `reduce`"))
    };
    let is_state = |expr: &Expr| matches!(expr.operation, Operation::Variable { level: 0, .. });
    match &call.kind {
        // It is no aggregate: it only looks at one other row.
        CallKind::Lag(_) | CallKind::Lead(_) | CallKind::Fill | CallKind::Rank { .. } => Ok(()),
        CallKind::Fold(step) if grows(step, &is_state, DistinctValues::AreMany) => Err(growing_fold(call)),
        _ if call.aggregate().is_some_and(Aggregate::keeps_values) => {
            refuse("gathers the values of all rows")
        }
        _ if !input.uncombined.is_empty() => refuse("has none"),
        _ => Ok(()),
    }
}
