//! Opens an input: finds its files, and learns their format and their fields before the run.

use std::sync::Arc;

use hashbrown::HashMap;

use super::host::Host;
use super::limits::MAX_FIELDS;
use super::location::{Format, FormatOption, Location, apply_options};
use super::read::{FileLayout, FormatReader, Input, InputFile, OpenFile, OpenInput, ReadPurpose, origins};
use crate::data::{Type, Value};
use crate::error::{Error, Result};
use crate::expr::convert_value;
use crate::storage::{FileReader, FoundFile, STANDARD_INPUT, UnsupportedFormat, paths};
use crate::wording::did_you_mean;

impl Input {
    /// Finds the files and reads their headers. With `all_keys`, JSON is scanned for all its keys.
    pub fn open(location: &Location, all_keys: bool, host: &Host) -> Result<Self> {
        let file_reader = FileReader::new(host.files.clone());
        let files = file_reader.find(&location.path).map_err(|error| error.at(location.span))?;
        let open = OpenInput::new(
            input_without_fields(files, location).into(),
            host,
            file_reader,
            ReadPurpose::Describe,
        );
        describe(open, all_keys, OpenInput::keep_for_run).map_err(|error| error.at(location.span))
    }

    /// An input that has these fields but no files. An editor can check a script against it.
    pub fn without_files(location: &Location, format: Format, fields: Vec<(String, Type)>) -> Self {
        Self { format, fields, ..input_without_fields(Vec::new(), location) }
    }

    /// Opens one part of an output that `append` adds to. `location` is its exact path. Nothing is searched
    /// for, so it does not matter if another run commits to the same folder at this moment.
    pub(super) fn open_part(location: &Location, host: &Host) -> Result<Self> {
        let file_reader = FileReader::new(host.files.clone());
        let file = file_reader.find_exact(&location.path.to_string())?;
        let input = input_without_fields(vec![file], location);
        describe(OpenInput::new(input.into(), host, file_reader, ReadPurpose::Describe), false, |open| {
            open.description
        })
    }

    /// Says that the input will be read more than once. From now on, all that its pipes give is saved in a
    /// temporary file. Call this before the first of those reads.
    pub fn will_read_again(&self, host: &Host) {
        for file in self.found_files().filter(|file| file.comes_from_pipe()) {
            host.files.pipes().will_read_again(host.files.tree(), file.path());
        }
    }

    /// Whether the files are still the same ones, with the same sizes and times, as when they were opened.
    pub fn is_unchanged(&self, host: &Host) -> bool {
        if let Some(table) = &self.table {
            return table.is_filled();
        }
        let Ok(now) = FileReader::new(host.files.clone()).find(&self.location.path) else { return false };
        now.iter().eq(self.found_files()) && !self.files.iter().any(InputFile::is_pipe)
    }
}

/// Learns the format and the fields of an input whose files have been found. `close` ends the use of the files,
/// and gives their list back, so that it need not be copied.
fn describe(open: OpenInput, all_keys: bool, close: fn(OpenInput) -> Arc<Input>) -> Result<Input> {
    let location = &open.description.location;
    let format = match location.format {
        Some(format) => format,
        None => detect_format(&open)?,
    };
    let schema = reader_with_options(format, &location.options)?.read_schema(&open, all_keys)?;
    if schema.fields.len() > MAX_FIELDS {
        return Err(Error::new(format!("an input cannot have more than {MAX_FIELDS} different fields"))
            .with_help("if the keys are data, put them inside one field and use `entries`"));
    }
    // Files that have the same layout share one copy of it.
    let mut layouts = Vec::new();
    let mut position_of = HashMap::new();
    let mut layout_of_file = Vec::new();
    let mut columns = schema.columns.into_iter();
    for file in open.files() {
        let layout = FileLayout {
            is_compressed: file.known_compression(),
            text: file.state.text_head.get().and_then(|layout| layout.clone().ok()),
            sheet: file.sheet().cloned(),
            columns: columns.next().unwrap_or_default(),
        };
        layout_of_file.push(*position_of.entry(layout).or_insert_with_key(|layout| {
            layouts.push(layout.clone());
            layouts.len() - 1
        }));
    }

    let mut input = Input {
        format,
        fields: schema.fields,
        complete: !schema.is_from_sample,
        stored_types: schema.stored_types,
        layouts,
        keeps_copy_of_pipes: format.properties().keeps_copy_of_pipes,
        ..Arc::unwrap_or_clone(close(open))
    };
    for (file, layout) in input.files.iter_mut().zip(layout_of_file) {
        file.layout = layout;
    }
    add_folder_defaults(&mut input)?;
    for (file, rows) in input.files.iter_mut().zip(schema.row_counts) {
        file.row_count = Some(rows);
    }
    add_folder_fields(&mut input);
    Ok(input)
}

pub(super) fn input_without_fields(files: Vec<FoundFile>, location: &Location) -> Input {
    let first_origins = origins::first_positions(&files);
    let input_file = |(found, first_origin)| InputFile {
        found,
        folder_values: Vec::new(),
        defaults: Vec::new(),
        first_origin,
        layout: 0,
        row_count: None,
    };
    Input {
        format: Format::default(),
        fields: Vec::new(),
        folder_fields: 0,
        complete: true,
        files: files.into_iter().zip(first_origins).map(input_file).collect(),
        roots: paths::texts(&location.path)
            .filter(|path| *path != STANDARD_INPUT)
            .map(String::from)
            .collect(),
        location: location.clone(),
        layouts: vec![FileLayout::default()],
        keeps_copy_of_pipes: false,
        stored_types: Vec::new(),
        table: None,
    }
}

