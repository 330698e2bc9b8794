"""Where programs register the gradients of their own primitives."""
