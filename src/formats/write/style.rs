//! What a `store`'s path, `as` and options say about the files to write.

use crate::data::Value;
use crate::error::{Error, Result, nearest, quote};
use crate::formats::{Compression, Format, Location, Setting};

/// Formats that people may hope for. A folder of text under such a name would only mislead.
const FOREIGN_EXTENSIONS: &str = "7z arrow avi avro bin bmp br bson bzip2 cbor cfg conf dat db dbf deflate doc docx \
    dta duckdb epub feather geojson gif gpkg gpx gzip h5 hdf hdf5 htm html ics ini ipc ipynb jpeg jpg js json5 \
    jsonlines kml latex log lz4 lzma lzo markdown mat md mdb mp3 mp4 msgpack nc npy npz numbers odp ods odt orc parq \
    pdf pickle pkl png pq ppt pptx psv py rar rdata rds rst rtf sas7bdat sav seq shp snappy sql sqlite sqlite3 svg \
    tab tar tex text tgz tif tiff toml webp xhtml xls xlsb xlsm xlsx xml xz yaml yml zip zstd";

#[derive(Debug)]
pub struct Style {
    pub format: Format,
    /// One file, rather than a folder of parts.
    pub one_file: bool,
    /// Of whole files.
    pub compression: Compression,
    /// Of the pages inside a Parquet file. Without it they get Snappy, as is usual.
    pub page_compression: Option<Compression>,
    pub separator: String,
    pub header: bool,
    /// What to write for null, if the script says.
    pub null: Option<String>,
    pub bom: bool,
    pub escape_formulas: bool,
}

pub fn checked_path(path: &Value) -> Result<&str> {
    let example = "name a folder or a file, as in `store \"out\"` or `store \"out.csv\"`";
    match path.as_text() {
        None => Err(Error::new("the path to store to must be text").with_help(example)),
        Some("") => Err(Error::new("the path to store to is empty").with_help(example)),
        Some("-") => Err(Error::new("`store` cannot write to standard output")
            .with_help("leave the `store` out, and the rows are printed")),
        Some(path) if path.starts_with("~/") => {
            Err(Error::new("`~` stands for the home folder only in a shell")
                .with_help("write the whole path, or start with `./~` for a folder of that name"))
        }
        Some(path) => Ok(path),
    }
}

/// Refuses a name such as `report.html`, also before a `.gz`.
fn check_extension(path: &str) -> Result<()> {
    let is_compressed = Format::of_name(path).1 != Compression::None;
    let name = path.rsplit_once('.').filter(|_| is_compressed).map_or(path, |(stem, _)| stem);
    let Some((stem, extension)) = name.rsplit_once('.') else { return Ok(()) };
    // A compressed log is one file of lines, as its name says.
    let is_lines =
        is_compressed && ["log", "dat", "text"].iter().any(|text| text.eq_ignore_ascii_case(extension));
    if is_lines || !FOREIGN_EXTENSIONS.split(' ').any(|foreign| foreign.eq_ignore_ascii_case(extension)) {
        return Ok(());
    }
    Err(Error::new(format!("mrflow cannot write .{extension} files")).with_help(format!(
        "for one file, use .csv, .tsv, .txt, .jsonl, .json or .parquet, with .gz or .zst to compress, as in \
         `store {:?}`; for a folder of this name, end the path with `/`: `store {:?}`",
        if Format::of_name(stem).0.is_some() { format!("{stem}.gz") } else { format!("{stem}.csv") },
        format!("{path}/")
    )))
}

impl Style {
    pub fn new(path: &str, location: &Location) -> Result<Self> {
        let (implied, compression) = Format::of_name(path);
        check_extension(path).map_err(|error| error.at(location.span))?;
        let format = location.format.or(implied).unwrap_or(Format::Text);
        let mut style = Self {
            format,
            one_file: implied.is_some() || compression != Compression::None,
            compression,
            page_compression: None,
            separator: if format == Format::Csv { "," } else { "\t" }.into(),
            header: matches!(format, Format::Csv | Format::Tsv),
            null: None,
            bom: false,
            escape_formulas: true,
        };
        for (index, setting) in location.options.iter().enumerate() {
            if location.options[..index].iter().any(|earlier| earlier.name == setting.name) {
                return Err(
                    Error::new(format!("the option `{}` is given twice", setting.name)).at(setting.span)
                );
            }
            style.set(setting).map_err(|error| error.at(setting.span))?;
        }
        let breaks_cell = |char: char| matches!(char, '\n' | '\r') || char == '"' && format == Format::Csv;
        if style.null().contains(breaks_cell) || style.null().contains(&style.separator) {
            return Err(
                Error::new("`null` cannot hold the separator, a quote or a line break").at(location.span)
            );
        }
        Ok(style)
    }

