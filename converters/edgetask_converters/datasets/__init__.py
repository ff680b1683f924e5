"""Writes a detection dataset as TFRecord, COCO JSON, Pascal VOC or YOLO."""

from edgetask_converters.datasets.convert import write_dataset

__all__ = ["write_dataset"]
