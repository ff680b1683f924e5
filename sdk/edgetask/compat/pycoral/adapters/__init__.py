"""`pycoral.adapters`: functions over the runtime's own Interpreter."""
