//! Special names: those that `load` ignores in a folder, because they are not data, and those that Windows refuses.

/// These mark files that another program is still writing, or keeps for itself. The comparison ignores case.
const IGNORED_ENDINGS: [&str; 15] = [
    "._copying_",       // hdfs dfs -put
    "_$folder$",        // the mark of a folder in S3
    ".crdownload",      // Chrome and Edge
    ".download",        // Safari
    ".opdownload",      // Opera
    ".partial",         // rclone
    ".filepart",        // WinSCP
    ".gstmp",           // gsutil
    ".aria2",           // aria2
    ".inprogress",      // Spark's event logs
    ".tmp",             // Flume, Office and many more
    ".swp",             // Vim
    ".swo",             // Vim
    "~",                // an editor's backup
    ":zone.identifier", // a download that was copied from Windows
];

/// These count only after another extension, as in `sales.csv.part`, because Dask's `0.part` is data.
const ADDED_ENDINGS: [&str; 3] = [".part", ".bak", ".orig"];

/// File managers leave these in any folder that they show.
pub const FILE_MANAGER_FILES: [&str; 3] = [".DS_Store", "Thumbs.db", "desktop.ini"];

const SYSTEM_FOLDERS: [&str; 4] = ["lost+found", "$RECYCLE.BIN", "System Volume Information", "@eaDir"];

/// Whether `load` ignores a file or folder that the script does not ask for by name.
pub fn is_ignored(name: &str, is_folder: bool) -> bool {
    let is_hidden = name.starts_with('.') || name.starts_with('_') && !name.contains('=');
    is_hidden || if is_folder { is_ignored_folder(name) } else { is_ignored_file(name) }
}

/// Whether a component of a pattern, such as `_*` or `*.bak`, asks for names that are usually ignored.
pub fn asks_for_ignored(pattern: &str) -> bool {
    is_ignored(pattern, false)
        || ADDED_ENDINGS.iter().any(|ending| pattern.to_ascii_lowercase().ends_with(ending))
}

/// Whether a file, or any folder in its path, is ignored. The path is relative, and written with `/`.
pub fn is_ignored_path(path: &str) -> bool {
    let mut names = path.rsplit('/');
    names.next().is_some_and(|file| is_ignored(file, false)) || names.any(|folder| is_ignored(folder, true))
}

fn is_ignored_folder(name: &str) -> bool {
    // The value in `name=value` may end in anything.
    let is_download = name.ends_with(".download") && !name.contains('=');
    is_download || name.ends_with("._COPYING_") || SYSTEM_FOLDERS.contains(&name)
}

fn is_ignored_file(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let has_extension = |stem: &str| {
        stem.rsplit_once('.').is_some_and(|(_, end)| end.bytes().any(|byte| byte.is_ascii_alphabetic()))
    };
    let is_office_lock = name.starts_with("~$");
    let is_emacs_autosave = name.starts_with('#') && name.ends_with('#');
    is_office_lock
        || is_emacs_autosave
        || FILE_MANAGER_FILES.contains(&name)
        || IGNORED_ENDINGS.iter().any(|ending| lower.ends_with(ending))
        || ADDED_ENDINGS.iter().any(|ending| lower.strip_suffix(ending).is_some_and(has_extension))
}

/// Whether a file describes the data beside it, as a README does.
pub fn is_documentation(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    let is_notice = ["readme", "license", "licence", "copying", "citation"].contains(&stem);
    is_notice && ["", "txt"].contains(&extension) || ["md", "pdf", "html", "docx"].contains(&extension)
}

/// Says why a file or folder cannot have this name on Windows.
pub fn why_windows_refuses(name: &str) -> Option<String> {
    if let Some(char) = name.chars().find(|&char| char < ' ' || r#"<>:"|?*"#.contains(char)) {
        return Some(format!("Windows does not allow `{}` in a name", char.escape_debug()));
    }
    if name.ends_with(['.', ' ']) {
        return Some("Windows does not allow a dot or a space at the end of a name".into());
    }
    let stem = name.split('.').next().unwrap_or(name).trim_end();
    let is_device = matches!(
        stem.to_ascii_uppercase().as_bytes(),
        b"CON" | b"PRN" | b"AUX" | b"NUL" | [b'C', b'O', b'M', b'1'..=b'9'] | [b'L', b'P', b'T', b'1'..=b'9']
    );
    is_device.then(|| format!("on Windows, `{stem}` is the name of a device"))
}
