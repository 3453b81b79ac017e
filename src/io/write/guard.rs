//! What `store` refuses to write over: its own inputs, other people's files, and the user's folders.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io};

use hashbrown::HashSet;

use super::Target;
use super::receipt::{self, Author};
use super::route::Part;
use crate::error::{Error, Result, quote};
use crate::io::read::Input;
use crate::io::remote::{Address, is_remote};
use crate::syntax::tree::StoreMode;

const GLOB_OPTIONS: glob::MatchOptions = glob::MatchOptions {
    require_literal_separator: true,
    require_literal_leading_dot: true,
    case_sensitive: true,
};

/// The absolute path with every link followed, also where its end does not exist yet.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    let mut real = PathBuf::new();
    for component in std::path::absolute(path)?.components() {
        if component == Component::ParentDir {
            real.pop();
            continue;
        }
        real.push(component);
        if matches!(component, Component::Prefix(_)) {
            continue;
        }
        match fs::canonicalize(&real) {
            Ok(found) => real = found,
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            Err(_) if real.is_symlink() => {
                return Err(io::Error::other(format!("{} is a link to nothing", real.display())));
            }
            Err(_) => {}
        }
    }
    Ok(real)
}

pub fn check_overlap(target: &Target, real: &Path, inputs: &[Arc<Input>]) -> Result<()> {
    for input in inputs {
        let files = || input.files.iter().filter_map(|file| file.path.as_deref());
        if let Ok(existing) = real.metadata() {
            let mut seen = HashSet::new();
            for file in files() {
                let is_twin = |own: fs::Metadata| own.is_file() && own.len() == existing.len();
                if file.metadata().is_ok_and(is_twin) && same_file::is_same_file(file, real).unwrap_or(false)
                {
                    return Err(overlap(target, "is", &file.to_string_lossy()));
                }
                // The way to a file counts too: it may pass through a link that the output holds.
                let way = file.ancestors().take_while(|step| step.file_name().is_some());
                let mut steps = way.take_while(|&step| seen.insert(step));
                if steps.any(|step| fs::canonicalize(step).is_ok_and(|step| step.starts_with(real))) {
                    return Err(overlap(target, "holds", &file.to_string_lossy()));
                }
            }
        }
        for root in &input.roots {
            let path = Path::new(root);
            // Links may lead from an input folder to others, which are then read as well.
            let below =
                files().flat_map(|file| file.ancestors().skip(1).take_while(|up| up.starts_with(path)));
            let folders: HashSet<_> = below.chain([path]).collect();
            let holds_output = |folder| fs::canonicalize(folder).is_ok_and(|folder| real.starts_with(folder));
            if folders.into_iter().any(holds_output) || !path.exists() && would_match(root, target, real) {
                return Err(overlap(target, "lies inside", root));
            }
        }
    }
    Ok(())
}

/// Whether a glob would find the output, or a folder above it, the next time that it is loaded.
fn would_match(glob: &str, target: &Target, real: &Path) -> bool {
    let mut written = real.to_owned();
    if !target.style.one_file {
        written.push(target.file_name(&Part::Number(0)));
    }
    // Each leading run of the glob's steps is expanded on disk, which follows links, and the
    // remaining steps are matched against the part of the output that may not exist yet.
    let steps: Vec<_> = Path::new(glob).components().collect();
    let is_plain = |step: &&Component| !step.as_os_str().to_string_lossy().contains(['*', '?', '[']);
    (steps.iter().take_while(is_plain).count()..steps.len()).any(|cut| {
        let start: PathBuf = [Component::CurDir].iter().chain(&steps[..cut]).collect();
        let rest: PathBuf = steps[cut..].iter().collect();
        let Ok(pattern) = glob::Pattern::new(&rest.to_string_lossy()) else { return false };
        let folders = glob::glob(&start.to_string_lossy()).into_iter().flatten().flatten();
        folders.filter_map(|folder| fs::canonicalize(folder).ok()).any(|folder| {
            let mut within = written.strip_prefix(folder).into_iter().flat_map(Path::ancestors);
            within.any(|path| path.file_name().is_some() && pattern.matches_path_with(path, GLOB_OPTIONS))
        })
    })
}

pub fn check_remote_overlap(target: &Target, output: &Address, inputs: &[Arc<Input>]) -> Result<()> {
    let remote = |path: &String| is_remote(path).then(|| Address::parse(path).ok()).flatten();
    let written =
        if target.style.one_file { output.clone() } else { output.join(&target.file_name(&Part::Number(0))) };
    for input in inputs {
        if let Some(file) =
            input.files.iter().filter_map(|file| remote(&file.name)).find(|file| output.holds(file))
        {
            return Err(overlap(
                target,
                if file.key == output.key { "is" } else { "holds" },
                &file.to_string(),
            ));
        }
        for root in input.roots.iter().filter_map(remote).filter(|root| root.may_share_server(output)) {
            let is_matched = |glob: glob::Pattern| {
                Path::new(&written.key).ancestors().any(|path| glob.matches_path_with(path, GLOB_OPTIONS))
            };
            if root.holds(output) || glob::Pattern::new(&root.key).is_ok_and(is_matched) {
                return Err(overlap(target, "lies inside", &root.to_string()));
            }
        }
    }
    Ok(())
}

fn overlap(target: &Target, relation: &str, input: &str) -> Error {
    Error::new(format!("the output {} {relation} the input {}", quote(&target.path), quote(input)))
        .with_help("store to a path apart from the inputs; `overwrite` does not lift this")
}

pub fn check_replaceable(target: &Target, real: &Path) -> Result<()> {
    let existing = match real.metadata() {
        Ok(existing) => existing,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        Err(error) => return Err(target.failure(error)),
    };
    let path = quote(&target.path);
    if !existing.is_file() && !existing.is_dir() {
        return Err(Error::new(format!("{path} is neither a file nor a folder")).with_help(
            "to send rows to a pipe or a device, leave the `store` out and redirect what is printed",
        ));
    }
    for (folder, name) in
        [(env::current_dir().ok(), "the working directory"), (env::home_dir(), "your home folder")]
    {
        if folder
            .and_then(|folder| fs::canonicalize(folder).ok())
            .is_some_and(|folder| folder.starts_with(real))
        {
            return Err(Error::new(format!("storing to {path} would wipe {name}")).with_help(
                "the output replaces its whole folder, so name a new one, as in `store \"out\"`",
            ));
        }
    }
    check_author(target, || receipt::author(real).map_err(|error| target.failure(error)))
}

/// Without `overwrite`, only mrflow's own output may be replaced.
pub fn check_author(target: &Target, author: impl FnOnce() -> Result<Author>) -> Result<()> {
    if target.mode == StoreMode::Overwrite {
        return Ok(());
    }
    let reason = match author()? {
        Author::Mrflow => return Ok(()),
        Author::Changed => "has changed since mrflow wrote it",
        Author::Unknown => "mrflow has no record of writing it",
    };
    Err(Error::new(format!("{} already exists, and {reason}", quote(&target.path)))
        .with_help("choose another path, or end the `store` with `overwrite` to replace all that is there"))
}
