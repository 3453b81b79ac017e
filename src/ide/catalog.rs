//! What an editor knows about the inputs of `load`. It reads only their starts, and only once while they are unchanged.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use hashbrown::HashMap;

use crate::data::Value;
use crate::error::{Error, Result, Span};
use crate::formats::{Format, Host, Input, InputFile, Location};
use crate::plan::{Catalog, FileCatalog, Visitor};
use crate::storage::{FileSystem, ReadLimits, ReadOnlyFiles};
use crate::threads::lock;

/// What may be read for one `load`.
const LIMITS: ReadLimits = ReadLimits { bytes: 4 << 20, names: 20_000, files: 100 };
/// JSON of up to this size is searched for all its keys.
const MAX_SEARCHED_BYTES: u64 = 1 << 20;
/// The first values of a field show the keys of its records.
const MAX_KEPT_VALUES: usize = 1000;
/// Each half-typed path gets an entry, so the cache is emptied when it has this many.
const MAX_ENTRIES: usize = 4096;

/// What is known about inputs. It is kept from one request to the next.
#[derive(Default)]
pub struct InputCache(Mutex<HashMap<Key, Arc<Entry>>>);

/// The working folders, the location, and whether all keys are wanted, as bytes.
type Key = Vec<u8>;

struct Entry {
    /// The files through which it was read. They can tell whether it is out of date.
    files: Arc<ReadOnlyFiles>,
    input: Result<Input>,
    first_values: Mutex<HashMap<usize, Arc<FirstValues>>>,
}

struct FirstValues {
    values: Vec<Value>,
    are_all: bool,
}

/// What to answer if the binder needs all the fields of an input that is too large for that.
#[derive(Clone, Copy, PartialEq)]
pub enum LargeInputs {
    /// The fields that were seen. That is good enough for a suggestion.
    TrustSample,
    /// That the fields are unknown. So a field that comes late in the file is never called a mistake.
    AreUnknown,
}

/// The catalog for one request.
pub struct EditorCatalog {
    disk: Arc<dyn FileSystem>,
    folders: Vec<PathBuf>,
    large_inputs: LargeInputs,
    cache: Arc<InputCache>,
    /// The entries that this request has used. Each is compared with the disk only once.
    used: Mutex<HashMap<Key, Arc<Entry>>>,
    /// The files of the session, through which it reads libraries.
    files: Arc<ReadOnlyFiles>,
}

impl EditorCatalog {
    pub fn new(
        disk: Arc<dyn FileSystem>,
        folders: Vec<PathBuf>,
        large_inputs: LargeInputs,
        cache: Arc<InputCache>,
        files: Arc<ReadOnlyFiles>,
    ) -> Self {
        Self { disk, folders, large_inputs, cache, used: Mutex::default(), files }
    }

    /// Whether any file that this request has looked at is different now.
    pub fn has_changed(&self) -> bool {
        self.files.has_changed() || lock(&self.used).values().any(|entry| entry.files.has_changed())
    }

    fn new_files(&self) -> Arc<ReadOnlyFiles> {
        Arc::new(ReadOnlyFiles::new(self.disk.clone(), self.folders.clone(), LIMITS))
    }

    fn entry(&self, location: &Location, all_keys: bool) -> Result<Arc<Entry>> {
        let key = postcard::to_allocvec(&(format!("{:?}", self.folders), location, all_keys));
        let key = key.map_err(|error| Error::internal(error.to_string()))?;
        if let Some(entry) = lock(&self.used).get(&key) {
            return Ok(entry.clone());
        }
        // No lock is held while a file is read, so that one request never waits for another.
        let known = lock(&self.cache.0).get(&key).cloned();
        let entry = match known {
            Some(entry) if !entry.files.has_changed() => entry,
            _ => {
                let entry = Arc::new(self.read(location, all_keys));
                let mut entries = lock(&self.cache.0);
                if entries.len() >= MAX_ENTRIES {
                    entries.clear();
                }
                entries.insert(key.clone(), entry.clone());
                entry
            }
        };
        lock(&self.used).insert(key, entry.clone());
        Ok(entry)
    }

