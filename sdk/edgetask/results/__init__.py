"""What tasks return. Results are frozen, own their memory, and convert to plain data."""
