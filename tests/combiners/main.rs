//! Which reducers get a combiner, and that a combiner changes no row and no error.
//!
//! `MRFLOW_FOLDS=5000 MRFLOW_SEED=7 cargo test --release --test combiners` tries more random folds, and others.

mod commands;
#[path = "../common/mod.rs"]
mod common;
mod compare;
mod generate;

use compare::{KINDS, MANY_KEYS, Values};
use fastrand::Rng;

struct Listed {
    values: &'static Values,
    /// `own`, `yes` or `no`.
    verdict: &'static str,
    reducer: &'static str,
}

fn listed_reducers() -> Vec<Listed> {
    let mut values = &KINDS[0];
    let mut listed = Vec::new();
    for line in include_str!("reducers.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        match line.split_once(' ') {
            Some((verdict, reducer)) => listed.push(Listed { values, verdict, reducer }),
            None => values = KINDS.iter().find(|kind| line == format!("[{}]", kind.name)).unwrap(),
        }
    }
    listed
}

/// `None` if the script has a mistake.
fn verdict(values: &Values, reducer: &str) -> Option<&'static str> {
    let mut session = values.random_input(&mut Rng::with_seed(0), 1, 1, true).session(true);
    let statement = session.check(&values.script(reducer)).ok()?.remove(0);
    let mut plan = session.planner().plan(&statement.expr, &statement.names).ok()?;
    let (_, notes) = session.compile(&mut plan);
    let verdicts = || notes.decisions.iter().map(|decision| &decision.verdict);
    Some(if verdicts().any(|verdict| verdict.state.is_none()) {
        "no"
    } else if verdicts()
        .any(|verdict| verdict.merge.as_ref().is_some_and(|merge| merge.starts_with("your step")))
    {
        "own"
    } else {
        "yes"
    })
}

/// Returns whether the combiner was used for the short inputs.
fn compare_on_all_inputs(values: &Values, reducer: &str, random: &mut Rng) -> bool {
    let script = values.script(reducer);
    values.random_input(random, 30, 12, true).compare(&script);
    for _ in 0..3 {
        values.random_input(random, 1, 6, false).compare(&script);
    }
    values.random_input(random, 1, 6, false).compare(&values.script(&format!("try({reducer})")));
    values.all_short_inputs().compare(&script)
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

#[test]
fn each_listed_reducer_gets_its_verdict() {
    for Listed { values, verdict: expected, reducer } in listed_reducers() {
        assert_eq!(verdict(values, reducer), Some(expected), "{reducer}");
    }
}

#[test]
fn listed_combiners_change_nothing_for_any_short_input_and_cut() {
    let mut random = Rng::with_seed(setting("MRFLOW_SEED", 1));
    for Listed { values, reducer, .. } in listed_reducers().iter().filter(|listed| listed.verdict != "no") {
        assert!(
            compare_on_all_inputs(values, reducer, &mut random),
            "a guard fails on usual values: {reducer}"
        );
    }
}

#[test]
fn listed_combiners_change_nothing_on_long_groups_or_many_keys() {
    let mut random = Rng::with_seed(setting("MRFLOW_SEED", 1));
    let listed = listed_reducers();
    for _ in 0..setting("MRFLOW_FOLDS", 150) / 10 {
        let Listed { values, reducer, .. } = &listed[random.usize(..listed.len())];
        // The plain fold would take long to build such a text or list.
        if !reducer.contains("f\"") && !reducer.contains("{w}") {
            values.random_input(&mut random, 300, 200, true).compare(&values.script(reducer));
            values.random_input(&mut random, MANY_KEYS + 1, 8, true).compare(&values.script(reducer));
        }
    }
}

#[test]
fn each_accepted_random_fold_changes_nothing() {
    let mut random = Rng::with_seed(setting("MRFLOW_SEED", 1));
    let listed = listed_reducers();
    let count = setting("MRFLOW_FOLDS", 150);
    let mut used = 0;
    for _ in 0..count {
        let (values, reducer) = match &listed[random.usize(..listed.len())] {
            listed if random.bool() => (listed.values, generate::mutate(&mut random, listed.reducer)),
            _ => (&KINDS[0], generate::fold(&mut random)),
        };
        if verdict(values, &reducer).is_some_and(|verdict| verdict != "no") {
            used += u64::from(compare_on_all_inputs(values, &reducer, &mut random));
        }
    }
    println!("{used} of {count} random folds ran with a combiner");
    assert!(used > count / 4);
}

/// Each of these makes some part of the search grow exponentially, unless it has a limit.
#[test]
fn the_search_ends_for_steps_that_multiply_its_work() {
    let nest = |depth, inner: &str, around: &dyn Fn(usize, &str) -> String| {
        (0..depth).fold(inner.to_string(), |inner, level| around(level, &inner))
    };
    let tests = nest(20, "s", &|level, inner| {
        format!(
            "if s < {} then (if text(x).contains('{level}') then s + 1 else s + 2) else {inner}",
            20 - level
        )
    });
    let records = nest(22, "s", &|_, inner| format!("((if {inner}.a > x then s else null) ?? {{a: x}})"));
    let wide = |value: &str| {
        format!("greatest({})", (0..40).map(|n| format!("{value} + {n}")).collect::<Vec<_>>().join(", "))
    };
    let [a, b, c, n] = ["x", "s.a", "s.b", "s.c"].map(wide);
    for reducer in [
        "values.fold(float(100), (s, x) => s + s * 0.05)".into(),
        "values.fold(1, (s, x) => (s + 2 / s) / 2)".into(),
        "values.fold([1], (s, x) => s.map(y => y + len(s)))".into(),
        format!("values.fold(0, (s, x) => {tests})"),
        nest(22, "0", &|_, inner| format!("values.fold({inner}, (a, x) => a * a % 7 + x)")),
        format!("values.fold({{a: 0}}, (s, x) => {{a: {records}.a}})"),
        format!("values.fold({{a: 0, b: 0, c: 0, n: 0}}, (s, x) => {{a: {a}, b: {b}, c: {c}, n: s.n + {n}}})"),
        "values.fold(0, (a, x) => a * 2 + range(0, x * 10000).map(y => range(0, x * 1000 + y % 2).sum()).len())".into(),
    ] {
        let verdict = mrflow::session::on_large_stack(|| Ok(verdict(&KINDS[0], &reducer)));
        assert!(verdict.unwrap().is_some(), "{reducer}");
    }
}
