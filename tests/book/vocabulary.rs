//! The course uses no part of the language before a lesson has listed it under "New in this lesson".

use std::collections::BTreeSet;

use mrflow::ide::{callables, code_tokens};
use mrflow::syntax::{RESERVED, STAGES};
use mrflow::teach::course::{LESSONS, Lesson};

use crate::blocks;

const TABLE_HEADING: &str = "\n## New in this lesson\n";

/// The words with a special meaning that are not reserved.
const KEYWORDS: &str = "let param fn for desc asc until stable each overwrite append left full semi anti cross \
                        reduce_side values file offset line_number";
const JOIN_KINDS: [&str; 5] = ["left", "full", "semi", "anti", "cross"];
/// A longer operator comes before any that it starts with.
const OPERATORS: &str = "== != <= >= ?? => // ... .. + - * / % < > ~";

#[test]
fn nothing_is_used_before_it_is_taught() {
    let faults = early_uses(&LESSONS);
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn a_course_without_its_first_lessons_is_caught() {
    let faults = early_uses(&LESSONS[3..]).join("\n");
    assert!(faults.contains("lesson 4 uses the stage split"), "{faults}");
    assert!(faults.contains("lesson 6 uses a record"), "{faults}");
}

/// Describes each use of something that neither its own lesson nor an earlier one has introduced.
fn early_uses(lessons: &[Lesson]) -> Vec<String> {
    let mut taught = BTreeSet::new();
    let mut faults = BTreeSet::new();
    for lesson in lessons {
        let (_, table) = lesson.markdown().split_once(TABLE_HEADING).expect("a lesson has this table");
        let first_cells = table.lines().filter_map(|row| row.split(" | ").next());
        taught.extend(first_cells.flat_map(code_spans).flat_map(|code| features(&code)));
        for script in scripts(lesson) {
            for feature in features(&script).difference(&taught) {
                faults.insert(format!("lesson {} uses {feature} in: {script}", lesson.number));
            }
        }
    }
    Vec::from_iter(faults)
}

#[test]
fn every_kind_of_feature_is_found() {
    let script =
        r#"let a = load "f" | try explode xs.map(x => x[0] ?? [1]) as y | map f"{len(y) // 2}", {n: 1}"#;
    let expected = "a format string, a list, a record, an index, as, let, the function len, the function map, \
                    the operator //, the operator =>, the operator ??, the stage explode, the stage load, \
                    the stage map, try";
    assert_eq!(Vec::from_iter(features(script)).join(", "), expected);
}

/// All the code that a student sees in a lesson, its exercises, their hints and their solutions.
fn scripts(lesson: &Lesson) -> Vec<String> {
    let (blocks, prose) = blocks::parse(lesson.markdown());
    let mut scripts = code_spans(&prose.join(" "));
    for block in blocks {
        for command in block.commands() {
            let arguments = blocks::arguments(command).unwrap();
            scripts.extend(arguments.into_iter().skip_while(|argument| argument != "-e").nth(1));
        }
        if block.language == "mr" {
            scripts.push(block.text);
        }
    }
    for exercise in lesson.exercises() {
        scripts.extend(exercise.hints.into_iter().chain([exercise.task]).flat_map(code_spans));
        scripts.push(exercise.solution.into());
    }
    scripts
}

/// The texts in backquotes, apart from the commands of the shell and the REPL.
fn code_spans(prose: &str) -> Vec<String> {
    let is_command = |code: &str| ["mrflow", "-", ":"].iter().any(|start| code.starts_with(start));
    prose.split('`').skip(1).step_by(2).filter(|code| !is_command(code)).map(String::from).collect()
}

/// The stages, functions, operators, keywords and kinds of literal in a script, or in a piece of one.
fn features(script: &str) -> BTreeSet<String> {
    let tokens: Vec<_> = code_tokens(script).collect();
    let mut found = BTreeSet::new();
    let mut operator_end = 0;
    for (position, token) in tokens.iter().enumerate() {
        let word = token.text;
        let previous = position.checked_sub(1).map(|position| tokens[position].text);
        let is_call = script[token.end()..].starts_with('(');
        let follows_value =
            script[..token.start].ends_with(|end: char| end.is_alphanumeric() || ")]".contains(end));
        let starts_stage =
            previous.is_none_or(|word| ["|", "try"].contains(&word) || JOIN_KINDS.contains(&word));
        let operator = OPERATORS.split(' ').find(|operator| script[token.start..].starts_with(operator));

        let feature = if RESERVED.contains(&word) || KEYWORDS.split_whitespace().any(|other| other == word) {
            word.into()
        } else if is_call && callables().any(|help| help.name == word) {
            format!("the function {word}")
        } else if (starts_stage || word == "load") && STAGES.iter().any(|stage| stage.name == word) {
            format!("the stage {word}")
        } else if word.starts_with("f\"") {
            "a format string".into()
        } else if word.starts_with('/') && word.len() > 2 {
            "a regex".into()
        } else if word == "[" {
            if follows_value { "an index" } else { "a list" }.into()
        } else if word == ":" {
            let is_type =
                tokens.get(position + 1).is_some_and(|next| ["number", "text"].contains(&next.text));
            if is_type { "a declared type" } else { "a record" }.into()
        } else if let Some(operator) = operator.filter(|_| token.start >= operator_end) {
            operator_end = token.start + operator.len();
            format!("the operator {operator}")
        } else {
            continue;
        };
        found.insert(feature);
    }
    found
}
