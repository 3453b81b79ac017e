//! Makes MapReduce visible: `explain` and `trace`.
