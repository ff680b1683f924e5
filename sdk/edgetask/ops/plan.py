"""Works out the least that a graph has to do to get some outputs from some feeds."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from edgetask.errors import InputError
from edgetask.ops.checks import Array


class Step(NamedTuple):
    name: str
    function: Callable[..., Array]
    inputs: tuple[str, ...]
    pure: bool


class Plan:
    """`steps` come in an order in which they can run; `constants` are read-only."""

    def __init__(
        self,
        steps: Sequence[Step],
        constants: Mapping[str, Array],
        fed: Collection[str],
        wanted: Collection[str],
    ) -> None:
        needed, chosen = set(wanted), []
        for step in reversed(steps):
            if step.name in needed and step.name not in fed:
                needed.update(step.inputs)
                chosen.append(step)
        chosen.reverse()
        known = {name: constants[name] for name in needed.difference(fed) if name in constants}
        self.missing = needed.difference(fed, known, (step.name for step in chosen))
        fixed, ahead, later = set(known), [], []
        for step in chosen:
            if step.pure and not self.missing and fixed.issuperset(step.inputs):
                fixed.add(step.name)
                ahead.append(step)
            else:
                later.append(step)
        kept = fixed & {*wanted, *(name for step in later for name in step.inputs)}
        _run(_schedule(ahead, kept), known)
        self._constants = {name: known[name] for name in kept}
        for value in self._constants.values():
            value.flags.writeable = False
        self._schedule = _schedule(later, wanted)

    def run(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        """Values by node name, among them the wanted ones."""
        values = {**self._constants, **feeds}
        _run(self._schedule, values)
        return values


def _schedule(steps: Sequence[Step], kept: Collection[str]) -> list[tuple[Step, set[str]]]:
    """Each step with the values that nothing needs after it."""
    alive, schedule = set(kept), []
    for step in reversed(steps):
        schedule.append((step, set(step.inputs) - alive))
        alive.update(step.inputs)
    return schedule[::-1]


def _run(schedule: Sequence[tuple[Step, set[str]]], values: dict[str, Array]) -> None:
    for step, used_up in schedule:
        try:
            values[step.name] = step.function(*[values[name] for name in step.inputs])
        except InputError as error:
            raise InputError(f"In node {step.name!r}, {error}") from error
        for name in used_up:
            del values[name]
