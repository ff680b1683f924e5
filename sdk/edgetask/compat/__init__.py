"""Look-alikes of other libraries, so that a program moves by changing its import lines."""
