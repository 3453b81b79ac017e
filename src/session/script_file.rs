//! Reads a script from its file.
#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "a script is always on this computer"
)]

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs::{DecoderResult, UTF_8};

use crate::error::{Error, Result};
use crate::storage::paths::shown;
use crate::syntax::MAX_SCRIPT_BYTES;
use crate::wording::{closest_name, quote};

/// The largest file that can hold a script. UTF-16 takes up to twice the bytes of UTF-8, and starts with a mark.
pub(crate) const MAX_FILE_BYTES: usize = 2 * MAX_SCRIPT_BYTES + 2;

const HELP_NAME_A_SCRIPT: &str = "name a file that holds a script, or give the script itself after -e";

/// A script with its name.
pub struct ScriptFile {
    /// What messages call the script.
    pub name: String,
    /// The file that it was read from, if any. The paths after `use` start at its folder.
    pub path: Option<PathBuf>,
    /// The script itself.
    pub text: String,
}

impl ScriptFile {
    /// Reads a script that was saved as UTF-8 or UTF-16.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let bytes = File::open(path).and_then(read_bytes).map_err(|error| {
            let help = match Self::neighbour(path) {
                Some(other) => format!("did you mean {}?", quote(&shown(&other))),
                None => HELP_NAME_A_SCRIPT.into(),
            };
            Error::new(error.to_string()).with_help(help)
        });
        let text = bytes.and_then(|bytes| decode(&bytes));
        let text = text.map_err(|error| error.within(format!("cannot read the script {name}")))?;
        Ok(Self { name, path: Some(path.into()), text })
    }

    /// Reads a script from standard input, up to its end.
    pub fn read_standard_input() -> Result<Self> {
        Self::read_standard_input_with_bytes().map(|(script, _)| script)
    }

    /// Also gives the bytes that were read, because the text does not show how it was encoded.
    pub(crate) fn read_standard_input_with_bytes() -> Result<(Self, Vec<u8>)> {
        let failed = |error: Error| error.within("cannot read the script from standard input");
        let bytes = read_bytes(io::stdin()).map_err(|error| failed(Error::new(error.to_string())))?;
        let text = decode(&bytes).map_err(failed)?;
        Ok((Self { name: "<stdin>".into(), path: None, text }, bytes))
    }

    /// The script on this computer that the user most likely meant, if `path` is not a file.
    pub fn neighbour(path: &Path) -> Option<PathBuf> {
        if path.is_file() {
            return None;
        }
        let missing = path.file_name()?.to_str()?;
        let entries = fs::read_dir(path.with_file_name(".")).ok()?.flatten();
        let files = entries.filter(|entry| entry.path().is_file());
        let names: Vec<_> = files.filter_map(|file| file.file_name().into_string().ok()).collect();
        Some(path.with_file_name(neighbour(missing, &names)?))
    }
}

/// Reads at most one byte more than a script's file may have. That is enough to refuse a huge file.
fn read_bytes(file: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Turns the bytes of a script or library into text. They are UTF-8, unless a byte order mark says UTF-16.
/// The mark is not part of the text.
pub(crate) fn decode(bytes: &[u8]) -> Result<String> {
    if bytes.len() > MAX_FILE_BYTES {
        // The reading may have stopped inside a character. The parser refuses this text for its length.
        return Ok(UTF_8.decode(bytes).0.into_owned());
    }
    let mut decoder = UTF_8.new_decoder();
    let capacity = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
    let mut text = String::with_capacity(capacity.unwrap_or_default());
    let (result, _) = decoder.decode_to_string_without_replacement(bytes, &mut text, true);
    // UTF-16 without its mark is often valid UTF-8, in which every second byte is zero.
    let has_early_zero = text.bytes().take(2).any(|byte| byte == 0);
    if result == DecoderResult::InputEmpty && !has_early_zero {
        return Ok(text);
    }
    let line = if has_early_zero { 1 } else { text.matches('\n').count() + 1 };
    Err(Error::new(format!("line {line} is not {} text", decoder.encoding().name()))
        .with_help("save it as UTF-8"))
}

/// Among the names in a folder, the script that was most likely meant by a name that is not there.
pub(crate) fn neighbour<'a>(missing: &str, names: &'a [String]) -> Option<&'a str> {
    let missing = missing.to_lowercase();
    let mut scripts = Vec::new();
    for name in names {
        let lower_case = name.to_lowercase();
        // A file such as `count.md` has a similar name, but it is not a script.
        if lower_case == missing || stem(&lower_case) != lower_case {
            scripts.push((stem(&lower_case).to_owned(), name.as_str()));
        }
    }
    // This also puts `count.mr` before `count.mr.txt`.
    scripts.sort();
    let closest = |name| closest_name(name, scripts.iter().map(|(stem, _)| stem.as_str()));
    // The second try is for a mistake in the extension.
    let best = closest(stem(&missing)).or_else(|| closest(missing.rsplit_once('.')?.0))?;
    scripts.iter().find(|(stem, _)| stem == best).map(|&(_, name)| name)
}

/// The name of a script without `.mr`, and without the `.txt` that Notepad adds and Windows then hides.
fn stem(name: &str) -> &str {
    name.strip_suffix(".mr").or(name.strip_suffix(".mr.txt")).unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_script_is_refused_for_its_length_wherever_it_is_cut() {
        for start in ["", "#", "##"] {
            let as_utf8 = format!("{start}{}", "词".repeat(MAX_SCRIPT_BYTES)).into_bytes();
            let text = format!("\u{feff}{start}{}", "#".repeat(MAX_SCRIPT_BYTES + 1));
            let as_utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
            for file in [as_utf8, as_utf16] {
                let script = decode(&read_bytes(&file[..]).unwrap()).unwrap();
                assert_eq!(
                    crate::syntax::parse(&script, 0).unwrap_err().message,
                    "the script is longer than 1 MiB"
                );
            }
        }
    }
}
