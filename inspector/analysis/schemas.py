"""Holds a tool call's arguments against the schema that the model was given."""

from typing import TYPE_CHECKING

from inspector.analysis.wording import brief
from inspector.trace.exact_json import Json, dumps

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

_TYPES = ("array", "boolean", "integer", "null", "number", "object", "string")
_BOUNDS = (
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minItems",
    "maxItems",
    "minLength",
    "maxLength",
)
_SHAPE_KEYWORDS = {"type", "required", "properties", "additionalProperties", "items"}
_MOST_NODES = 2000
_DEEPEST = 12


class ArgumentRules:
    """A schema comes from a trace, so only plain keywords are kept: no pattern runs, no URL is followed."""

    def __init__(self, schema: Json) -> None:
        from jsonschema import Draft202012Validator  # Slow to import, and many runs have no schemas.

        self.schema = schema
        self._nodes = 0
        self._passed: set[object] = set()  # Validating is slow, and a tool's calls come in few shapes.
        self._plain = self._pruned(schema, 0)
        self._validator: Validator = Draft202012Validator(self._plain)

    def breach(self, arguments: Json) -> str:
        """What is wrong with the arguments, or nothing."""
        if arguments is None or arguments == "":
            arguments = {}
        if isinstance(arguments, str) and self._plain.get("type") == ["object"]:
            return "its arguments are not valid JSON"
        if isinstance(arguments, dict):
            required = self._plain.get("required", ())
            arguments = {key: item for key, item in arguments.items() if item is not None or key in required}
        shape = _shape(arguments, self._plain)
        if shape in self._passed:
            return ""
        error = next(self._validator.iter_errors(arguments), None)
        if error is None:
            self._passed.add(shape)
            return ""
        place = ".".join(map(str, error.absolute_path))
        return brief(f"in {place}, {error.message}" if place else error.message)

    def _pruned(self, schema: Json, depth: int) -> dict[str, Json]:
        """Whatever is dropped makes the schema looser, never stricter."""
        self._nodes += 1
        if not isinstance(schema, dict) or depth > _DEEPEST or self._nodes > _MOST_NODES:
            return {}
        if isinstance(reference := schema.get("$ref"), str):
            return self._pruned(self._local(reference), depth + 1)
        plain = {key: schema[key] for key in _BOUNDS if type(schema.get(key)) in (int, float)}
        named = schema.get("type")
        types = [str(name).lower() for name in (named if isinstance(named, list) else [named])]
        if types and all(name in _TYPES for name in types):
            plain["type"] = types
        if isinstance(schema.get("enum"), list):
            plain["enum"] = schema["enum"]
        if "const" in schema:
            plain["const"] = schema["const"]
        if isinstance(required := schema.get("required"), list):
            plain["required"] = [name for name in required if isinstance(name, str)]
        if isinstance(properties := schema.get("properties"), dict):
            plain["properties"] = {name: self._pruned(item, depth + 1) for name, item in properties.items()}
            if schema.get("additionalProperties") is False and "patternProperties" not in schema:
                plain["additionalProperties"] = False
        if "items" in schema and "prefixItems" not in schema:
            plain["items"] = self._pruned(schema["items"], depth + 1)
        if isinstance(choices := schema.get("anyOf") or schema.get("oneOf"), list) and choices:
            plain["anyOf"] = [self._pruned(choice, depth + 1) for choice in choices]
        if isinstance(parts := schema.get("allOf"), list) and parts:
            plain["allOf"] = [self._pruned(part, depth + 1) for part in parts]
        return {"anyOf": [plain, {"type": "null"}]} if schema.get("nullable") else plain

    def _local(self, reference: str) -> Json:
        address, *steps = reference.split("/")
        target = None if address != "#" else self.schema
        for step in steps:
            target = target.get(step) if isinstance(target, dict) else None
        return target


def _shape(value: Json, schema: dict[str, Json]) -> object:
    """All that the schema can tell of a value."""
    if not schema.keys() <= _SHAPE_KEYWORDS:
        return dumps(value)
    if isinstance(value, dict) and schema:
        properties = schema.get("properties", {})
        return tuple((name, _shape(item, properties.get(name, {}))) for name, item in value.items())
    if isinstance(value, list) and schema:
        return frozenset(_shape(item, schema.get("items", {})) for item in value)
    return int if isinstance(value, float) and value.is_integer() else type(value)
