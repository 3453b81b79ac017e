//! Parts show only in files, so a script with `partition` is run by the program and its output read back.

use std::collections::BTreeMap;

use mrflow::data::Value;

use crate::Setting;
use crate::common::Folder;
use crate::naive::{Row, Table};
use crate::script::Partition;

pub fn check(
    script: &str,
    setting: Setting,
    folder: &Folder,
    partition: &Partition,
    table: &Table,
) -> Result<(), String> {
    let run = folder.script(&format!("{script} | store 'out'"), &setting.flags());
    if run.status != Some(0) {
        return Err(format!("fails: {}", run.stderr));
    }
    let mut files: Vec<_> = folder
        .files("out")
        .into_iter()
        .filter(|(name, _)| name.contains("part-"))
        .map(|(_, text)| text)
        .collect();

    // A value that names a folder is not written again in the folder's files.
    let left_out = if let Partition::Each(field) = partition { table.position(field) } else { None };
    let line = |row: &Row| {
        let cells = row.values.iter().enumerate().filter(|(field, _)| Some(*field) != left_out);
        cells.map(|(_, value)| value.to_string()).collect::<Vec<_>>().join("\t") + "\n"
    };
    let mut parts = BTreeMap::<Value, String>::new();
    table.rows.iter().for_each(|row| parts.entry(row.part.clone()).or_default().push_str(&line(row)));
    let numbered = |count: usize| {
        (0..count).map(|part| parts.get(&Value::integer(part as i64)).cloned().unwrap_or_default()).collect()
    };
    let expected: Vec<String> = match partition {
        Partition::Modulo(_, count) | Partition::Numbered(_, count) => numbered(*count),
        Partition::Match(_, cases) => numbered(cases.len() + 1),
        Partition::Each(_) => {
            let mut texts: Vec<_> = parts.into_values().collect();
            texts.sort();
            files.sort();
            texts
        }
        Partition::Runs(count) => {
            let sizes: Vec<_> = files.iter().map(|text| text.lines().count()).collect();
            if sizes.len() != *count || sizes.iter().any(|size| size.abs_diff(table.rows.len() / count) > 1) {
                return Err(format!("gives runs of {sizes:?} rows"));
            }
            files = vec![files.concat()];
            vec![parts.into_values().collect()]
        }
    };
    if files == expected {
        Ok(())
    } else {
        Err(format!("stores\n{:.2000}, not\n{:.2000}", format!("{files:?}"), format!("{expected:?}")))
    }
}
