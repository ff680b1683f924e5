"""Damages real models in seeded ways, and sees what becomes of a process that uses them."""
