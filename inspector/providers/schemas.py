"""The tools offered to a model, in any dialect."""

import re
from collections.abc import Iterator

from inspector.providers.blocks import LOCAL_TOOLS
from inspector.providers.details import snake_case
from inspector.providers.fields import Object, as_dict, as_list, as_str, dig, first, objects
from inspector.trace.exact_json import Json, unwrap
from inspector.trace.messages import ToolSchema

CONVERSATION_KEYS = ("messages", "contents", "input")

_PARAMETERS = ("parameters", "input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema")
# Tool types that the agent executes. Every other type, known or not, counts as hosted.
_CLIENT_TOOL_TYPE = re.compile(
    rf"function|custom|tool|computer_use(?:_preview)?|{'|'.join(LOCAL_TOOLS)}"
    r"|(?:bash|text_editor|memory|computer|computer_toolset|wait)(?:_\d{8})?"
)
_FUNCTION_LIST_KEYS = ("functionDeclarations", "function_declarations")
_WRAPPER_KEYS = (
    *("tools", "functions", "toolSpec", "tool", "json_schema"),
    *("definition", "reference", "add", "replace"),
)
_WRAPPER_TYPES = ("", "namespace", "function", "tool_definition")
_NOT_OPTIONS = frozenset(
    {
        "type",
        "name",
        "description",
        "function",
        "custom",
        "cache_control",
        "eager_input_streaming",
        *_PARAMETERS,
    }
)
_CREDENTIAL_OPTIONS = frozenset({"authorization", "authorization_token"})
# Request fields that enable a hosted tool without a definition, in OpenAI's and in compatible APIs.
_HOSTED_TOOL_FIELDS = {
    "web_search_options": "web_search",
    "search_parameters": "web_search",
    "enable_search": "web_search",
    "data_sources": "data_sources",
    "plugins": "plugins",
    "connectors": "connectors",
}
# Request fields that refer to state at the provider, whose tools the request does not list.
_SERVER_STATE_FIELDS = {
    "conversation": "the stored conversation",
    "cachedContent": "the cached content",
    "cached_content": "the cached content",
    "container": "the container",
}
_STATE_TOOL_PREFIX = "any tool of "
_MAX_BLOCK_DEPTH = 4


def read_tools(value: Json) -> list[ToolSchema]:
    """Read a list of definitions, one definition, or an object that wraps them."""
    tools: list[ToolSchema] = []
    pending: list[tuple[Json, str]] = [(value, "")]
    while pending:
        item, namespace = pending.pop()
        item = unwrap(item)
        if isinstance(item, list):
            pending += ((entry, namespace) for entry in reversed(item))
        elif isinstance(item, dict):
            kind = as_str(item.get("type"))
            nested = [] if first(item, *_PARAMETERS) else _list_nested_definitions(item)
            if kind == "namespace":
                namespace = as_str(item.get("name"))
            elif not nested or kind not in _WRAPPER_TYPES:
                tools += _read_definition(item, namespace)
            elif first(item, *_FUNCTION_LIST_KEYS) is not None:
                tools += _read_keyed_tools(item)
            if kind in _WRAPPER_TYPES:
                pending += ((entry, namespace) for entry in reversed(nested))
    return tools


def offered_tools(request: Object) -> list[ToolSchema]:
    """Return every tool that `request` declares, and a hosted entry for state that may carry others."""
    declared = [request.get("tools"), request.get("functions")]
    tools = read_tools([*declared, dig(request, "config", "tools"), dig(request, "toolConfig", "tools")])
    for key in CONVERSATION_KEYS:
        tools += list_inline_tools(as_list(request.get(key)))
    for server in objects(request.get("mcp_servers")):
        tools.append(
            ToolSchema(as_str(server.get("name")) or "mcp", hosted=True, options=_read_options(server))
        )
    for key, name in _HOSTED_TOOL_FIELDS.items():
        if request.get(key) not in (None, False, []):
            tools.append(ToolSchema(name, hosted=True))
    return tools + [create_state_tool(state) for state in _list_server_state(request)]


def create_state_tool(state: str) -> ToolSchema:
    """Return the hosted entry that represents the unknown tools of the server-side `state`."""
    return ToolSchema(_STATE_TOOL_PREFIX + state, hosted=True)


def is_state_tool(tool: ToolSchema) -> bool:
    return tool.hosted and tool.name.startswith(_STATE_TOOL_PREFIX)


