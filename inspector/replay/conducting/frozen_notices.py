"""Says where a frozen call does not reproduce all that the recorded call did."""

from collections.abc import Iterator

from inspector.replay.injected_state import CHANGED_STATE, INJECTED_STATE, OVERSIZED_STATE
from inspector.trace.events import Event
from inspector.trace.exact_json import Json


def list_frozen_notices(call: Event, recorded: Event) -> Iterator[tuple[str, str]]:
    """Yield (key, message) for `call`, which is answered from `recorded`."""
    name = call.name
    if changed := _join_names(recorded, CHANGED_STATE):
        yield (
            f"changed state: {name}",
            f"The agent's state may differ: {name} changed {changed} in memory when it was recorded, and a "
            "frozen call does not repeat that.",
        )
    if oversized := _join_names(recorded, OVERSIZED_STATE):
        yield (
            f"oversized state: {name}",
            f"{name} uses {oversized}, which was too large to compare whole, so the agent's state may differ "
            "from the original's.",
        )
    injected = call.attributes.get(INJECTED_STATE) or {}
    if INJECTED_STATE not in recorded.attributes and any(injected.values()):
        yield (
            f"unrecorded state: {name}",
            f"{name} is given {', '.join(injected)}, which the recording does not hold. It got the recorded "
            "answer without a comparison.",
        )
    if not call.error and _has_opaque_value(call.types):
        yield (
            f"printed form: {name}",
            f"The result of {name} holds an object that cannot be recorded. The agent got its printed form "
            "instead, and may behave differently.",
        )


def _join_names(event: Event, attribute: str) -> str:
    names = event.attributes.get(attribute)
    return ", ".join(str(name)[:80] for name in names[:5]) if isinstance(names, list) else ""


def _has_opaque_value(types: Json) -> bool:
    pending = [types]
    while pending:
        if isinstance(entry := pending.pop(), dict):
            if entry.get("as") == "opaque":
                return True
            pending.append(entry.get("items"))
            pending.extend(nested.values() if isinstance(nested := entry.get("of"), dict) else ())
    return False
