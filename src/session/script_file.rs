//! Reads a script from its file.
#![allow(clippy::disallowed_types, reason = "a script's own file is always on the local disk")]

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::error::{Error, Result};
use crate::syntax::MAX_SCRIPT_BYTES;

/// A script with its name.
pub struct ScriptFile {
    /// What messages call the script.
    pub name: String,
    /// The script itself.
    pub text: String,
}

impl ScriptFile {
    /// Reads a script, which must be UTF-8.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let text = File::open(path).and_then(read_text).map_err(|error| {
            Error::new(format!("cannot read the script {name}: {error}")).with_help(match error.kind() {
                io::ErrorKind::InvalidData => "save it as UTF-8",
                _ => "name a file that holds a script, or give the script itself after -e",
            })
        })?;
        Ok(Self { name, text })
    }
}

/// The text of a script or library.
#[allow(dead_code)]
pub(crate) fn decode(bytes: &[u8]) -> Result<String> {
    read_text(bytes).map_err(|error| Error::new(error.to_string()).with_help("save it as UTF-8"))
}

/// Among the names in a folder, the one that was probably meant by a name that is not there.
#[allow(dead_code)]
pub(crate) fn neighbour<'a>(missing: &str, names: &'a [String]) -> Option<&'a str> {
    crate::wording::closest_name(missing, names.iter().map(String::as_str))
}

/// Reads at most one byte more than a script may have. That is enough for the parser to refuse a huge file.
fn read_text(file: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.take(MAX_SCRIPT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_SCRIPT_BYTES {
        // The reading may have stopped inside a character, although the file is valid UTF-8.
        return Ok(String::from_utf8_lossy(&bytes).into_owned());
    }
    io::read_to_string(&bytes[..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_script_is_refused_for_its_length_wherever_it_is_cut() {
        for start in ["", "#", "##"] {
            let script = read_text(format!("{start}{}", "词".repeat(MAX_SCRIPT_BYTES)).as_bytes()).unwrap();
            assert_eq!(
                crate::syntax::parse(&script, 0).unwrap_err().message,
                "the script is longer than 1 MiB"
            );
        }
    }
}
