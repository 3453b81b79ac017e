//! Keeps one name for a file that was found under several names.

use std::cmp::Reverse;
use std::path::PathBuf;

use hashbrown::{HashMap, HashSet};

use super::found::FoundFile;
use crate::storage::address::Scheme;
use crate::storage::folder_names::{count_distinct_names, fields_of_path};
use crate::storage::status::{Contents, RemoteVersion};
use crate::storage::tree::FileTree;
use crate::storage::version::Identity;

/// This is equal for all names of one file. Some network disks give the same identity to different
/// files, so [`choose_names`] also compares the real paths.
#[derive(PartialEq, Eq, Hash)]
enum FileKey<'a> {
    Local(Identity),
    Pipe(PathBuf),
    /// One HDFS can have many host names, so only S3 has a bucket here.
    Remote {
        bucket: Option<&'a str>,
        key: &'a str,
        etag: Option<&'a str>,
    },
}

pub fn remove_duplicates(tree: &dyn FileTree, found: &mut Vec<FoundFile>) {
    let mut groups: HashMap<_, Vec<usize>> = HashMap::with_capacity(found.len());
    for (index, file) in found.iter().enumerate() {
        let key = match &file.status.contents {
            Contents::Local(version) => FileKey::Local(version.identity),
            Contents::Remote(RemoteVersion { address, etag, .. }) => {
                let bucket = if address.scheme == Scheme::S3 { Some(&*address.host) } else { None };
                FileKey::Remote { bucket, key: &address.key, etag: etag.as_deref() }
            }
            Contents::Pipe => FileKey::Pipe(real_path(tree, file)),
        };
        let member = file.member().map(|member| member.index);
        groups.entry((key, member)).or_default().push(index);
    }
    let mut is_kept = vec![false; found.len()];
    for group in groups.into_values() {
        let chosen = if group.len() == 1 { group } else { choose_names(tree, found, group) };
        for index in chosen {
            is_kept[index] = true;
        }
    }
    let mut is_kept = is_kept.into_iter();
    found.retain(|_| is_kept.next() == Some(true));
}

/// The best name is the one that gives the most fields, then the one with the fewest links, then the shortest.
fn choose_names(tree: &dyn FileTree, found: &[FoundFile], mut group: Vec<usize>) -> Vec<usize> {
    group.sort_by_cached_key(|&index| {
        let file = &found[index];
        let links = file.path().ancestors().filter(|ancestor| tree.is_link(ancestor)).count();
        (Reverse(count_distinct_names(&file.folder_fields)), links, file.name.len(), &file.name)
    });
    if found[group[0]].status.local_version().is_none() {
        return vec![group[0]];
    }
    let mut paths = HashSet::new();
    let mut partitions = HashSet::new();
    group.retain(|&index| {
        let file = &found[index];
        let path = real_path(tree, file);
        if !file.status.local_version().is_some_and(|version| version.has_hard_links) {
            return paths.insert(path);
        }
        // Some tools save space by making hard links of equal files. If these are in `day=1` and `day=2`,
        // they hold different rows.
        let fields = fields_of_path(&path, 0);
        let partition: Vec<_> =
            fields.iter().map(|field| format!("{}={}", field.name, field.value())).collect();
        (partitions.is_empty() || !partition.is_empty()) && partitions.insert(partition)
    });
    group
}

fn real_path(tree: &dyn FileTree, file: &FoundFile) -> PathBuf {
    tree.real_path(file.path()).unwrap_or_else(|_| file.path().into())
}
