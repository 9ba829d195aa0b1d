"""YAML as plain JSON values, from a parser's events, so that no tag constructs anything."""

import base64
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from inspector.formats.files import TraceFile
from inspector.providers.fields import Object
from inspector.trace.exact_json import Json, as_text, loads

_DEEPEST = 200
_GROWTH = 20  # How many times its own size a file may reach by repeating itself through aliases.
_TOP_LIST = re.compile(r"^(\w+):(?:[ \t\r]*+(?:#.*+)?\n)++( *)-\s", re.MULTILINE)
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}


def opens_list(head: bytes, keys: Sequence[str]) -> bool:
    return any(top[1] in keys for top in _TOP_LIST.finditer(head.decode("latin-1")))


def listed_entries(file: TraceFile, keys: Sequence[str]) -> Iterator[tuple[int, Object]]:
    """The objects in the top-level list under one of `keys`, with their lines.

    Each is parsed apart, since a parser cannot go on after damage.
    """
    import yaml  # Few files need it, and it is slow to import.

    reader, line = _Reader(keys, _GROWTH * file.size), 1
    for heading, part in _parts(file.text(), keys):
        try:
            yield from ((line, entry) for entry in reader.entries(heading + part))
        except (yaml.YAMLError, ValueError) as error:
            if heading:
                said = getattr(error, "problem", None) or getattr(error, "reason", None)
                file.damaged(line, f"it is not valid YAML ({said})" if said else str(error))
        line += part.count("\n")


def _parts(text: str, keys: Sequence[str]) -> Iterator[tuple[str, str]]:
    """All of the text: each entry with its list's heading, and what lies between, for its anchors."""
    lists, at = list(_TOP_LIST.finditer(text)), 0
    for top, end in zip(lists, [*(later.start() for later in lists[1:]), len(text)], strict=False):
        if top[1] in keys:
            yield "", text[at : top.start(2)]
            later = re.compile(rf"\n{top[2]}-\s").finditer(text, top.end(), end)
            starts = [top.start(2), *(entry.start() + 1 for entry in later), at := end]
            yield from ((f"{top[1]}:\n", text[start:stop]) for start, stop in pairwise(starts))


class _Reader:
    """Anchors, and the size that aliases have reached, carry over from one entry to the next."""

    def __init__(self, keys: Sequence[str], largest: int) -> None:
        self._keys, self._largest = [[key] for key in keys], largest
        self._anchors: dict[str, tuple[Json, int]] = {}
        self._size = 0

    def entries(self, text: str) -> Iterator[Object]:
        import yaml

        open_nodes: list[tuple[list[Json], str | None, int]] = []  # Items, anchor, size at its start.
        size, whole = self._size, list[Object]()
        for event in yaml.parse(text, Loader=yaml.CSafeLoader):
            if isinstance(event, yaml.CollectionStartEvent):
                open_nodes.append(([], event.anchor, size))
                if len(open_nodes) > _DEEPEST:
                    raise ValueError(f"it is nested more than {_DEEPEST} levels deep")
                continue
            anchor, began = None, size
            if isinstance(event, yaml.ScalarEvent):
                value, anchor = _scalar(event.value, event.tag, plain=event.implicit[0]), event.anchor
                size += len(event.value) + 1
            elif isinstance(event, yaml.AliasEvent):
                value, repeated = self._anchors.get(event.anchor or "", (None, 1))
                size += repeated
                if size > self._largest:
                    raise ValueError(f"its aliases make the file more than {_GROWTH} times as large")
            elif isinstance(event, yaml.CollectionEndEvent):
                value, anchor, began = open_nodes.pop()
                size += 1
                if isinstance(event, yaml.MappingEndEvent):
                    value = dict(zip(map(as_text, value[::2]), value[1::2], strict=True))
            else:
                continue
            if anchor:
                self._anchors[anchor] = (value, size - began)
            if len(open_nodes) == 2 and isinstance(value, dict) and open_nodes[0][0][-1:] in self._keys:
                whole.append(value)
            elif open_nodes:
                open_nodes[-1][0].append(value)
            if len(open_nodes) == 1 and whole:  # Its list has ended, so no part of it is still to come.
                self._size = size
                yield from whole
                whole.clear()


def _scalar(text: str, tag: str | None, *, plain: bool) -> Json:
    if tag and tag.endswith("binary"):
        return base64.b64decode(text).decode(errors="surrogateescape")
    if plain and text in _WORDS:
        return _WORDS[text]
    with suppress(ValueError):
        if plain and text[0] in "-0123456789":
            return loads(text)
    return text
