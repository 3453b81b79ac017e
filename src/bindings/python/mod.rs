//! `mrflow._native`, the compiled part of the Python module. What users call is in `package/mrflow`, and
//! `backend` builds the wheel.
#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "Python is outside the core")]

mod allocator;
mod diagnostic;
mod outputs;
mod producer;
mod request;
mod session;
mod streams;
mod table;
mod values;
mod worker;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    worker::clean_up_at_exit();
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<session::Session>()?;
    module.add_class::<table::Table>()
}
