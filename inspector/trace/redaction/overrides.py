"""Exceptions that apply to one share and are never saved."""

from typing import NamedTuple


class Overrides(NamedTuple):
    """`keep` holds `Replacement.value` strings. Secrets cannot be kept, and `remove` takes precedence."""

    keep: tuple[str, ...] = ()  # These stay although detected, with their parts and variants.
    remove: tuple[str, ...] = ()  # These are removed as whole words, in any letter case.
