"""Loads all that the detectors would otherwise load on first use, so that a later call has low latency."""

from functools import cache

from inspector.trace.redaction.lazy_pattern import compile_all_patterns
from inspector.trace.redaction.lexicon import load_dictionaries, load_names
from inspector.trace.redaction.redactor import Redactor
from inspector.trace.redaction.rules import RedactionRules

# Redacting this builds the phrase indexes and imports the phone number and IBAN data.
_SAMPLE = '{"name": "Ada Byron"} order 1, born 1 May 1980, +44 20 7946 0958, GB29NWBK60161331926819'


@cache
def preload_detectors() -> None:
    """Takes about a second of CPU time, so call it from a worker thread."""
    load_names()
    load_dictionaries()
    compile_all_patterns()
    Redactor(RedactionRules()).whole_text(_SAMPLE)


def are_detectors_loaded() -> bool:
    return preload_detectors.cache_info().currsize > 0
