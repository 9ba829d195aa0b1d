"""Finds the keys of a JSON document that its msgspec type does not define."""

from collections.abc import Iterator

from msgspec import inspect


def describe_unknown_keys(document: object, shape: type) -> list[str]:
    """Return one sentence for each unknown key, with the nearest valid key."""
    return list(_check_value(document, inspect.type_info(shape), ""))


def _check_value(value: object, expected: inspect.Type, path: str) -> Iterator[str]:
    match value, expected:
        case _, inspect.Metadata():
            yield from _check_value(value, expected.type, path)
        case _, inspect.UnionType():
            for member in expected.types:  # msgspec permits one object type in a union, or tagged structs.
                yield from _check_value(value, member, path)
        case dict(), inspect.StructType() if not expected.array_like:
            yield from _check_struct(value, expected, path)
        case dict(), inspect.DictType():
            for key, item in value.items():
                yield from _check_value(item, expected.value_type, f"{path}.{key}")
        case list(), inspect.CollectionType():
            for index, item in enumerate(value):
                yield from _check_value(item, expected.item_type, f"{path}[{index}]")


def _check_struct(value: dict[str, object], expected: inspect.StructType, path: str) -> Iterator[str]:
    if expected.tag_field and value.get(expected.tag_field, expected.tag) != expected.tag:
        return
    field_types = {field.encode_name: field.type for field in expected.fields}
    valid_keys = [*field_types, *filter(None, [expected.tag_field])]
    for key, item in value.items():
        if key in field_types:
            yield from _check_value(item, field_types[key], f"{path}.{key}")
        elif key not in valid_keys:
            from difflib import get_close_matches

            location = f" in {path.removeprefix('.')}" if path else ""
            nearest = get_close_matches(key.lower(), valid_keys, n=1, cutoff=0)
            suggestion = f' The nearest valid key is "{nearest[0]}".' if nearest else ""
            yield f'The key "{key}"{location} is unknown.{suggestion}'
