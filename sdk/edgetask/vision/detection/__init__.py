"""From a detector's output tensors to boxes: one module for each layout."""
