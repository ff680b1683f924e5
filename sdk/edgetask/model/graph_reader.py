"""Decodes the model flatbuffer. The numbers in this file are slots of the TFLite schema."""

from typing import NamedTuple

from edgetask.model.flatbuffer import Data, FlatBuffer, FlatBufferError, Table
from edgetask.model.graph import Graph, Operator, Quantization, Signature, Tensor
from edgetask.model.operators import CUSTOM, OPERATOR_NAMES, TENSOR_TYPES

# Larger options are compiled programs, as for the Edge TPU, which we have no use for.
_MAX_CUSTOM_OPTIONS = 4096


class Contents(NamedTuple):
    """`buffers` are (start, length) in the file, and `extent` is where the flatbuffer ends."""

    description: str
    graphs: tuple[Graph, ...]
    signatures: tuple[Signature, ...]
    buffers: tuple[tuple[int, int], ...]
    named_buffers: dict[str, int]
    extent: int


def read_contents(data: Data) -> Contents:
    source = FlatBuffer(data)
    root = source.root()
    if (version := root.number(0, "I")) != 3:
        raise FlatBufferError(f"its schema version is {version}, not 3")
    codes = [_operator_code(table) for table in root.tables(1)]
    return Contents(
        description=root.string(3) or "",
        graphs=tuple(_graph(source, table, codes) for table in root.tables(2)),
        signatures=tuple(_signature(table) for table in root.tables(7)),
        buffers=tuple(_buffer(source, table) for table in root.tables(4)),
        named_buffers={table.string(0) or "": table.number(1, "I") for table in root.tables(6)},
        extent=source.extent,
    )


def outside_span(source: FlatBuffer, table: Table, slot: int) -> tuple[int, int] | None:
    """Data kept behind the flatbuffer and found by file offset, as large models have it."""
    start, length = table.number(slot, "Q"), table.number(slot + 1, "Q")
    if start <= 1:
        return None
    source.claim(start, length, decoded=False)
    return start, length


def _buffer(source: FlatBuffer, table: Table) -> tuple[int, int]:
    return outside_span(source, table, 1) or table.span(0)


def _operator_code(table: Table) -> Operator:
    # The code moved to a wider field when it passed 127; old files have only the narrow one.
    code = max(table.number(0, "b"), table.number(3, "i"))
    custom_name = table.string(1)
    if code < 0 or (code == CUSTOM and not custom_name):
        raise FlatBufferError("an operator has no valid code")
    name = OPERATOR_NAMES[code] if code < len(OPERATOR_NAMES) else f"operator {code}"
    if code == CUSTOM and custom_name:
        name = custom_name
    return Operator(name, (), (), table.number(2, "i", 1), code == CUSTOM)


def _graph(source: FlatBuffer, table: Table, codes: list[Operator]) -> Graph:
    return Graph(
        tuple(_tensor(number, tensor) for number, tensor in enumerate(table.tables(0))),
        tuple(_operator(source, operator, codes) for operator in table.tables(3)),
        table.numbers(1, "i"),
        table.numbers(2, "i"),
    )


def _tensor(number: int, table: Table) -> Tensor:
    shape, code = table.numbers(0, "i"), table.number(1, "B")
    return Tensor(
        number,
        table.string(3) or "",
        TENSOR_TYPES[code][0] if code < len(TENSOR_TYPES) else f"type {code}",
        shape,
        table.numbers(7, "i") or shape,
        _quantization(table.table(4)),
        table.number(2, "I"),
        table.target(6) is not None,
    )


def _quantization(table: Table | None) -> Quantization | None:
    if table is None or not (scales := table.numbers(2, "f")):
        return None
    return Quantization(scales, table.numbers(3, "q") or (0,), table.number(6, "i"))


def _operator(source: FlatBuffer, table: Table, codes: list[Operator]) -> Operator:
    index = table.number(0, "I")
    if index >= len(codes):
        raise FlatBufferError(f"an operator has code number {index} of {len(codes)}")
    code = codes[index]
    options = b""
    if code.custom:
        outside_span(source, table, 9)
        if table.span(5)[1] <= _MAX_CUSTOM_OPTIONS:
            options = table.blob(5)
    inputs, outputs = table.numbers(1, "i"), table.numbers(2, "i")
    return Operator(code.name, inputs, outputs, code.version, code.custom, options)


def _signature(table: Table) -> Signature:
    inputs, outputs = (
        {entry.string(0) or "": entry.number(1, "I") for entry in table.tables(slot)}
        for slot in (0, 1)
    )
    return Signature(table.string(2) or "", table.number(4, "I"), inputs, outputs)
