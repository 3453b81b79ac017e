//! A session whose scripts see only one folder of a file system in memory.

use std::path::Path;
use std::sync::Arc;

use super::files::cannot_write;
use crate::error::Result;
use crate::session::{Session, Settings};
use crate::storage::MemoryFileSystem;

/// Without a limit, a script that stores rows for ever would take all memory.
const MAX_WRITTEN_BYTES: u64 = 512 << 20;

/// `folder` becomes the working folder. It must not be the root, because `..` could not lead out of that, and
/// so would not be refused as it is on a disk.
pub fn sandbox_in_memory(files: &MemoryFileSystem, folder: &Path, settings: Settings) -> Result<Session> {
    let files = files.in_folder(folder).map_err(|error| cannot_write(folder, error))?;
    files.limit_growth(MAX_WRITTEN_BYTES);
    Session::with_files(Settings { sandbox: Some(".".into()), ..settings }, Arc::new(files))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::grading::Rubric;

    #[test]
    fn a_script_that_stores_too_much_is_not_told_to_free_a_disk() {
        let files = MemoryFileSystem::default();
        let mut session = sandbox_in_memory(&files, Path::new("/work"), Settings::default()).unwrap();
        files.limit_growth(1000);
        let grade = session.grade("range(0, 1000) | store 'out'", &Rubric::default());
        let error = grade.first_problem().unwrap();
        assert_eq!(error.to_string(), "the script writes more than the limit for files in memory");
        assert!(error.help.as_ref().is_some_and(|help| help.contains("more rows")));
        assert!(files.paths().is_empty());
    }
}
