//! Refuses an output that would replace one of its inputs, or that the next run would read as input.

use std::path::{Path, PathBuf};

use hashbrown::HashSet;

use super::destination::{Destination, InputFiles, Part};
use crate::error::{Error, Result};
use crate::storage::input::search::Walk;
use crate::storage::paths::{NamePattern, below, is_pattern, may_match_new_file, or_working_folder, shown};
use crate::storage::tree::{FileKind, FileTree};
use crate::wording::quote;

/// `output` is the real path of the destination.
pub fn check_local(
    tree: &dyn FileTree,
    destination: &Destination,
    output: &Path,
    inputs: &[InputFiles],
) -> Result<()> {
    for input in inputs {
        let files: Vec<_> =
            input.files.iter().filter(|file| !file.is_standard_input()).map(|file| file.path()).collect();
        check_no_file_is_replaced(tree, destination, output, &files)?;
        for pattern in input.patterns {
            let root = Path::new(pattern);
            // A link in an input folder may lead to another folder, which is then read as well.
            let mut folders: HashSet<_> = HashSet::from([root]);
            for file in &files {
                folders.extend(file.ancestors().skip(1).take_while(|folder| folder.starts_with(root)));
            }
            let holds_output =
                |folder| tree.real_path(folder).is_ok_and(|folder| below(tree, &folder, output).is_some());
            if folders.into_iter().any(holds_output)
                || !tree.exists(root) && would_match(tree, root, destination, output)
            {
                return Err(overlap_error(destination, "is inside", pattern));
            }
        }
    }
    Ok(())
}

fn check_no_file_is_replaced(
    tree: &dyn FileTree,
    destination: &Destination,
    output: &Path,
    files: &[&Path],
) -> Result<()> {
    let Ok(existing) = tree.metadata(output) else { return Ok(()) };
    let mut checked = HashSet::new();
    for file in files {
        let has_same_size = tree.metadata(file).is_ok_and(|metadata| {
            metadata.kind == FileKind::File && metadata.version.bytes == existing.version.bytes
        });
        if has_same_size && tree.same_file_test(file).and_then(|is_same| is_same(output)).unwrap_or(false) {
            return Err(overlap_error(destination, "is", &shown(file)));
        }
        // The folders above a file count too, because its path may pass through a link inside the output.
        for ancestor in file.ancestors() {
            if ancestor.file_name().is_none() || !checked.insert(ancestor) {
                break;
            }
            if tree.real_path(ancestor).is_ok_and(|real| below(tree, output, &real).is_some()) {
                return Err(overlap_error(destination, "contains", &shown(file)));
            }
        }
    }
    Ok(())
}

/// Whether a pattern would match the output, or a folder above it, the next time that it is loaded.
///
/// The pattern is split in two at each component. The first half is matched against existing folders,
/// which follows links. The second half is matched against the rest of the output, which may not exist yet.
fn would_match(tree: &dyn FileTree, pattern: &Path, destination: &Destination, output: &Path) -> bool {
    let mut new_file = output.to_owned();
    if !destination.is_one_file {
        new_file.push(destination.file_name(&Part::Number(0)));
    }
    let components: Vec<_> = pattern.iter().collect();
    let mut first_half = PathBuf::new();
    let mut has_met_wildcard = false;
    for (index, component) in components.iter().enumerate() {
        // Brackets in the name of an existing folder are not a wildcard.
        has_met_wildcard |=
            is_pattern(&component.to_string_lossy()) && !tree.exists(&first_half.join(component));
        if has_met_wildcard {
            let second_half =
                components[index..].iter().map(|name| NamePattern::new(&name.to_string_lossy()));
            let Ok(second_half) = second_half.collect::<Result<Vec<_>>>() else { return false };
            for folder in Walk::new(tree).matches(&first_half.to_string_lossy()).unwrap_or_default() {
                let Ok(folder) = tree.real_path(or_working_folder(&folder)) else { continue };
                let Some(rest) = below(tree, &folder, &new_file) else { continue };
                let names: Vec<_> = rest.iter().map(|name| name.to_string_lossy()).collect();
                if may_match_new_file(&second_half, &names.iter().map(|name| &**name).collect::<Vec<_>>()) {
                    return true;
                }
            }
        }
        first_half.push(component);
    }
    false
}

pub fn overlap_error(destination: &Destination, relation: &str, input: &str) -> Error {
    Error::new(format!("the output {} {relation} the input {}", quote(&destination.path), quote(input)))
        .with_help(
            "store to a path that is separate from the inputs; `overwrite` and `append` do not change this",
        )
}
