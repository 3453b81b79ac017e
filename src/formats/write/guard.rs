//! What `store` refuses to write over: its own inputs, other people's files, and the user's folders.

pub mod contents;

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io};

use hashbrown::HashSet;

use super::receipt::{self, Author};
use super::route::Part;
use super::{Layout, Target};
use crate::error::{Error, Result, quote};
use crate::formats::lakehouse::TableKind;
use crate::formats::pattern::{self, Step, is_pattern};
use crate::formats::read::Input;
use crate::formats::remote::{Address, is_remote};
use crate::syntax::tree::StoreMode;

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
    let (mut start, mut is_plain) = (PathBuf::new(), true);
    for (cut, step) in steps.iter().enumerate() {
        let text = step.as_os_str().to_string_lossy();
        // Brackets in the name of a folder that exists are no pattern.
        is_plain &= !is_pattern(&text) || start.join(step).exists();
        if !is_plain {
            let rest = steps[cut..].iter().map(|step| Step::new(&step.as_os_str().to_string_lossy()));
            let Ok(rest) = rest.collect::<Result<Vec<_>>>() else { return false };
            for folder in
                Input::matching_paths(&start).iter().filter_map(|folder| fs::canonicalize(folder).ok())
            {
                let Ok(within) = written.strip_prefix(folder) else { continue };
                let names: Vec<_> = within.iter().map(|name| name.to_string_lossy()).collect();
                if pattern::may_take_in(&rest, &names.iter().map(|name| &**name).collect::<Vec<_>>()) {
                    return true;
                }
            }
        }
        start.push(step);
    }
    false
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
            if root.holds(output) || would_match_remote(&root, input, &written) {
                return Err(overlap(target, "lies inside", &root.to_string()));
            }
        }
    }
    Ok(())
}

fn would_match_remote(glob: &Address, input: &Input, written: &Address) -> bool {
    let Ok(steps) = pattern::steps(&glob.key) else { return false };
    let names: Vec<_> = written.key.split('/').collect();
    // Brackets in the name of a folder that holds an input are no pattern.
    let plain = input.files.iter().filter_map(|file| {
        let file = Address::parse(&file.name).ok()?;
        Some(steps.iter().zip(file.key.split('/')).take_while(|(step, name)| step.text == *name).count())
    });
    let plain = plain.max().unwrap_or(0);
    let starts_alike =
        names.len() >= plain && steps[..plain].iter().zip(&names).all(|(step, name)| step.text == *name);
    starts_alike && pattern::may_take_in(&steps[plain..], &names[plain..])
}

fn overlap(target: &Target, relation: &str, input: &str) -> Error {
    Error::new(format!("the output {} {relation} the input {}", quote(&target.path), quote(input)))
        .with_help("store to a path apart from the inputs; `overwrite` and `append` do not change this")
}

/// `new` is the run's output, once it is complete.
pub fn check_replaceable(target: &Target, real: &Path, new: Option<&Path>) -> Result<()> {
    let is_append = target.mode == StoreMode::Append;
    if is_append
        && let Some((table, kind)) = real.ancestors().find_map(|up| Some((up, TableKind::of_folder(up)?)))
    {
        return Err(kind.cannot_append(&table.to_string_lossy()));
    }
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
            let effect = if is_append { "put parts into" } else { "wipe" };
            return Err(Error::new(format!("storing to {path} would {effect} {name}")).with_help(
                "the output needs a folder of its own, so name a new one, as in `store \"out\"`",
            ));
        }
    }
    let files = |folder: &Path| contents::local_files(folder).map_err(|error| target.failure(error));
    let new_files = || new.map_or(Ok(Vec::new()), files);
    match target.mode {
        StoreMode::Overwrite => Ok(()),
        StoreMode::Append if existing.is_file() => Err(not_a_folder(target)),
        StoreMode::Append => {
            let new_part =
                new.zip(new_files()?.first()).map(|(new, part)| part.path_in(&new.to_string_lossy()));
            contents::check_fits(target, &real.to_string_lossy(), &files(real)?, new_part.as_deref())
        }
        StoreMode::Replace => {
            check_author(target, || receipt::author(real).map_err(|error| target.failure(error)))?;
            if new.is_some() || writes_no_folders(target) {
                contents::check_none_lost(target, &files(real)?, &new_files()?)?;
            }
            Ok(())
        }
    }
}

/// If it does write folders, only the end of the run shows which.
pub fn writes_no_folders(target: &Target) -> bool {
    !matches!(target.layout, Layout::Folders(_))
}

pub fn not_a_folder(target: &Target) -> Error {
    Error::new(format!("{} is one file, but `append` adds parts to a folder", quote(&target.path))).with_help(
        format!(
            "store to a folder, as in `store \"out\" as {} append`; `load \"out\"` reads all its parts",
            target.format.name()
        ),
    )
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
    let append = if writes_no_folders(target) { "" } else { ", or with `append` to keep the other folders" };
    Err(Error::new(format!("{} already exists, and {reason}", quote(&target.path))).with_help(format!(
        "choose another path, or end the `store` with `overwrite` to replace all that is there{append}"
    )))
}
