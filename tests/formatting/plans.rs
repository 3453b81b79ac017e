//! Formatting does not change the plan of a script.

use std::sync::Arc;

use fastrand::Rng;
use mrflow::storage::MemoryFileSystem;
use mrflow::syntax::format;
use mrflow::{Session, Settings};
use rayon::prelude::*;

use crate::common::{paths_below, project};
use crate::generate::{WELL_TYPED, generate};
use crate::noise::{Noise, add_noise};
use crate::{PROJECT_SCRIPTS, without_spans};

/// The files that the examples and the scripts in tests/scripts load.
fn inputs() -> MemoryFileSystem {
    let files = MemoryFileSystem::default();
    for (folder, prefix) in [("tests/scripts/data", ""), ("examples/data", "examples/data/")] {
        for (name, path) in paths_below(&project(folder)) {
            files.put(format!("{prefix}{name}"), std::fs::read(path).unwrap()).unwrap();
        }
    }
    files
}

/// The plans of a script's statements, or the message of its error.
fn plans(script: &str, files: &MemoryFileSystem) -> Result<String, String> {
    let settings = Settings { threads: 1, now: "2024-03-01T12:00:00Z".parse().ok(), ..Settings::default() };
    let mut session = Session::with_files(settings, Arc::new(files.clone())).unwrap();
    let statements = session.check(script).map_err(|error| error.message.clone())?;
    Ok(without_spans(&statements.iter().map(|statement| &statement.plan).collect::<Vec<_>>()))
}

/// Formats each script after adding noise to it. Gives the number of scripts that have a plan.
fn compare_plans(scripts: &[String]) -> usize {
    let files = inputs();
    let has_plan = |(seed, script): &(usize, &String)| {
        let Ok(plan) = plans(script, &files) else { return false };
        let formatted = format(&add_noise(script, Noise::Any, &mut Rng::with_seed(*seed as u64))).unwrap();
        assert!(plans(&formatted, &files) == Ok(plan), "\n{script}\n---- has another plan as\n{formatted}");
        true
    };
    scripts.par_iter().enumerate().filter(has_plan).count()
}

#[test]
fn the_scripts_of_the_project_keep_their_plans() {
    let planned = compare_plans(&PROJECT_SCRIPTS);
    assert!(planned > 300, "only {planned} scripts have a plan");
}

#[test]
fn generated_scripts_keep_their_plans() {
    let scripts: Vec<_> = (0..40).map(|seed| generate(WELL_TYPED, &mut Rng::with_seed(seed))).collect();
    let planned = compare_plans(&scripts);
    assert!(planned > scripts.len() / 2, "only {planned} scripts have a plan");
}

#[test]
fn the_comparison_sees_a_changed_plan() {
    let plan = |script| plans(script, &MemoryFileSystem::default()).unwrap();
    assert_eq!(plan("range(0, 3) | map n - 1"), plan("\nrange(0,3)|map n-1"));
    assert_ne!(plan("range(0, 3) | map n - 1"), plan("range(0, 3) | map n\n- 1"));
    assert_ne!(plan("range(0, 3) | map n - 1"), plan("range(0, 3) | map n - 2"));
}
