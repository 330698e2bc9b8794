//! Each operator, defined once.
