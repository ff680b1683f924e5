"""`pycoral.utils`."""
