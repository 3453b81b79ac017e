//! Turns the results of a script into points and feedback.
//!
//! A script can put its input into any message, line number or running time. So the feedback on a hidden case is
//! made only of the fixed sentences in this file.

use std::collections::BTreeSet;

use super::{Assignment, Case, Marker, Points};
use crate::error::Result;
use crate::session::grading::result::Problem;
use crate::session::grading::{Answer, Demand, Status, TestResult};

const ONE_POINT: Points = Points(100);

/// Something that gives points: a case, or the demands.
pub struct Criterion {
    /// What the teacher calls it.
    pub title: String,
    /// What students may know of it. The name of a hidden case could tell them what it tests.
    pub public_title: String,
    /// Whether its result depends on a hidden case.
    pub is_hidden: bool,
    pub max_points: Points,
}

/// How a script did on one criterion.
pub struct Score {
    pub criterion: Criterion,
    pub status: Status,
    /// The lines that the student may see.
    pub feedback: Vec<String>,
    /// The lines for the teacher, which may quote a hidden case.
    pub details: Vec<String>,
}

/// A script's score for each of [`Assignment::criteria`].
pub struct Mark {
    pub scores: Vec<Score>,
}

impl Assignment {
    /// The cases, and then the demands if they have their own points.
    pub fn criteria(&self) -> Vec<Criterion> {
        let mut criteria = Vec::new();
        let mut hidden_count = 0;
        for case in &self.cases {
            hidden_count += usize::from(case.is_hidden);
            criteria.push(Criterion {
                title: case.title(),
                public_title: if case.is_hidden {
                    format!("hidden case {hidden_count}")
                } else {
                    case.title()
                },
                is_hidden: case.is_hidden,
                max_points: case.settings.points.or(self.settings.points).unwrap_or(ONE_POINT),
            });
        }
        criteria.extend(self.settings.demand_points.map(|max_points| Criterion {
            title: "demands".into(),
            public_title: "demands".into(),
            is_hidden: hidden_count > 0,
            max_points,
        }));
        criteria
    }

    pub fn max_points(&self) -> Points {
        self.criteria().iter().map(|criterion| criterion.max_points).sum()
    }
}

impl Marker<'_> {
    /// Runs a script on every case.
    pub fn mark(&self, answer: &Answer) -> Result<Mark> {
        Ok(Mark::new(self.assignment, &self.run_on_cases(answer)?))
    }
}

impl Mark {
    /// `results` has one result for each case.
    fn new(assignment: &Assignment, results: &[TestResult]) -> Self {
        let demands_have_points = assignment.settings.demand_points.is_some();
        let score = |(position, criterion)| match results.get(position) {
            Some(result) => Score::of_case(criterion, result, demands_have_points),
            None => Score::of_demands(criterion, &assignment.cases, results),
        };
        Self { scores: assignment.criteria().into_iter().enumerate().map(score).collect() }
    }

    pub fn points(&self) -> Points {
        self.scores.iter().map(Score::points).sum()
    }

    pub fn has_passed_all(&self) -> bool {
        self.scores.iter().all(|score| score.status == Status::Passed)
    }
}

impl Score {
    pub fn points(&self) -> Points {
        if self.status == Status::Passed { self.criterion.max_points } else { Points::default() }
    }

    fn of_case(criterion: Criterion, result: &TestResult, demands_have_points: bool) -> Self {
        let status =
            if demands_have_points && result.is_output_right() { Status::Passed } else { result.status };
        // Demands that have their own points are described only there.
        let problems: Vec<_> = result
            .problems
            .iter()
            .filter(|problem| !demands_have_points || problem.demand.is_none())
            .collect();
        let details: Vec<_> = problems.iter().flat_map(|problem| problem.describe()).collect();
        let feedback = if criterion.is_hidden {
            let demands: BTreeSet<_> = problems.iter().filter_map(|problem| problem.demand).collect();
            describe_hidden(result)
                .into_iter()
                .chain(demands.into_iter().map(describe_demand))
                .map(String::from)
                .collect()
        } else {
            details.clone()
        };
        Self { criterion, status, feedback, details }
    }

    /// A script that does not solve the task can meet any demand, so these points need the right output too.
    fn of_demands(criterion: Criterion, cases: &[Case], results: &[TestResult]) -> Self {
        let mut broken = Vec::new();
        for (case, result) in cases.iter().zip(results) {
            broken
                .extend(result.problems.iter().filter_map(|problem| Some((problem.demand?, case, problem))));
        }
        // The sort is stable, so the open cases stay before the hidden ones.
        broken.sort_by_key(|(demand, ..)| *demand);
        let mut feedback = Vec::new();
        let mut details = Vec::new();
        for of_demand in broken.chunk_by(|first, second| first.0 == second.0) {
            let (demand, case, problem) = of_demand[0];
            let lines = describe_broken_demand(problem, case);
            feedback.extend(if case.is_hidden {
                vec![describe_demand(demand).into()]
            } else {
                lines.clone()
            });
            details.extend(lines);
        }
        if !results.iter().all(TestResult::is_output_right) {
            let rule = "these points are given only if the output is right for every case";
            feedback.push(rule.into());
            details.push(rule.into());
        }
        let status = if feedback.is_empty() { Status::Passed } else { Status::Failed };
        Self { criterion, status, feedback, details }
    }
}

/// Only the pairs depend on the data, so only they name their case.
fn describe_broken_demand(problem: &Problem, case: &Case) -> Vec<String> {
    let mut lines = problem.describe();
    if let (Some(Demand::Pairs), Some(message)) = (problem.demand, lines.first_mut()) {
        *message = format!("{}: {message}", case.title());
    }
    lines
}

fn describe_hidden(result: &TestResult) -> Option<&'static str> {
    match result.status {
        _ if result.is_output_right() => None,
        Status::Passed | Status::Failed => {
            Some("the output is not as expected, or your `combine` can change it")
        }
        Status::Error => Some("the script stopped with an error"),
        Status::Timeout => Some("the script was stopped at the time limit"),
        Status::Memory => Some("the script was stopped at the memory limit"),
        Status::Crashed => Some("the script's process ended early"),
    }
}

fn describe_demand(demand: Demand) -> &'static str {
    match demand {
        Demand::Combiner => "a combiner is required, but the script does some work without one",
        Demand::Shuffles => "the script has too many shuffles",
        Demand::Pairs => "the script shuffles too many pairs",
    }
}
