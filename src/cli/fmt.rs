//! `mrflow fmt`: rewrites scripts in the one style, or names those that are not in it.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::diagnostics::{FAILURE, Reporter, SUCCESS, exit_status, print_message, report_failure};
use super::printer::print;
use crate::error::Error;
use crate::session::grading::{cannot_read, find_scripts};
use crate::session::{ScriptFile, Session, Settings, on_large_stack};
use crate::storage::paths::shown;
use crate::storage::{ExitDelay, LocalFileSystem};
use crate::syntax;
use crate::wording::escape_controls;

#[derive(clap::Args)]
pub struct Arguments {
    /// Scripts, or folders to search for .mr files; `-` reads standard input and prints the result
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Change nothing; list the scripts that are not formatted, and fail if there are any
    #[arg(long)]
    check: bool,
}

/// A script that fails is reported, and the others are still formatted.
pub fn main(arguments: &Arguments) -> u8 {
    let statuses =
        arguments.paths.iter().map(|path| arguments.format_path(path).unwrap_or_else(report_failure));
    statuses.fold(SUCCESS, u8::max)
}

impl Arguments {
    fn format_path(&self, path: &Path) -> Result<u8, Error> {
        if path.as_os_str() == "-" {
            return self.format_standard_input();
        }
        if !path.is_dir() {
            return self.format_file(path);
        }
        let (files, _other_files) = find_scripts(&[path.into()])?;
        let statuses = files.iter().map(|file| self.format_file(file).unwrap_or_else(report_failure));
        Ok(statuses.fold(SUCCESS, u8::max))
    }

    fn format_standard_input(&self) -> Result<u8, Error> {
        let (script, bytes) = ScriptFile::read_standard_input_with_bytes()?;
        let Some(formatted) = format_or_report(&script)? else { return Ok(FAILURE) };
        Ok(match (self.check, formatted.as_bytes() == bytes) {
            (false, _) => exit_status(print(formatted)),
            (true, true) => SUCCESS,
            (true, false) => list_as_unformatted(&script),
        })
    }

    fn format_file(&self, path: &Path) -> Result<u8, Error> {
        // A pipe or a device cannot be rewritten, and reading it might never end.
        // For a misspelled name, `ScriptFile::read` has the better message.
        if !path.is_file() && (path.exists() || ScriptFile::neighbour(path).is_none()) {
            let reason =
                fs::metadata(path).map_or_else(|error| error.to_string(), |_| "it is not a file".into());
            return Err(Error::new(format!("cannot format {}: {reason}", path.display()))
                .with_help("name a script or a folder of scripts, or write `-` for standard input"));
        }
        let script = ScriptFile::read(path)?;
        let Some(formatted) = format_or_report(&script)? else { return Ok(FAILURE) };
        // The bytes are compared, because the text does not show how it was encoded.
        if fs::read(path).map_err(|error| cannot_read(path, error))? == formatted.as_bytes() {
            return Ok(SUCCESS);
        }
        if self.check {
            return Ok(list_as_unformatted(&script));
        }
        replace_contents(path, &formatted).map_err(|error| {
            Error::new(format!("cannot write {}: {error}", script.name))
                .with_help("mrflow needs the right to write both the script and its folder")
        })?;
        print_message(&format!("formatted {}", escape_controls(&script.name)));
        Ok(SUCCESS)
    }
}

/// Gives `None` for a script with a syntax error, after reporting it.
fn format_or_report(script: &ScriptFile) -> Result<Option<String>, Error> {
    let error = match syntax::format(&script.text) {
        Ok(formatted) => return Ok(Some(formatted)),
        Err(error) if error.span.is_none() => {
            return Err(error.within(format!("cannot format {}", script.name)));
        }
        Err(error) => error,
    };
    // The report shows lines of the script, which it takes from a session that has read it.
    let mut session = Session::new(Settings { threads: 1, ..Settings::default() })?;
    session.name_next_script(&script.name, script.path.as_deref());
    let error = on_large_stack(|| session.parse_script(&script.text)).err().unwrap_or(error);
    Reporter::new(&session).report(&error);
    Ok(None)
}

fn list_as_unformatted(script: &ScriptFile) -> u8 {
    exit_status(print(format!("{}\n", escape_controls(&script.name)))).max(FAILURE)
}

/// Gives a file new contents. At every moment, the disk has a complete copy of the script.
fn replace_contents(path: &Path, text: &str) -> io::Result<()> {
    // A symbolic link stays, and the file that it points to is replaced.
    let path = path.canonicalize()?;
    let old = fs::metadata(&path)?;
    if old.permissions().readonly() {
        return Err(io::Error::other("the file is read-only"));
    }
    // Renaming would also replace a file that this user may not write, so this asks for the right first.
    let mut file = File::options().write(true).open(&path)?;

    let _delay = ExitDelay::until_dropped();
    let mut copy = NamedTempFile::with_prefix_in(".mrflow-fmt-", path.with_file_name(""))?;
    copy.write_all(text.as_bytes())?;
    copy.as_file().sync_all()?;
    if prepare_to_replace(copy.as_file(), &old) {
        drop(file);
        copy.as_file().set_permissions(old.permissions())?;
        return LocalFileSystem::persist(copy, &path);
    }
    let mut overwrite = || {
        file.write_all(text.as_bytes())?;
        file.set_len(text.len() as u64)?;
        file.sync_all()
    };
    overwrite().map_err(|error| {
        copy.disable_cleanup(true);
        io::Error::other(format!("{error}; the complete script is in {}", shown(copy.path())))
    })
}

/// Gives the copy the owner of the old file, and tells whether it can then take that file's place. It cannot if
/// the owner would change, or if the old file has other names (hard links), which would keep the old text.
#[cfg(unix)]
fn prepare_to_replace(copy: &File, old: &Metadata) -> bool {
    use std::os::unix::fs::{MetadataExt, fchown};
    old.nlink() == 1 && fchown(copy, Some(old.uid()), Some(old.gid())).is_ok()
}

#[cfg(not(unix))]
fn prepare_to_replace(_copy: &File, _old: &Metadata) -> bool {
    true
}
