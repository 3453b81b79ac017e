//! The formatter, which rewrites a script in the one style.
//!
//! It works on the parser's pairs, because the syntax tree has lost the brackets and the spelling of literals.
//!
//! 1. `gaps` reads what lies between the tokens: comments and line breaks.
//! 2. The `Writer` walks the pairs (`stages`, `expressions`, `lists`), and marks where a line may break.
//! 3. `layout` chooses the breaks that make the lines fit, and `lines` aligns the comments at their ends.
//! 4. `guard` parses the result, to make sure that it is the same script.

mod expressions;
mod gaps;
mod guard;
mod layout;
mod lines;
mod lists;
mod stages;
mod tokens;
mod writer;

use pest::Parser;

use self::gaps::Gaps;
use self::writer::Writer;
use super::MAX_SCRIPT_BYTES;
use super::pairs::{Grammar, Pair, Rule, unexpected_tree};
use crate::error::{Error, Result};
use crate::threads::on_new_stack;

/// The columns that a line of code may take.
const WIDTH: usize = 100;

/// Enough for the deepest script, on whichever thread the caller is. Only the used part takes memory.
const STACK_BYTES: usize = 256 << 20;

/// The script in the one style. Its lines end in `\n`, and it has no byte order mark.
/// A script with a syntax error gives that error.
pub fn format(text: &str) -> Result<String> {
    on_new_stack(STACK_BYTES, || {
        super::parse(text, 0)?;
        // No literal can hold a line break, so this changes none of them.
        let mut text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        if !text.ends_with('\n') {
            text.push('\n');
        }
        let script = parse_pairs(&text)?;
        let formatted = layout::arrange(&Writer::write_script(&script, Gaps::read(&script)));
        if formatted.len() > MAX_SCRIPT_BYTES {
            let limit = MAX_SCRIPT_BYTES >> 20;
            return Err(Error::new(format!("the formatted script would be longer than {limit} MiB"))
                .with_help("put the data in a separate file, and `load` it"));
        }
        if formatted != text {
            guard::check(&script, &parse_pairs(&formatted)?)?;
        }
        Ok(formatted)
    })
}

fn parse_pairs(text: &str) -> Result<Pair<'_>> {
    Grammar::parse(Rule::script, text).ok().and_then(|mut pairs| pairs.next()).ok_or_else(unexpected_tree)
}
