//! mrflow for other languages. Each binding is thin: it passes arguments in, and results out.

#[cfg(feature = "playground")]
mod playground;
#[cfg(feature = "python")]
mod python;
