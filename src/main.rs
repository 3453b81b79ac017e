//! The `mrflow` program. Its code is in the library's `cli` module.

/// This allocator reuses freed buffers and asks for huge pages, which makes large tables much faster.
/// With the feature `python`, the library chooses the same allocator.
#[cfg(not(feature = "python"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    mrflow::cli::main()
}
