//! The fields that `name=value` folders give to the files in them.

use std::ffi::OsStr;
use std::path::Path;

use hashbrown::HashSet;

use crate::data::Value;

pub type Levels = Vec<(String, Value)>;

/// `named` is how many steps of the path the script spelt out. Of those, only the last ones count:
/// a `name=value` far up the path has nothing to do with the data.
pub fn levels(file: &Path, named: usize) -> Levels {
    let all: Vec<_> = file.parent().into_iter().flatten().map(level).collect();
    let first = all[..named.min(all.len())].iter().rposition(Option::is_none).unwrap_or(0);
    all.into_iter().skip(first).flatten().collect()
}

/// How many different fields the folders give.
pub fn count_fields(levels: &Levels) -> usize {
    levels.iter().map(|(name, _)| name).collect::<HashSet<_>>().len()
}

fn level(folder: &OsStr) -> Option<(String, Value)> {
    let (name, value) = folder.to_str()?.split_once('=').filter(|(name, _)| !name.is_empty())?;
    let value = match value {
        "__HIVE_DEFAULT_PARTITION__" => Value::Null,
        "__EMPTY__" => Value::auto(""),
        _ => Value::auto(&percent_decoded(value)),
    };
    Some((percent_decoded(name), value))
}

fn percent_decoded(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        let digits = piece.get(..2).filter(|digits| !digits.starts_with('+'));
        let byte = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(byte.unwrap_or(b'%'));
        bytes.extend_from_slice(&piece.as_bytes()[if byte.is_some() { 2 } else { 0 }..]);
    }
    String::from_utf8(bytes).unwrap_or_else(|_| text.into())
}
