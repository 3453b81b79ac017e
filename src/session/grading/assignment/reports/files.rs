//! Writes the reports. It replaces only an earlier report, and never writes into the assignment or the class.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::{Student, csv, gradescope, junit, text};
use crate::error::{Error, Result};
use crate::session::grading::assignment::{Assignment, Submission};
use crate::session::grading::files::{cannot_read, cannot_write};
use crate::session::grading::folders::canonicalize;
use crate::wording::escape_controls;

/// Where the reports go.
pub struct ReportFiles {
    pub csv: Option<PathBuf>,
    pub junit: Option<PathBuf>,
    /// It has room for only one student.
    pub gradescope: Option<PathBuf>,
    /// A folder, with a file for each student.
    pub feedback: Option<PathBuf>,
}

impl ReportFiles {
    /// Call this before the marking, which can take a long time. Nothing may be written inside `protected`.
    pub fn check(&self, protected: &[&Path], submissions: &[Submission]) -> Result<()> {
        let mut places = Vec::new();
        let files =
            [(&self.csv, csv::START), (&self.junit, junit::START), (&self.gradescope, gradescope::START)];
        for (path, start) in files {
            let Some(path) = path else { continue };
            places.push(check_place(path, protected)?);
            check_replaceable(path, start)?;
        }
        let names: Vec<_> = submissions.iter().map(Submission::name).collect();
        check_no_marks_lost(self.csv.as_deref(), |report| csv::find_other_student(report, &names))?;
        check_no_marks_lost(self.junit.as_deref(), |report| junit::find_other_student(report, &names))?;
        if let Some(folder) = &self.feedback {
            let place = check_place(folder, protected)?;
            if folder.exists() && !folder.is_dir() {
                return Err(Error::new(format!("{} is not a folder", folder.display()))
                    .with_help("the feedback is a folder, with a file for each student"));
            }
            for submission in submissions {
                check_replaceable(&feedback_path(folder, submission), text::START)?;
                places.push(feedback_path(&place, submission));
            }
            places.push(place);
        }
        places.sort();
        match places.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(Error::new(format!("two reports would be written to {}", pair[0].display()))
                .with_help("give each report a name of its own")),
            None => Ok(()),
        }
    }

    /// Writes all the files that it can, even if one fails. It then gives the first error.
    pub fn write(&self, assignment: &Assignment, students: &[Student]) -> Result<()> {
        let mut outcomes = Vec::new();
        if let Some(path) = &self.csv {
            outcomes.push(csv::render(assignment, students).and_then(|csv| write(path, csv)));
        }
        if let Some(path) = &self.junit {
            outcomes.push(junit::render(students).and_then(|xml| write(path, xml)));
        }
        if let (Some(path), [student]) = (&self.gradescope, students) {
            outcomes.push(write(path, gradescope::render(student)));
        }
        if let Some(folder) = &self.feedback {
            outcomes.push(fs::create_dir_all(folder).map_err(|error| cannot_write(folder, error)));
            for student in students {
                let text = text::feedback(student, assignment.max_points());
                outcomes.push(write(&feedback_path(folder, &student.submission), text));
            }
        }
        outcomes.into_iter().collect()
    }
}

fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    fs::write(path, content).map_err(|error| cannot_write(path, error))
}

fn feedback_path(folder: &Path, submission: &Submission) -> PathBuf {
    let mut name = submission.student.clone();
    name.push(".txt");
    folder.join(name)
}

/// Refuses a path inside one of the `protected` paths. It gives the absolute path, with all links resolved.
pub fn check_place(path: &Path, protected: &[&Path]) -> Result<PathBuf> {
    let absolute = std::path::absolute(path).map_err(|error| cannot_write(path, error))?;
    let place = match (absolute.parent(), absolute.file_name()) {
        (Some(folder), Some(name)) if !path.exists() => {
            let missing =
                |error| cannot_write(path, error).with_help("first make the folder that it goes into");
            fs::canonicalize(folder).map_err(missing)?.join(name)
        }
        _ => canonicalize(path)?,
    };
    for other in protected {
        if place.starts_with(canonicalize(other)?) {
            return Err(Error::new(format!("writing {} would change {}", path.display(), other.display()))
                .with_help("choose a place outside the assignment and the submissions"));
        }
    }
    Ok(place)
}

/// A run for a few students must not replace the report of the whole class.
fn check_no_marks_lost(
    path: Option<&Path>,
    find_other_student: impl Fn(&str) -> Option<String>,
) -> Result<()> {
    let Some(path) = path.filter(|path| path.exists()) else { return Ok(()) };
    let report = fs::read(path).map_err(|error| cannot_read(path, error))?;
    let Some(student) = find_other_student(&String::from_utf8_lossy(&report)) else { return Ok(()) };
    let student = escape_controls(&student);
    Err(Error::new(format!(
        "{} has marks for students who are not in this run, such as {student}",
        path.display()
    ))
    .with_help("it is not replaced: mark the whole class, choose another name, or remove the file"))
}

/// A file may be replaced if it is empty, or if it starts as such a report does.
fn check_replaceable(path: &Path, start: &str) -> Result<()> {
    let Ok(metadata) = path.symlink_metadata() else { return Ok(()) };
    let mut first_bytes = Vec::new();
    let is_report = metadata.is_file()
        && File::open(path)
            .and_then(|file| file.take(start.len() as u64).read_to_end(&mut first_bytes))
            .is_ok()
        && (first_bytes.is_empty() || first_bytes == start.as_bytes());
    if is_report {
        return Ok(());
    }
    Err(Error::new(format!("{} exists, and is not an earlier report of this kind", path.display()))
        .with_help("it is not replaced: choose another name, or remove it"))
}
