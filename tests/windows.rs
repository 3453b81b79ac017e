//! Tests of the window functions of `scan`, and of `asof` and range joins.
