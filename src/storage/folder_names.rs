//! Reads and writes the names of `name=value` folders, as Hive, Spark and pandas do.

use std::fmt::Write;
use std::path::Path;

use hashbrown::HashSet;
use serde::{Deserialize, Serialize};

use crate::data::Value;

/// Stands for null in a folder's name.
pub const NULL_FOLDER: &str = "__HIVE_DEFAULT_PARTITION__";
/// Stands for the empty text in a folder's name.
const EMPTY_FOLDER: &str = "__EMPTY__";

/// The field that a `name=value` folder gives to the rows of the files in it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FolderField {
    pub name: String,
    /// This is `None` for null.
    text: Option<String>,
}

impl FolderField {
    pub(super) fn parse(folder: &str) -> Option<Self> {
        let (name, value) = folder.split_once('=')?;
        if name.is_empty() {
            return None;
        }
        let text = match value {
            NULL_FOLDER => None,
            EMPTY_FOLDER => Some(String::new()),
            _ => Some(percent_decode(value)),
        };
        Some(Self { name: percent_decode(name), text })
    }

    pub fn value(&self) -> Value {
        self.text.as_deref().map_or(Value::Null, Value::auto)
    }
}

/// The fields that the folders in a file's path give.
///
/// The script itself wrote the first `written` components of the path. Of those, only the `name=value`
/// folders at the end count, because such a folder far up the path has nothing to do with the data.
pub(super) fn fields_of_path(file: &Path, written: usize) -> Vec<FolderField> {
    let folders = file.parent().into_iter().flatten();
    let fields: Vec<_> = folders.map(|folder| FolderField::parse(folder.to_str()?)).collect();
    let first = fields[..written.min(fields.len())].iter().rposition(Option::is_none).unwrap_or(0);
    fields.into_iter().skip(first).flatten().collect()
}

pub(super) fn count_distinct_names(fields: &[FolderField]) -> usize {
    fields.iter().map(|field| &field.name).collect::<HashSet<_>>().len()
}

/// How the folders for a field start, such as `city=`.
pub fn folder_prefix(name: &str) -> String {
    let mut prefix = String::new();
    // `load` and Hadoop skip names that start with these characters.
    percent_encode(&mut prefix, name, name.starts_with(['_', '.']));
    prefix + "="
}

/// Adds a value that is not null to the name of a folder.
pub fn push_folder_value(folder: &mut String, value: &str) {
    if value.is_empty() {
        folder.push_str(EMPTY_FOLDER);
    } else {
        percent_encode(folder, value, [NULL_FOLDER, EMPTY_FOLDER].contains(&value));
    }
}

/// Encodes the characters that Hive encodes, and those that Windows forbids in a name or drops from its end.
fn percent_encode(folder: &mut String, text: &str, encodes_first: bool) {
    for (index, char) in text.char_indices() {
        let is_reserved = char.is_ascii_control()
            || matches!(char, '"' | '#' | '%' | '\'' | '*' | '/' | ':' | '<' | '=' | '>' | '?')
            || matches!(char, '[' | '\\' | ']' | '^' | '{' | '|')
            || matches!(char, '.' | ' ') && index + 1 == text.len()
            || encodes_first && index == 0;
        if is_reserved {
            let _ = write!(folder, "%{:02X}", u32::from(char));
        } else {
            folder.push(char);
        }
    }
}

/// A `%` without two hexadecimal digits after it stays as it is.
fn percent_decode(text: &str) -> String {
    let mut sections = text.split('%');
    let mut bytes = sections.next().unwrap_or_default().as_bytes().to_vec();
    for section in sections {
        if let Some((digits, rest)) = section.split_at_checked(2)
            && !digits.starts_with('+')
            && let Ok(byte) = u8::from_str_radix(digits, 16)
        {
            bytes.push(byte);
            bytes.extend_from_slice(rest.as_bytes());
        } else {
            bytes.push(b'%');
            bytes.extend_from_slice(section.as_bytes());
        }
    }
    String::from_utf8(bytes).unwrap_or_else(|_| text.into())
}
