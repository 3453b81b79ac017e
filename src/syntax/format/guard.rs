//! Makes sure that the formatted script is the same script, so that a bug in the formatter cannot harm a file.

use super::gaps::Gaps;
use super::tokens::{is_token, spelling};
use crate::error::{Error, Result};
use crate::syntax::comment_above;
use crate::syntax::pairs::{Children, Pair, Rule};

pub fn check(script: &Pair, formatted: &Pair) -> Result<()> {
    let (gaps, formatted_gaps) = (Gaps::read(script), Gaps::read(formatted));
    let changed = if !outline(script).eq(outline(formatted)) {
        "the meaning"
    } else if !gaps.comments().eq(formatted_gaps.comments()) {
        "the comments"
    } else if !helps(script, &gaps).eq(helps(formatted, &formatted_gaps)) {
        "the help"
    } else {
        return Ok(());
    };
    Err(Error::internal(format!("formatting would change {changed} of this script")))
}

/// Each pair's rule, its number of children and, for a token, its text. The syntax tree is built from nothing
/// else, so scripts with equal outlines have equal trees. Commas are left out, because a last comma may differ.
fn outline<'a>(script: &Pair<'a>) -> impl Iterator<Item = (Rule, usize, &'a str)> {
    let is_kept = |pair: &Pair| pair.as_rule() != Rule::comma;
    script.clone().into_inner().flatten().filter(is_kept).map(move |pair| {
        let text = if is_token(&pair) { spelling(&pair) } else { "" };
        (pair.as_rule(), pair.into_inner().filter(is_kept).count(), text)
    })
}

fn helps(script: &Pair, gaps: &Gaps) -> impl Iterator<Item = String> {
    script.all(Rule::statement).map(|statement| {
        // Without this test, each of many statements on one line would search for the start of that line.
        if gaps.has_comment(&statement) {
            comment_above(statement.get_input(), statement.as_span().start())
        } else {
            String::new()
        }
    })
}

#[cfg(test)]
mod tests {
    use super::super::parse_pairs;

    #[test]
    fn each_kind_of_change_is_refused() {
        let complaint = |script, formatted| {
            let outcome = super::check(&parse_pairs(script).unwrap(), &parse_pairs(formatted).unwrap());
            outcome.err().map_or(String::new(), |error| error.message.clone())
        };
        for (script, formatted, changed) in [
            ("a | split b [0]\n", "a | split b[0]\n", "meaning"),
            ("a - b\n", "a\n- b\n", "meaning"),
            ("1.50\n", "1.5\n", "meaning"),
            ("f\"{a+b}\"\n", "f\"{a + b}\"\n", "meaning"),
            ("a # one\n", "a\n", "comments"),
            ("# one\n# two\n", "# two\n# one\n", "comments"),
            ("# one\n\nfn f() = 1\n", "# one\nfn f() = 1\n", "help"),
        ] {
            assert!(complaint(script, formatted).contains(changed), "{script}");
        }
        assert_eq!(complaint("[a,b,];c# one \n", "[a, b]\nc   # one\n"), "");
    }
}
