"""Redaction choices that apply to one share, and the list of values that they affect."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from inspector.trace.placeholders import PLACEHOLDER, Placeholders
from inspector.trace.redaction.labels import LABEL_TITLES
from inspector.trace.redaction.overrides import Overrides
from inspector.trace.redaction.redactor import Redactor, Replacement
from inspector.trace.redaction.rules import RedactionRules, load_rules, save_rules

_LABEL_ORDER = {label: index for index, label in enumerate(dict.fromkeys(["term", "field", *LABEL_TITLES]))}


class ValueRow(NamedTuple):
    label: str
    value: str  # Empty for a secret or a file, which cannot be kept.
    placeholder: str  # Empty for a kept value, and for an added term that has no occurrence.
    is_removed: bool = True


@dataclass(frozen=True)
class RedactionChoices:
    """Applied on top of the saved rules. Only `save_as_rules` changes those."""

    enabled: bool = True  # If False, only secrets are removed.
    kept: tuple[ValueRow, ...] = ()
    terms: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()

    def create_redactor(self, placeholders: Placeholders | None = None) -> Redactor:
        if not self.enabled:
            return Redactor(None, placeholders)
        saved = load_rules()
        rules = RedactionRules(saved.terms, _merge(saved.fields, self.fields))
        return Redactor(rules, placeholders, Overrides(tuple(row.value for row in self.kept), self.terms))

    def add_terms(self, text: str) -> "RedactionChoices":
        """Add each line of `text` as a term. Placeholders in `text` separate terms, as line breaks do."""
        terms = [line.strip() for line in PLACEHOLDER.sub("\n", text).splitlines() if _normalize(line)]
        added = set(map(_normalize, terms))
        kept = tuple(row for row in self.kept if _normalize(row.value) not in added)
        return replace(self, kept=kept, terms=_merge(self.terms, terms))

    def add_field(self, name: str) -> "RedactionChoices":
        return replace(self, fields=_merge(self.fields, [name]))

    def set_removed(self, row: ValueRow, is_removed: bool) -> "RedactionChoices":
        """Keeping a value that was added as a term withdraws that term."""
        kept = tuple(other for other in self.kept if other.value != row.value)
        if is_removed:
            return replace(self, kept=kept)
        terms = tuple(term for term in self.terms if _normalize(term) != _normalize(row.value))
        if terms != self.terms:
            return replace(self, terms=terms)
        return replace(self, kept=(*kept, ValueRow(row.label, row.value, "", is_removed=False)))

    def save_as_rules(self) -> "RedactionChoices":
        """Move `terms` and `fields` to the saved rules. Kept values are never saved."""
        saved = load_rules()
        save_rules(RedactionRules(_merge(saved.terms, self.terms), _merge(saved.fields, self.fields)))
        return replace(self, terms=(), fields=())

    def list_rows(self, replacements: Sequence[Replacement]) -> list[ValueRow]:
        """Sort by label and value, so that a row keeps its index when its value is kept or removed."""
        rows = [ValueRow(each.label, each.value, each.placeholder) for each in replacements]
        if self.enabled:
            removed = {row.value for row in rows}
            normalized = set(map(_normalize, removed))
            rows += [row for row in self.kept if row.value not in removed]
            rows += [ValueRow("term", term, "") for term in self.terms if _normalize(term) not in normalized]
        return sorted(rows, key=lambda row: (_LABEL_ORDER[row.label], row.value.casefold(), row.value))


def _merge(first: Iterable[str], second: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*first, *second)))


def _normalize(text: str) -> str:
    """Terms match regardless of letter case and punctuation, unless they consist of punctuation."""
    return re.sub(r"[\W_]", "", text).casefold() or text.strip()
