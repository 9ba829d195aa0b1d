"""The shapes that spans come in. To add one, write a module with a `CONTAINER` and list it here."""

from collections.abc import Iterable, Iterator

from inspector.formats.spans.containers import (
    agents_sdk,
    dumps,
    jaeger,
    langfuse,
    langsmith,
    mlflow,
    otlp,
    otlp_logs,
    zipkin,
)
from inspector.formats.spans.span import Container, Span
from inspector.trace.exact_json import Json

# `dumps` takes any names for a span's fields, so it is last.
_MODULES = (otlp, otlp_logs, jaeger, agents_sdk, langsmith, langfuse, mlflow, zipkin, dumps)
_CONTAINERS: list[Container] = [module.CONTAINER for module in _MODULES]
NOT_A_SPAN = "it is not a span"


class NotASpan(ValueError):
    pass


def records_in(document: Json) -> Iterator[tuple[Json, Container | None]]:
    """Each span's record with its container, and anything else that stands where a span should."""
    pending = [iter([document])]
    while pending:
        for item in pending[-1]:
            inside, container = _examine(item)
            if inside is None:
                yield item, container
            else:
                pending.append(iter(inside))
                break
        else:
            pending.pop()


def _examine(item: Json) -> tuple[Iterable[Json] | None, Container | None]:
    """What lies inside it, or else the container whose record it is."""
    if isinstance(item, list):
        return item, None
    if isinstance(item, dict):
        for container in _CONTAINERS:
            if (inside := container.unpack(item)) is not None:
                return inside, None
            if container.holds(item):
                return None, container
    return None, None


def container_of(record: Json) -> Container:
    if isinstance(record, dict):
        for container in _CONTAINERS:
            if container.holds(record):
                return container
    raise NotASpan(NOT_A_SPAN)


def span_of(record: Json) -> Span:
    return container_of(record).read(record)
