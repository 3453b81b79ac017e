//! `s3://` and `hdfs://` paths, for `load` and `store`.
//!
//! The clients are built only with the cargo feature `remote`. Without it the same names exist,
//! so that no other module has to know, and each says how to get the feature.

mod address;
mod file;

pub use address::{Address, Scheme, is_remote};
pub use file::File;

#[cfg(feature = "remote")]
mod append;
#[cfg(feature = "remote")]
mod commit;
#[cfg(feature = "remote")]
mod find;
#[cfg(feature = "remote")]
mod marker;
#[cfg(feature = "remote")]
mod s3;
#[cfg(feature = "remote")]
mod server;
#[cfg(feature = "remote")]
mod staging;
#[cfg(feature = "remote")]
mod upload;
#[cfg(feature = "remote")]
pub use {
    find::{Object, find, find_part},
    staging::{Staging, check_replaceable, data_files},
    upload::upload,
};

#[cfg(not(feature = "remote"))]
mod absent;
#[cfg(not(feature = "remote"))]
pub use absent::{Object, Staging, check_replaceable, data_files, find, find_part, upload};
