//! Tests of own_stages.
