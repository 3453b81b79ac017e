//! What a user may choose about a trace.

/// The most map tasks for one source, and so the most files that are read of it.
pub const MAX_MAPPERS: usize = 64;

/// The most reducers that `--reducers` gives a job.
pub const MAX_REDUCERS: usize = 32;

/// The most rows that a trace may read from each source.
pub const MAX_TRACED_ROWS: usize = 10_000;

#[derive(Clone, Debug)]
pub struct TraceOptions {
    /// The map tasks for each source. By default there is one for each file, or two for a single file.
    pub mappers: Option<usize>,
    /// The reducers of each job that has no `partition` of its own. By default there is one.
    pub reducers: Option<usize>,
    /// The most rows to read from each source.
    pub rows: usize,
    /// Shows only the pairs and rows of this key.
    pub key: Option<String>,
    /// Shows long lists whole.
    pub all: bool,
    /// Switches the combiners off, even if the session has them on.
    pub no_combiner: bool,
    /// Switches the optimizer off, even if the session has it on.
    pub no_optimize: bool,
    /// Runs the reducer as the combiner, whether that is right or not.
    pub naive_combiner: bool,
    /// The map task of the first job that fails once.
    pub fail_task: Option<usize>,
    /// The map task of the first job that is a straggler.
    pub slow_task: Option<usize>,
    /// The reducer of the first shuffle that fails once.
    pub fail_reducer: Option<usize>,
    /// Splits keys between reducers, which is never right.
    pub naive_partitioner: bool,
}

impl Default for TraceOptions {
    fn default() -> Self {
        Self {
            mappers: None,
            reducers: None,
            rows: 1000,
            key: None,
            all: false,
            no_combiner: false,
            no_optimize: false,
            naive_combiner: false,
            fail_task: None,
            slow_task: None,
            fail_reducer: None,
            naive_partitioner: false,
        }
    }
}
