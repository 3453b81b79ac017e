//! Takes arrays from another program through Arrow's C interface.
//!
//! The Arrow crates have a reader for streams. But it refuses a whole table of Polars if one column has only nulls
//! or has 128-bit integers, so the stream is read here.

use std::ffi::{CStr, c_int};

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{ArrayRef, make_array};
use arrow_schema::{ArrowError, DataType, Field, FieldRef, Fields};

use crate::formats::arrow::with_extension;

type Result<T> = std::result::Result<T, ArrowError>;

pub struct Stream {
    stream: FFI_ArrowArrayStream,
    /// The type of each array.
    pub field: Field,
}

impl Stream {
    pub fn new(mut stream: FFI_ArrowArrayStream) -> Result<Self> {
        let get_schema = stream.release().and(stream.get_schema()).ok_or_else(already_used)?;
        let mut schema = FFI_ArrowSchema::empty();
        // SAFETY: the stream is not released, and the function is its own.
        let status = unsafe { get_schema(&raw mut stream, &raw mut schema) };
        check(&mut stream, status)?;
        Ok(Self { stream, field: read_field(&schema)? })
    }

    pub fn next_array(&mut self) -> Result<Option<ArrayRef>> {
        let get_next = self.stream.get_next().ok_or_else(already_used)?;
        let mut array = FFI_ArrowArray::empty();
        // SAFETY: as in `new`.
        let status = unsafe { get_next(&raw mut self.stream, &raw mut array) };
        check(&mut self.stream, status)?;
        // SAFETY: each array of a stream has the stream's schema.
        if array.is_released() { Ok(None) } else { unsafe { read_array(array, &self.field) }.map(Some) }
    }
}

/// Turns the status of the last call into an error with the producer's message.
fn check(stream: &mut FFI_ArrowArrayStream, status: c_int) -> Result<()> {
    if status == 0 {
        return Ok(());
    }
    // SAFETY: this may be called after a failure. It gives null, or a C string that lasts until the next call.
    let message = stream.get_last_error().and_then(|get_last_error| unsafe {
        let message = get_last_error(stream);
        (!message.is_null()).then(|| CStr::from_ptr(message).to_string_lossy().into_owned())
    });
    Err(ArrowError::CDataInterface(
        message.unwrap_or_else(|| format!("its stream failed with the code {status}")),
    ))
}

/// # Safety
///
/// The array must have this schema.
pub unsafe fn single_array(schema: &FFI_ArrowSchema, array: FFI_ArrowArray) -> Result<(Field, ArrayRef)> {
    if array.is_released() || schema.release().is_none() {
        return Err(already_used());
    }
    let field = read_field(schema)?;
    // SAFETY: the caller promises it.
    unsafe { read_array(array, &field) }.map(|array| (field, array))
}

fn already_used() -> ArrowError {
    ArrowError::CDataInterface("it was already read".into())
}

fn read_field(schema: &FFI_ArrowSchema) -> Result<Field> {
    let name = schema.name().unwrap_or_default();
    match schema.format() {
        // These become an extension type that mrflow does not know, so only a script that uses them fails.
        "_pli128" | "_plu128" => {
            Ok(with_extension(Field::new(name, DataType::FixedSizeBinary(16), true), "int128"))
        }
        "+s" => {
            Ok(Field::new_struct(name, schema.children().map(read_field).collect::<Result<Fields>>()?, true))
        }
        _ => with_dictionary_extensions(&Field::try_from(schema)?, schema),
    }
}

/// The Arrow crates forget the extension type of a dictionary's values, so a categorical of periods would be read as
/// numbers. This gives that type to the dictionary's field.
fn with_dictionary_extensions(field: &Field, schema: &FFI_ArrowSchema) -> Result<Field> {
    let Some(values) = schema.dictionary() else {
        let child = |index, child: &Field| with_dictionary_extensions(child, schema.child(index));
        return Ok(field.clone().with_data_type(map_children(field.data_type(), child)?));
    };
    let values = with_dictionary_extensions(&Field::try_from(values)?, values)?;
    let mut field = field.clone();
    if let DataType::Dictionary(keys, _) = field.data_type() {
        field.set_data_type(DataType::Dictionary(keys.clone(), values.data_type().clone().into()));
    }
    Ok(match values.extension_type_name() {
        Some(extension) => with_extension(field, extension),
        None => field,
    })
}

/// # Safety
///
/// The array must have the schema from which the field was read.
unsafe fn read_array(array: FFI_ArrowArray, field: &Field) -> Result<ArrayRef> {
    let data_type = type_of_buffers(field.data_type(), &array)?;
    // SAFETY: the caller promises it, and the changed type needs no buffer that the array lacks.
    unsafe { from_ffi_and_data_type(array, data_type) }.map(make_array)
}

/// Polars gives an array of nulls one buffer, but Arrow's rules give it none. It is then read as a struct without
/// fields, which has one. Its field still says that all values are null.
fn type_of_buffers(data_type: &DataType, array: &FFI_ArrowArray) -> Result<DataType> {
    if data_type == &DataType::Null && array.num_buffers() == 1 {
        return Ok(DataType::Struct(Fields::empty()));
    }
    map_children(data_type, |index, child| {
        Ok(child.clone().with_data_type(type_of_buffers(child.data_type(), array.child(index))?))
    })
}

/// The same type with other fields in it. `change` also gets the position of each among the children in the C interface.
fn map_children(data_type: &DataType, change: impl Fn(usize, &Field) -> Result<Field>) -> Result<DataType> {
    use DataType::*;
    let child = |index, field: &FieldRef| change(index, field).map(FieldRef::new);
    Ok(match data_type {
        Struct(fields) => Struct(
            fields.iter().enumerate().map(|(index, field)| child(index, field)).collect::<Result<_>>()?,
        ),
        List(item) => List(child(0, item)?),
        LargeList(item) => LargeList(child(0, item)?),
        ListView(item) => ListView(child(0, item)?),
        LargeListView(item) => LargeListView(child(0, item)?),
        FixedSizeList(item, size) => FixedSizeList(child(0, item)?, *size),
        Map(entries, is_sorted) => Map(child(0, entries)?, *is_sorted),
        RunEndEncoded(ends, values) => RunEndEncoded(ends.clone(), child(1, values)?),
        _ => data_type.clone(),
    })
}
