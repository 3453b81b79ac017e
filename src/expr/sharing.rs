//! Finds the parts that occur twice in the expressions of one step, so that they are computed only once.

use std::mem::{Discriminant, discriminant};

use hashbrown::HashMap;

use super::{Expr, Operation, OrderCheck};
use crate::data::Type;

/// Puts an [`Operation::Shared`] around each part that occurs more than once.
pub fn share_repeated_parts(exprs: &mut [Expr]) {
    let mut numbering = Numbering::default();
    for expr in exprs.iter() {
        numbering.visit(expr, 0);
    }
    let mut numbers = numbering.number_of_part.into_iter();
    for expr in exprs {
        expr.rewrite(&mut |part| {
            if let Some(Some(number)) = numbers.next()
                && numbering.occurrences[number] > 1
                && !part.operands.is_empty()
            {
                let shared = Expr::new(Operation::Shared(number), Vec::new(), part.ty.clone(), part.span);
                let inner = std::mem::replace(part, shared);
                part.operands.push(inner);
            }
        });
    }
}

/// Two parts can be equal only if these are equal.
#[derive(PartialEq, Eq, Hash)]
struct Outline {
    operation: Discriminant<Operation>,
    detail: String,
    operands: Vec<usize>,
}

/// Gives equal parts the same number.
#[derive(Default)]
struct Numbering {
    known: HashMap<Outline, Vec<(Operation, Type, usize)>>,
    /// How often each number was given.
    occurrences: Vec<usize>,
    /// In the order of [`Expr::rewrite`]. A part that must not be shared has no number.
    number_of_part: Vec<Option<usize>>,
}

impl Numbering {
    /// `depth` is the number of lambda parameters in scope.
    fn visit(&mut self, expr: &Expr, depth: usize) -> Option<usize> {
        let mut operands = Vec::new();
        for (position, operand) in expr.operands.iter().enumerate() {
            let parameters = match &expr.operation {
                Operation::Lambda(_, parameters) if position == 1 => parameters.len(),
                _ => 0,
            };
            operands.push(self.visit(operand, depth + parameters));
        }
        let operands: Option<Vec<_>> = operands.into_iter().collect();
        let number = operands.and_then(|operands| self.number(expr, operands, depth));
        self.number_of_part.push(number);
        number
    }

    fn number(&mut self, expr: &Expr, operands: Vec<usize>, depth: usize) -> Option<usize> {
        let detail = match &expr.operation {
            // Each such check must count its cells.
            Operation::CheckOrder(OrderCheck::Column(_)) => return None,
            Operation::Constant(value) => value.to_json(),
            Operation::Field { index, .. } => index.to_string(),
            // The depth decides which of the variables in the body are the lambda's own.
            Operation::Lambda(..) => depth.to_string(),
            _ => String::new(),
        };
        let outline = Outline { operation: discriminant(&expr.operation), detail, operands };
        let similar = self.known.entry(outline).or_default();
        if let Some(&(.., number)) =
            similar.iter().find(|(operation, ty, _)| *operation == expr.operation && *ty == expr.ty)
        {
            self.occurrences[number] += 1;
            return Some(number);
        }
        let number = self.occurrences.len();
        similar.push((expr.operation.clone(), expr.ty.clone(), number));
        self.occurrences.push(1);
        Some(number)
    }
}
