//! A checked `store`: what its path, its format and its options say about the files to write.
//!
//! A [`Location`] is what the script says. A [`Target`] is that location after it was checked. It holds a
//! [`Destination`], which is all that `storage` needs to know: the path and the names of the files.

use serde::{Deserialize, Serialize};

use super::column_types::Hint;
use super::compression::Compression;
use super::location::{Format, FormatOption, Location, apply_options};
use super::write::{FormatWriter, OutputFields};
use crate::data::{Type, Value};
use crate::error::{Error, Result};
use crate::storage::{Destination, Layout, MAX_PARTS, STANDARD_OUTPUT, check_address};
use crate::syntax::tree::StoreMode;
use crate::wording::{did_you_mean, quote};

/// The extensions of formats that people may expect. A folder of text under such a name would mislead them.
const UNSUPPORTED_EXTENSIONS: &str = "7z arrow avi avro bin bmp br bson bzip2 cbor cfg conf dat db dbf deflate doc docx \
    dta duckdb epub feather geojson gif gpkg gpx gzip h5 hdf hdf5 htm html ics ini ipc ipynb jpeg jpg js json5 \
    jsonlines kml latex log lz4 lzma lzo markdown mat mdb mp3 mp4 msgpack nc npy npz numbers odp ods odt orc parq \
    pdf pickle pkl png pq ppt pptx psv py rar rdata rds rst rtf sas7bdat sav seq shp snappy sql sqlite sqlite3 svg \
    tab tar tex text tgz tif tiff toml webp xhtml xls xlsb xlsm xml xz yaml yml zip zstd";

/// What a `store` writes. It is plain data, and making one touches no file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target {
    pub format: Format,
    pub destination: Destination,
    pub(super) output: OutputFields,
    /// The options that the format's writer takes.
    options: Vec<FormatOption>,
    /// The compression of entire files.
    pub(super) compression: Compression,
}

impl Target {
    /// Checks the format, the options and the layout. `is_reduced` chooses `part-r-` over `part-m-`.
    pub fn new(
        location: &Location,
        mode: StoreMode,
        fields: Vec<(String, Type)>,
        layout: Layout,
        is_reduced: bool,
    ) -> Result<Self> {
        let span = location.span;
        let example = "name a folder or a file, as in `store \"out\"` or `store \"out.csv\"`";
        let path = check_path(&location.path, example).map_err(|error| error.at(span))?;
        check_extension(path).map_err(|error| error.at(span))?;
        let (compression, name) = Compression::of_file_name(path);
        let format_by_name = format_of_output(name);
        let format = location.format.or(format_by_name).unwrap_or_default();
        if path == STANDARD_OUTPUT && mode == StoreMode::Append {
            let error = Error::new("standard output has no old rows to append to").at(span);
            return Err(error.with_help("remove `append`; to add to a file, use `>>` in the shell"));
        }
        let destination = Destination {
            path: path.into(),
            mode,
            layout,
            is_one_file: format_by_name.is_some() || compression != Compression::None,
            format_name: format.name().into(),
            part_prefix: if is_reduced { "part-r-" } else { "part-m-" }.into(),
            part_extension: format.properties().part_extension.into(),
            span,
        };
        let output = OutputFields { hints: vec![Hint::None; fields.len()], fields };
        let mut target = Self { format, destination, output, options: Vec::new(), compression };
        let mut writer = target.writer()?;
        apply_options(&location.options, |option| target.set_option(option, &mut *writer))?;
        target.destination.part_extension += target.compression.extension();
        let check = || {
            writer.finish_options()?;
            target.check_layout()?;
            writer.file_start()
        };
        check().map_err(|error| error.at(span))?;
        Ok(target)
    }

    /// Says where each field's values come from, which helps to choose the types in Parquet and JSON.
    pub fn with_hints(mut self, hints: Vec<Hint>) -> Self {
        self.output.hints = hints;
        self
    }

    /// Whether the output is not text.
    pub fn is_binary(&self) -> bool {
        !self.format.has_lines() || self.compression != Compression::None
    }

    /// Makes the format's writer, and gives it the options.
    pub(super) fn writer(&self) -> Result<Box<dyn FormatWriter>> {
        let mut writer = self.format.implementation().writer(self.output.clone());
        for option in &self.options {
            writer.set_option(option)?;
        }
        Ok(writer)
    }

