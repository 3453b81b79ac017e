//! The engine of the playground, which runs in a browser as WebAssembly.
