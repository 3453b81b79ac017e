//! Makes the students' copy of an assignment.
//!
//! It lists what to copy, and not what to leave out. So no other file of the teacher can reach the students.

use std::path::Path;

use super::{EXPECTED, Marker, SETTINGS, TASK};
use crate::error::{Error, Result};
use crate::session::grading::files::{copy_files, entries_of, write_new_file};
use crate::session::grading::output::read_expected;

impl Marker<'_> {
    pub fn write_handout(&self, target: &Path) -> Result<()> {
        let assignment = self.assignment;
        let tree = assignment.file_system.tree();
        if tree.exists(target) && !entries_of(tree, target).is_ok_and(|entries| entries.is_empty()) {
            return Err(Error::new(format!("{} exists already", target.display()))
                .with_help("no file is replaced: name a new folder for the handout, or remove this one"));
        }
        write_new_file(tree, &target.join(TASK), &assignment.task)?;
        let expected_folder = target.join(EXPECTED);
        for (case, expected) in self.cases().filter(|(case, _)| !case.is_hidden) {
            copy_files(tree, &case.folder, &case.files, &target.join(case.title()))?;
            if tree.is_folder(expected) {
                let parts = read_expected(&assignment.file_system, expected)?;
                copy_files(tree, expected, parts.keys(), &expected_folder.join(&case.name))?;
            } else {
                copy_files(
                    tree,
                    expected.parent().unwrap_or(expected),
                    expected.file_name(),
                    &expected_folder,
                )?;
            }
        }
        // This is written last, so that a copy which is not complete is no assignment.
        write_new_file(tree, &target.join(SETTINGS), assignment.settings.for_students().to_toml()?)
    }
}
