//! The metadata in which `store` marks the columns that it made from `auto`s.

use hashbrown::{HashMap, HashSet};
use parquet::file::metadata::KeyValue;
use serde_json::json;

use crate::formats::column_types::{AutoStyle, ColumnType};

/// The key of a list of pairs. Each has the path of a column that loads as `auto`, and the column's style.
const STYLES_KEY: &str = "mrflow.styles";
/// In files without styles, the key of a list of the fields whose strings load as `auto`.
const AUTO_KEY: &str = "mrflow.auto";

/// The styles that a file's metadata gives its columns.
pub struct Styles {
    by_path: HashMap<Vec<String>, AutoStyle>,
    auto_fields: HashSet<String>,
}

impl Styles {
    pub fn read(metadata: &[KeyValue]) -> serde_json::Result<Self> {
        let list = |key: &str| {
            let pair = metadata.iter().find(|pair| pair.key == key);
            pair.and_then(|pair| pair.value.as_deref()).unwrap_or("[]")
        };
        let auto_fields: Vec<String> = serde_json::from_str(list(AUTO_KEY))?;
        let styles: Vec<(Vec<String>, AutoStyle)> = serde_json::from_str(list(STYLES_KEY))?;
        Ok(Self { by_path: styles.into_iter().collect(), auto_fields: auto_fields.into_iter().collect() })
    }

    pub fn of_column(&self, path: &[String], column: ColumnType) -> Option<AutoStyle> {
        match self.by_path.get(path) {
            Some(style) => Some(style.clone()),
            None if column == ColumnType::String && self.auto_fields.contains(path.first()?) => {
                Some(AutoStyle::default())
            }
            None => None,
        }
    }
}

/// The metadata for columns with these paths and styles. What has its default value is left out of a style.
pub fn styles_metadata<'a>(styles: impl Iterator<Item = (&'a [String], &'a AutoStyle)>) -> KeyValue {
    let default = json!(AutoStyle::default());
    let mut pairs = Vec::new();
    for (path, style) in styles {
        let mut style = json!(style);
        if let Some(entries) = style.as_object_mut() {
            entries.retain(|name, value| *value != default[name]);
        }
        pairs.push((path, style));
    }
    KeyValue::new(STYLES_KEY.into(), json!(pairs).to_string())
}
