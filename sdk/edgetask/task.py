"""What all tasks share: the runtime options, their lifetime, and pickling."""

import copy
import functools
import os
import warnings
from collections.abc import Callable
from typing import Any, ClassVar, Literal, Self

from edgetask.errors import DeviceError
from edgetask.files import Closing, expand_home
from edgetask.forking import finish_imports_before_forks
from edgetask.model import Model, ModelSource
from edgetask.options import check_count, check_flag
from edgetask.runtime import DelegateOption, RuntimeName, Session, WeightCacheOption
from edgetask.unpickling import Recipe, restore_task

MAX_THREADS = 256
_FILE_OPTIONS = ("labels", "vocab", "fallback", "weight_cache")

finish_imports_before_forks()


class Task(Closing):
    """A loaded model. It may be shared between threads, survives `fork`, and pickles.

    A task given an open `Model` takes it over, and closes it.
    """

    modality: ClassVar[Literal["text", "image", "audio"]]
    _options: dict[str, Any]
    # Set on an unpickled task, whose loaded model other tasks in this process use too.
    _shares_model = False

    def __new__(cls, model: object = None, *args: Any, **options: Any) -> Self:
        task = super().__new__(cls)
        task._options = {name: _portable(name, value) for name, value in options.items()}
        return task

    def __init__(
        self,
        model: ModelSource | Model,
        *,
        threads: int | None = None,
        delegate: DelegateOption = "auto",
        fallback: ModelSource | None = None,
        runtime: RuntimeName | None = None,
        sha256: str | None = None,
        mmap: bool = True,
        max_memory: int | None = None,
        weight_cache: WeightCacheOption = False,
    ) -> None:
        threads = check_count("threads", threads, most=MAX_THREADS)
        max_memory = check_count("max_memory (bytes)", max_memory)
        mapped = check_flag("mmap", mmap) is not False
        if not isinstance(weight_cache, str | os.PathLike):
            weight_cache = bool(check_flag("weight_cache (unless it is a folder)", weight_cache))
        if not isinstance(model, Model):
            model = Model(model, sha256=sha256, mmap=mapped)
        # Opened now, so that a broken one is not first noticed on the day that it is needed.
        spare = None if fallback is None else Model(fallback, mmap=mapped)
        session = functools.partial(
            Session,
            runtime=runtime,
            max_memory=max_memory,
            weight_cache=weight_cache,
            finite_inputs=True,
        )
        self._given_model = model
        self._new_session: Callable[..., Session] = functools.partial(
            session, model, delegate=delegate
        )
        try:
            self._session = self._new_session(threads=threads)
        except DeviceError as error:
            if spare is None:
                raise
            self._new_session = functools.partial(session, spare, delegate="cpu")
            self._session = self._new_session(threads=threads)
            warnings.warn(f"Running {spare.name} on the CPU instead. {error}", stacklevel=3)
        if spare is not None and spare is not self._model:
            spare.close()

    @property
    def _model(self) -> Model:
        """The model that runs: the given one, or its fallback."""
        return self._session.model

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

    @property
    def delegate(self) -> str:
        """Where the model runs: "cpu", also after a fallback, or the delegate's name."""
        return self._session.delegate

    @property
    def weight_cache(self) -> bool:
        """Whether a weight cache is in use: asking for one is not enough on every machine."""
        return self._session.has_weight_cache

    def describe(self) -> dict[str, Any]:
        """How this task prepares its input and reads its output, as plain data for people."""
        return {}

    def close(self) -> None:
        """Free the model, after any running call. Closing twice is fine; later calls raise."""
        if self._shares_model:
            self._session = self._session.closed_copy()
            return
        self._session.close()
        self._model.close()
        self._given_model.close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self._model.name} on {self.runtime}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_task, self._recipe()

    def _recipe(self) -> Recipe:
        self._session.check_open()
        file = self._given_model.file
        file.check_unchanged()
        source = file.current_path() or b"".join(file.chunks())
        # The pin keeps a worker from silently loading another model by the same name.
        return type(self), source, {**self._options, "sha256": file.sha256()}


def _portable(name: str, value: object) -> object:
    """An option's value in a form that means the same later, and in another working folder."""
    if name in _FILE_OPTIONS and isinstance(value, str | os.PathLike):
        return expand_home(value).absolute()
    return copy.copy(value) if isinstance(value, list | set | dict) else value
