//! Writes the parts of the book that have their one definition in the code.
//!
//! Such a part runs from `GENERATED_MARK` to the end of its page. The displays of the lessons are generated too,
//! and the scripts of every page are formatted. `REGENERATE=1 cargo test --test book` renews them.

use std::fs;

use mrflow::cli::{all_subcommands, command_line};
use mrflow::functions::{aggregates, functions};
use mrflow::plan::FORMS;
use mrflow::syntax::{Help, STAGES};
use mrflow::teach::course::{Exercise, GENERATED_MARK, LESSONS};
use mrflow::wording::wrap;

use crate::common::{Folder, project};
use crate::{displays, pages, style};

/// The width of the prose in the book's source.
const PAGE_WIDTH: usize = 120;

#[test]
fn generated_parts_are_current_and_scripts_are_formatted() {
    let mut parts = vec![
        ("book/src/stages.md".to_string(), stages()),
        ("book/src/functions.md".into(), function_tables()),
        ("book/src/commands.md".into(), commands()),
    ];
    parts.extend(LESSONS.iter().map(|lesson| {
        let exercises: String = lesson.exercises().map(exercise).collect();
        (format!("book/src/course/{}-", lesson.number), format!("\n## Exercises\n{exercises}"))
    }));
    let pages = pages();
    for (start, _) in &parts {
        assert!(pages.iter().any(|(path, _)| path.starts_with(start)), "no page is called {start}");
    }
    let mut stale = Vec::new();
    for (path, text) in &pages {
        let mut renewed = style::format_scripts(text);
        if let Some((_, part)) = parts.iter().find(|(start, _)| path.starts_with(start)) {
            let (written, _) = renewed.split_once(GENERATED_MARK).expect(path);
            let written = if path.contains("/course/") { displays::renew(written) } else { written.into() };
            renewed = format!("{written}{GENERATED_MARK}\n{part}");
        }
        if *text != renewed && std::env::var_os("REGENERATE").is_some() {
            fs::write(project(path), renewed).unwrap();
        } else if *text != renewed {
            stale.push(path);
        }
    }
    assert!(stale.is_empty(), "run `REGENERATE=1 cargo test --test book` to renew {stale:?}");
}

/// The examples of the stages are run as blocks of their page.
#[test]
fn every_function_example_prints_what_its_help_says() {
    let script: Vec<_> = helps().map(|help| format!("[0] | map shown = {}", help.example)).collect();
    let run = Folder::new().run(&["run", "-e", &script.join("\n")]);
    assert_eq!(run.printed().lines().count(), script.len());
    for (help, printed) in helps().zip(run.printed().lines()) {
        assert_eq!(printed, help.output, "{}", help.example);
    }
}

fn block(label: &str, text: &str) -> String {
    format!("\n```{label}\n{}\n```\n", text.trim_end_matches('\n'))
}

fn stages() -> String {
    let links: Vec<_> = STAGES.iter().map(|stage| format!("[`{0}`](#{0})", stage.name)).collect();
    let entries = STAGES.iter().map(|stage| {
        let output = if stage.output.is_empty() { String::new() } else { block("output", stage.output) };
        let example = block("mr", stage.example);
        format!("\n## {}\n\n`{}`\n\n{}\n{example}{output}", stage.name, stage.usage, stage.summary)
    });
    format!("\n{}\n{}", links.join(" ·\n"), entries.collect::<String>())
}

fn helps() -> impl Iterator<Item = &'static Help> {
    let helps = functions().map(|function| &function.help);
    helps.chain(aggregates().map(|aggregate| &aggregate.help)).chain(&FORMS)
}

fn row(cells: &[String]) -> String {
    let cells: Vec<_> = cells.iter().map(|cell| cell.replace('|', "\\|").replace('\n', " ")).collect();
    format!("| {} |\n", cells.join(" | "))
}

