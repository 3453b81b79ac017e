//! The options of `load` that formats made of text have in common.

use encoding_rs::Encoding;

use crate::error::Result;
use crate::formats::location::Setting;

#[derive(Debug, Default)]
pub struct TextOptions {
    pub encoding: Option<&'static Encoding>,
    /// How many lines at the start of each file are left out.
    pub skip: Option<u64>,
    /// How many records at the end of each file are left out.
    pub footer: usize,
    /// The text that starts a comment.
    pub comment: Option<String>,
}

impl TextOptions {
    /// Takes the option if it is one of these four, and ignores any other.
    pub fn set(&mut self, option: &Setting) -> Result<()> {
        match option.name.as_str() {
            "encoding" => {
                let label = option.value.as_text().unwrap_or_default();
                let Some(encoding) = Encoding::for_label_no_replacement(label.as_bytes()) else {
                    return Err(option.wrong_value("the name of an encoding").with_help(
                        "some names are \"utf-8\", \"utf-16le\", \"gbk\", \"big5\", \"shift_jis\" and \"windows-1252\"",
                    ));
                };
                self.encoding = Some(encoding);
            }
            "skip" => self.skip = Some(option.checked_count("a count of lines")?),
            "footer" => self.footer = option.checked_count("a count of rows")?,
            "comment" => {
                let is_valid = |text: &str| !text.is_empty() && !text.contains(['\n', '\r']);
                let comment =
                    option.checked_text(is_valid, "the text that starts a comment, such as \"#\"")?;
                self.comment = Some(comment.into());
            }
            _ => {}
        }
        Ok(())
    }

    pub fn is_comment(&self, record: &[u8]) -> bool {
        self.comment.as_ref().is_some_and(|comment| record.starts_with(comment.as_bytes()))
    }
}
