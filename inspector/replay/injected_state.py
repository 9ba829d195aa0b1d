"""Compares the state that a framework injects into a tool call, which the model does not supply."""

from inspector.probe.frames import NOT_COMPARED
from inspector.trace.events import Event
from inspector.trace.exact_json import Json

INJECTED_STATE = "injected_state"  # Event attribute: a bounded summary for each root, such as `context`.
CHANGED_STATE = "changed_state"  # Event attribute: the in-memory paths that the call's code changed.
OVERSIZED_STATE = "oversized_state"  # Event attribute: the roots that were too large to copy whole.


def align_injected_state(recorded: Event, call: Event) -> tuple[Json, Json]:
    """Return (recorded state, current state), reduced to the values that can be compared.

    Both are empty when `recorded` holds no state, as in an older recording or another tool's trace.
    """
    expected, actual = (event.attributes.get(INJECTED_STATE) for event in (recorded, call))
    if not isinstance(expected, dict) or not isinstance(actual, dict):
        return {}, {}
    roots = [name for name in expected if name in actual]
    return _align({name: expected[name] for name in roots}, {name: actual[name] for name in roots})


def _align(expected: Json, actual: Json) -> tuple[Json, Json]:
    if NOT_COMPARED in (expected, actual):
        return None, None
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        pairs = list(map(_align, expected, actual))
        return [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    if not isinstance(expected, dict) or not isinstance(actual, dict):
        return expected, actual
    left, right = {}, {}
    for key in expected | actual:
        if key in expected and key in actual:
            left[key], right[key] = _align(expected[key], actual[key])
        elif expected.get(key, NOT_COMPARED) != NOT_COMPARED:
            left[key] = expected[key]
        elif actual.get(key, NOT_COMPARED) != NOT_COMPARED:
            right[key] = actual[key]
    return left, right
