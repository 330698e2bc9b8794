"""The failure of a Rust cell."""


class RustError(RuntimeError):
    """Its message is the whole story, so it is shown with no module and no Python frames."""

    __module__ = "builtins"
    _hides_frames = True
