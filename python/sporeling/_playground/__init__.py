"""The browser playground: the Python side of its console, and the server for its page."""
