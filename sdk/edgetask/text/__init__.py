"""Text tasks and their tokenizers."""
