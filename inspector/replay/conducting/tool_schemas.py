"""Finds the tools that a request offers to a model whose API has no parser."""

from inspector.trace.exact_json import Json

_LIST_KEYS = frozenset({"tools", "functions", "functiondeclarations", "tooldefinitions"})
_WRAPPER_KEYS = frozenset({"function", "toolspec", "tool", "definition"})
_SCHEMA_KEYS = frozenset({"parameters", "inputschema", "parameterdefinitions", "parametersjsonschema"})
_PROMPT_KEYS = frozenset({"messages", "message", "prompt", "input", "inputs", "contents", "model"})
_MAX_DEPTH = 5


def find_offered_tools(body: Json) -> list[str]:
    """Return the sorted names of the function schemas in `body`, whatever its key style and nesting."""
    if not isinstance(body, dict):
        return []
    names: set[str] = set()
    _search(body, names, has_prompt=not _PROMPT_KEYS.isdisjoint(body), depth=0)
    return sorted(names)


def _search(fields: dict[str, Json], names: set[str], *, has_prompt: bool, depth: int) -> None:
    if depth > _MAX_DEPTH:
        return
    for key, value in fields.items():
        if isinstance(value, dict):
            _search(value, names, has_prompt=has_prompt, depth=depth + 1)
        elif isinstance(value, list) and _normalize_key(key) in _LIST_KEYS:
            for entry in value:
                if not isinstance(entry, dict):
                    continue
                if name := _get_tool_name(entry, has_prompt=has_prompt):
                    names.add(name)
                else:
                    _search(entry, names, has_prompt=has_prompt, depth=depth + 1)


def _get_tool_name(entry: dict[str, Json], *, has_prompt: bool) -> str:
    """A name with no schema and no wrapper counts only beside a prompt: a shop may also list `tools`."""
    fields = {_normalize_key(key): value for key, value in entry.items()}
    for key in sorted(_WRAPPER_KEYS & fields.keys()):
        if isinstance(fields[key], dict) and isinstance(name := fields[key].get("name"), str):
            return name
    is_schema = not _SCHEMA_KEYS.isdisjoint(fields) or (has_prompt and "description" in fields)
    return name if is_schema and isinstance(name := fields.get("name"), str) else ""


def _normalize_key(key: str) -> str:
    return key.replace("_", "").lower()
