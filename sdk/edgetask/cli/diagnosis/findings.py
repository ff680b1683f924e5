"""What a check reports."""

from typing import Literal, NamedTuple

Status = Literal["ok", "note", "problem"]


class Finding(NamedTuple):
    """A problem stops or slows something; a note is worth knowing, but nothing is broken now."""

    status: Status
    subject: str
    detail: str
    next_step: str | None = None
