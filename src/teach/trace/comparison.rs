//! Compares the shuffles of a statement with combiners and without them.
//!
//! The two plans may have different jobs. For example, `count_distinct` gets a job of its own only where
//! there are combiners. So jobs are matched by their stage in the script, and not by their number.

use super::picture::{JobPicture, Saving};
use crate::error::Span;

pub fn compare(with_combiners: &mut [JobPicture], without: &mut [JobPicture]) {
    for (position, plain) in without.iter_mut().enumerate() {
        let is_match = |job: &JobPicture| job.counterpart.is_none() && does_same_work(job, plain);
        let Some(last) = with_combiners.iter().position(is_match) else { continue };
        // The jobs that were added for this stage stand right before its own job.
        let is_added = |job: &&JobPicture| {
            job.counterpart.is_none()
                && job.combines()
                && plain.span.is_some_and(|stage| lies_within(job, stage))
        };
        let first = last - with_combiners[..last].iter().rev().take_while(is_added).count();
        let jobs = &mut with_combiners[first..=last];

        plain.counterpart = Some(last);
        if jobs.iter().any(JobPicture::combines) {
            let with = jobs.iter().map(JobPicture::shuffled).sum();
            plain.saving = Some(Saving { without: plain.shuffled(), with, jobs: jobs.len() });
        }
        for job in jobs {
            (job.counterpart, job.saving) = (Some(position), plain.saving);
        }
    }
}

fn does_same_work(first: &JobPicture, second: &JobPicture) -> bool {
    let key_length = |job: &JobPicture| job.summary.shuffle.as_ref().map(|shuffle| shuffle.key.len());
    first.span == second.span
        && first.summary.kind == second.summary.kind
        && key_length(first) == key_length(second)
}

fn lies_within(job: &JobPicture, stage: Span) -> bool {
    job.span.is_some_and(|span| span.call == stage.call && stage.covers(span))
}
