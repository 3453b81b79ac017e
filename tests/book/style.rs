//! The scripts that readers see are in the style of `mrflow fmt`.

use mrflow::syntax::{STAGES, format};
use mrflow::teach::course::EXERCISES;

use crate::blocks;
use crate::common::project;

/// The page with its `mr` blocks formatted. A block that shows a syntax error stays as it is.
pub fn format_scripts(page: &str) -> String {
    let lines: Vec<_> = page.split_inclusive('\n').collect();
    let mut renewed = String::new();
    let mut copied_lines = 0;
    for block in blocks::parse(page).0.iter().filter(|block| block.language == "mr") {
        if mrflow::syntax::parse(&block.text, 0).is_err() {
            continue;
        }
        renewed += &lines[copied_lines..block.line].concat();
        // `block.line` counts from 1, so this is the line of the fence.
        let (indent, _) = lines[block.line - 1].split_once("```").unwrap();
        for line in format(&block.text).unwrap().lines() {
            renewed += &format!("{}{line}\n", if line.is_empty() { "" } else { indent });
        }
        copied_lines = block.line + block.text.lines().count();
    }
    renewed + &lines[copied_lines..].concat()
}

#[test]
fn only_the_scripts_of_a_page_are_changed() {
    let page = "1+1\n```mr\n1+\n```\n- a\n  ```mr,file=a.mr\n  1+1;2\n\n  3\n  ```\n```text\n1+1\n```\n";
    assert_eq!(format_scripts(page), page.replace("1+1;2", "1 + 1\n  2"));
}

/// The book takes these scripts from the code, so they are mended there.
#[test]
fn solutions_and_the_examples_of_stages_are_formatted() {
    let solutions = EXERCISES.iter().map(|exercise| exercise.solution);
    let scripts = solutions.chain(STAGES.iter().map(|stage| stage.example));
    let faults: Vec<_> = scripts
        .map(|script| (script, format(script).unwrap()))
        .filter(|(script, formatted)| script.trim_end() != formatted.trim_end())
        .map(|(script, formatted)| format!("{script}\n---- should be\n{formatted}"))
        .collect();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

/// On the formatter's page, a plain `text` block is a script, and the next block is its result.
#[test]
fn the_page_about_the_formatter_shows_its_real_results() {
    let page = std::fs::read_to_string(project("book/src/fmt.md")).unwrap();
    let blocks = blocks::parse(&page).0;
    let examples: Vec<_> =
        blocks.windows(2).filter(|it| it[0].language == "text" && it[0].file.is_none()).collect();
    assert!(!examples.is_empty());
    for example in examples {
        assert_eq!(format(&example[0].text).unwrap(), example[1].text);
    }
}
