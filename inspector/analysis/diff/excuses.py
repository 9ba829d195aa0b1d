"""Applying the ignore rules and the placeholders to one pair of runs."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations

from inspector.analysis.diff.moments import TIMESTAMP, Moments
from inspector.analysis.diff.redactions import Redactions
from inspector.analysis.diff.rules import Rule, Values
from inspector.analysis.diff.values import ABSENT, RESULT, TEXT, Change, Path
from inspector.analysis.effects import Effect, effect_of_name, words_of
from inspector.analysis.idempotency import is_generated_key
from inspector.trace.exact_json import Json, as_text
from inspector.trace.placeholders import PREFIX
from inspector.trace.request_headers import is_idempotency_key_name
from inspector.trace.runs import RunSummary

REDACTED = "Redacted value"

_UUID = re.compile(r"\b[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\b", re.IGNORECASE)
_SHAPES = {
    Values.TIMES: TIMESTAMP,
    Values.UUIDS: _UUID,
    Values.ADDRESSES: re.compile(r" at 0x[0-9a-fA-F]+>"),
    Values.LOCAL_PORTS: re.compile(r"//(?:127\.0\.0\.1|localhost|\[::1\]):\d+"),
    # What a stopwatch reads, and the time of day that opens a line. "30 minutes" may be an answer.
    Values.TIMINGS: re.compile(
        r"(?<![\w.])(?:\d+\.\d+(?:e-\d+)? ?(?:s|secs?|seconds)|\d+(?:\.\d+)? ?(?:[mµun]s|milliseconds))\b"
        r"|^(?:\x1b\[[\d;]*m|[\[(]){0,4}\d\d:\d\d:\d\d(?:[.,]\d+)?",
        re.MULTILINE,
    ),
}
_PROVIDER_ID = re.compile(r"(?:call|toolu|srvtoolu|chatcmpl|msg|resp|fc|rs|run|lc)[-_]+[\w-]{8,}")
_ID = re.compile(r"(?=.*\d)[\w.:-]+|[\w-]{12,}")
_DURATION = re.compile(r"(?:[\d.:]++ ?[a-zµ]{0,12} ?){1,3}+|PT[\d.HMS]+")
_UNIX_TIME = re.compile(r"\d{10,19}(?:\.\d{1,9})?")
_TOKEN = re.compile(r"\w[\w-]*")
_SHORTEST_RENAMED = 6  # A shorter id could turn up elsewhere by chance.
_LONGEST_PATH = 12
_RESULT_PARTS = (RESULT, "attributes")
_MAKING = frozenset("add book create insert issue new open place post schedule send submit".split())  # noqa: SIM905
_RECEIPTS = frozenset("confirmation message receipt reference transaction".split())  # noqa: SIM905
_PREPOSITIONS = ("for", "from", "in", "on", "to")


class Excuses:
    """Ask in the order of the runs: an id that a call made may differ wherever it is used later."""

    def __init__(
        self, rules: Sequence[Rule], left: RunSummary, right: RunSummary, redactions: Redactions
    ) -> None:
        self._rules = [
            (rule, _pattern(rule.boundary), _pattern(rule.fields)) for rule in rules if rule.enabled
        ]
        self._redactions = redactions
        self._moments = Moments(left, right)
        self._renamed: dict[str, tuple[str, str]] = {}  # A left id: the right one, and the rule's name.
        self._rules_at = lru_cache(maxsize=4096)(self._find_rules)

    def of_step(self, boundary: str) -> str:
        """The rule, if any, that ignores a boundary altogether, even where only one run has the call."""
        rules = self._rules_at(boundary, ())
        return next((rule.name for rule in rules if rule.values is Values.ANY), "")

    def of_change(self, boundary: str, change: Change, arguments: Json = None) -> str:
        """Why the change is no difference, or nothing. `arguments` are those of the call that it is in."""
        left, right = change.left, change.right
        keys = tuple(key for key in change.path if isinstance(key, str))
        rules = self._rules_at(boundary, keys)
        for rule in rules:
            if self._covers(rule.values, boundary, keys, left, right, arguments):
                made = rule.values in (Values.NEW_IDS, Values.PROVIDER_IDS)
                if made and _is_id(left) and _is_id(right) and len(left) >= _SHORTEST_RENAMED:
                    self._renamed[left] = (right, rule.name)
                return rule.name
        if left is ABSENT or right is ABSENT:
            return ""
        if isinstance(left, str) and isinstance(right, str):
            return self._of_texts(rules, left, right, keys)
        either_text = isinstance(left, str) or isinstance(right, str)
        redacted = either_text and PREFIX in (left if isinstance(left, str) else right)
        return REDACTED if redacted and self._redactions.agree(as_text(left), as_text(right), keys) else ""

    def _find_rules(self, boundary: str, keys: Path) -> list[Rule]:
        name, parts = _plain(boundary), _plain(".".join(map(str, keys))).split(".")[-_LONGEST_PATH:]
        stretches = [".".join(parts[first:stop]) for first, stop in combinations(range(len(parts) + 1), 2)]
        return [
            rule
            for rule, boundaries, fields in self._rules
            if boundaries.fullmatch(name)
            and (not rule.results_only or (keys and keys[0] in _RESULT_PARTS))
            and (rule.values is not Values.TIMINGS or keys == (TEXT,))
            and any(map(fields.fullmatch, stretches))
        ]

    def _covers(
        self, values: Values, boundary: str, keys: Path, left: Json, right: Json, given: Json
    ) -> bool:
        match values:
            case Values.ANY:
                return True
            case Values.NOW:
                return self._moments.are_now(*(_parse_unix_time(side) for side in (left, right)))
            case Values.IDS:
                are_ids = all(type(side) in (str, int) and side != "" for side in (left, right))
                return are_ids and not _was_given(left, right, given)
            case Values.DURATIONS:
                return all(
                    type(side) in (int, float) or (isinstance(side, str) and _DURATION.fullmatch(side))
                    for side in (left, right)
                )
            case Values.IDEMPOTENCY_KEYS:
                return (
                    is_idempotency_key_name(str(keys[-1]))
                    and is_generated_key(left)
                    and is_generated_key(right)
                )
            case Values.PROVIDER_IDS if _is_chosen_argument(keys):
                return False
            case Values.PROVIDER_IDS:
                return all(isinstance(side, str) and _PROVIDER_ID.fullmatch(side) for side in (left, right))
            case Values.NEW_IDS if boundary == "random":
                return all(_is_id(side) and len(side) >= 16 for side in (left, right))
            case Values.NEW_IDS:
                return (
                    _names_new_id(boundary, keys[1:])
                    and all(type(side) is int or _is_id(side) for side in (left, right))
                    and not _was_given(left, right, given)
                )
        return False

    def _of_texts(self, rules: list[Rule], left: str, right: str, keys: Path) -> str:
        """Each rule takes its part out of both texts, and what is left must match."""
        reason = ""
        if self._renamed and (used := self._renamed.keys() & {left, *_TOKEN.findall(left)}):
            for old in sorted(used):
                new, name = self._renamed[old]
                if new in right:
                    left, reason = left.replace(old, new), name
        for rule in rules:
            if left != right and (masked := self._masked(rule.values, left, right)) != (left, right):
                (left, right), reason = masked, rule.name
        if left == right:
            return reason
        return REDACTED if self._redactions.agree(left, right, keys) else ""

    def _masked(self, values: Values, left: str, right: str) -> tuple[str, str]:
        if values is Values.NOW:
            return self._moments.without_now(left, right)
        if (shape := _SHAPES.get(values)) and shape.search(left):
            return shape.sub("\0", left), shape.sub("\0", right)
        return left, right


def _plain(name: str) -> str:
    return name.casefold().replace("_", "").replace("-", "")


def _pattern(patterns: str) -> re.Pattern[str]:
    choices = (re.split(r"\*+", _plain(choice.strip())) for choice in patterns.split(",") if choice.strip())
    return re.compile("|".join(".*".join(map(re.escape, parts)) for parts in choices) or "(?!)", re.DOTALL)


def _parse_unix_time(value: Json) -> Json:
    """A header or a form field holds a Unix time as text."""
    return float(value) if isinstance(value, str) and _UNIX_TIME.fullmatch(value) else value


def _was_given(left: Json, right: Json, arguments: Json) -> bool:
    return not {str(left), str(right)}.isdisjoint(_TOKEN.findall(as_text(arguments)))


def _is_chosen_argument(keys: Path) -> bool:
    """Whether the field selects what a call acts on, as in `delete_message(id="msg_...")`."""
    parent = str(keys[-2]) if len(keys) > 1 else ""
    is_argument = parent in ("arguments", "body") or parent.endswith(" call")
    return is_argument and _plain(str(keys[-1])) not in ("toolcallid", "tooluseid")


def _is_id(value: Json) -> bool:
    return isinstance(value, str) and len(value) <= 128 and bool(_ID.fullmatch(value))


@lru_cache(maxsize=4096)
def _names_new_id(boundary: str, keys: Path) -> bool:
    """`refund_id` from `issue_refund` does. `order_id` from it does not: that order was there before."""
    words = [word.removesuffix("s") for word in words_of(boundary.replace("{id}", ""))]
    if not keys or not words or effect_of_name(boundary) is not Effect.WRITE:
        return False
    field = [word for key in keys for word in words_of(str(key)) if word not in ("data", "body", "result")]
    has_suffix = bool(field) and field[-1] in ("id", "number", "code")
    noun = " ".join(field[:-1] if has_suffix else field)
    if noun in _RECEIPTS and (has_suffix or noun != "message"):
        return True
    made = {words[0]}
    if words[0] in _MAKING:
        end = next((at for at, word in enumerate(words) if word in _PREPOSITIONS), len(words))
        made |= {words[end - 1], *([""] if field == ["id"] else [])}
    return has_suffix and noun in made
