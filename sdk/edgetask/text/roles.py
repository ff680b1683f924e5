"""Tells which input of a BERT-style model takes the ids, the mask and the segments."""

import re
from collections.abc import Iterator
from typing import Literal

from edgetask.errors import ModelError
from edgetask.model import Model, Tensor

Role = Literal["ids", "mask", "segments"]

# In this order, since "token_type_ids" and "segment_ids" also say "ids".
_PATTERNS: dict[Role | None, str] = {
    "mask": r"mask|attention",
    "segments": r"seg|type",
    None: r"position",
    "ids": r"ids?(?![a-z])|word|token",
}
_MOST_SEGMENTS = 16
_SHAPE_ONLY = {"RESHAPE", "CAST", "SQUEEZE", "EXPAND_DIMS"}
# The slots of the ids and of the table.
_LOOKUPS = {"GATHER": (1, 0), "GATHER_ND": (1, 0), "EMBEDDING_LOOKUP": (0, 1)}


def input_roles(model: Model) -> tuple[Role, ...]:
    """A role for each input, from its names or else from how the graph uses it."""
    rows = [lookup_rows(model, tensor) for tensor in model.inputs]
    if len(rows) == 1:
        return ("ids",)

    def is_complete(roles: tuple[Role, ...]) -> bool:
        return len(set(roles)) == len(rows) and "ids" in roles

    by_use: tuple[Role, ...] = tuple(
        "mask" if not count else "ids" if count == max(rows) else "segments" for count in rows
    )
    by_name = [tuple(filter(None, map(_role_of, names))) for names in _namings(model)]
    # Metadata can be attached in the wrong order, so names that the graph bears out go first.
    for roles in sorted(filter(is_complete, by_name), key=lambda roles: roles != by_use):
        if rows[roles.index("ids")] == max(rows) or max(rows) <= _MOST_SEGMENTS:
            return roles
    positions = any("position" in name for each in model.inputs for name in model.names_of(each))
    if is_complete(by_use) and not positions:
        return by_use
    raise ModelError(
        f"Cannot tell the roles of the inputs of {model.name}: "
        f"{', '.join(tensor.describe() for tensor in model.inputs)}. Export it with inputs named "
        "input_ids, attention_mask and, if it has segments, token_type_ids."
    )


def lookup_rows(model: Model, tensor: Tensor) -> int:
    """The rows of the longest table that `tensor` is an index into, or 0 if none is found."""
    carriers, rows = {tensor.number}, 0
    for operator in model.graph.operators:
        if operator.name in _SHAPE_ONLY and not carriers.isdisjoint(operator.inputs[:1]):
            carriers.update(operator.outputs)
        elif operator.name in _LOOKUPS and len(operator.inputs) == 2:
            ids, table = (operator.inputs[slot] for slot in _LOOKUPS[operator.name])
            if ids in carriers:
                rows = max([rows, *model.graph.tensors[table].shape[:1]])
    return rows


def _namings(model: Model) -> Iterator[list[str]]:
    yield [entry.name or "" for entry in model.input_metadata]
    for signature in model.contents.signatures:
        if signature.graph == 0:
            names = {number: name for name, number in signature.inputs.items()}
            yield [names.get(tensor.number, "") for tensor in model.inputs]
    yield [tensor.name for tensor in model.inputs]


def _role_of(name: str) -> Role | None:
    last = name.rpartition("/")[2].lower()
    return next((role for role, pattern in _PATTERNS.items() if re.search(pattern, last)), None)
