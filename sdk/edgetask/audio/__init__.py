"""Tasks that take sound."""
