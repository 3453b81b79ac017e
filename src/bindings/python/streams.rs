//! Arrow's PyCapsule interface. A capsule is a Python object around a pointer, here to a struct of Arrow's C interface.

use std::ffi::CStr;
use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow_array::RecordBatchIterator;
use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_schema::ArrowError;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::diagnostic::exception;
use super::producer::{Stream, single_array};
use crate::error::Error;
use crate::formats::arrow::ArrowTable;

const STREAM: &CStr = c"arrow_array_stream";
const ARRAY: &CStr = c"arrow_array";
const SCHEMA: &CStr = c"arrow_schema";

/// Each call makes a new stream. Its reader needs neither Python nor the GIL.
pub fn export<'py>(python: Python<'py>, table: &ArrowTable) -> PyResult<Bound<'py, PyCapsule>> {
    let reader = RecordBatchIterator::new(table.record_batches(), table.schema());
    PyCapsule::new_with_value(python, FFI_ArrowArrayStream::new(Box::new(reader)), STREAM)
}

/// Reads a stream to its end, because it can be read only once, and a script may need its rows more often.
pub fn import(source: &Bound<PyAny>, name: &str) -> PyResult<ArrowTable> {
    let python = source.py();
    if !source.hasattr("__arrow_c_stream__")? {
        return import_array(source, name);
    }
    let capsule: Bound<PyCapsule> = source.call_method0("__arrow_c_stream__")?.cast_into()?;
    let pointer = capsule.pointer_checked(Some(STREAM))?.cast();
    // SAFETY: a capsule of this name holds such a struct. It is moved out, and a released one is left in its place.
    let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.as_ptr()) };
    let mut reader = ask_producer(python, name, || Stream::new(stream))?;
    let field = reader.field.clone();
    let mut arrays = Vec::new();
    let outcome = loop {
        let next = ask_producer(python, name, || reader.next_array());
        match next.and_then(|next| python.check_signals().map(|()| next)) {
            Ok(Some(array)) => arrays.push(array),
            end => break end,
        }
    };
    // A producer may wait for its own threads when it is released.
    python.detach(|| drop(reader));
    outcome.map(|_| ArrowTable::of_arrays(&field, arrays))
}

fn import_array(source: &Bound<PyAny>, name: &str) -> PyResult<ArrowTable> {
    let (schema, array): (Bound<PyCapsule>, Bound<PyCapsule>) =
        source.call_method0("__arrow_c_array__")?.extract()?;
    let schema_pointer = schema.pointer_checked(Some(SCHEMA))?.cast();
    let array_pointer = array.pointer_checked(Some(ARRAY))?.cast();
    // SAFETY: as for a stream.
    let (schema, array) = unsafe {
        (FFI_ArrowSchema::from_raw(schema_pointer.as_ptr()), FFI_ArrowArray::from_raw(array_pointer.as_ptr()))
    };
    ask_producer(source.py(), name, move || {
        // SAFETY: the interface promises that the array has this schema.
        let (field, array) = unsafe { single_array(&schema, array) }?;
        Ok(ArrowTable::of_arrays(&field, vec![array]))
    })
}

/// Calls the program that made a table. The GIL is released, because that program may need it on other threads. But
/// the call is made on this thread, because some Python objects work only on the thread that made them.
fn ask_producer<T: Send>(
    python: Python,
    name: &str,
    call: impl FnOnce() -> Result<T, ArrowError> + Send,
) -> PyResult<T> {
    // The Arrow crates panic on some tables that do not follow the interface.
    let cause = match python.detach(|| catch_unwind(AssertUnwindSafe(call))) {
        Ok(Ok(result)) => return Ok(result),
        Ok(Err(ArrowError::CDataInterface(cause))) => cause,
        Ok(Err(cause)) => cause.to_string(),
        Err(_) => "it is not valid Arrow data".into(),
    };
    // The interface passes an exception of Python code only as text.
    if cause.lines().any(|line| line.trim_end() == "KeyboardInterrupt") {
        return Err(PyKeyboardInterrupt::new_err(()));
    }
    python.check_signals()?;
    let error = Error::new(cause).within(format!("cannot read the table `{name}`"));
    Err(exception(python, &error))
}
