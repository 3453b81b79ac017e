//! The output of a `store`, which appears completely or not at all.
//!
//! 1. Before the run, [`Output::check`] refuses a destination that is not safe (`overlap`, `guard`, `parts`).
//! 2. An [`OutputCommitter`] lets the run write its files in a hidden staging folder.
//! 3. The commit repeats the checks, adds `_SUCCESS` and the output record (`record`), and puts the files in
//!    place. In a tree of folders it does so by renaming them (`rename`).

mod committer;
pub(super) mod destination;
pub(super) mod guard;
pub(super) mod overlap;
pub(super) mod parts;
pub(super) mod record;
pub(super) mod rename;

pub use committer::{OutputCommitter, OutputFile, PendingWrite};
pub use destination::{
    Destination, ExistingPart, InputFiles, Layout, MAX_PARTS, Output, Part, PartChecker, STANDARD_OUTPUT,
};
