//! `random()` depends on what a script says, and not on how it is laid out.

mod common;

use std::collections::BTreeSet;

use common::{Folder, SETTINGS};

fn numbers(script: &str) -> Vec<String> {
    let folder = Folder::new();
    let printed = folder.script(script, SETTINGS[0]).printed().to_owned();
    for setting in &SETTINGS[1..] {
        assert_eq!(folder.script(script, setting).printed(), printed);
    }
    printed.split_whitespace().map(String::from).collect()
}

fn all_differ(numbers: &[String]) -> bool {
    numbers.iter().collect::<BTreeSet<_>>().len() == numbers.len()
}

#[test]
fn spacing_and_comments_change_nothing() {
    let tight = "fn noise()=random()\nlet a=range(0,3)|map x=noise()\na|set y=noise(),z=random()\nrange(0,3)|map random()";
    let airy = "# Noise.\n\nfn noise() = random( )\nlet a = range(0, 3)  # three rows\n  | map x = noise()\n\
                a | set y = noise(),\n z = random(); range(0, 3) | map random()";
    assert_eq!(numbers(tight), numbers(airy));
    assert_eq!(numbers(tight).len(), 12);
    assert!(all_differ(&numbers(tight)));
}

#[test]
fn each_round_of_repeat_has_other_values() {
    for call in ["random()", "random(7)", "noise()"] {
        let round = format!("inner | set xs = xs + [{call}]");
        let walk = numbers(&format!(
            "fn noise() = random()\n[{{xs: [1 / 2]}}] | repeat 2 as outer (outer | repeat 3 as inner ({round})) | explode xs as x | map x"
        ));
        assert!(walk.len() == 7 && all_differ(&walk), "{call}: {walk:?}");
    }
}

#[test]
fn a_let_outside_the_loop_is_the_same_in_each_round() {
    let script = "let start = range(0, 1) | map x = random()\nstart | repeat 3 as prev (prev | union start) | distinct";
    assert_eq!(numbers(script).len(), 1);
}