def list_inline_tools(items: list[Json], depth: int = 0) -> list[ToolSchema]:
    """Return the tools that conversation `items`, or their content blocks, declare or approve."""
    tools: list[ToolSchema] = []
    for item in items:
        if type(item) is not dict:
            continue
        if "tools" in item or "tool" in item or "approve" in item:
            tools += _read_item_tools(item)
        if type(blocks := item.get("content")) is list and depth < _MAX_BLOCK_DEPTH:
            tools += list_inline_tools(blocks, depth + 1)
        if "tool_changes" in item and depth < _MAX_BLOCK_DEPTH:
            tools += list_inline_tools(as_list(item["tool_changes"]), depth + 1)
    return tools


def _read_item_tools(item: Object) -> list[ToolSchema]:
    kind = as_str(item.get("type"))
    if "approve" in item:
        return [] if item["approve"] is False else [ToolSchema("the approved MCP call", hosted=True)]
    if kind.startswith("mcp_"):  # A listing of a remote server's tools, which the provider calls.
        return [ToolSchema(as_str(first(item, "server_label", "mcp_server_name")) or "mcp", hosted=True)]
    if kind == "tool_removal" or dig(item, "tool", "type") == "tool_reference":
        return []
    return read_tools(first(item, "tools", "tool"))


def _list_server_state(request: Object) -> Iterator[str]:
    """References to an earlier response are not listed: see `replay.conducting.server_state`."""
    yield from (state for key, state in _SERVER_STATE_FIELDS.items() if request.get(key))
    if dig(request, "prompt", "id"):
        yield "the stored prompt"
    if dig(request, "extra_body", "google", "cached_content"):
        yield "the cached content"
    if dig(request, "resumption", "token") or dig(request, "background_options", "continuation_id"):
        yield "the resumed turn"


def _list_nested_definitions(item: Object) -> list[Json]:
    values = (item.get(key) for key in (*_FUNCTION_LIST_KEYS, *_WRAPPER_KEYS) if key in item)
    return [value for value in values if isinstance(value, list | dict | str)]


def _read_keyed_tools(item: Object) -> list[ToolSchema]:
    """Gemini names a built-in tool by its key, also beside function declarations in the same object."""
    return [
        ToolSchema(
            name := snake_case(key),
            hosted=not _CLIENT_TOOL_TYPE.fullmatch(name),
            options=_read_options(options if isinstance(options, dict) else {key: options}),
        )
        for key, options in item.items()
        if key not in (*_FUNCTION_LIST_KEYS, "cachePoint", "remove") and (options == {} or options)
    ]


def _read_definition(item: Object, namespace: str) -> list[ToolSchema]:
    kind = as_str(item.get("type"))
    body = as_dict(first(item, "function", "custom")) or item
    name = as_str(first(body, "name", "server_label"))
    parameters = unwrap(first(body, *_PARAMETERS))
    if kind == "object":  # A bare JSON Schema, as Pydantic writes one.
        return [ToolSchema(name or as_str(item.get("title")), as_str(item.get("description")), item)]
    if not name and not kind:
        is_keyed = all(options is None or isinstance(options, dict | list) for options in item.values())
        return _read_keyed_tools(item) if is_keyed else []
    if as_dict(parameters).keys() == {"json"}:
        parameters = unwrap(parameters["json"])
    if as_dict(parameters).get("type") == "OBJECT":
        parameters = _with_plain_types(parameters)
    options = _read_options(body if body is item else item | body)
    if namespace:
        options["namespace"] = namespace
    hosted = _is_hosted(kind, item)
    if hosted and name:
        options["type"] = kind
    return [ToolSchema(name or kind, as_str(body.get("description")), parameters, hosted, options)]


def _is_hosted(kind: str, definition: Object) -> bool:
    if kind == "tool_search":
        return definition.get("execution") != "client"
    if dig(definition, "environment", "type") not in (None, "local"):
        return True
    return bool(kind) and not _CLIENT_TOOL_TYPE.fullmatch(kind)


def _read_options(definition: Object) -> Object:
    return {
        key: value
        for key, value in definition.items()
        if key not in _NOT_OPTIONS and key not in _CREDENTIAL_OPTIONS and value is not None
    }


def _with_plain_types(schema: Json, depth: int = 50) -> Json:
    """Gemini spells JSON Schema's types in capitals."""
    if not isinstance(schema, dict) or not depth:
        return schema
    plain = dict(schema)
    if isinstance(plain.get("type"), str):
        plain["type"] = plain["type"].lower()
    if "items" in plain:
        plain["items"] = _with_plain_types(plain["items"], depth - 1)
    if options := as_list(plain.get("anyOf")):
        plain["anyOf"] = [_with_plain_types(option, depth - 1) for option in options]
    if properties := as_dict(plain.get("properties")):
        plain["properties"] = {key: _with_plain_types(item, depth - 1) for key, item in properties.items()}
    return plain
