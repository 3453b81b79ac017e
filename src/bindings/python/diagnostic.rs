//! Errors and warnings on their way to Python.

use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::error::Error;
use crate::session::Session;
use crate::session::render::Renderer;

/// The arguments of the classes in `package/mrflow/_diagnostics.py`, in their order.
#[derive(IntoPyObject)]
pub struct Diagnostic(String, String, Option<String>, Option<String>, Option<usize>, Option<usize>);

impl Diagnostic {
    pub fn error(error: &Error, session: Option<&Session>) -> Self {
        Self::new(Renderer { session, uses_colour: false }.error(error), error, session)
    }

    pub fn warning(warning: &Error, session: &Session) -> Self {
        let session = Some(session);
        Self::new(Renderer { session, uses_colour: false }.warning(warning), warning, session)
    }

    fn new(drawing: String, error: &Error, session: Option<&Session>) -> Self {
        let place = session.zip(error.span).and_then(|(session, span)| session.sources().locate(span));
        Self(
            drawing.trim_end().into(),
            error.to_string(),
            error.help.clone(),
            place.map(|place| place.name.into()),
            place.map(|place| place.line()),
            place.map(|place| place.column()),
        )
    }

    pub fn into_exception(self, python: Python) -> PyErr {
        self.pass_to(python, "Error").map_or_else(|failure| failure, PyErr::from_value)
    }

    /// This fails if the user has turned warnings into errors.
    pub fn warn(self, python: Python) -> PyResult<()> {
        self.pass_to(python, "warn").map(drop)
    }

    fn pass_to<'py>(self, python: Python<'py>, function: &str) -> PyResult<Bound<'py, PyAny>> {
        let arguments: Bound<PyTuple> = self.into_pyobject(python)?;
        python.import("mrflow._diagnostics")?.call_method1(function, arguments)
    }
}

/// The exception for an error that is not about a place in a script.
pub fn exception(python: Python, error: &Error) -> PyErr {
    Diagnostic::error(error, None).into_exception(python)
}
