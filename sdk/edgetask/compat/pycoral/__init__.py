"""The adapters and utilities of pycoral 2.0, on edgetask. See docs/migrating.md."""
