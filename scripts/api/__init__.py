"""Reads the public API from the running package, for `describe_api.py` and the tests."""
