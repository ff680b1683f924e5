"""Translates a delimiter pattern from RE2's syntax to Python's.

RE2 runs in linear time and Python backtracks, so only patterns that cannot backtrack far are
taken: alternatives of single characters and classes, in which only the last item repeats.
"""

import re

from edgetask.errors import ModelError

_LONGEST_PATTERN = 500
_MOST_OPTIONAL = 3
_CONTROLS = {"a": "\a", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
# The same as Python's with re.ASCII, except that RE2's \s leaves out the vertical tab.
_NAMED_CLASSES = {
    r"\d": r"\d",
    r"\D": r"\D",
    r"\w": r"\w",
    r"\W": r"\W",
    r"\s": r"\t\n\f\r ",
    r"\S": r"\S\v",
    "[:alnum:]": "0-9A-Za-z",
    "[:alpha:]": "A-Za-z",
    "[:blank:]": r"\t ",
    "[:digit:]": r"\d",
    "[:lower:]": "a-z",
    "[:punct:]": r"!-/:-@\[-`{-~",
    "[:space:]": r"\s",
    "[:upper:]": "A-Z",
    "[:word:]": r"\w",
}
_ESCAPE = r"\\x\{[0-9a-fA-F]{1,6}\}|\\x[0-9a-fA-F]{2}|\\."
_NAMED = r"\[:\^?[a-z]+:\]|\\[dDwWsS]"
_ITEM = (
    rf"(?s)(?:\[(?P<negated>\^?+)(?P<members>\]?+(?:{_NAMED}|\\.|[^\]\\])*+)\]"
    rf"|(?P<single>{_ESCAPE}|[^\\\[()|*+?{{^$]))(?P<repeat>[*+?]?)"
)
_MEMBER = rf"(?s)({_NAMED})|({_ESCAPE}|.)(?:-({_ESCAPE}|.))?"


def compile_delimiters(pattern: str, *, ignore_case: bool) -> re.Pattern[str]:
    try:
        compiled = re.compile(_translate(pattern), re.ASCII | (re.IGNORECASE if ignore_case else 0))
        if compiled.match(""):
            raise ValueError("it matches empty text")
    except (ValueError, re.error) as error:
        raise ModelError(
            f"Cannot use the tokenizer's delimiter pattern {pattern[:80]!r}: {error}. Expected "
            "alternatives of characters and classes in which only the last repeats, such as "
            r"[^\w']+ or \s+|--. Write the model's metadata again with such a pattern."
        ) from None
    return compiled


def _translate(pattern: str) -> str:
    if len(pattern) > _LONGEST_PATTERN:
        raise ValueError(f"it is longer than {_LONGEST_PATTERN} characters")
    # Empty words are dropped, so (x)+ delimits just as x does.
    if group := re.fullmatch(r"(?s)\((?:\?:)?(.*)\)\+?", pattern):
        pattern = group[1]
    translated, position, optional = "", 0, 0
    while position < len(pattern):
        if pattern[position] == "|":
            translated, position, optional = translated + "|", position + 1, 0
            continue
        item = re.compile(_ITEM).match(pattern, position)
        if item is None:
            raise ValueError(f"{pattern[position]!r} is not supported there")
        position = item.end()
        optional += item["repeat"] == "?"
        repeats_early = item["repeat"] in ("*", "+") and pattern[position:][:1] not in ("", "|")
        if repeats_early or optional > _MOST_OPTIONAL:
            raise ValueError("it could take very long on some texts")
        if item["single"] == ".":
            translated += "." + item["repeat"]
        else:
            members = re.findall(_MEMBER, item["single"] or item["members"])
            body = "".join(_member(*member) for member in members)
            translated += f"[{item['negated'] or ''}{body}]{item['repeat']}"
    return translated


def _member(name: str, first: str, last: str) -> str:
    if not name:
        return "-".join(re.escape(_character(end)) for end in (first, last) if end)
    if name not in _NAMED_CLASSES:
        raise ValueError(f"{name} is not supported")
    return _NAMED_CLASSES[name]


def _character(source: str) -> str:
    escaped = source[1:]
    if not escaped:
        return source
    if len(escaped) > 1:
        return chr(int(escaped.strip("x{}"), 16))
    if escaped.isalnum() and escaped not in _CONTROLS:
        raise ValueError(f"{source} is not supported")
    return _CONTROLS.get(escaped, escaped)
