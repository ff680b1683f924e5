"""Changes to an input that keep enough of its form to get past the first check."""

import contextlib
import json
import re

NUMBERS = [0, 1, -1, 2, 3, 4, 255, 256, 65536, 2**31 - 1, 2**31, 2**32, 2**63, -(2**63), 10**400]
FLOATS = [0.0, 0.5, -0.5, 1.5, 1e-45, 3e38, 1e308, float("inf"), float("-inf"), float("nan")]
TEXTS = ["", " ", "\0", "\ud800", "²", "é", "../x", "/", "~x", "x" * 300, "9" * 5000]
_ODD_VALUES = [*NUMBERS, *FLOATS, *TEXTS, None, True, False, [], {}, [[]], [None], {"": None}]
_ODD_WORDS = [str(value).encode(errors="surrogatepass") for value in NUMBERS + FLOATS + TEXTS]
_ODD_WORDS += [b"0x" + b"f" * 4000, b"1j", b"\\0", b"@99999"]


def mutate(data, other, random, mutate_bytes=None):
    """A variant of `data`, perhaps with parts of `other`. The first byte picks a case; it stays."""
    case, body, donor = data[:1], data[1:], other[1:]
    way = random.random()
    if way < 0.8 and body.startswith((b"{", b"[")):
        with contextlib.suppress(ValueError, RecursionError):
            return case + _change_json(body, donor, random)
    if way < 0.5 and body and b"\0" not in body:
        return case + _change_text(body, donor, random)
    return case + (mutate_bytes(body) if mutate_bytes else _change_bytes(body, random))


def single_changes(data):
    """Each odd value in each place of a short text, which chance takes long to get through."""
    case, body = data[:1], data[1:]
    if len(body) > 2000 or b"\0" in body:
        return
    try:
        root = [json.loads(body)]
    except ValueError:
        for word in re.finditer(rb"'[^']*'|[\w.+-]+", body):
            yield from (
                case + body[: word.start()] + odd + body[word.end() :] for odd in _ODD_WORDS
            )
        return
    for parent, key in list(_places(root)):
        sound = parent[key]
        for odd in _ODD_VALUES:
            parent[key] = odd
            yield case + json.dumps(root[0]).encode()
        parent[key] = sound


def _change_bytes(body, random):
    changed = bytearray(body)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(changed) + 1)
        changed[at : at + 1] = [random.choice([0, 1, 4, 127, 255, random.randrange(256)])]
    return bytes(changed[: random.randrange(len(changed))] if random.random() < 0.1 else changed)


def _change_text(body, donor, random):
    by_line = random.random() < 0.4
    pattern = rb"[^\n]*\n|[^\n]+" if by_line else rb"(?s)[\w.+-]+|\s+|."
    parts, spare = re.findall(pattern, body), re.findall(pattern, donor or body)
    at = random.randrange(len(parts))
    numbers = [place for place, part in enumerate(parts) if part[:1].isdigit()]
    if numbers and not by_line and random.random() < 0.6:
        parts[random.choice(numbers)] = random.choice(_ODD_WORDS)
    else:
        new = random.choice([b"", parts[at] * 2, random.choice(spare), random.choice(_ODD_WORDS)])
        parts[at : at + random.randint(0, 1)] = [new]
    return b"".join(parts)


def _change_json(body, donor, random):
    root = [json.loads(body)]
    places = spare = list(_places(root))
    with contextlib.suppress(ValueError):
        spare = places + list(_places([json.loads(donor)]))
    parent, key = random.choice(places)
    source, name = random.choice(spare)
    way = random.randrange(6)
    if way == 0 and parent is not root:
        del parent[key]
    elif way == 1 and isinstance(parent, dict):
        parent[name if isinstance(name, str) else random.choice(TEXTS)] = _copy(source[name])
    elif way == 1 and parent is not root:
        parent.insert(key, _copy(parent[key]))
    elif way == 2:
        alike = [each[place] for each, place in spare if place == key]
        parent[key] = _copy(random.choice(alike))
    elif way == 3:
        parent[key] = _copy(random.choice([source[name], [parent[key]]]))
    else:
        parent[key] = random.choice(_ODD_VALUES)
    return json.dumps(root[0]).encode()


def _places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])


def _copy(value):
    return json.loads(json.dumps(value))