    fn set_option(&mut self, option: &FormatOption, writer: &mut dyn FormatWriter) -> Result<()> {
        self.check_option_name(&option.name)?;
        if option.name != "compression" || writer.has_own_compression() {
            self.options.push(option.clone());
            return writer.set_option(option);
        }
        let compression = Compression::of_option(option.text()?)?;
        if self.destination.is_one_file && compression != self.compression {
            return Err(Error::new("the file's name does not match its compression")
                .with_help("remove the option: a name that ends in .gz or .zst is enough"));
        }
        self.compression = compression;
        Ok(())
    }

    fn check_option_name(&self, name: &str) -> Result<()> {
        let mut names = [self.format.properties().store_options, &["compression"]].concat();
        if names.contains(&name) {
            return Ok(());
        }
        // The binder takes `types` out before the options come here.
        names.push("types");
        let help = did_you_mean(name, names.iter().copied())
            .unwrap_or_else(|| format!("its options are: {}", names.join(", ")));
        Err(Error::new(format!("`store` as {} has no option `{name}`", self.format.name())).with_help(help))
    }

    fn check_layout(&self) -> Result<()> {
        let format = self.format.name();
        let Destination { path, layout, is_one_file, .. } = &self.destination;
        if (*is_one_file || path == STANDARD_OUTPUT) && *layout != Layout::Single {
            let name = if *is_one_file { quote(path) } else { "standard output".into() };
            let message = format!("{name} is one file, so it cannot be partitioned");
            return Err(Error::new(message).with_help(format!(
                "store to a folder, as in `store \"out\" as {format}`, or remove the `partition`"
            )));
        }
        if matches!(layout, Layout::Parts(parts) if !(1..=MAX_PARTS).contains(parts)) {
            return Err(Error::new(format!("an output has from 1 to {MAX_PARTS} parts")));
        }
        if self.output.fields.is_empty() && self.format.properties().needs_a_field {
            return Err(Error::new(format!("no field is left to store in the {format} files"))
                .with_help("keep at least one field that does not name a folder, or store as jsonl"));
        }
        Ok(())
    }
}

/// The path of any output. `example` is the help for a path that is missing.
pub(super) fn check_path<'a>(path: &'a Value, example: &str) -> Result<&'a str> {
    match path.as_text() {
        None => Err(Error::new("the path to store to must be text").with_help(example)),
        Some("") => Err(Error::new("the path to store to is empty").with_help(example)),
        Some(path) if path.starts_with("~/") => Err(Error::new("`~` means the home folder only in a shell")
            .with_help("write the full path, or start with `./~` for a folder of that name")),
        Some(path) => check_address(path).map(|_| path),
    }
}

/// `load` reads a Markdown file as lines of text, so only here does `.md` stand for a format.
fn format_of_output(name: &str) -> Option<Format> {
    let is_markdown = name.to_ascii_lowercase().ends_with(".md");
    if is_markdown { Format::named("markdown") } else { Format::of_extension(name) }
}

/// Refuses a name such as `report.html` or `report.html.gz`.
fn check_extension(path: &str) -> Result<()> {
    let (compression, name) = Compression::of_file_name(path);
    let Some((stem, extension)) = name.rsplit_once('.') else { return Ok(()) };
    let is_among =
        |extensions: &str| extensions.split(' ').any(|known| known.eq_ignore_ascii_case(extension));
    // A compressed log is one file of lines, as its name says.
    let is_compressed_log = compression != Compression::None && is_among("log dat text");
    if is_compressed_log || format_of_output(name).is_some() || !is_among(UNSUPPORTED_EXTENSIONS) {
        return Ok(());
    }
    if is_among("svg png jpg jpeg gif") {
        let picture = format!("{stem}.svg");
        return Err(Error::new(format!("`store` cannot write .{extension} files"))
            .with_help(format!("to draw the rows, replace the `store` with `plot into {picture:?}`")));
    }
    let (_, bare_stem) = Compression::of_file_name(stem);
    let file =
        if Format::of_extension(bare_stem).is_some() { format!("{stem}.gz") } else { format!("{stem}.csv") };
    let folder = format!("{path}/");
    Err(Error::new(format!("mrflow cannot write .{extension} files")).with_help(format!(
        "for one file, use .csv, .tsv, .txt, .jsonl, .json, .md, .parquet or .xlsx, with .gz or .zst to compress, as in \
         `store {file:?}`; for a folder of this name, end the path with `/`: `store {folder:?}`"
    )))
}
