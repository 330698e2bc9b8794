"""Where recent MindSpore programs find the executor."""
