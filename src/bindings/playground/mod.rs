//! The engine of the playground, which runs in a browser as WebAssembly.

#[expect(dead_code)]
mod course;
