//! Which pairs are tokens: the pieces of a script that the formatter copies and never divides.

use crate::syntax::pairs::{Pair, Rule};

/// An f-string is one token, so that the expressions in it keep their spelling too.
pub fn is_token(pair: &Pair) -> bool {
    pair.as_rule() == Rule::format || pair.clone().into_inner().next().is_none()
}

/// The text to write for a token.
pub fn spelling<'a>(token: &Pair<'a>) -> &'a str {
    // This is the only operator that has white space in it.
    if token.as_rule() == Rule::infix && token.as_str().starts_with("not") {
        "not in"
    } else {
        token.as_str()
    }
}

pub fn children<'a>(pair: &Pair<'a>) -> Vec<Pair<'a>> {
    pair.clone().into_inner().collect()
}

/// Goes down from a pair for as long as it has only one child. For the argument `[1, 2]`, that gives the list.
pub fn innermost<'a>(pair: &Pair<'a>) -> Pair<'a> {
    let mut inner = pair.clone().into_inner();
    match (inner.next(), inner.next()) {
        (Some(only), None) if !is_token(pair) => innermost(&only),
        _ => pair.clone(),
    }
}
