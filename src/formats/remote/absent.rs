//! What stands in for the clients in a build without them.

use std::io;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use super::Address;
use crate::error::{Error, Result};
use crate::formats::write::Target;
use crate::formats::write::guard::contents::DataFile;

fn absent<T>(address: &Address) -> Result<T> {
    Err(Error::new(format!("this build of mrflow has no client for {address}"))
        .with_help("in mrflow's source folder, run `cargo install --locked --path . --features remote`"))
}

pub fn find(address: &Address) -> Result<Vec<Object>> {
    absent(address)
}

pub fn find_part(address: &Address) -> Result<Object> {
    absent(address)
}

pub fn data_files(folder: &Address) -> Result<Vec<DataFile>> {
    absent(folder)
}

pub fn check_replaceable(_: &Target, destination: &Address) -> Result<()> {
    absent(destination)
}

pub fn upload(_: &Path, to: &Address, _: &(dyn Fn() -> bool + Sync)) -> Result<()> {
    absent(to)
}

/// There is never one.
#[derive(Debug, PartialEq, Eq)]
pub enum Object {}

impl Object {
    pub fn address(&self) -> &Address {
        match *self {}
    }

    pub fn identity(&self) -> String {
        match *self {}
    }

    pub fn bytes(&self) -> u64 {
        match *self {}
    }

    pub fn read(&self, _: u64, _: usize) -> io::Result<Bytes> {
        match *self {}
    }
}

/// There is never one.
pub enum Staging {}

impl Staging {
    pub fn begin(_: &Arc<Target>, destination: &Address) -> Result<Self> {
        absent(destination)
    }

    pub fn output(&self) -> Address {
        match *self {}
    }

    pub fn commit(self, _: usize) -> Result<()> {
        match self {}
    }
}
