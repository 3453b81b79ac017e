//! Compression: recognising it by a file's first bytes, undoing it for `load`, and applying it for `store`.

mod codec;
mod compress;
mod first_bytes;
mod hadoop;

pub use codec::Codec;
pub use compress::{CompressingWriter, Compression, MIN_COMPRESSED_BYTES, compress};
pub use first_bytes::FirstBytes;
