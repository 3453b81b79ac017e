//! The scripts that an editor has open, and the folders around them.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::candidates::Completions;
use super::catalog::{EditorCatalog, InputCache, LargeInputs, unknown_fields};
use super::completion::{Trigger, complete};
use super::document::Document;
use super::guessed_input::GuessingCatalog;
use super::probe::Prober;
use crate::error::{Error, Result};
use crate::formats::Input;
use crate::plan::Plan;
use crate::session::script_file::{MAX_FILE_BYTES, decode};
use crate::session::{Session, Settings};
use crate::storage::paths::{normalize, resolve};
use crate::storage::{FileKind, FileSystem, ReadLimits, ReadOnlyFiles};

/// What one request may read, apart from data: libraries, and the folders in which it completes a path.
const LIMITS: ReadLimits = ReadLimits { bytes: 256 << 20, names: 1_000_000, files: 0 };
/// The most names of files and folders that the search for scripts looks at.
const MAX_SEARCHED_NAMES: usize = 200_000;

/// A clone is cheap, and does not see later changes. All methods that look at a script need a large stack.
#[derive(Clone)]
pub struct Workspace {
    disk: Arc<dyn FileSystem>,
    settings: Settings,
    /// The folders that the editor has open. These and all other paths here are real paths.
    pub roots: Vec<PathBuf>,
    /// These texts count, and not those on the disk.
    open: BTreeMap<PathBuf, Arc<Document>>,
    inputs: Arc<InputCache>,
}

impl Workspace {
    pub fn new(disk: Arc<dyn FileSystem>) -> Self {
        let settings = Settings { threads: 1, ..Settings::default() };
        Self { disk, settings, roots: Vec::new(), open: BTreeMap::new(), inputs: Arc::default() }
    }

    /// The path by which the workspace knows a file: absolute, and without links. The file need not exist.
    pub fn real_path(&self, path: &Path) -> PathBuf {
        resolve(self.disk.tree(), path).unwrap_or_else(|_| normalize(path))
    }

    /// Gives values to the parameters of every script, as `-p` does. A name that a script does not have is ignored.
    pub fn set_parameters(&mut self, parameters: Vec<(String, String)>) {
        self.settings.parameters = parameters;
    }

    /// Opens a script, or changes its text.
    pub fn open(&mut self, path: &Path, text: String) {
        self.open.insert(path.into(), Arc::new(Document::new(path.into(), text)));
    }

    pub fn close(&mut self, path: &Path) {
        self.open.remove(path);
    }

    pub fn open_documents(&self) -> impl Iterator<Item = &Arc<Document>> {
        self.open.values()
    }

    /// A script that is open, or else the one on the disk.
    pub fn document(&self, path: &Path) -> Option<Arc<Document>> {
        if let Some(document) = self.open.get(path) {
            return Some(document.clone());
        }
        let mut bytes = Vec::new();
        let file = self.files(path).tree().open_stream(path).ok()?;
        file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).ok()?;
        Some(Arc::new(Document::new(path.into(), decode(&bytes).ok()?)))
    }

    /// What could be typed at a position.
    pub fn complete(&self, document: &Document, position: usize) -> Result<Completions> {
        Ok(complete(&mut self.session_for_probes(document)?, document, position, Trigger::Typing))
    }

    /// The plans of the statements with these numbers. `guess` stands for each input that cannot be read.
    pub(super) fn plans(
        &self,
        path: &Path,
        statements: &[usize],
        guess: Option<&Input>,
    ) -> Result<Vec<(usize, Result<Plan>)>> {
        let Some(document) = self.document(path) else { return Ok(Vec::new()) };
        let mut session = self.session_for_probes(&document)?;
        if let Some(guess) = guess.cloned() {
            let known = session.planner().catalog.clone();
            session.planner().catalog = Arc::new(GuessingCatalog { known, guess });
        }
        Ok(Prober::new(&mut session, &document).plan_statements(statements))
    }

    /// The folder of the project that a script belongs to, if there is one.
    fn project_folder(&self, script: &Path) -> Option<PathBuf> {
        self.roots.iter().filter(|root| script.starts_with(root)).min().cloned().or_else(|| {
            // An editor that has opened only the file was often started in the project's folder.
            let start = self.real_path(Path::new("."));
            (start.parent().is_some() && script.starts_with(&start)).then_some(start)
        })
    }

    /// The folders in which a script may be run: its own, and each one above it up to that of its project.
    fn working_folders(&self, script: &Path) -> Vec<PathBuf> {
        let folder = script.parent().unwrap_or(script);
        let top = self.project_folder(folder).unwrap_or_else(|| folder.into());
        folder.ancestors().take_while(|above| above.starts_with(&top)).map(PathBuf::from).collect()
    }

    fn files(&self, script: &Path) -> Arc<ReadOnlyFiles> {
        Arc::new(ReadOnlyFiles::new(self.disk.clone(), self.working_folders(script), LIMITS))
    }

    /// A session that can check a script, but cannot run it. The next script that it gets must be this document.
    pub(super) fn session(
        &self,
        document: &Document,
        large_inputs: LargeInputs,
    ) -> Result<(Session, Arc<EditorCatalog>)> {
        let (files, folders) = (self.files(&document.path), self.working_folders(&document.path));
        let mut session = Session::with_files(self.settings.clone(), files.clone())?;
        let catalog = Arc::new(EditorCatalog::new(
            self.disk.clone(),
            folders,
            large_inputs,
            self.inputs.clone(),
            files,
        ));
        session.planner().catalog = catalog.clone();
        session.planner().query_runner = Some(Arc::new(|_| Err(unknown_fields())));
        for library in self.open.values() {
            session.set_library_text(&library.path, &library.text);
        }
        session.name_next_script(&document.name(), Some(&document.path));
        Ok((session, catalog))
    }

    /// A session whose source starts with the document, so that the spans of its syntax tree are right.
    pub(super) fn session_for_probes(&self, document: &Document) -> Result<Session> {
        let (mut session, _) = self.session(document, LargeInputs::TrustSample)?;
        session.add_script(&document.text)?;
        Ok(session)
    }

    /// The open scripts and `library`, and all `.mr` files in their folders, in their projects and in the workspace.
    pub(super) fn scripts(&self, library: &Path) -> Result<BTreeSet<PathBuf>> {
        let mut scripts: BTreeSet<_> = self.open.keys().cloned().chain([library.into()]).collect();
        let mut projects = self.roots.clone();
        projects.extend(scripts.iter().filter_map(|script| self.project_folder(script)));
        let mut waiting = projects.clone();
        waiting.extend(scripts.iter().filter_map(|script| script.parent()).map(PathBuf::from));
        let mut listed = BTreeSet::new();
        let mut name_count = 0;
        while let Some(folder) = waiting.pop() {
            if !listed.insert(folder.clone()) {
                continue;
            }
            let is_in_project = projects.iter().any(|project| folder.starts_with(project));
            for (name, kind) in self.disk.tree().list(&folder).unwrap_or_default() {
                let path = folder.join(&name);
                name_count += 1;
                if kind == FileKind::Folder && is_in_project && !name.as_encoded_bytes().starts_with(b".") {
                    waiting.push(path);
                } else if path.extension().is_some_and(|extension| extension == "mr") {
                    scripts.insert(self.real_path(&path));
                }
            }
            if name_count > MAX_SEARCHED_NAMES {
                return Err(Error::new(format!(
                    "the workspace has more than {MAX_SEARCHED_NAMES} files, so it is not searched for scripts that use this name"
                ))
                .with_help("open only the folder of your scripts, or start the editor there"));
            }
        }
        Ok(scripts)
    }
}
