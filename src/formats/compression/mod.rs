//! Compression: recognising it by a file's first bytes, undoing it for `load`, and applying it for `store`.

pub mod codec;
pub mod compress;
pub mod first_bytes;
mod hadoop;
