//! Matrix products, in a crate of their own because they are slow to compile.
