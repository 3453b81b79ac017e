//! Chooses the line breaks, by the method of Oppen's pretty printer.
//!
//! The pieces of a script form nested *groups*. A group that fits on the rest of its line stays on that line.
//! In any other group, every break is taken, and each inner group is then decided in the same way.

use unicode_width::UnicodeWidthStr;

use super::WIDTH;
use super::lines::Lines;

const INDENT: usize = 2;

/// Lines are not aligned to a column further right, because little would fit there.
const MAX_ALIGNMENT: usize = 50;

/// Deeper parts get no more indentation, so the result cannot be many times longer than the script.
const MAX_INDENT: usize = 60;

#[derive(Clone, Copy)]
pub enum Piece<'a> {
    Text(&'a str),
    Break(Break),
    /// The comma after the last item of a list. It is written only if its group is broken.
    LastComma,
    /// A comment after the code of a line. It may go past the width.
    EndComment(&'a str),
    Start(Block),
    End,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Break {
    /// A line break, or nothing if its group fits.
    OrNothing,
    /// A line break, or a space if its group fits.
    OrSpace,
    /// A line break, which breaks all groups around it.
    Always,
    /// As `Always`, with an empty line.
    EmptyLine,
}

#[derive(Clone, Copy)]
pub enum Block {
    Group,
    /// The lines that start in it are indented one step more.
    Indent,
    /// The lines that start in it start at the column where it starts.
    Align,
}

/// How the pieces of the current block are written.
#[derive(Clone, Copy)]
struct Mode {
    indent: usize,
    is_broken: bool,
}

pub fn arrange(pieces: &[Piece]) -> String {
    let mut lines = Lines::default();
    let mut mode = Mode { indent: 0, is_broken: true };
    let mut outer_modes = Vec::new();
    for (piece, needed_width) in pieces.iter().zip(needed_widths(pieces)) {
        match *piece {
            Piece::Text(text) => lines.write(text),
            Piece::LastComma if mode.is_broken => lines.write(","),
            Piece::Break(kind) if mode.is_broken => {
                // Only the breaks between statements are outside all blocks.
                lines.start_line(mode.indent, kind == Break::EmptyLine, !outer_modes.is_empty());
            }
            Piece::Break(Break::OrSpace) => lines.write(" "),
            Piece::Break(_) | Piece::LastComma => {}
            Piece::EndComment(text) => lines.end_with_comment(text),
            Piece::Start(block) => {
                outer_modes.push(mode);
                match block {
                    Block::Group => mode.is_broken &= lines.column() + needed_width > WIDTH,
                    Block::Align if lines.column() <= MAX_ALIGNMENT => mode.indent = lines.column(),
                    Block::Indent | Block::Align => mode.indent = MAX_INDENT.min(mode.indent + INDENT),
                }
            }
            Piece::End => mode = outer_modes.pop().unwrap_or(mode),
        }
    }
    lines.into_text()
}

/// For the start of each block, the columns that it needs to stay on one line.
/// They include the text after the block, up to the next place where the line may break.
fn needed_widths(pieces: &[Piece]) -> Vec<usize> {
    let mut widths = vec![0; pieces.len()];
    // The pieces are read backwards. These are the widths from here to the end, and to the next break.
    let (mut to_end, mut to_break) = (0, 0);
    let mut block_ends = Vec::new();
    for (piece, width) in pieces.iter().zip(&mut widths).rev() {
        match *piece {
            Piece::Text(text) => {
                to_end += text.width();
                to_break += text.width();
            }
            Piece::Break(kind) => {
                to_break = 0;
                to_end += match kind {
                    Break::OrNothing => 0,
                    Break::OrSpace => 1,
                    // No group around such a break fits.
                    Break::Always | Break::EmptyLine => WIDTH + 1,
                };
            }
            Piece::LastComma => to_break += 1,
            Piece::EndComment(_) => {}
            Piece::End => block_ends.push((to_end, to_break)),
            Piece::Start(_) => {
                let (end_to_end, end_to_break) = block_ends.pop().unwrap_or_default();
                *width = to_end - end_to_end + end_to_break;
            }
        }
    }
    widths
}