fn function_tables() -> String {
    let mut text = String::new();
    let mut topics = Vec::new();
    for topic in helps().map(|help| help.topic) {
        if topics.contains(&topic) {
            continue;
        }
        topics.push(topic);
        text += &format!("\n## {topic}\n\n| call | gives | example |\n| --- | --- | --- |\n");
        for Help { usage, summary, example, output, .. } in helps().filter(|help| help.topic == topic) {
            text += &row(&[format!("`{usage}`"), summary.to_string(), format!("`{example}` → `{output}`")]);
        }
    }
    text += "\n## What combiners keep\n\n| aggregate | its state for each key |\n| --- | --- |\n";
    text.extend(aggregates().map(|aggregate| {
        row(&[format!("`{}`", aggregate.name), aggregate.state.unwrap_or("*no combiner*").into()])
    }));
    text
}

fn commands() -> String {
    let root = command_line();
    let mut text = String::new();
    let mut described = Vec::new();
    for command in all_subcommands(&root) {
        let usage = command.clone().render_usage().to_string().replace("Usage: ", "").replace("       ", "");
        let about = command.get_long_about().or(command.get_about()).unwrap_or_default().to_string();
        let name = command.get_bin_name().unwrap();
        text += &format!("\n## {name}\n\n{}.\n{}", about.trim_end_matches('.'), block("text", &usage));
        let mut rows = String::new();
        let mut repeated = Vec::new();
        for argument in command.get_arguments().filter(|it| !it.is_hide_set() && it.get_id() != "help") {
            let cells = [spelling(argument), meaning(argument)];
            if described.contains(&cells) {
                repeated.push(cells[0].clone());
            } else {
                rows += &row(&cells);
                described.push(cells);
            }
        }
        if !rows.is_empty() {
            text += &format!("\n| argument | meaning |\n| --- | --- |\n{rows}");
        }
        if !repeated.is_empty() {
            text += &format!("\nAs above: {}.\n", repeated.join(", "));
        }
    }
    text
}

fn spelling(argument: &clap::Arg) -> String {
    if argument.is_last_set() {
        return format!("`-- {argument}`");
    }
    match argument.get_short() {
        Some(short) if argument.get_long().is_some() => format!("`-{short}, {argument}`"),
        _ => format!("`{argument}`"),
    }
}

fn meaning(argument: &clap::Arg) -> String {
    let mut text = argument.get_help().expect("every argument has help").to_string().replace('<', "&lt;");
    if argument.get_action().takes_values() {
        let choices: Vec<_> =
            argument.get_possible_values().iter().map(|value| format!("`{}`", value.get_name())).collect();
        if !choices.is_empty() {
            text += &format!(": {}", choices.join(", "));
        }
        text.extend(argument.get_default_values().iter().map(|it| format!(" [default: {}]", it.display())));
    }
    // Outside code, mdBook would make a dash of the two hyphens.
    let word = |word: &str| if word.starts_with("--") { word.replace('-', "\\-") } else { word.into() };
    text.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

fn exercise(exercise: &Exercise) -> String {
    let Exercise { name, title, task, expected, hints, solution, .. } = exercise;
    let task = wrap(task.split(' '), PAGE_WIDTH).join("\n");
    let requirement = exercise.requirement.map_or(String::new(), |requirement| format!("\n{requirement}"));
    let inputs: String = exercise
        .inputs
        .iter()
        .map(|input| block(&format!("text,file={}", input.name), input.shown))
        .collect();
    format!(
        "\n### {name}. {title}\n\n{task}{requirement}\n{inputs}{}\n\
         Check your answer with `mrflow learn {name} answer.mr`.\n\n\
         <details><summary>Hint</summary>\n\n{}\n\n</details>\n\
         <details><summary>Another hint</summary>\n\n{}\n\n</details>\n\
         <details><summary>A solution</summary>\n{}\n</details>\n",
        block("expected", expected),
        hints[0],
        hints[1],
        block("mr", solution),
    )
}
