//! Sorts rows into parts by their labels, and names the folders of `partition by each`.

use std::fmt::Write;

use hashbrown::HashMap;

use super::Layout;
use crate::data::{Batch, Column};
use crate::error::{Error, Result, quote};
use crate::formats::folder_names::{EMPTY_FOLDER, NULL_FOLDER};

/// In bytes, on every common file system.
const MAX_NAME: usize = 255;

/// One file of the output.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Number(usize),
    /// Such as `year=2024/city=Beijing/`.
    Folder(String),
}

/// The rows of each part that has any, in their order.
pub fn route(layout: &Layout, rows: &Batch, labels: &[Column]) -> Result<Vec<(Part, Batch)>> {
    let groups = match (layout, labels) {
        _ if rows.rows == 0 => Vec::new(),
        (Layout::Parts(parts), [label]) => by_number(*parts, label, rows.rows)?,
        (Layout::Folders(names), _) => by_folder(names, labels, rows.rows)?,
        _ => return Ok(vec![(Part::Number(0), rows.clone())]),
    };
    let pick = |chosen: Vec<u32>| if chosen.len() == rows.rows { rows.clone() } else { rows.gather(&chosen) };
    Ok(groups.into_iter().map(|(part, chosen)| (part, pick(chosen))).collect())
}

fn by_number(parts: usize, labels: &Column, rows: usize) -> Result<Vec<(Part, Vec<u32>)>> {
    let mut groups = Vec::new();
    // Counted from 1, so that the table starts as zeroed memory.
    let mut group_of = vec![0u32; parts];
    for row in 0..rows {
        let label = match labels {
            Column::Number(numbers) if numbers.scale == 0 => Some(numbers.mantissas[row]),
            _ => labels.value(row).as_whole(),
        };
        let Some(part) = label.and_then(|label| usize::try_from(label).ok()).filter(|&part| part < parts)
        else {
            let label = quote(&labels.value(row).to_string());
            return Err(Error::new(format!("{label} is not the number of a part, from 0 to {}", parts - 1)));
        };
        if group_of[part] == 0 {
            groups.push((Part::Number(part), Vec::with_capacity(rows / parts + 8)));
            group_of[part] = groups.len() as u32;
        }
        groups[group_of[part] as usize - 1].1.push(row as u32);
    }
    Ok(groups)
}

fn by_folder(names: &[String], labels: &[Column], rows: usize) -> Result<Vec<(Part, Vec<u32>)>> {
    let starts: Vec<_> = names.iter().map(|name| folder_prefix(name)).collect();
    let mut groups: Vec<(Part, Vec<u32>)> = Vec::new();
    let mut group_of: HashMap<String, usize> = HashMap::new();
    let mut folder = String::new();
    for row in 0..rows {
        folder.clear();
        for ((name, start), label) in names.iter().zip(&starts).zip(labels) {
            let earlier = folder.len();
            folder.push_str(start);
            match label.text(row) {
                Some(text) => write_label(&mut folder, text),
                None if label.is_null(row) => folder.push_str(NULL_FOLDER),
                None => write_label(&mut folder, &label.value(row).to_string()),
            }
            if folder.len() - earlier > MAX_NAME {
                let label = quote(&label.value(row).to_string());
                return Err(Error::new(format!("field `{name}`: {label} is too long to name a folder"))
                    .with_help(format!(
                        "a name has at most {MAX_NAME} bytes; partition by a shorter field"
                    )));
            }
            folder.push('/');
        }
        let group = *group_of.entry_ref(folder.as_str()).or_insert_with(|| {
            groups.push((Part::Folder(folder.clone()), Vec::new()));
            groups.len() - 1
        });
        groups[group].1.push(row as u32);
    }
    Ok(groups)
}

/// How the folders for a field start, such as `city=`.
pub fn folder_prefix(name: &str) -> String {
    let mut escaped = String::new();
    // `load` and Hadoop skip what starts with these.
    escape(&mut escaped, name, name.starts_with(['_', '.']));
    escaped + "="
}

fn write_label(folder: &mut String, label: &str) {
    if label.is_empty() {
        folder.push_str(EMPTY_FOLDER);
    } else {
        escape(folder, label, [NULL_FOLDER, EMPTY_FOLDER].contains(&label));
    }
}

/// Percent-escapes what Hive escapes, and what Windows forbids in a name or drops from its end.
fn escape(folder: &mut String, text: &str, also_first: bool) {
    for (index, char) in text.char_indices() {
        let is_reserved = char.is_ascii_control()
            || matches!(char, '"' | '#' | '%' | '\'' | '*' | '/' | ':' | '<' | '=' | '>' | '?')
            || matches!(char, '[' | '\\' | ']' | '^' | '{' | '|')
            || matches!(char, '.' | ' ') && index + 1 == text.len()
            || also_first && index == 0;
        if is_reserved {
            let _ = write!(folder, "%{:02X}", u32::from(char));
        } else {
            folder.push(char);
        }
    }
}
