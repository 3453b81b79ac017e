//! Keeps one name for a file that was found under several.

use std::cmp::Reverse;
use std::path::PathBuf;

use hashbrown::{HashMap, HashSet};

use super::Found;
use super::levels::{count_fields, levels};
use crate::formats::read::storage::{self, EntryKind, Identity};

/// Equal for all names of one file. Some network disks give the same identity to different files,
/// so [`choose_names`] compares further.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Local(Identity),
    Pipe(PathBuf),
    /// One HDFS goes by many names, so its files are known by their paths and tags alone.
    Remote(String),
}

pub fn remove_repeats(found: &mut Vec<Found>) {
    let mut groups: HashMap<_, Vec<usize>> = HashMap::with_capacity(found.len());
    for (index, Found { entry, .. }) in found.iter().enumerate() {
        let key = match (&entry.version, &entry.remote) {
            (Some(version), _) => Key::Local(version.identity),
            (_, Some(object)) => Key::Remote(object.identity()),
            _ => Key::Pipe(real_path(&found[index])),
        };
        let member = entry.member.as_ref().map(|member| member.index);
        groups.entry((key, member)).or_default().push(index);
    }
    let mut is_kept = vec![false; found.len()];
    for group in groups.into_values() {
        let chosen = if group.len() == 1 { group } else { choose_names(found, group) };
        chosen.into_iter().for_each(|index| is_kept[index] = true);
    }
    let mut is_kept = is_kept.into_iter();
    found.retain(|_| is_kept.next() == Some(true));
}

/// The best name gives the most fields. After that it has the fewest links, and is the shortest.
fn choose_names(found: &[Found], mut group: Vec<usize>) -> Vec<usize> {
    group.sort_by_cached_key(|&index| {
        let Found { entry, name, levels, .. } = &found[index];
        let links = entry.path.ancestors().filter(|step| step.is_symlink()).count();
        (Reverse(count_fields(levels)), links, name.len(), name)
    });
    let best = &found[group[0]].entry;
    if best.remote.is_some() || best.kind == EntryKind::Pipe {
        return vec![group[0]];
    }
    let (mut paths, mut partitions) = (HashSet::new(), HashSet::new());
    group.retain(|&index| {
        let path = real_path(&found[index]);
        if !found[index].entry.version.as_ref().is_some_and(|version| version.has_hard_links) {
            return paths.insert(path);
        }
        // Tools that save space make hard links of equal files. In `day=1` and `day=2` those are different rows.
        let partition: Vec<_> =
            levels(&path, 0).iter().map(|(name, value)| format!("{name}={value}")).collect();
        (partitions.is_empty() || !partition.is_empty()) && partitions.insert(partition)
    });
    group
}

fn real_path(file: &Found) -> PathBuf {
    storage::real_path(&file.entry.path).unwrap_or_else(|_| file.entry.path.clone())
}
