//! Finds all the mistakes of a script.
