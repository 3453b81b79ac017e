//! Guesses how many rows a node gives. A wrong guess costs time, but changes no result.
//!
//! A guess depends only on the script and the sizes of the files, so every run of a script has the same plan.

use crate::data::Value;
use crate::expr::{Expr, Operation};
use crate::plan::{Action, Load, Node, Step, Subplans};
use crate::syntax::tree::{JoinKind, Operator};

/// With fewer rows than this, every plan is fast, and the one that was written is the easiest to understand.
pub(super) const MIN_ROWS_TO_MATTER: f64 = 1000.0;

const BYTES_PER_CELL: f64 = 8.0;
const BYTES_PER_LINE: f64 = 60.0;
const ROWS_PER_GROUP: f64 = 4.0;
const ITEMS_PER_LIST: f64 = 5.0;

/// The shares of the rows that pass an `==`, and that pass any other test.
const EQUAL_SHARE: f64 = 0.15;
const OTHER_SHARE: f64 = 0.4;

#[derive(Clone, Copy)]
pub(super) struct Estimate {
    /// The rows that there would be without any filter.
    pub all_rows: f64,
    /// The share of those rows that the filters keep.
    pub share: f64,
}

impl Estimate {
    pub fn rows(self) -> f64 {
        self.all_rows * self.share
    }

    fn of_rows(all_rows: f64) -> Self {
        Self { all_rows, share: 1.0 }
    }

    fn keeping(self, share: f64) -> Self {
        Self { share: self.share * share, ..self }
    }

    fn at_most(self, rows: usize) -> Self {
        self.keeping((rows as f64 / self.rows().max(1.0)).min(1.0))
    }
}

/// Returns `None` for rows about which nothing is known, such as those of a round of `repeat`.
pub(super) fn estimate(node: &Node, subplans: &Subplans) -> Option<Estimate> {
    Estimator { subplans, steps_left: 2_000 }.estimate(node)
}

struct Estimator<'a> {
    subplans: &'a Subplans,
    /// A `let` is visited at each use, so without a limit a chain of them could take exponential time.
    steps_left: usize,
}

impl Estimator<'_> {
    fn estimate(&mut self, node: &Node) -> Option<Estimate> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        let subplans = self.subplans;
        let mut input = |position: usize| self.estimate(&node.inputs[position]);
        Some(match &node.action {
            Action::Load(load) => Estimate::of_rows(loaded_rows(load)),
            Action::Range(start, end) => {
                let [start, end] = [start, end].map(|bound| bound.as_constant().and_then(Value::as_whole));
                Estimate::of_rows((end? as f64 - start? as f64).max(0.0))
            }
            Action::Items(list) => Estimate::of_rows(list.as_constant()?.as_list()?.len() as f64),
            Action::LetRows(number) => self.estimate(&subplans[*number].root)?,
            Action::ReadHeldRows(_) => return None,
            Action::Step(Step::Filter(test)) => input(0)?.keeping(share_passing(test)),
            Action::Step(Step::Explode(_)) => {
                let lists = input(0)?;
                Estimate { all_rows: lists.all_rows * ITEMS_PER_LIST, ..lists }
            }
            Action::Aggregate(aggregation) if aggregation.keys.is_empty() => Estimate::of_rows(1.0),
            Action::Aggregate(_) => {
                let rows = input(0)?;
                Estimate { all_rows: rows.all_rows / ROWS_PER_GROUP, ..rows }
            }
            Action::Take(rows) => input(0)?.at_most(*rows),
            Action::Sort(sort) => match sort.limit {
                Some(limit) if limit.group_key_count == 0 => input(0)?.at_most(limit.rows),
                Some(_) => input(0)?.keeping(OTHER_SHARE),
                None => input(0)?,
            },
            Action::Union => {
                let (first, second) = (input(0)?, input(1)?);
                let all_rows = first.all_rows + second.all_rows;
                Estimate { all_rows, share: (first.rows() + second.rows()) / all_rows.max(1.0) }
            }
            // A left row has at most one match, and a filter on the right side only changes which.
            Action::Join(join) if join.is_asof => input(0)?,
            Action::Join(join) => joined(join.kind, input(0)?, input(1)?),
            _ => input(0)?,
        })
    }
}

/// Usually each row of the larger side matches one row of the smaller side, before that was filtered.
fn joined(kind: JoinKind, left: Estimate, right: Estimate) -> Estimate {
    let all_rows = left.all_rows.max(right.all_rows);
    match kind {
        JoinKind::Inner => Estimate { all_rows, share: left.share * right.share },
        JoinKind::Left => Estimate { all_rows, share: left.share },
        JoinKind::Full => Estimate::of_rows(all_rows),
        JoinKind::Semi => left.keeping(right.share.min(OTHER_SHARE)),
        JoinKind::Anti => left.keeping(1.0 - OTHER_SHARE),
        JoinKind::Cross => {
            Estimate { all_rows: left.all_rows * right.all_rows, share: left.share * right.share }
        }
    }
}

fn loaded_rows(load: &Load) -> f64 {
    let field_count = load.input.own_fields().len();
    let row_bytes = if load.input.format.has_lines() {
        BYTES_PER_LINE
    } else {
        field_count.max(1) as f64 * BYTES_PER_CELL
    };
    load.wanted_files()
        .map(|file| file.row_count().map_or(file.bytes() as f64 / row_bytes, |rows| rows as f64))
        .sum()
}

fn share_passing(test: &Expr) -> f64 {
    let operand = |position: usize| share_passing(&test.operands[position]);
    match &test.operation {
        Operation::And => operand(0) * operand(1),
        Operation::Or => 1.0 - (1.0 - operand(0)) * (1.0 - operand(1)),
        Operation::Not => 1.0 - operand(0),
        Operation::EarlyTest | Operation::Try | Operation::Coalesce => operand(0),
        Operation::Constant(_) => 1.0,
        Operation::HasKey(test) => test.expected_share,
        Operation::Compare(Operator::NotEqual) => 1.0 - EQUAL_SHARE,
        Operation::Compare(Operator::Equal) | Operation::Matches | Operation::Call(_) => EQUAL_SHARE,
        _ => OTHER_SHARE,
    }
}
