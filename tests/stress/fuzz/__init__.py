"""Fuzzing of our own parsers: whatever the bytes, only edgetask's errors may come out."""
