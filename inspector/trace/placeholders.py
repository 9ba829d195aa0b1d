"""What stands in a trace for a value that was masked or redacted."""

import hmac
import re
import secrets
from collections import ChainMap
from collections.abc import Iterator, MutableMapping
from functools import cached_property
from itertools import pairwise
from typing import Self

# Letters, digits and underscores pass unchanged through JSON, URLs, HTML and shells.
PREFIX = "REDACTED_"
SECRET_PREFIX = PREFIX + "SECRET_"
PLACEHOLDER = re.compile(PREFIX + r"[A-Z]+_[0-9a-f]{10}")
_PREFIX_IN_BYTES = PREFIX.encode()
_MAX_CONSTRAINT_LENGTH = 1000
_MAX_PASS_COUNT = 3
_MAX_EXPANSION_FACTOR = 64


def may_hold_placeholder(data: bytes) -> bool:
    return data.find(_PREFIX_IN_BYTES) >= 0


class Placeholders:
    """Gives a value the same placeholder each time. Without `key`, nobody can test a guess at the value."""

    def __init__(self, key: bytes | None = None) -> None:
        self._key = key or secrets.token_bytes(32)

    @cached_property
    def key_id(self) -> str:
        return hmac.digest(self._key, b"\xffkey id", "sha256").hex()[:12]

    def of(self, label: str, value: str) -> str:
        digest = hmac.digest(self._key, value.encode(errors="surrogatepass"), "sha256")
        return f"{PREFIX}{label.upper()}_{digest.hex()[:10]}"


