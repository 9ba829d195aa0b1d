"""The limits that a request's settings put on its reply, in any dialect."""

from msgspec import Struct

from inspector.providers.details import snake_case
from inspector.providers.fields import Object, as_dict, as_int, as_list, as_str, dig, first, objects
from inspector.trace.exact_json import Json, unwrap


class ReplyConstraints(Struct, kw_only=True):
    forbids_tools: bool = False
    requires_tool: bool = False
    allowed_tool_names: list[str] | None = None  # None: every offered tool.
    allows_parallel_calls: bool = True
    max_tokens: int = 0  # 0: no limit.
    stop_sequences: list[str] = []
    choice_count: int = 1
    response_schema: Object | None = None  # {}: any JSON value.


def read_constraints(settings: Object) -> ReplyConstraints:
    """`settings` are normalized, as `ModelCall.settings` are."""
    stop = settings.get("stop")
    constraints = ReplyConstraints(
        allows_parallel_calls=settings.get("parallel_tool_calls") is not False
        and dig(settings, "tool_choice", "disable_parallel_tool_use") is not True,
        max_tokens=max(as_int(settings.get("max_tokens")), 0),
        stop_sequences=[text for text in as_list(stop) or [stop] if isinstance(text, str) and text],
        choice_count=as_int(settings.get("n")) or 1,
        response_schema=_read_response_schema(settings),
    )
    mode, names = _read_tool_choice(settings)
    constraints.forbids_tools = mode == "none"
    constraints.requires_tool = mode not in ("", "none", "auto", "validated", "mode_unspecified")
    constraints.allowed_tool_names = names or None
    return constraints


def _read_tool_choice(settings: Object) -> tuple[str, list[str]]:
    """Return the mode in lower case, and the names of the tools that the choice is restricted to."""
    if config := _with_snake_case_keys(
        _with_snake_case_keys(settings.get("tool_config")).get("function_calling_config")
    ):
        return as_str(config.get("mode")).lower(), list(
            map(as_str, as_list(config.get("allowed_function_names")))
        )
    choice = first(settings, "tool_choice", "function_call")
    if not isinstance(choice, dict):
        return as_str(choice).lower(), []
    kind = as_str(choice.get("type"))
    if kind == "allowed_tools":
        allowed = as_dict(choice.get("allowed_tools")) or choice
        return as_str(allowed.get("mode")), list(map(_get_tool_name, objects(allowed.get("tools"))))
    if kind in ("auto", "any", "none", "required"):
        return kind, []
    return ("required", [name]) if (name := _get_tool_name(choice)) else ("", [])


def _get_tool_name(reference: Object) -> str:
    return as_str(first(as_dict(first(reference, "function", "custom")) or reference, "name", "type"))


def _read_response_schema(settings: Object) -> Object | None:
    if schema := as_dict(unwrap(first(settings, "response_json_schema", "response_schema"))):
        return schema
    formats = (
        settings.get("response_format"),
        dig(settings, "text", "format"),
        dig(settings, "output_config", "format"),
        settings.get("output_format"),
    )
    for response_format in objects(list(formats)):
        if response_format.get("type") == "json_object":
            return {"type": "object"}
        if response_format.get("type") == "json_schema":
            return as_dict((as_dict(response_format.get("json_schema")) or response_format).get("schema"))
    return {} if settings.get("response_mime_type") == "application/json" else None


def _with_snake_case_keys(value: Json) -> Object:
    return {snake_case(key): item for key, item in as_dict(value).items()}
