//! All that differs in a browser, where mrflow runs as WebAssembly: one thread, a fixed stack, and no processes.

pub use clocks::{steady_clock, wall_clock};

pub const IN_BROWSER: bool = cfg!(target_family = "wasm");

/// All the memory of the module. The playground's `build` gives the same number to the linker.
pub const BROWSER_MEMORY_BYTES: usize = 1 << 30;

/// The help for a script that needs what a browser does not have.
pub const HELP_USE_COMMAND: &str = "install the `mrflow` command, and run the script with it";

#[cfg(not(target_family = "wasm"))]
#[allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "these are the machine's clocks")]
mod clocks {
    use std::sync::LazyLock;
    use std::time::{Duration, Instant};

    /// The milliseconds since the start of 1970, in UTC.
    pub fn wall_clock() -> i64 {
        jiff::Timestamp::now().as_millisecond()
    }

    /// The time since some fixed moment. It never goes back.
    pub fn steady_clock() -> Duration {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed()
    }
}

/// The standard library's clocks panic in a browser, so the playground's worker gives its own.
#[cfg(target_family = "wasm")]
mod clocks {
    use std::time::Duration;

    // SAFETY: these functions take no arguments, and touch no memory.
    #[link(wasm_import_module = "browser")]
    unsafe extern "C" {
        safe fn date_now() -> f64;
        safe fn performance_now() -> f64;
    }

    pub fn wall_clock() -> i64 {
        date_now() as i64
    }

    pub fn steady_clock() -> Duration {
        Duration::from_secs_f64(performance_now() / 1000.0)
    }
}
