//! Tests of Excel workbooks.
