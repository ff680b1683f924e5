"""Training batches from a TensorFlow Object Detection API setup, without TensorFlow."""
