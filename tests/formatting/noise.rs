//! Changes the white space of a script at random, wherever the grammar allows it.

use fastrand::Rng;

use crate::tokens::{Rule, Token, tokens};

#[derive(Clone, Copy, PartialEq)]
pub enum Noise {
    /// Only the spaces and line breaks that the formatter must remove.
    Needless,
    /// Also comments, and the line breaks that the formatter keeps.
    Any,
}

pub fn add_noise(text: &str, noise: Noise, random: &mut Rng) -> String {
    use Rule::*;
    let tokens = tokens(text);
    let mut noisy = String::new();
    // With few line breaks, most groups of the result still fit on a line. With many, comments meet each other.
    let rarity = random.choice([1, 3, 10]).unwrap();
    let mut open_brackets = 0;
    for (position, token) in tokens.iter().enumerate() {
        let previous = position.checked_sub(1).map_or(Rule::script, |position| tokens[position].rule);
        let is_between_statements = token.rule == EOI || token.starts.contains(&statement);
        let is_choice_of_author =
            is_between_statements || token.rule == pipe || matches!(previous, pipe | semicolon);
        let may_break = open_brackets > 0
            || is_choice_of_author
            || token.starts.contains(&clause)
            || matches!(previous, comma | infix | equals | minus | kw_not | kw_else);
        let is_fixed = must_touch(previous, token) || noise == Noise::Needless && token.gap.contains('#');
        if is_fixed {
            noisy += token.gap;
        } else {
            // Two words need a space, and so does a bracket that is not that of a call or an index.
            let needs_no_space = matches!(previous, comma | pipe | open_round | open_square | open_curly)
                || matches!(token.rule, comma | pipe | close_round | close_square | close_curly);
            noisy += if needs_no_space { token.gap.trim_matches(' ') } else { token.gap };
            let breaks = may_break && (noise == Noise::Any || !is_choice_of_author);
            while random.u8(..=rarity) == 0 {
                noisy += &filler(breaks, noise, random);
            }
        }
        noisy += token.text;
        match token.rule {
            open_round | open_square | open_curly | kw_if => open_brackets += 1,
            // A local `let` counts as a bracket from its `=` on.
            equals if position >= 2 && tokens[position - 2].rule == kw_local => open_brackets += 1,
            close_round | close_square | close_curly | kw_else | semicolon => open_brackets -= 1,
            _ => {}
        }
    }
    noisy
}

fn must_touch(previous: Rule, token: &Token) -> bool {
    // A gap before the first `.` can change the meaning, as in `split a .b`.
    previous == Rule::dot
        || previous == Rule::name && token.rule == Rule::dot
        || token.starts.iter().any(|rule| matches!(rule, Rule::arguments | Rule::index))
}

fn filler(may_break: bool, noise: Noise, random: &mut Rng) -> String {
    if !may_break || random.u8(..4) == 0 {
        return random.choice([" ", "   ", "\t", "\u{a0}", "\u{3000}"]).unwrap().into();
    }
    if noise == Noise::Needless || random.bool() {
        return random.choice(["\n", "\n\n", " \n  "]).unwrap().into();
    }
    let text = random.choice(["", " a note", " \"it's\" ) | ; , # 注释  ", "! f\"{"]).unwrap();
    format!("#{text}{}\n", random.u16(..1000))
}
