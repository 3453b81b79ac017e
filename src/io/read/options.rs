//! The options after `with`, checked against the format.

use encoding_rs::Encoding;

use crate::data::Value;
use crate::error::{Error, Result, nearest, quote};
use crate::io::{Format, Setting};

/// `None` is an option that the script left for the file to decide.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub encoding: Option<&'static Encoding>,
    pub skip: Option<u64>,
    pub comment: Option<String>,
    pub separator: Option<u8>,
    pub header: Option<bool>,
    pub columns: Option<Vec<String>>,
    pub null: Vec<String>,
    pub decimal_comma: bool,
    /// Empty where the script says that nothing groups thousands.
    pub thousands: Option<String>,
}

const NAMES: [&str; 9] =
    ["encoding", "skip", "comment", "separator", "header", "columns", "null", "decimal", "thousands"];

impl Options {
    pub fn new(settings: &[Setting], format: Format) -> Result<Self> {
        let mut options = Self::default();
        for (index, setting) in settings.iter().enumerate() {
            let name = setting.name.as_str();
            if settings[..index].iter().any(|earlier| earlier.name == name) {
                return Err(Error::new(format!("the option `{name}` is given twice")).at(setting.span));
            }
            check_name(name, format)
                .and_then(|()| options.set(name, &setting.value))
                .map_err(|error| error.at(setting.span))?;
        }
        if settings.iter().all(|setting| setting.name != "decimal") {
            options.decimal_comma = options.thousands.as_deref() == Some(".");
        }
        if options.thousands.as_deref() == Some(options.decimal()) {
            return Err(Error::new("`decimal` and `thousands` cannot be the same mark"));
        }
        Ok(options)
    }

    pub fn decimal(&self) -> &'static str {
        if self.decimal_comma { "," } else { "." }
    }

    pub fn is_comment(&self, record: &[u8]) -> bool {
        self.comment.as_ref().is_some_and(|comment| record.starts_with(comment.as_bytes()))
    }

    fn set(&mut self, name: &str, value: &Value) -> Result<()> {
        let needs =
            |what: &str| Error::new(format!("`{name}` must be {what}, not {}", quote(&value.to_string())));
        let text = |fits: fn(&str) -> bool, what| {
            value.as_text().filter(|text| fits(text)).ok_or_else(|| needs(what))
        };
        match name {
            "encoding" => {
                let label = value.as_text().unwrap_or_default();
                let encoding = Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
                    needs("the name of an encoding").with_help(
                        "some names are \"utf-8\", \"utf-16le\", \"gbk\", \"big5\", \"shift_jis\" and \"windows-1252\"",
                    )
                })?;
                self.encoding = Some(encoding);
            }
            "skip" => {
                let lines = value.as_whole().and_then(|lines| lines.try_into().ok());
                self.skip = Some(lines.ok_or_else(|| needs("a count of lines"))?);
            }
            "comment" => {
                let fits = |text: &str| !text.is_empty() && !text.contains(['\n', '\r']);
                self.comment = Some(text(fits, "the text that starts a comment, such as \"#\"")?.into());
            }
            "separator" => {
                let fits = |text: &str| text.len() == 1 && !text.contains(['"', '\n', '\r']);
                let help = "for any other, load the file `as text` and cut it with `fields a, b on \"::\"`";
                let text =
                    text(fits, "one ASCII character, such as \";\"").map_err(|error| error.with_help(help));
                self.separator = text?.bytes().next();
            }
            "header" => match value {
                Value::Bool(header) => self.header = Some(*header),
                _ => return Err(needs("true or false")),
            },
            "columns" => {
                let names = value.as_list().and_then(texts).filter(|names| !names.is_empty());
                let names = names.ok_or_else(|| needs("a list of names, such as [\"id\", \"city\"]"))?;
                if let Some(name) = repeated(&names) {
                    return Err(Error::new(format!("`columns` has {} twice", quote(name))));
                }
                self.columns = Some(names);
            }
            "null" => {
                let marks = texts(value.as_list().unwrap_or(std::slice::from_ref(value)));
                self.null = marks.ok_or_else(|| needs("text in quotes or a list of such, as in \"NA\""))?;
            }
            "decimal" => {
                self.decimal_comma = text(|text| matches!(text, "," | "."), "\",\" or \".\"")? == ","
            }
            _ => {
                let fits = |text: &str| text.chars().count() <= 1 && !text.contains(char::is_alphanumeric);
                self.thousands = Some(text(fits, "one mark, such as \",\"")?.into());
            }
        }
        Ok(())
    }
}

fn check_name(name: &str, format: Format) -> Result<()> {
    let allowed = match format {
        Format::Csv | Format::Tsv => &NAMES[..],
        Format::Text | Format::JsonLines => &NAMES[..3],
        Format::Json => &NAMES[..2],
        Format::Parquet => &[],
    };
    if allowed.contains(&name) {
        Ok(())
    } else if NAMES.contains(&name) {
        Err(Error::new(format!("the option `{name}` does not apply to {}", format.name()))
            .with_help("if the file is a table of cells, put `as csv` or `as tsv` before `with`"))
    } else {
        let help = match nearest(name, NAMES) {
            Some(similar) => format!("did you mean `{similar}`?"),
            None => format!("its options are {}", NAMES.join(", ")),
        };
        Err(Error::new(format!("`load` has no option `{name}`")).with_help(help))
    }
}

fn texts(values: &[Value]) -> Option<Vec<String>> {
    values.iter().map(|value| value.as_text().map(String::from)).collect()
}

/// The first name that occurs a second time.
pub fn repeated(names: &[String]) -> Option<&String> {
    let mut seen = hashbrown::HashSet::new();
    names.iter().find(|name| !seen.insert(*name))
}
