//! What a user may choose about a trace.

/// The most map tasks for one source, and so the most files that are read of it.
pub const MAX_MAPPERS: usize = 64;

#[derive(Clone, Debug)]
pub struct TraceOptions {
    /// The map tasks for each source. By default there is one for each file, or two for a single file.
    pub mappers: Option<usize>,
    /// The most rows to read from each source.
    pub rows: usize,
    /// Shows only the pairs and rows of this key.
    pub key: Option<String>,
    /// Shows long lists whole.
    pub all: bool,
    /// Runs the reducer as the combiner, whether that is right or not.
    pub naive_combiner: bool,
    /// The map task of the first job that fails once.
    pub fail_task: Option<usize>,
}

impl Default for TraceOptions {
    fn default() -> Self {
        Self { mappers: None, rows: 1000, key: None, all: false, naive_combiner: false, fail_task: None }
    }
}
