"""Compares texts in which values were replaced by placeholders."""

from functools import cached_property

from inspector.analysis.diff.payloads import ANSWER_PARTS
from inspector.analysis.diff.values import Path
from inspector.trace.masked_values import MaskedValue, is_placeholder_of, read_masked_values
from inspector.trace.masking_key import load_masking_key
from inspector.trace.placeholders import PLACEHOLDER, PREFIX, SECRET_PREFIX, Bindings, Placeholders
from inspector.trace.source import Run


class Redactions:
    """Either run may be the redacted one, or both, each with a key of its own.

    A placeholder of personal data matches one value, the same throughout. A credential's placeholder does so
    only where the credential is not known to differ, and never in an answer that each run obtained itself.
    """

    def __init__(self, left: Run, right: Run, in_both: set[str]) -> None:
        self._runs = left, right
        self._bindings = Bindings(), Bindings()
        self._shared_labels = _get_labels(in_both)
        self._is_one_file = left.source is right.source
        origins = [{run.id, run.header.replay_of} - {""} for run in self._runs]
        self._are_related = not origins[0].isdisjoint(origins[1])
        has_live_calls = bool(left.header.live or right.header.live)
        self._have_own_answers = left.id != right.id and (has_live_calls or not self._are_related)
        self._uncompared: set[str] = set()

    @property
    def note(self) -> str:
        """A sentence on the masked values that have been met so far and could not be compared, if any."""
        if not (count := len(self._uncompared)):
            return ""
        return f"{count:,} masked or redacted {'value' if count == 1 else 'values'} could not be compared."

    def agree(self, left: str, right: str, path: Path = ()) -> bool:
        """Whether the unequal texts at `path` of a payload differ only in ignorable placeholders."""
        if PREFIX not in left and PREFIX not in right:
            return False
        texts = left, right
        names = set(PLACEHOLDER.findall(left)), set(PLACEHOLDER.findall(right))
        own_names = names[0] - names[1], names[1] - names[0]
        # Two placeholders of one key stand for two values, but a replayed agent may join a value's parts.
        labels = set(filter(self._has_one_key, _get_labels(own_names[0]) & _get_labels(own_names[1])))
        if labels and not self._are_related:
            return False
        for side, bindings in enumerate(self._bindings):
            if (matched := bindings.match(texts[side], texts[1 - side])) is not None:
                conflicts = (name for name in own_names[side] if _get_labels({name}) <= labels)
                if any(len(PLACEHOLDER.findall(matched.values.get(name, name))) == 1 for name in conflicts):
                    return False
                if not all(
                    self._accepts(side, name, matched.values.get(name), path) for name in own_names[side]
                ):
                    return False
                bindings.commit(matched)
                return True
        return False

    def _accepts(self, side: int, name: str, value: str | None, path: Path) -> bool:
        """Whether placeholder `name` of the run at `side` may stand for the other run's `value`."""
        if not name.startswith(SECRET_PREFIX):
            self._uncompared.add(name)
            return True
        if value is not None and is_placeholder_of(name, value, self._local_placeholders):
            return True
        masked = self._masked_values[side].get(name)
        other = self._masked_values[1 - side].get(value or "")
        is_answer = bool(path) and path[0] in ANSWER_PARTS
        # The environment configures a run, and a replay on another computer has other keys.
        is_configuration = any(each and each.source for each in (masked, other))
        if not is_configuration and self._is_known_to_differ(masked, other, value):
            return False
        self._uncompared.add(name)
        if is_answer and self._have_own_answers:
            return False
        is_undescribed = masked is None and self._runs[side].header.recorded_here
        return self._are_related or is_configuration or is_undescribed or "headers" in path[:1]

    def _is_known_to_differ(
        self, masked: MaskedValue | None, other: MaskedValue | None, value: str | None
    ) -> bool:
        if masked is None or not masked.key_id or value is None:
            return False
        if PREFIX in value:
            return other is not None and other.key_id == masked.key_id
        return masked.key_id == self._local_placeholders.key_id

    @cached_property
    def _masked_values(self) -> list[dict[str, MaskedValue]]:
        return [read_masked_values(run.context) for run in self._runs]

    @cached_property
    def _local_placeholders(self) -> Placeholders:
        return Placeholders(load_masking_key())

    def _has_one_key(self, label: str) -> bool:
        """A file is redacted with one key, but each of its runs masked its credentials while recording."""
        return label != "SECRET" and (self._is_one_file or label in self._shared_labels)


def _get_labels(placeholders: set[str]) -> set[str]:
    return {name.split("_")[1] for name in placeholders}
