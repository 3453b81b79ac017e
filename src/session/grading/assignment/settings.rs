//! The file `assignment.toml`. The names of the fields are those that the teacher writes.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Case, Points};
use crate::data::{Time, Value};
use crate::error::{Error, Result, Span};
use crate::session::grading::{DEFAULT_SECONDS, Rubric};
use crate::wording::pluralize;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AssignmentSettings {
    /// For each case that has no points of its own.
    pub(super) points: Option<Points>,
    /// If this is set, the demands have these points, and a broken demand fails no case.
    pub(super) demand_points: Option<Points>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    require_combiner: bool,
    max_shuffles: Option<usize>,
    max_pairs: Option<u64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    any_order: bool,
    tolerance: Option<Positive>,
    time_limit: Option<Positive>,
    now: Option<FixedTime>,
    /// The name of the file to mark, if a student hands in several scripts.
    pub script: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    open: BTreeMap<String, CaseSettings>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    hidden: BTreeMap<String, CaseSettings>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CaseSettings {
    pub(super) points: Option<Points>,
    max_pairs: Option<u64>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "f64")]
struct Positive(f64);

impl TryFrom<f64> for Positive {
    type Error = &'static str;

    fn try_from(number: f64) -> Result<Self, Self::Error> {
        if number.is_finite() && number > 0.0 { Ok(Self(number)) } else { Err("write a number above 0") }
    }
}

/// A teacher may write it as a time of TOML, or in quotes.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "toml::Value", into = "String")]
struct FixedTime(Time);

impl TryFrom<toml::Value> for FixedTime {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let text = match value {
            toml::Value::String(text) => text,
            toml::Value::Datetime(time) => time.to_string(),
            _ => return Err("write a time such as 2024-03-09T14:30:00Z".into()),
        };
        text.parse().map(Self).map_err(|error: Error| error.message.clone())
    }
}

impl From<FixedTime> for String {
    fn from(time: FixedTime) -> Self {
        Value::Time(time.0).to_string()
    }
}

impl AssignmentSettings {
    pub(super) fn parse(text: &str, path: &Path) -> Result<Self> {
        let settings: Self = toml::from_str(text).map_err(|error| {
            let line = error.span().map_or(1, |span| Span::new(span.start, span.end).line_in(text));
            Error::new(error.message().replace("unknown field", "unknown setting"))
                .within(format!("{}, line {line}", path.display()))
                .with_help(
                    "write one setting on each line, such as `max_shuffles = 1` or `any_order = true`; \
                     the settings for all cases come before the first `[…]`",
                )
        })?;
        if settings.demand_points.is_some() && !settings.has_demands() {
            return Err(Error::new("there are `demand_points`, but no demands")
                .within(path.display())
                .with_help(
                    "add `require_combiner`, `max_shuffles` or `max_pairs`, or remove `demand_points`",
                ));
        }
        Ok(settings)
    }

    /// The points for the demands depend on the hidden cases. Without them, a broken demand fails its case.
    pub(super) fn for_students(&self) -> Self {
        Self { demand_points: None, hidden: BTreeMap::new(), ..self.clone() }
    }

    /// The text has none of the teacher's comments.
    pub(super) fn to_toml(&self) -> Result<String> {
        toml::to_string(self).map_err(|error| Error::internal(error.to_string()))
    }

    pub(super) fn of_cases(&self, are_hidden: bool) -> &BTreeMap<String, CaseSettings> {
        if are_hidden { &self.hidden } else { &self.open }
    }

    fn has_demands(&self) -> bool {
        let mut cases = self.open.values().chain(self.hidden.values());
        self.require_combiner
            || self.max_shuffles.is_some()
            || self.max_pairs.is_some()
            || cases.any(|case| case.max_pairs.is_some())
    }

    pub(super) fn max_pairs_of(&self, case: &Case) -> Option<u64> {
        case.settings.max_pairs.or(self.max_pairs)
    }

    pub fn seconds(&self) -> f64 {
        self.time_limit.map_or(DEFAULT_SECONDS, |limit| limit.0)
    }

    /// What `now()` gives, in the solution and in each student's script.
    pub fn now(&self) -> Option<Time> {
        self.now.map(|now| now.0)
    }

    /// The rubric of a case, still without its expected output.
    pub(super) fn rubric_of(&self, case: &Case) -> Rubric {
        Rubric {
            ignores_stored_format: true,
            any_order: self.any_order,
            tolerance: self.tolerance.map_or(0.0, |tolerance| tolerance.0),
            requires_combiner: self.require_combiner,
            max_shuffles: self.max_shuffles,
            max_pairs: self.max_pairs_of(case),
            ..Rubric::default()
        }
    }

    /// A sentence for each setting that a student must know, and that is the same for all cases.
    pub fn rules(&self) -> Vec<String> {
        let rules = [
            self.require_combiner
                .then(|| "The script must aggregate, with a combiner for every aggregate.".into()),
            self.max_shuffles
                .map(|max| format!("The script may have at most {}.", pluralize(max, "shuffle"))),
            self.any_order.then(|| "The lines of the output may be in any order.".into()),
            self.tolerance.map(|share| format!("Numbers are compared with a tolerance of {}.", share.0)),
            self.time_limit.map(|limit| format!("The script may run for {}.", pluralize(limit.0, "second"))),
            self.now.map(|now| format!("The script runs with `--now {}`.", String::from(now))),
            self.script.as_ref().map(|name| format!("Give your script the name {name}.")),
        ];
        rules.into_iter().flatten().collect()
    }
}
