//! Tests of standard input and standard output.
