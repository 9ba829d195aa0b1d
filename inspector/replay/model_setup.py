"""Compares the setup of two model calls: the model, the generation settings and the tool definitions."""

import math
import re
from collections.abc import Callable, Iterator

from inspector.analysis.diff.values import ABSENT, Change, walk
from inspector.providers.fields import Object
from inspector.providers.settings import select_generation_settings
from inspector.trace.contrast import describe_values
from inspector.trace.endpoints import address_of
from inspector.trace.equality import Equality
from inspector.trace.events import Event, Exchange
from inspector.trace.exact_json import Json, unwrap
from inspector.trace.messages import ModelCall
from inspector.trace.placeholders import Bindings

# Tracers record these whenever a request sets them, so one that only one side has is a change.
_TRACED_DEFAULTS: Object = {"temperature": 1, "top_p": 1, "max_tokens": None, "seed": None}
_SETTINGS_WITHOUT_DEFAULT = ("stop", "reasoning_effort", "thinking", "logit_bias")
_VERSION_SUFFIX = re.compile(r"[-@:](?:\d{4}-\d\d-\d\d|\d{3,8}|latest)$")
_BETA_HEADER = "anthropic-beta"


def get_setup(event: Event) -> Object:
    """Only the setup of an event with an exchange is complete, and has the key `endpoint`."""
    call = event.call or ModelCall()
    tools: Object = {}
    for tool in call.tools:
        definition = {"description": tool.description or None, "parameters": tool.parameters}
        definition |= tool.options if event.exchange else {}
        if event.exchange or not tool.hosted:
            name = f"{definition['namespace']}.{tool.name}" if "namespace" in definition else tool.name
            tools[name] = {key: value for key, value in definition.items() if value is not None}
    setup: Object = {
        "model": call.model,
        "settings": select_generation_settings(call.settings),
        "tools": tools,
    }
    if exchange := event.exchange:
        setup["endpoint"] = address_of(exchange.url)[0]
        if betas := get_betas(exchange):
            setup["settings"][_BETA_HEADER] = betas
    return setup


def get_betas(exchange: Exchange) -> str:
    """Return the one request header that changes how a model behaves."""
    return dict(exchange.headers).get(_BETA_HEADER, "")


def list_setup_changes(recorded: Object, actual: Object, bindings: Bindings) -> list[Change]:
    """Compare two results of `get_setup`. What an incomplete one omits is no change."""
    if "endpoint" in recorded and "endpoint" in actual:
        changes = walk(recorded, actual)
    else:
        changes = _compare_incomplete(recorded, actual)
    return [
        change
        for change in changes
        if not (isinstance(change.left, str) and isinstance(change.right, str))
        or not bindings.agree(change.left, change.right)
    ]


def describe_setup_change(change: Change, mask: Callable[[Json], Json]) -> str:
    """Return a sentence such as `The setting temperature is 1.5, and was 0 in the recording.`"""
    section, *path = change.path
    field = Change(tuple(path[1:]), None, None).field
    if section == "tools" and not field:
        if change.left is ABSENT:
            return f"The tool {path[0]} is offered, and is not among the recorded tools."
        return f"The tool {path[0]} is no longer offered."
    if section == "tools":
        subject = f"In the definition of {path[0]}, {field}"
    elif section == "settings":
        subject = f"The setting {change.field.removeprefix('settings.')}"
    else:
        subject = f"The {section}"
    was, now = describe_change_values(change, mask, absent="not set")
    return f"{subject} is {now}, and was {was} in the recording."


def describe_change_values(change: Change, mask: Callable[[Json], Json], *, absent: str) -> tuple[str, str]:
    """Return masked excerpts of the left and the right value that never look alike."""
    if change.left is ABSENT or change.right is ABSENT:
        value = mask(change.right if change.left is ABSENT else change.left)
        excerpt = describe_values(value, "\0", always_quote=True)[0]
        return (absent, excerpt) if change.left is ABSENT else (excerpt, absent)
    left, right = describe_values(mask(change.left), mask(change.right), always_quote=True)
    return (left, right) if left != right else ("a masked secret", "another masked secret")


def _compare_incomplete(recorded: Object, actual: Object) -> Iterator[Change]:
    if recorded["model"] and actual["model"] and not _is_same_model(recorded["model"], actual["model"]):
        yield Change(("model",), recorded["model"], actual["model"])
    for name in recorded["settings"] | actual["settings"]:
        left, right = (setup["settings"].get(name, ABSENT) for setup in (recorded, actual))
        if left is not ABSENT and right is not ABSENT:
            yield from _compare_shared_fields(left, right, ("settings", name))
        elif (name in _TRACED_DEFAULTS and _TRACED_DEFAULTS[name] not in (left, right)) or (
            name in _SETTINGS_WITHOUT_DEFAULT and right is ABSENT
        ):
            yield Change(("settings", name), left, right)
    if recorded["tools"]:
        for name in recorded["tools"] | actual["tools"]:
            left, right = (setup["tools"].get(name, ABSENT) for setup in (recorded, actual))
            if left is ABSENT or right is ABSENT:
                yield Change(("tools", name), left, right)
            else:
                yield from _compare_shared_fields(left, right, ("tools", name))


def _compare_shared_fields(left: Json, right: Json, path: tuple[str, str]) -> Iterator[Change]:
    """Frameworks trace a value before they convert it for the provider, and may round floats to 32 bits."""
    for change in walk(unwrap(left), unwrap(right), path, mode=Equality.COERCED):
        values = change.left, change.right
        if any(value is ABSENT for value in values):
            is_removed_text = change.path[-1] == "description" and change.right is ABSENT
            if is_removed_text or change.path[-2] in ("properties", "required", "enum", "stop"):
                yield change
        elif all(isinstance(value, float) for value in values):
            if not math.isclose(*values, rel_tol=1e-6):
                yield change
        elif all(isinstance(value, str) for value in values):
            is_same_type = change.path[-1] == "type" and change.left.lower() == change.right.lower()
            if not is_same_type and change.left.split() != change.right.split():
                yield change
        elif all(isinstance(value, int | float) for value in values):
            yield change


def _is_same_model(traced: str, requested: str) -> bool:
    """A trace may add the provider's name, or hold the version that answered in place of the alias."""
    traced, requested = (name.lower().rpartition("/")[2] for name in (traced, requested))
    names = (traced, _VERSION_SUFFIX.sub("", traced), traced.partition(":")[2])
    return requested in names or requested.removesuffix("-latest") in names
