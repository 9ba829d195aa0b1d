"""Decides what a run that arrives has to do with those that are stored."""

from collections.abc import Iterable, Iterator

from inspector.databases.library.drafts import without_placeholders
from inspector.formats.spans.containers import span_of
from inspector.formats.spans.span import Span
from inspector.host.pausing import pausing
from inspector.trace.events import Event, Status, event_to_json
from inspector.trace.exact_json import Json, dumps, loads
from inspector.trace.masked_values import ATTACHMENT_NAME as MASKED_VALUES
from inspector.trace.masked_values import merge_masked_values
from inspector.trace.source import Run

_SAME_INSTANT = 10**6  # Some tools keep times to the millisecond only.


def merged_spans(stored: Iterable[bytes], arriving: Iterable[bytes]) -> tuple[list[Json], bool]:
    """Each span once, however its tool spelled it, and whether those arriving changed anything."""
    records = [loads(line) for line in pausing(stored)]
    places: dict[tuple[str, str], list[tuple[int, Span]]] = {}
    for place, record in enumerate(pausing(records)):
        span = span_of(record)
        places.setdefault((span.trace, span.id), []).append((place, span))
    changed = False
    for record in map(loads, pausing(arriving)):
        span = span_of(record)
        same = (known for known in places.get((span.trace, span.id), ()) if _is_same(known[1], span))
        if (known := next(same, None)) is None:
            places.setdefault((span.trace, span.id), []).append((len(records), span))
            records.append(record)
            changed = True
        elif known[1].end is None and span.end is not None:
            records[known[0]] = record
            changed = True
    return records, changed


def _is_same(one: Span, other: Span) -> bool:
    """Zipkin gives one id to the client's half of a call and the server's."""
    return one.name == other.name and abs((one.start or 0) - (other.start or 0)) <= _SAME_INSTANT


def is_beginning(early: Run, late: Run) -> bool:
    """Whether `early` is `late` as it was some time ago, or the same."""
    if early.summary.events > late.summary.events:
        return False
    return all(
        (before.status is Status.UNFINISHED and (before.kind, before.start) == (after.kind, after.start))
        or fingerprint(before) == fingerprint(after)
        for before, after in pausing(zip(_events(early), _events(late), strict=False))
    )


def fingerprint(event: Event) -> bytes:
    """Less its place in the tree, which later events can change."""
    fields = event_to_json(event)
    for name in ("parent", "marks"):
        fields.pop(name, None)
    return without_placeholders(dumps(fields, sort_keys=True))


def merged_attachments(
    stored: dict[str, Json], arriving: dict[str, Json], *, is_new_content: bool = True
) -> dict[str, Json]:
    """Lists, such as of checks, are joined. Anything else that is stored stays.

    Without `is_new_content` the stored events stay, so the arriving `masked_values` describe none of them.
    """
    merged = {name: value for name, value in arriving.items() if name != MASKED_VALUES} | stored
    for name, items in arriving.items():
        if name != MASKED_VALUES and isinstance(items, list) and isinstance(kept := stored.get(name), list):
            known = {without_placeholders(dumps(item, sort_keys=True)) for item in kept}
            merged[name] = kept + [
                i for i in items if without_placeholders(dumps(i, sort_keys=True)) not in known
            ]
    return merge_masked_values(merged, arriving) if is_new_content else merged


def _events(run: Run) -> Iterator[Event]:
    return (event for _, event in run.events())