/// Makes the reader of a format, and gives it the options after `with`.
pub fn reader_with_options(format: Format, options: &[FormatOption]) -> Result<Box<dyn FormatReader>> {
    let mut reader = format.implementation().reader();
    apply_options(options, |option| {
        check_option_name(&option.name, format)?;
        reader.set_option(option)
    })?;
    reader.finish_options()?;
    Ok(reader)
}

fn check_option_name(name: &str, format: Format) -> Result<()> {
    if name == "types" || format.properties().load_options.contains(&name) {
        return Ok(());
    }
    let mut all_names = Vec::new();
    for known in Format::all().flat_map(|format| format.properties().load_options).chain(&["types"]) {
        if !all_names.contains(known) {
            all_names.push(*known);
        }
    }
    if all_names.contains(&name) {
        let help = match name {
            _ if !format.has_lines() => {
                format!("its options are {}, types", format.properties().load_options.join(", "))
            }
            "sheet" => "if the file is a workbook, put `as xlsx` before `with`".into(),
            _ => "if the file is a table of cells, put `as csv` or `as tsv` before `with`".into(),
        };
        return Err(
            Error::new(format!("the option `{name}` does not apply to {}", format.name())).with_help(help)
        );
    }
    let help = did_you_mean(name, all_names.iter().copied())
        .unwrap_or_else(|| format!("its options are {}", all_names.join(", ")));
    Err(Error::new(format!("`load` has no option `{name}`")).with_help(help))
}

/// The format that all files have. To save time, only one file is opened, and those whose names disagree with it.
fn detect_format(input: &OpenInput) -> Result<Format> {
    let has_bytes = |file: &OpenFile| file.info.bytes() > 0 || file.info.is_pipe();
    let first = input.files().find(has_bytes).unwrap_or(input.file(0));
    let format = format_of_file(first)?;
    let first_by_name = format_by_name(first);
    for other in input.files().filter(|other| format_by_name(*other) != first_by_name) {
        let other_format = format_of_file(other)?;
        if other_format != format {
            let first = format!("{} is {}", first.info.name(), format.name());
            let message = format!("{first}, but {} is {}", other.info.name(), other_format.name());
            let example = if other.info.found.member().is_some() { "in.zip" } else { "in" };
            return Err(Error::new(message).with_help(format!(
                "choose files of one format with a pattern such as \"{example}/*.csv\", or read all files \
                 in the same way with `as text`"
            )));
        }
    }
    Ok(format)
}

/// A file in `sales.csv.zip` is CSV, unless its own name says something else.
fn format_by_name(file: OpenFile) -> Format {
    let found = &file.info.found;
    let by_archive = || Format::of_file_name(found.archive_name()?);
    Format::of_file_name(&found.name).or_else(by_archive).unwrap_or_default()
}

/// A format with a signature is known by the first bytes, and any other by the name. This fails if the file is
/// in a binary format that `load` cannot read.
fn format_of_file(file: OpenFile) -> Result<Format> {
    // Text in UTF-16 may look like any binary format.
    let has_encoding = file.input().location.options.iter().any(|option| option.name == "encoding");
    if has_encoding
        || format_by_name(file).properties().is_known_by_name
        || !file.info.found.can_be_examined()
    {
        return Ok(format_by_name(file));
    }
    let first_bytes = match file.decompress() {
        Ok(decompressed) => decompressed.first_bytes,
        Err(error) if error.get_ref().is_some_and(|cause| cause.is::<UnsupportedFormat>()) => {
            return Err(file.read_error(error));
        }
        // Damage is reported later, when the rows are read.
        Err(_) => return Ok(format_by_name(file)),
    };
    if let Some(format) = Format::of_signature(&first_bytes) {
        return Ok(format);
    }
    match first_bytes.binary_format() {
        Some(unsupported) => Err(file.read_error(unsupported.into())),
        None => Ok(format_by_name(file)),
    }
}

/// Some tools write a folder's field into its files as well. A file that lacks it takes its folder's value.
fn add_folder_defaults(input: &mut Input) -> Result<()> {
    for index in 0..input.files.len() {
        let file = &input.files[index];
        let mut defaults = Vec::new();
        for folder in file.found.folder_fields.iter().rev() {
            let Some(field) = input.fields.iter().position(|(name, _)| *name == folder.name) else {
                continue;
            };
            if input.column_in(file, field).is_none() {
                let (name, ty) = &input.fields[field];
                let value = convert_value(&folder.value(), &Type::Auto, ty).map_err(|error| {
                    error.within(format_args!("the folder `{name}=…` of {}", file.name()))
                })?;
                defaults.push((field, value));
            }
        }
        input.files[index].defaults = defaults;
    }
    Ok(())
}

/// Adds a field for each level of folders that is not a field of the files themselves.
fn add_folder_fields(input: &mut Input) {
    let own_fields = input.fields.len();
    for folder in input.files.iter().flat_map(|file| &file.found.folder_fields) {
        if input.fields.iter().all(|(name, _)| *name != folder.name) {
            input.fields.push((folder.name.clone(), Type::Auto));
        }
    }
    input.folder_fields = input.fields.len() - own_fields;
    for file in &mut input.files {
        for (name, _) in &input.fields[own_fields..] {
            let folder = file.found.folder_fields.iter().rfind(|folder| folder.name == *name);
            file.folder_values.push(folder.map_or(Value::Null, |folder| folder.value()));
        }
    }
}
