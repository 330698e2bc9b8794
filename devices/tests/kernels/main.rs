//! Every kernel against a plain reference, on seeded operands of every type and layout.

mod accuracy;
mod elementwise;
mod harness;
mod images;
mod movement;
mod optimizer;
mod pool;
mod products;
mod random;
mod reductions;
mod regions;
