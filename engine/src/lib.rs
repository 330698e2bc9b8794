//! Sporeling's engine: the surface that bindings wrap and Rust programs import.
