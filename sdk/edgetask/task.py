"""What all tasks share: the runtime options, their lifetime, and pickling."""

import copy
import functools
import os
from pathlib import Path
from types import TracebackType
from typing import Any, ClassVar, Literal, Self

from edgetask.model import Model, ModelSource
from edgetask.options import check_count, check_flag
from edgetask.runtime import RuntimeName, Session

MAX_THREADS = 256
_FILE_OPTIONS = ("labels", "vocab")


class Task:
    """A loaded model. It may be shared between threads, survives `fork`, and pickles.

    A task given an open `Model` takes it over, and closes it.
    """

    modality: ClassVar[Literal["text", "image", "audio"]]
    _options: dict[str, Any]

    def __new__(cls, model: object = None, *args: Any, **options: Any) -> Self:
        task = super().__new__(cls)
        task._options = {name: _portable(name, value) for name, value in options.items()}
        return task

    def __init__(
        self,
        model: ModelSource | Model,
        *,
        threads: int | None = None,
        runtime: RuntimeName | None = None,
        sha256: str | None = None,
        mmap: bool = True,
        max_memory: int | None = None,
    ) -> None:
        threads = check_count("threads", threads, most=MAX_THREADS)
        max_memory = check_count("max_memory (bytes)", max_memory)
        if not isinstance(model, Model):
            model = Model(model, sha256=sha256, mmap=check_flag("mmap", mmap) is not False)
        self._model = model
        self._new_session = functools.partial(
            Session, model, runtime=runtime, max_memory=max_memory, finite_inputs=True
        )
        self._session = self._new_session(threads=threads)

    def _use_threads(self, threads: int) -> None:
        """Run on so many threads from now on. A call under way ends on the old session."""
        self._session.check_open()
        if threads != self.threads:
            self._model.file.check_unchanged()
            self._session = self._new_session(threads=threads)

    @property
    def threads(self) -> int:
        return self._session.threads

    @property
    def runtime(self) -> str:
        return self._session.backend.name

    def describe(self) -> dict[str, Any]:
        """How this task prepares its input and reads its output, as plain data for people."""
        return {}

    def close(self) -> None:
        """Free the model, after any running call. Closing twice is fine; later calls raise."""
        self._session.close()
        self._model.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None
    ) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self._model.name} on {self.runtime}>"

    def __reduce__(self) -> tuple[Any, ...]:
        self._session.check_open()
        file = self._model.file
        file.check_unchanged()
        if (path := file.current_path()) is None:
            return _restore, (type(self), b"".join(file.chunks()), self._options)
        # The pin keeps a worker from silently loading another model by the same name.
        return _restore, (type(self), path, {**self._options, "sha256": file.sha256()})


def _restore(kind: type[Task], model: ModelSource, options: dict[str, Any]) -> Task:
    return kind(model, **options)


def _portable(name: str, value: object) -> object:
    """An option's value in a form that means the same later, and in another working folder."""
    if name in _FILE_OPTIONS and isinstance(value, str | os.PathLike):
        return Path(value).expanduser().absolute()
    return copy.copy(value) if isinstance(value, list | set | dict) else value