    fn set(&mut self, Setting { name, value, .. }: &Setting) -> Result<()> {
        let options: &[&str] = match self.format {
            Format::Text => &["separator", "header", "null", "compression"],
            Format::Csv => &["separator", "header", "null", "bom", "escape_formulas", "compression"],
            Format::Tsv => &["header", "null", "bom", "escape_formulas", "compression"],
            Format::JsonLines | Format::Json | Format::Parquet => &["compression"],
        };
        if !options.contains(&name.as_str()) {
            // The binder takes `types` out before the options come here.
            let options = [options, &["types"]].concat();
            let help = match nearest(name, options.iter().copied()) {
                Some(option) => format!("did you mean `{option}`?"),
                None => format!("its options are: {}", options.join(", ")),
            };
            let message = format!("`store` as {} has no option `{name}`", self.format.name());
            return Err(Error::new(message).with_help(help));
        }
        let text = || value.as_text().ok_or_else(|| Error::new(format!("`{name}` must be text")));
        let flag = || match value {
            Value::Bool(flag) => Ok(*flag),
            _ => Err(Error::new(format!("`{name}` must be true or false"))),
        };
        match name.as_str() {
            "separator" => self.set_separator(text()?)?,
            "header" => self.header = flag()?,
            "null" => self.null = Some(text()?.into()),
            "bom" => self.bom = flag()?,
            "escape_formulas" => self.escape_formulas = flag()?,
            _ => self.set_compression(text()?)?,
        }
        Ok(())
    }

    fn set_separator(&mut self, separator: &str) -> Result<()> {
        if separator.is_empty() || separator.contains(['\n', '\r']) {
            return Err(Error::new("`separator` cannot be empty or hold a line break"));
        }
        // Numbers are never quoted, so nothing that can occur in one will do.
        let suits_csv = matches!(separator.as_bytes(), [byte] if !byte.is_ascii_alphanumeric() && !b"\"'.-".contains(byte));
        if self.format == Format::Csv && !suits_csv {
            return Err(Error::new(format!("{} cannot separate CSV cells", quote(separator)))
                .with_help("use one character such as \",\", \";\", \"|\" or \"\\t\""));
        }
        self.separator = separator.into();
        Ok(())
    }

    fn set_compression(&mut self, name: &str) -> Result<()> {
        let compression = match name {
            "none" => Compression::None,
            "gz" | "gzip" => Compression::Gzip,
            "zst" | "zstd" => Compression::Zstd,
            "snappy" if self.format == Format::Parquet => return Ok(()),
            _ => {
                return Err(Error::new(format!(
                    "{} is not a kind of compression that mrflow writes",
                    quote(name)
                ))
                .with_help("use \"gz\", \"zst\" or \"none\""));
            }
        };
        if self.format == Format::Parquet {
            self.page_compression = Some(compression);
        } else if !self.one_file {
            self.compression = compression;
        } else if compression != self.compression {
            return Err(Error::new("the file's name does not match its compression")
                .with_help("drop the option: a name that ends in .gz or .zst is enough"));
        }
        Ok(())
    }

    pub fn null(&self) -> &str {
        self.null.as_deref().unwrap_or_default()
    }

    /// Whether a file is a chain of separately compressed pieces.
    pub fn packs_pieces(&self) -> bool {
        self.compression != Compression::None && self.format != Format::Parquet
    }

    /// What follows the number in a part's name.
    pub fn extension(&self) -> String {
        let compression = match self.compression {
            Compression::None => "",
            Compression::Gzip => ".gz",
            Compression::Zstd => ".zst",
            Compression::Bzip2 => ".bz2",
        };
        match self.format {
            Format::Text => compression.into(),
            format => format!(".{}{compression}", format.name()),
        }
    }
}
