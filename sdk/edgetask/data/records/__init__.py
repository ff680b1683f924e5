"""TFRecord files and the tf.Example messages in them.

for path in find_shards("train.tfrecord@10"):
    for record in read_records(path):
        with record.blamed():
            names = Example(record.read()).strings("image/object/class/text")
"""

from edgetask.data.records.example import Example, encode_example
from edgetask.data.records.shards import find_shards, shard_paths
from edgetask.data.records.tfrecord import Record, RecordError, read_records, write_records

__all__ = [
    "Example",
    "Record",
    "RecordError",
    "encode_example",
    "find_shards",
    "read_records",
    "shard_paths",
    "write_records",
]
