//! Tensors, the dispatcher, placement and autodiff.
