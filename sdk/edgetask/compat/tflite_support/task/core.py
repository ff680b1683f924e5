"""`tflite_support.task.core`."""

from dataclasses import dataclass

__all__ = ["BaseOptions"]


@dataclass
class BaseOptions:
    """`file_content` beats `file_name`; `num_threads=-1` is edgetask's default."""

    file_name: str | None = None
    file_content: bytes | None = None
    num_threads: int | None = -1
    use_coral: bool | None = None
