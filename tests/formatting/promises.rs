//! The formatter keeps every comment and spelling, keeps the tree, and changes nothing the second time.

use fastrand::Rng;
use mrflow::syntax::{comment_above, format, parse};
use rayon::prelude::*;

use crate::generate::{ANY_SYNTAX, generate};
use crate::mutations::fuzz_with;
use crate::noise::{Noise, add_noise};
use crate::tokens::{Rule, tokens};
use crate::{PROJECT_SCRIPTS, parses, style, without_spans};

/// Formats a script that parses, and checks the promises.
pub fn format_checked(script: &str) -> String {
    let formatted = format(script).unwrap_or_else(|error| panic!("{error} for\n{script}"));
    let both = format!("\n{script}\n---- became\n{formatted}");
    // Only the kind of line break may change, also in the `{…}` of an f-string.
    let script = script.replace("\r\n", "\n").replace('\r', "\n");
    assert_eq!(words_and_comments(&script), words_and_comments(&formatted), "{both}");
    assert!(trees_and_helps(&script) == trees_and_helps(&formatted), "the tree or the help changed:{both}");
    let again = format(&formatted).unwrap_or_else(|error| panic!("{error} for{both}"));
    assert!(again == formatted, "{both}---- and then\n{again}");
    formatted
}

/// The spelling of each name, literal, keyword and bracket, with the comments between them.
fn words_and_comments(script: &str) -> Vec<&str> {
    let mut found = Vec::new();
    for token in tokens(script) {
        found.extend(token.comments());
        found.extend((!token.is_sign()).then_some(token.text));
    }
    found
}

fn trees_and_helps(script: &str) -> Vec<(String, String)> {
    let statements = parse(script, 0).unwrap().into_iter();
    statements.map(|it| (without_spans(&it.kind), comment_above(script, it.span.start))).collect()
}

/// Checks a script with random white space and comments.
fn check_with_noise(script: &str, random: &mut Rng) {
    format_checked(&add_noise(script, Noise::Any, random));
    // This takes longer, so only some of the scripts get it.
    if random.u8(..6) == 0 {
        let noisy = add_noise(script, Noise::Needless, random);
        assert_eq!(format(&noisy), Ok(format_checked(script)), "white space survives in\n{noisy}");
    }
}

#[test]
fn they_hold_for_the_scripts_of_the_project() {
    PROJECT_SCRIPTS.par_iter().enumerate().for_each(|(seed, script)| {
        check_with_noise(script, &mut Rng::with_seed(seed as u64));
    });
}

#[test]
fn they_hold_for_generated_scripts() {
    const SCRIPTS: usize = 200;
    let is_checked = |&seed: &usize| {
        let random = &mut Rng::with_seed(seed as u64);
        let script = generate(ANY_SYNTAX, random);
        parses(&script).then(|| check_with_noise(&script, random)).is_some()
    };
    let checked = (0..SCRIPTS).into_par_iter().filter(is_checked).count();
    assert!(checked > SCRIPTS / 2, "only {checked} scripts parse");
}

/// This needs no list of the places where the grammar allows a comment, so it cannot miss one.
#[test]
fn they_hold_for_a_comment_after_any_character() {
    let mut checked = 0;
    for script in style::EVERY_KIND_OF_GAP {
        for (position, _) in script.char_indices() {
            for comment in ["# c\n", "\n# c\n"] {
                let script = format!("{}{comment}{}", &script[..position], &script[position..]);
                checked += parses(&script).then(|| format_checked(&script)).iter().count();
            }
        }
    }
    assert!(checked > 150, "only {checked} scripts parse");
}

#[test]
fn no_line_ends_in_a_space_and_only_a_long_token_passes_the_width() {
    for script in style::cases() {
        let formatted = format(script).unwrap();
        let has_long_token =
            tokens(script).iter().any(|token| token.rule == Rule::string && token.text.len() > 80);
        for line in formatted.lines() {
            assert_eq!(line, line.trim_end());
            assert!(has_long_token || line.split(" #").next().unwrap().chars().count() <= 100, "{line}");
        }
    }
}

/// A refusal by the formatter's guard is a failure too, because `format_checked` takes no error.
#[test]
fn fuzz() {
    let random = &mut Rng::with_seed(u64::MAX);
    let generated = (0..300).map(|_| generate(ANY_SYNTAX, random));
    let seeds: Vec<_> = generated.chain(style::cases().map(String::from)).collect();
    let seeds: Vec<_> = seeds.iter().map(String::as_str).collect();
    let mut formatted = 0;
    fuzz_with(&seeds, 40, |mutated| {
        // Most mutations end in a syntax error, so each comes with a new generated script.
        for script in [mutated, &generate(ANY_SYNTAX, random)] {
            if let Err(error) = parse(script, 0) {
                assert_eq!(format(script), Err(error));
                continue;
            }
            format_checked(script);
            // The noise may not fit a script with odd gaps.
            let noisy = add_noise(script, Noise::Any, random);
            if parses(&noisy) {
                format_checked(&noisy);
            }
            formatted += 1;
        }
    });
    println!("{formatted} scripts were formatted");
    assert!(formatted > 20);
}
