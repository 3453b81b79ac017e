//! Finds and reads the file of a library, through the session's file system and inside its sandbox.

use std::io;
use std::path::{Component, Path, PathBuf};

use crate::error::{Error, Result};
use crate::session::{Session, script_file};
use crate::storage::paths::{normalize, resolve, shown};
use crate::storage::{Access, FileTree, check_in_sandbox, is_remote};
use crate::wording::quote;

const HELP_SANDBOX: &str = "a script in a sandbox can use only the libraries that are inside the sandbox";

/// Where a `use` leads. The file may not exist.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct LibraryPath {
    /// The text after `use`.
    written: String,
    /// What messages call the library.
    name: String,
    /// It is absolute, and may have links in it.
    path: PathBuf,
}

#[derive(Clone, PartialEq, Eq)]
pub struct LibraryFile {
    pub name: String,
    /// It is absolute and has no links, so every spelling of the library gives the same path.
    pub path: PathBuf,
    pub text: String,
}

impl Session {
    /// The file that holds a script, with links followed. A script that came through a pipe has none.
    pub(super) fn real_script_path(&self, path: &Path) -> Option<PathBuf> {
        let tree = self.host().files.tree();
        resolve(tree, path).ok().filter(|real| tree.is_file(real) || tree.metadata(real).is_err())
    }

    /// Where `use "written"` leads, in the script or library that has this name and file.
    pub(in crate::session) fn find_library(
        &self,
        written: &str,
        user_name: &str,
        user_path: Option<&Path>,
    ) -> Result<LibraryPath> {
        if is_remote(written) {
            return Err(Error::new("a library cannot be on a server")
                .with_help("copy it to this computer; a cluster does not need the file"));
        }
        let tree = self.host().files.tree();
        let from_working_folder = || {
            let path = working_folder(tree)?.join(written);
            Ok(LibraryPath { written: written.into(), name: shorten(Path::new(written)), path })
        };
        let Some((user_path, real_user)) =
            user_path.zip(user_path.and_then(|path| self.real_script_path(path)))
        else {
            return from_working_folder();
        };
        let path = real_user.with_file_name("").join(written);
        // A script that is tested lies outside its sandbox, perhaps beside the work of others. So its libraries
        // are looked for where its data is.
        if !self.is_in_sandbox(&real_user) && !self.libraries.given_texts.contains_key(&normalize(&path)) {
            return from_working_folder();
        }
        let name = if tree.is_link(user_path) {
            name_of_real_path(tree, &path)
        } else {
            shorten(&Path::new(user_name).with_file_name("").join(written))
        };
        Ok(LibraryPath { written: written.into(), name, path })
    }

    pub(in crate::session) fn read_library(&self, library: &LibraryPath) -> Result<LibraryFile> {
        let LibraryPath { written, name, path } = library;
        let given = |path: &Path| {
            let text = self.libraries.given_texts.get(path)?.clone();
            Some(LibraryFile { name: name.clone(), path: path.into(), text })
        };
        if let Some(file) = given(&normalize(path)) {
            return Ok(file);
        }
        if !self.is_in_sandbox(path) {
            return Err(
                Error::new(format!("{} leads outside the sandbox", quote(written))).with_help(HELP_SANDBOX)
            );
        }
        let tree = self.host().files.tree();
        let cannot_read = |cause: io::Error| Error::new(format!("cannot read the library {name}: {cause}"));
        let real_path = resolve(tree, path).map_err(cannot_read)?;
        if let Some(file) = given(&real_path) {
            return Ok(file);
        }
        match tree.metadata(&real_path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err(self.missing_library(library));
            }
            Err(error) => return Err(cannot_read(error)),
            Ok(_) if tree.is_file(&real_path) => {}
            // Opening a pipe would wait for a program that writes to it.
            Ok(_) => {
                let kind = if tree.is_folder(&real_path) { "a folder" } else { "a pipe or a device" };
                return Err(Error::new(format!("{} is {kind}, not a library", quote(written)))
                    .with_help("name one file, as in `use \"lib/clean.mr\"`"));
            }
        }
        // One byte too many is enough for the parser to refuse a huge file.
        let bytes = tree.read_start(&real_path, script_file::MAX_FILE_BYTES + 1).map_err(cannot_read)?;
        let text = script_file::decode(&bytes)
            .map_err(|error| error.within(format!("cannot read the library {name}")))?;
        // The libraries of this one are beside its real file, and their names start with its name.
        let name = if tree.is_link(path) { name_of_real_path(tree, &real_path) } else { name.clone() };
        Ok(LibraryFile { name, path: real_path, text })
    }

    /// Without a sandbox, this is true for every path.
    fn is_in_sandbox(&self, path: &Path) -> bool {
        let Some(sandbox) = &self.settings.sandbox else { return true };
        let tree = self.host().files.tree();
        path.to_str().is_some_and(|path| check_in_sandbox(tree, sandbox, path, Access::Use).is_ok())
    }

    fn missing_library(&self, LibraryPath { written, name, path }: &LibraryPath) -> Error {
        let children = self.host().files.tree().list(&path.with_file_name("")).unwrap_or_default();
        let mut names: Vec<_> =
            children.into_iter().filter_map(|(name, _)| name.into_string().ok()).collect();
        names.sort();
        let missing = path.file_name().unwrap_or_default().to_string_lossy();
        let help = match (script_file::neighbour(&missing, &names), written.strip_suffix(&*missing)) {
            (Some(neighbour), Some(folder)) => {
                format!("did you mean {}?", quote(&format!("{folder}{neighbour}")))
            }
            _ if self.settings.sandbox.is_some() => HELP_SANDBOX.into(),
            _ => {
                "the path starts in the folder of the file that has the `use`; without a file, in the working folder"
                    .into()
            }
        };
        Error::new(format!("there is no library {name}")).with_help(help)
    }
}

fn working_folder(tree: &dyn FileTree) -> Result<PathBuf> {
    tree.real_path(Path::new("."))
        .map_err(|error| Error::new(format!("cannot use the working folder: {error}")))
}

fn name_of_real_path(tree: &dyn FileTree, path: &Path) -> String {
    let path = normalize(path);
    let below_working_folder = working_folder(tree).ok().and_then(|folder| path.strip_prefix(folder).ok());
    shown(below_working_folder.unwrap_or(&path))
}

/// Writes `jobs/../lib/./clean.mr` as `lib/clean.mr`.
fn shorten(path: &Path) -> String {
    let mut short = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if short.file_name().is_some() => _ = short.pop(),
            _ => short.push(component),
        }
    }
    shown(&short)
}
