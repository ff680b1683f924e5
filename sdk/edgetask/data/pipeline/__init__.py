"""The Object Detection API's input pipeline: from a pipeline.config to batches."""
