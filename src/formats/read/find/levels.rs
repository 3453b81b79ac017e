//! The fields that `name=value` folders give to the files in them.

use std::path::Path;

use hashbrown::HashSet;

use crate::data::Value;
use crate::formats::folder_names::level;

pub type Levels = Vec<(String, Value)>;

/// `named` is how many steps of the path the script spelt out. Of those, only the last ones count:
/// a `name=value` far up the path has nothing to do with the data.
pub fn levels(file: &Path, named: usize) -> Levels {
    let all: Vec<_> = file.parent().into_iter().flatten().map(|folder| level(folder.to_str()?)).collect();
    let first = all[..named.min(all.len())].iter().rposition(Option::is_none).unwrap_or(0);
    all.into_iter().skip(first).flatten().collect()
}

/// How many different fields the folders give.
pub fn count_fields(levels: &Levels) -> usize {
    levels.iter().map(|(name, _)| name).collect::<HashSet<_>>().len()
}