    fn read(&self, location: &Location, all_keys: bool) -> Entry {
        let files = self.new_files();
        let input = match Input::open(location, all_keys, &Host::new(files.clone())) {
            Ok(mut input) => {
                // Plain text has the same field in every file.
                let may_have_more =
                    (files.has_refused() || files.has_left_out_files()) && input.format != Format::default();
                input.complete &= !may_have_more;
                Ok(input)
            }
            Err(_) if files.has_refused() => Err(unknown_fields()),
            Err(error) => Err(error),
        };
        Entry { files, input, first_values: Mutex::default() }
    }

    fn describe_numbered(&self, location: &Location, all_keys: bool) -> Result<Input> {
        let mut input = self.entry(location, false)?.input.clone()?;
        if !all_keys || input.complete {
            return Ok(input);
        }
        if input.files.iter().map(InputFile::bytes).sum::<u64>() <= MAX_SEARCHED_BYTES {
            input = self.entry(location, true)?.input.clone()?;
        }
        input.complete |= self.large_inputs == LargeInputs::TrustSample;
        if input.complete { Ok(input) } else { Err(unknown_fields()) }
    }

    fn read_first_values(&self, input: &Arc<Input>, field: usize) -> Result<FirstValues> {
        let catalog = FileCatalog { host: Host::new(self.new_files()), sandbox: None };
        let mut values = Vec::new();
        let are_all = catalog.scan_field(input, field, MAX_SEARCHED_BYTES, &mut |value| {
            if !matches!(value, Value::Null) {
                values.push(value.clone());
            }
            if values.len() < MAX_KEPT_VALUES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        Ok(FirstValues { values, are_all })
    }
}

impl Catalog for EditorCatalog {
    /// Spans move with each key press. So the cache gets the number of each span, and an error gets its span back.
    fn describe(&self, location: &Location, all_keys: bool) -> Result<Input> {
        let mut numbered = location.clone();
        let spans = [&mut numbered.span]
            .into_iter()
            .chain(numbered.options.iter_mut().map(|option| &mut option.span));
        let spans: Vec<_> = spans
            .enumerate()
            .map(|(number, span)| std::mem::replace(span, Span::new(number, number)))
            .collect();
        self.describe_numbered(&numbered, all_keys).map_err(|error| {
            let span = error.span.and_then(|number| spans.get(number.start));
            moved(&error, *span.unwrap_or(&location.span))
        })
    }

    fn scan_field(&self, input: &Arc<Input>, field: usize, _max_bytes: u64, visit: Visitor) -> Result<bool> {
        let is_same = |known: &Input| known.fields == input.fields && known.files == input.files;
        let is_its_entry = |entry: &&Arc<Entry>| entry.input.as_ref().is_ok_and(is_same);
        let Some(entry) = lock(&self.used).values().find(is_its_entry).cloned() else { return Ok(false) };
        let known = lock(&entry.first_values).get(&field).cloned();
        let first = match known {
            Some(first) => first,
            None => {
                let first = Arc::new(self.read_first_values(input, field)?);
                lock(&entry.first_values).insert(field, first.clone());
                first
            }
        };
        let saw_all = first.values.iter().try_for_each(visit).is_continue();
        Ok(saw_all && first.are_all && !entry.files.has_left_out_files())
    }

    fn may_read(&self, pattern: &str, stored: &str) -> bool {
        crate::storage::paths::may_read(self.files.tree(), pattern, stored.as_ref())
    }
}

/// The same error at another place of the script.
fn moved(error: &Error, span: Span) -> Error {
    let mut moved = Error::new(&error.message).with_kind(error.kind).at(span);
    moved = error.help.iter().fold(moved, Error::with_help);
    error.place.iter().cloned().fold(moved, Error::in_data)
}

/// The answer for what only a run could find out. It is no mistake, so it is not shown.
pub fn unknown_fields() -> Error {
    Error::cancelled()
}
