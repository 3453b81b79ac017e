//! Turns `file:` URIs into paths, and back.

use std::path::{Path, PathBuf};

use lsp_types::Uri;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use crate::storage::paths::shown;

/// All but the slash and the characters that RFC 3986 calls unreserved.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// `None` if the URI names no file, as for a text that was never saved.
pub fn path_of(uri: &Uri) -> Option<PathBuf> {
    let (_, rest) = uri.0.split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("file"))?;
    let (host, path) = match rest.strip_prefix("//") {
        Some(rest) => rest.split_at(rest.find('/')?),
        None => ("", rest),
    };
    let path = percent_decode_str(path).decode_utf8_lossy();
    let path = match host {
        // The slash before a drive is not part of the path.
        "" | "localhost" if cfg!(windows) => PathBuf::from(path.trim_start_matches('/')),
        "" | "localhost" => PathBuf::from(&*path),
        _ if cfg!(windows) => PathBuf::from(format!("//{host}{path}")),
        _ => return None,
    };
    path.is_absolute().then_some(path)
}

pub fn uri_of(path: &Path) -> Uri {
    let path = shown(path);
    let start = match path.as_bytes() {
        [b'/', b'/', ..] => "file:",
        [b'/', ..] => "file://",
        _ => "file:///",
    };
    Uri(format!("{start}{}", percent_encode(path.as_bytes(), ESCAPED)))
}

/// A name for a file that stands in for a text which is in no file. Each URI gets another name.
pub fn file_name_for(uri: &Uri) -> String {
    const ESCAPED_WITH_SLASH: &AsciiSet = &ESCAPED.add(b'/');
    percent_encode(uri.0.as_bytes(), ESCAPED_WITH_SLASH).to_string()
}
