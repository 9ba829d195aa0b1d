"""Placeholders that remember their values, in memory only."""

import re

from inspector.trace.placeholders import PLACEHOLDER, Placeholders

# A model may change the letter case of what it takes for an e-mail address or a code.
ANY_CASE_PLACEHOLDER = re.compile(PLACEHOLDER.pattern, re.IGNORECASE)


class ReversiblePlaceholders(Placeholders):
    """Issues the same placeholders as `base`, and records each with its value."""

    def __init__(self, base: Placeholders) -> None:
        super().__init__()
        self._base = base
        self._value_by_placeholder: dict[str, str] = {}
        self._placeholder_by_value: dict[str, str] = {}

    def of(self, label: str, value: str) -> str:
        placeholder = self._placeholder_by_value[value] = self._base.of(label, value)
        self._value_by_placeholder[placeholder.lower()] = value
        return placeholder

    def find_placeholder(self, value: str) -> str | None:
        return self._placeholder_by_value.get(value)

    def restore(self, text: str) -> str:
        """Replace each placeholder that this instance issued with its value."""
        values = self._value_by_placeholder
        return ANY_CASE_PLACEHOLDER.sub(lambda match: values.get(match[0].lower(), match[0]), text)
