//! The files that `mrflow grade` writes. Each format has a file of its own here.

mod csv;
mod files;
mod gradescope;
mod junit;
mod text;

pub use self::files::{ReportFiles, check_place};
pub use self::text::{Reader, describe_scores};
use super::{Mark, Submission};

/// A submission with its mark.
pub struct Student {
    pub submission: Submission,
    /// `None` if the submission has no script that can be marked.
    pub mark: Option<Mark>,
}

impl Student {
    pub fn name(&self) -> String {
        self.submission.name()
    }
}
