//! The options after `with`, checked against the format.

use encoding_rs::Encoding;

use crate::data::Value;
use crate::error::{Error, Result, nearest, quote};
use crate::formats::{Format, Setting};

/// `None` is an option that the script left for the file to decide.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub encoding: Option<&'static Encoding>,
    pub skip: Option<u64>,
    /// How many records at the end of each file are left out.
    pub footer: usize,
    pub comment: Option<String>,
    pub separator: Option<u8>,
    pub header: Option<bool>,
    pub columns: Option<Vec<String>>,
    pub null: Vec<String>,
    /// Whether cells and columns that a row or a file lacks are null.
    pub fills_missing: bool,
    pub trim: Option<bool>,
    pub quote: Option<bool>,
    pub escape: Option<u8>,
    /// Whether rows that look like totals, notes or units are data.
    pub all_rows: bool,
    /// Whether the script names the comma as the decimal mark, and whether it names the point.
    pub decimal_comma: bool,
    pub decimal_point: bool,
    /// Empty where the script says that nothing groups thousands.
    pub thousands: Option<String>,
    /// The fields that the script declares as text, whose cells are never rewritten as numbers.
    pub text_fields: Vec<String>,
}

/// Text takes the first four, and JSON the first two.
const NAMES: &[&str] = &[
    "encoding",
    "skip",
    "comment",
    "footer",
    "separator",
    "header",
    "columns",
    "null",
    "missing",
    "trim",
    "quote",
    "escape",
    "all_rows",
    "decimal",
    "thousands",
];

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
        if options.escape.is_some() && (options.escape == options.separator || options.quote == Some(false)) {
            return Err(Error::new("`escape` needs quotes, and cannot be the separator"));
        }
        Ok(options)
    }

    pub fn decimal(&self) -> &'static str {
        if self.decimal_comma { "," } else { "." }
    }

    pub fn expects_header(&self) -> bool {
        self.header.unwrap_or(self.columns.is_none())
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
        let flag = || match value {
            Value::Bool(flag) => Ok(*flag),
            _ => Err(needs("true or false")),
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
            "footer" => {
                let rows = value.as_whole().and_then(|rows| rows.try_into().ok());
                self.footer = rows.ok_or_else(|| needs("a count of rows"))?;
            }
            "header" => self.header = Some(flag()?),
            // The binder reads the types, and passes on only the names of the text fields.
            "types" => self.text_fields = value.as_list().and_then(texts).unwrap_or_default(),
            "trim" => self.trim = Some(flag()?),
            "all_rows" => self.all_rows = flag()?,
            "missing" if value.is_null() => self.fills_missing = true,
            "missing" => {
                return Err(
                    needs("null").with_help("to name the cells that mean null, use the option `null`")
                );
            }
            "quote" => {
                let mark = text(|text| matches!(text, "\"" | ""), r#""\"", or "" for no quotes"#);
                self.quote = Some(flag().or(mark.map(|mark| !mark.is_empty()))?);
            }
            "escape" => {
                let fits = |text: &str| matches!(text.as_bytes(), [byte] if byte.is_ascii_punctuation());
                // A quote before a quote is understood in any case.
                self.escape = text(fits, r#"one mark, such as "\\""#)?.bytes().find(|&byte| byte != b'"');
            }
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
                self.decimal_comma = text(|text| matches!(text, "," | "."), "\",\" or \".\"")? == ",";
                self.decimal_point = !self.decimal_comma;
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
        Format::Csv | Format::Tsv => NAMES,
        Format::Text | Format::JsonLines => &NAMES[..4],
        Format::Json => &NAMES[..2],
        Format::Parquet => &["missing"],
    };
    if allowed.contains(&name) || name == "types" {
        Ok(())
    } else if NAMES.contains(&name) {
        Err(Error::new(format!("the option `{name}` does not apply to {}", format.name()))
            .with_help("if the file is a table of cells, put `as csv` or `as tsv` before `with`"))
    } else {
        let names = [NAMES, &["types"]].concat();
        let help = match nearest(name, names.iter().copied()) {
            Some(similar) => format!("did you mean `{similar}`?"),
            None => format!("its options are {}", names.join(", ")),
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
