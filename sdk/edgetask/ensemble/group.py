"""What ensembles and cascades share: their members, results, lifetime and saved form."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np

from edgetask.ensemble.alignment import ClassMapping
from edgetask.ensemble.combiners import Floats
from edgetask.ensemble.fusion import Boxes
from edgetask.ensemble.members import Question, Reply, check_mappings, check_tasks, line_up
from edgetask.ensemble.results import (
    CombinedCategories,
    CombinedDetections,
    CombinedTextCategories,
)
from edgetask.ensemble.verbs import verbs_for
from edgetask.errors import InputError
from edgetask.files import Closing
from edgetask.options import check_count
from edgetask.runtime.session import default_threads
from edgetask.scoring.selection import Selection
from edgetask.task import MAX_THREADS, Task
from edgetask.unpickling import Recipe, restore_task

OnError = Literal["raise", "skip"]


class Group(Closing, ABC):
    """Tasks that answer as one. It has their verbs: `classify` or `detect`, and `<verb>_many`."""

    _side_by_side: ClassVar[bool] = False

    def __init__(
        self,
        members: Iterable[Task],
        *,
        mapping: Sequence[ClassMapping | None] | None,
        on_error: OnError,
        top_k: int | None,
        min_score: float | None,
        allow: Iterable[str] | None,
        deny: Iterable[str] | None,
        threads: int | None,
    ) -> None:
        self.members = check_tasks(members)
        self.modality = self.members[0].modality
        self._verbs = verbs_for(self.members[0])
        self._detects = "detect" in self._verbs.names
        if on_error not in ("raise", "skip"):
            raise InputError(f"Expected on_error to be 'raise' or 'skip', got {on_error!r}.")
        self._skips = on_error == "skip"
        self.threads = check_count("threads", threads, most=MAX_THREADS) or default_threads()
        mappings = check_mappings(mapping, len(self.members))
        self._names, self._members = line_up(self.members, mappings)
        allow, deny = _listed(allow), _listed(deny)
        self._selection = Selection.from_options(
            self._names, top_k=top_k, min_score=min_score, allow=allow, deny=deny
        )
        # With the members, all that it takes to make this group again.
        self._keywords: dict[str, Any] = {
            "mapping": mappings,
            "on_error": on_error,
            "top_k": self._selection.top_k,
            "min_score": self._selection.min_score,
            "allow": allow,
            "deny": deny,
            "threads": threads and self.threads,
        }

    @property
    def labels(self) -> tuple[str, ...]:
        """The classes, in the order of a result's `scores`."""
        return self._names.labels

    def describe(self) -> dict[str, Any]:
        """How the members are combined, as plain data for people."""
        return {
            "members": [member.name for member in self._members],
            "task": ", ".join(dict.fromkeys(type(task).__name__ for task in self.members)),
            **self._describe_method(),
            **{name: self._keywords[name] for name in ("on_error", "top_k", "min_score")},
            "labels": list(self.labels),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a JSON manifest for `edgetask.load`. It points to the members' files."""
        from edgetask.ensemble.saving import save_manifest

        save_manifest(path, type(self).__name__, self._members, self._keywords)

    def close(self) -> None:
        """Close the members, which any fitted copy shares. Closing twice is fine."""
        for task in self.members:
            task.close()

    def __getattr__(self, name: str) -> Any:
        verbs = vars(self).get("_verbs")
        if verbs is None or name not in verbs.names:
            advice = f". Its verbs are {', '.join(verbs.names)}" if verbs else ""
            raise AttributeError(f"This {type(self).__name__} has no attribute {name!r}{advice}")
        return getattr(verbs(self), name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._verbs.names]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {', '.join(each.name for each in self._members)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (type(self), [task._recipe() for task in self.members], self._keywords)

    @abstractmethod
    def _answer(self, question: Question) -> CombinedCategories | CombinedDetections:
        """The answer for one input, or for one window of a sound."""

    @abstractmethod
    def _describe_method(self) -> dict[str, Any]: ...

    def _with(self, changes: dict[str, Any]) -> Self:
        return type(self)(self.members, **self._keywords | changes)

    @classmethod
    def _member_threads(cls, threads: int | None, members: int, own: int | None = None) -> int:
        """A member's `own` threads stand, unless the group was given `threads` too."""
        if own and not threads:
            return own
        return max(1, (threads or default_threads()) // (members if cls._side_by_side else 1))

    def _give_threads(self) -> None:
        given = self._keywords["threads"]
        for task in self.members:
            if given or task._options.get("threads") is None:
                task._use_threads(self._member_threads(given, len(self.members)))

    def _ask(self, question: Question, position: int) -> Reply:
        member = self._members[position]
        try:
            return Reply(position, member, question(member.task))
        except Exception as error:
            error.add_note(f"Raised by the {type(self).__name__}'s member {member.name}.")
            if not self._skips:
                raise
            return Reply(position, member, None, error)

    def _categories(self, scores: Floats, replies: list[Reply]) -> CombinedCategories:
        answered = [reply for reply in replies if reply.error is None]
        best = scores.argmax()
        votes = [reply.member.scores(reply.result) for reply in answered]
        agreement = sum(bool(0 < own[best] == own.max()) for own in votes) / len(votes)
        fields = scores, self._selection.rank(scores), *self._names
        members = tuple(reply.as_answer() for reply in replies)
        if self.modality != "text":
            return CombinedCategories(*fields, members=members, agreement=agreement)
        truncated = any(getattr(reply.result, "truncated", False) for reply in answered)
        unknown = all(getattr(reply.result, "unknown", False) for reply in answered)
        return CombinedTextCategories(
            *fields, truncated=truncated, unknown=unknown, members=members, agreement=agreement
        )

    def _detections(self, found: Boxes, support: Any, replies: list[Reply]) -> CombinedDetections:
        """`support` is the share of the members that found each box."""
        kept = self._selection.rank(found.scores, found.classes)
        return CombinedDetections(
            found.boxes[kept],
            found.scores[kept],
            found.classes[kept],
            *self._names,
            image_size=next(each.result.image_size for each in replies if each.error is None),
            members=tuple(reply.as_answer() for reply in replies),
            agreement=float(np.mean(support[kept])) if len(kept) else 1.0,
        )


def check_answered(replies: Sequence[Reply]) -> None:
    """If every member failed, the fault is most likely the input's: raise the first error."""
    errors = [reply.error for reply in replies if reply.error is not None]
    if len(errors) == len(replies):
        raise errors[0]


def _listed(names: Any) -> Any:
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else names


def _restore(kind: type[Group], recipes: list[Recipe], keywords: dict[str, Any]) -> Group:
    """Each member is loaded with its share of this machine's threads, and so only once."""
    members = []
    for task_kind, source, options in recipes:
        threads = kind._member_threads(keywords["threads"], len(recipes), options.get("threads"))
        task = restore_task(task_kind, source, options | {"threads": threads})
        task._options = options
        members.append(task)
    return kind(members, **keywords)
