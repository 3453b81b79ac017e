//! What `store` notes in the properties of a workbook, so that `load` gives the same rows back.

use calamine::WorkbookProperties;
use rust_xlsxwriter::{DocProperties, ExcelDateTime, XlsxError};

use crate::formats::column_types::AutoStyle;

const AUTHOR: &str = "mrflow";
/// The time is fixed, so that every run writes the same bytes. Most programs that save the workbook change it.
const TIME: &str = "2000-01-01T00:00:00Z";

fn style_key(column: usize) -> String {
    format!("mrflow.style.{}", column + 1)
}

/// The properties of a workbook whose columns have these styles.
pub fn for_output<'a>(styles: impl Iterator<Item = &'a AutoStyle>) -> Result<DocProperties, XlsxError> {
    let time = ExcelDateTime::parse_from_str(TIME)?;
    let mut properties = DocProperties::new().set_author(AUTHOR).set_creation_datetime(&time);
    for (column, style) in styles.enumerate().filter(|(_, style)| **style != AutoStyle::default()) {
        properties = properties.set_custom_property(style_key(column), serde_json::json!(style).to_string());
    }
    Ok(properties)
}

/// Whether the properties are still those that `store` wrote.
pub fn is_own_output(properties: &WorkbookProperties) -> bool {
    properties.creator.as_deref() == Some(AUTHOR) && properties.modified.as_deref() == Some(TIME)
}

pub fn style(properties: &WorkbookProperties, column: usize) -> AutoStyle {
    let json = properties.custom_properties.get(&style_key(column));
    json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}
