"""Label files with one class a line: bare names, numbered names, or a table."""

import csv
import re
from collections.abc import Iterable
from typing import NamedTuple

from edgetask.errors import ModelError

_COMMENT = re.compile(r"#+\s+\S")
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')
# A firm separator shows that the number is an id. After a loose one it may be part of the name.
_ID_FIRST = re.compile(
    r'"?(?P<id>[0-9]{1,9})"?'
    r"(?:(?P<firm>\s*:\s+|\s?\t\s*)|\s*[:,;=|]\s*|[.)]\s+|\s+-\s+|(?P<spaces>\s+)|$)(?P<name>.*)"
)
_ID_LAST = re.compile(r'(?P<name>.*[,;\t]) *"?(?P<id>[0-9]{1,9})"?')
_ID_HEADINGS = ("index", "idx", "id", "classid", "classindex", "labelid", "categoryid")
_NAME_HEADINGS = ("displayname", "name", "classname", "labelname", "categoryname", "label")
_NAME_HEADINGS += ("class", "category", "names", "labels", "classes")
_MAX_TITLE_LINES = 5


class Line(NamedTuple):
    number: int
    text: str


class _Numbered(NamedTuple):
    id: int
    name: str
    separator: str


def tidy(texts: Iterable[str]) -> list[Line]:
    """Drop comments, a closing note, double spacing and blank lines at the end."""
    lines = [Line(number, text.strip().strip("\ufeff")) for number, text in enumerate(texts, 1)]
    lines = [line for line in lines if not _COMMENT.match(line.text)]
    lines = lines[: _start_of_note([line.text for line in lines])]
    while lines and not lines[-1].text:
        lines.pop()
    if len(lines) > 3 and not any(line.text for line in lines[1::2]):
        return lines[::2]
    return lines


def _start_of_note(texts: list[str]) -> int:
    """Where prose begins: after a blank line, and in sentences unlike the names above it."""
    longest_name, names_end_in_stops = 0, False
    words = [len(text.split()) for text in texts]
    words_left, lines_left = sum(words), len(words) - words.count(0)
    ends_in_stop = next((text for text in reversed(texts) if text), "").endswith(".")
    for position, text in enumerate(texts):
        if text:
            longest_name = max(longest_name, words[position])
            names_end_in_stops = text.endswith(".")
            words_left -= words[position]
            lines_left -= 1
        elif longest_name and 0 < lines_left <= 10:
            following = next(filter(None, words[position:]))
            length = min(words_left / lines_left, following)
            if length >= 4 and (length > longest_name or (ends_in_stop and not names_end_in_stops)):
                return position
    return len(texts)


def read_lines(lines: list[Line], origin: str, *, is_table: bool) -> list[str] | dict[int, str]:
    """Names in order, or by id where the file as a whole is numbered."""
    if is_table:
        lines = [Line(number, text.rstrip(",;\t ")) for number, text in lines]
    filled = [line for line in lines if line.text]
    by_id = _read_headed_table(filled, origin) or _read_numbered(filled, origin)
    if by_id:
        return by_id
    names = [_unquote(line.text) for line in lines]
    if is_table and filled and _heading(filled[0].text) in _NAME_HEADINGS:
        return names[lines.index(filled[0]) + 1 :]
    return names


def names_by_id(entries: Iterable[tuple[int, str]], origin: str) -> dict[int, str]:
    names: dict[int, str] = {}
    for class_id, name in entries:
        if names.setdefault(class_id, name) != name:
            raise ModelError(
                f"{origin}: expected one name for id {class_id}, got {names[class_id]!r} and "
                f"{name!r}. Give each class its own id."
            )
    return names


def _read_headed_table(lines: list[Line], origin: str) -> dict[int, str] | None:
    for position, line in enumerate(lines[: _MAX_TITLE_LINES + 1]):
        for delimiter in "\t;,|":
            headings = [_heading(cell) for cell in line.text.split(delimiter)]
            ids = [headings.index(word) for word in _ID_HEADINGS if word in headings]
            names = [headings.index(word) for word in _NAME_HEADINGS if word in headings]
            if ids and names:
                rows = lines[position + 1 :]
                columns = (ids[0], names[0], len(headings))
                return names_by_id((_row(row, delimiter, columns, origin) for row in rows), origin)
    return None


def _row(line: Line, delimiter: str, columns: tuple[int, int, int], origin: str) -> tuple[int, str]:
    id_column, name_column, width = columns
    try:
        row = next(csv.reader([line.text], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        row = []
    cells = [cell.strip() for cell in row] + [""] * width
    class_id = re.fullmatch(r"([0-9]{1,9})(?:[.,]0+)?", cells[id_column])
    if not class_id or any(cells[width:]) or (line.text.count('"') % 2 and '"' not in "".join(row)):
        raise ModelError(
            f"{origin}, line {line.number}: expected {width} columns with a whole number in column "
            f"{id_column + 1}, got {line.text[:80]!r}. Keep to one class a line, and put quotes "
            f"round a name that holds {delimiter!r}."
        )
    return int(class_id[1]), cells[name_column]


def _read_numbered(lines: list[Line], origin: str) -> dict[int, str] | None:
    for split in (_id_first, _id_last):
        entries = [split(line.text) for line in lines]
        numbered = [entry for entry in entries if entry]
        strays = [line for line, entry in zip(lines, entries, strict=True) if not entry]
        if len(numbered) <= len(strays) or not _numbers_are_ids(numbered):
            continue
        strays_are_title = len(strays) <= _MAX_TITLE_LINES and strays == lines[: len(strays)]
        if not strays or (
            strays_are_title and (numbered[0].id == 0 or numbered[0].separator != "space")
        ):
            return names_by_id(((entry.id, entry.name) for entry in numbered), origin)
        if len(numbered) > 2 * len(strays):
            stray = strays[-1]
            raise ModelError(
                f"{origin}, line {stray.number}: expected an id and a name, as on the other lines, "
                f"got {stray.text[:80]!r}. Add its id, or start the line with '# ' to skip it."
            )
    return None


def _id_first(text: str) -> _Numbered | None:
    match = _ID_FIRST.fullmatch(text)
    if not match:
        return None
    if match["spaces"]:
        separator = "space" if len(match["spaces"]) == 1 else "firm"
    else:
        separator = "firm" if match["firm"] else "mark"
    return _Numbered(int(match["id"]), _unquote(match["name"]), separator)


def _id_last(text: str) -> _Numbered | None:
    match = _ID_LAST.fullmatch(text)
    return match and _Numbered(int(match["id"]), _unquote(match["name"][:-1].strip()), "mark")


def _numbers_are_ids(entries: list[_Numbered]) -> bool:
    """Tell "0 cat, 1 dog" from "1 star, 2 stars", "10 euro, 20 euro" and "4:3, 16:9"."""
    if sum(entry.separator == "firm" for entry in entries) * 2 > len(entries):
        return True
    ids = [entry.id for entry in entries]
    counts_up = min(ids) == 0 or (min(ids) == 1 and max(ids) < 2 * len(ids))
    # Counted things share a unit; classes differ.
    distinct = {entry.name.lower().removesuffix("s") for entry in entries} - {""}
    return counts_up and len(distinct) * 2 > len(entries)


def _unquote(text: str) -> str:
    match = _QUOTED.fullmatch(text)
    return match[1].replace('""', '"') if match else text


def _heading(cell: str) -> str:
    return re.sub(r'[\s_"-]', "", cell).lower()
