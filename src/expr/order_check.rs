//! Shows the `auto`s that are about to be ranked to [the one check](crate::functions::ranking).

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::lambdas::Items;
use super::{Expr, Operation};
use crate::data::{Column, Fault, Faults, Type};
use crate::error::Span;
use crate::functions::ranking::{Census, Spelling};
use crate::syntax::name_as_written;

/// What an [`Operation::CheckOrder`] judges. Either way it gives its first operand unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OrderCheck {
    /// Its last operand, in all rows together. The verdict comes when the last row has passed.
    Column(Ranking),
    /// All its operands, in each row by itself. That is for a comparison with a constant, which says
    /// what the column must hold, and for `try`, which needs to know the rows that fail.
    Row,
}

/// One place where a script ranks values. The two sides of a comparison share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Ranking {
    pub span: Span,
    /// Tells apart the calls of a `fn`, which have the same span.
    pub number: usize,
    /// Whether this is an ascending sort, in which a word comes after all numbers.
    pub allows_words: bool,
}

/// The cells that each ranking has seen.
pub type Censuses = BTreeMap<Ranking, Census>;

impl Expr {
    /// Whether a verdict on this comes only after the last row.
    pub fn checks_a_column(&self) -> bool {
        self.any(&mut |part| matches!(part.operation, Operation::CheckOrder(OrderCheck::Column(_))))
    }

    /// This, without the checks that only pass it on.
    pub fn unchecked(&self) -> &Expr {
        match self.operation {
            Operation::CheckOrder(_) => self.operands[0].unchecked(),
            _ => self,
        }
    }
}

/// What a message calls the values of an operand.
fn subject(operand: &Expr) -> String {
    match &operand.unchecked().operation {
        _ if matches!(operand.of, Type::List(_)) => "item".into(),
        Operation::Field { name, .. } => name_as_written(name),
        Operation::Try => subject(&operand.unchecked().operands[0]),
        _ => operand.to_string(),
    }
}

/// Adds an operand's values to a census. Of a list, it is the items that are ranked.
pub(super) fn count(census: &mut Census, operand: &Expr, column: &Column, rows: usize, origins: &Column) {
    if let Type::List(_) = operand.of {
        let items = Items::of(column, rows);
        census.add_column(
            &items.values,
            items.owners.len(),
            &origins.gather(&items.owners),
            &subject(operand),
        );
    } else {
        census.add_column(column, rows, origins, &subject(operand));
    }
}

/// Notes a fault for each row whose own values cannot be ranked against each other.
pub(super) fn judge_rows(operands: &[Expr], columns: &[Column], rows: usize, faults: &mut Faults) {
    // The usual case is a column of cells that are written as the constant beside them is.
    let expected = match columns {
        [_, Column::Constant(constant)] => {
            constant.as_text().map(Spelling::of).filter(|spelling| !spelling.misleads())
        }
        _ => None,
    };
    let subjects: Vec<_> = operands.iter().map(subject).collect();
    for row in 0..rows {
        if expected.is_some() && columns[0].text(row).map(Spelling::of) == expected {
            continue;
        }
        let (mut census, mut cells) = (Census::default(), 0);
        for ((operand, column), subject) in operands.iter().zip(columns).zip(&subjects) {
            let value = column.value(row);
            let items = match (&operand.of, value.as_list()) {
                (Type::List(_), Some(items)) => items,
                _ => std::slice::from_ref(&value),
            };
            // The cure is to convert the column, even where the constant is the cell at fault.
            let subject = if operand.as_constant().is_some() { &subjects[0] } else { subject };
            items.iter().for_each(|item| census.add(item, subject));
            cells += items.iter().filter(|item| !item.is_null()).count();
        }
        // A value that is alone in its row is ranked against nothing.
        if cells > 1 {
            faults.extend(census.fault(false).map(|fault| Fault { row, ..fault }));
        }
    }
}