class Bindings:
    """Lets each placeholder match one value, the same throughout.

    A text such as `FIRST LAST` does not determine either value in "Mary Ann Smith". Those placeholders stay
    unbound, constrained to parts of that text, until another text determines them.
    """

    def __init__(self, values: MutableMapping[str, str] | None = None) -> None:
        self.values: MutableMapping[str, str] = dict(values or {})
        self._names: MutableMapping[str, str] = {value: name for name, value in self.values.items()}
        self._constraints: MutableMapping[str, str] = {}  # An unbound placeholder's enclosing text.
        self._groups: MutableMapping[str, str] = {}  # The text that each ambiguous template matched.

    def fork(self) -> Self:
        """A copy for a trial match, in constant time. Later bindings of `self` are visible in it."""
        forked = type(self)()
        forked.values, forked._names, forked._constraints, forked._groups = (
            ChainMap({}, mapping) for mapping in self._get_mappings()
        )
        return forked

    def match(self, recorded: str, actual: str) -> Self | None:
        """A fork with the bindings that make the texts equal, or None if there are none."""
        if PREFIX not in recorded:
            return self.fork() if recorded == actual else None
        # The agent holds a placeholder itself where a frozen answer supplied it, and may also hold its value.
        literal_names = set(PLACEHOLDER.findall(actual)) if PREFIX in actual else set()
        if (forked := self.fork())._match_template(recorded, actual, literal_names):
            return forked
        if literal_names and (forked := self.fork())._match_in_order(recorded, actual):
            return forked
        return self._match_resolved(recorded, actual)

    def commit(self, forked: Self) -> None:
        for mapping, chained in zip(self._get_mappings(), forked._get_mappings(), strict=True):
            mapping.update(_get_own_items(chained))

    def agree(self, recorded: str, actual: str) -> bool:
        """Whether the two can be the same text. If so, the bindings that this needs are kept."""
        if recorded == actual:
            return True
        if PREFIX not in recorded or (forked := self.match(recorded, actual)) is None:
            return False
        self.commit(forked)
        return True

    def _get_mappings(self) -> tuple[MutableMapping[str, str], ...]:
        return self.values, self._names, self._constraints, self._groups

    def _match_template(self, template: str, text: str, literal_names: set[str]) -> bool:
        """Each pass substitutes the values that the one before determined, which may determine more."""
        for pass_index in range(_MAX_PASS_COUNT):
            if self._get_bound_length(template, literal_names) > len(text):
                return False
            names, literals = self._split_template(template, literal_names)
            if not names:
                return literals[0] == text
            if (groups := _locate_groups(literals, text)) is None:
                return False
            ambiguous = [group for group in groups if group[1] - group[0] > 1]
            if not all(self._bind(names[first], value) for first, stop, value in groups if stop - first == 1):
                return False
            is_outdated = any(
                name in self.values for first, stop, _ in ambiguous for name in names[first:stop]
            )
            if not is_outdated or pass_index == _MAX_PASS_COUNT - 1:
                break
        return all(
            self._constrain(names[first:stop], literals[first + 1 : stop], value)
            for first, stop, value in ambiguous
        )

    def _split_template(self, template: str, literal_names: set[str]) -> tuple[list[str], list[str]]:
        """The unbound placeholders of `template`, and the known texts around them."""
        head, *tails = PLACEHOLDER.split(template)
        names, literals = list[str](), [[head]]
        for name, tail in zip(PLACEHOLDER.findall(template), tails, strict=True):
            if (value := name if name in literal_names else self.values.get(name)) is None:
                names.append(name)
                literals.append([tail])
            else:
                literals[-1] += value, tail
        return names, ["".join(parts) for parts in literals]

    def _match_in_order(self, template: str, text: str) -> bool:
        """For a `text` that holds a placeholder in one position and its value in another."""
        names, (head, *literals) = PLACEHOLDER.findall(template), PLACEHOLDER.split(template)
        if not text.startswith(head):
            return False
        offset = len(head)
        for index, (name, literal) in enumerate(zip(names, literals, strict=True)):
            if not (value := name if text.startswith(name, offset) else self.values.get(name, "")):
                end = len(text) - len(literal) if index == len(names) - 1 else text.find(literal, offset + 1)
                if end <= offset or not self._bind(name, value := text[offset:end]):
                    return False
            if not text.startswith(value + literal, offset):
                return False
            offset += len(value) + len(literal)
        return offset == len(text)

    def _match_resolved(self, recorded: str, actual: str) -> Self | None:
        """For a value that one text holds whole and the other as the placeholders of its parts."""
        max_length = _MAX_EXPANSION_FACTOR * (len(recorded) + len(actual))
        texts = [self._resolve(text, max_length) for text in (recorded, actual)]
        if texts == [recorded, actual]:
            return None
        names = [set(PLACEHOLDER.findall(text)) for text in texts]
        # A placeholder that is itself a bound value belongs to the other run's key.
        literal_names = (names[0] & names[1]) | {
            name for name in names[0] | names[1] if name in self._names or name.startswith(SECRET_PREFIX)
        }
        for template, text in texts, texts[::-1]:
            if (forked := self.fork())._match_template(template, text, literal_names):
                return forked
        return None

    def _resolve(self, text: str, max_length: int) -> str:
        """Substitute the bound values in `text`, and then those of their parts."""
        for _ in range(2):
            if self._get_bound_length(text, set()) <= max_length:
                text = PLACEHOLDER.sub(lambda match: self.values.get(match[0], match[0]), text)
        return text

    def _get_bound_length(self, template: str, literal_names: set[str]) -> int:
        names = PLACEHOLDER.findall(template)
        return sum(len(self.values.get(name, "")) for name in names if name not in literal_names)

    def _bind(self, name: str, value: str) -> bool:
        if name in self.values:
            return self.values[name] == value
        constraint = self._constraints.get(name, value)
        if name in value or not all(part in constraint for part in PLACEHOLDER.split(value)):
            return False
        # The encodings of one credential have different placeholders, and may decode to one value.
        if self._names.setdefault(value, name) != name and not name.startswith(SECRET_PREFIX):
            return False
        self.values[name] = value
        return True

    def _constrain(self, names: list[str], separators: list[str], text: str) -> bool:
        if len(set(names)) == 1:
            value = text[: (len(text) - sum(map(len, separators))) // len(names)]
            return value + value.join(separators) + value == text and self._bind(names[0], value)
        template = "".join(name + separator for name, separator in zip(names, [*separators, ""], strict=True))
        if len(text) <= _MAX_CONSTRAINT_LENGTH and PREFIX not in text:
            for name in names:
                self._constraints.setdefault(name, text)
        return self._groups.setdefault(template, text) == text


def _get_own_items(mapping: MutableMapping[str, str]) -> MutableMapping[str, str]:
    return mapping.maps[0] if isinstance(mapping, ChainMap) else mapping


def _locate_groups(literals: list[str], text: str) -> list[tuple[int, int, str]] | None:
    """Split `text` at each literal that has only one possible offset, or return None if it cannot match.

    A non-empty wildcard lies between consecutive `literals`. A group is the index of its first wildcard, the
    index after its last, and its text.
    """
    if not (text.startswith(literals[0]) and text.endswith(literals[-1])):
        return None
    last_offset = len(text) - len(literals[-1])
    earliest = [0]
    for previous, literal in pairwise(literals[:-1]):
        if (offset := text.find(literal, earliest[-1] + len(previous) + 1)) < 0:
            return None
        earliest.append(offset)
    if earliest[-1] + len(literals[-2]) >= last_offset:
        return None
    return list(_iterate_groups_backwards(literals, text, earliest, last_offset))[::-1]


def _iterate_groups_backwards(
    literals: list[str], text: str, earliest: list[int], last_offset: int
) -> Iterator[tuple[int, int, str]]:
    stop, end, latest = len(literals) - 1, last_offset, last_offset
    for index in reversed(range(len(earliest))):
        latest = text.rfind(literals[index], 0, latest - 1) if index else 0
        if latest == earliest[index]:
            yield index, stop, text[latest + len(literals[index]) : end]
            stop, end = index, latest
