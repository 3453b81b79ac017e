//! The operators that stand between two operands: how each is written, and how tightly it binds.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    And,
    Or,
    In,
    Matches,
    Coalesce,
}

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Precedence {
    Choice,
    Or,
    And,
    Not,
    Comparison,
    Coalesce,
    Sum,
    Product,
    Sign,
}

const OPERATORS: [(&str, Operator, Precedence); 17] = [
    ("or", Operator::Or, Precedence::Or),
    ("and", Operator::And, Precedence::And),
    ("==", Operator::Equal, Precedence::Comparison),
    ("!=", Operator::NotEqual, Precedence::Comparison),
    ("<", Operator::Less, Precedence::Comparison),
    ("<=", Operator::LessOrEqual, Precedence::Comparison),
    (">", Operator::Greater, Precedence::Comparison),
    (">=", Operator::GreaterOrEqual, Precedence::Comparison),
    ("in", Operator::In, Precedence::Comparison),
    ("~", Operator::Matches, Precedence::Comparison),
    ("??", Operator::Coalesce, Precedence::Coalesce),
    ("+", Operator::Add, Precedence::Sum),
    ("-", Operator::Subtract, Precedence::Sum),
    ("*", Operator::Multiply, Precedence::Product),
    ("/", Operator::Divide, Precedence::Product),
    ("//", Operator::FloorDivide, Precedence::Product),
    ("%", Operator::Modulo, Precedence::Product),
];

/// The operator that is written this way. `not in` counts as `in`, and is negated afterwards.
pub(super) fn read_operator(written: &str) -> (Operator, Precedence) {
    match OPERATORS.into_iter().find(|(symbol, ..)| *symbol == written) {
        Some((_, operator, precedence)) => (operator, precedence),
        None => (Operator::In, Precedence::Comparison),
    }
}

impl Operator {
    /// Whether it compares its operands, as `==`, `<`, `in` and `~` do.
    pub fn is_comparison(self) -> bool {
        read_operator(self.symbol()).1 == Precedence::Comparison
    }

    /// The operator as a script writes it.
    pub fn symbol(self) -> &'static str {
        OPERATORS.into_iter().find(|(_, operator, _)| *operator == self).map_or("", |(symbol, ..)| symbol)
    }
}
