//! Tests of highlighting.
