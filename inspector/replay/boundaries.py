"""The places where the outside entered a run: one checkbox each."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from inspector.analysis.effects import Effect, suggested_effects
from inspector.host.errors import ThawpointError
from inspector.replay.profile import Profile
from inspector.trace.events import BOUNDARY_KINDS, NO_PARENT, Event, Kind, Status, boundary_of
from inspector.trace.exact_json import as_text
from inspector.trace.marks import is_mark
from inspector.trace.source import Run

READ_ONLY_HINT = "read_only_hint"
_ORDER = {Kind.MODEL: 0, Kind.HTTP: 2, Kind.USER: 3, Kind.CLOCK: 4, Kind.RANDOM: 5}
_EVENTS_READ = 200  # For each boundary, which is enough to tell what a tracer keeps.


class Boundary(Struct, kw_only=True):
    name: str
    kind: Kind
    parents: list[str] = []  # The tools that call this endpoint.
    calls: int = 0
    effect: Effect = Effect.UNKNOWN  # READ only when the profile says so.
    suggested_read: bool = False
    why_not_frozen: str = ""


def settled_effect(name: str, suggested: Effect, profile: Profile) -> Effect:
    if name in profile.writes:
        return Effect.WRITE
    if name in profile.reads:
        return Effect.READ
    return Effect.WRITE if suggested is Effect.WRITE else Effect.UNKNOWN


def is_answerable(event: Event) -> bool:
    """Whether it is a call that took place, and not a log line about one."""
    return event.status is not Status.BLOCKED and not is_mark(event)


def user_turns(run: Run) -> Iterator[tuple[int, str]]:
    """Each with its row. Most tracers keep no event for a turn, which then shows at the end of a request."""
    said = [(row, event) for row, event in run.events([Kind.USER]) if not is_mark(event)]
    yield from ((row, as_text(event.input or event.output or "")) for row, event in said)
    latest = None
    for row, event in () if said else run.events([Kind.MODEL]):
        messages = event.call.messages if event.call else []
        if (
            messages
            and messages[-1].role == "user"
            and (turn := (len(messages), messages[-1].text)) != latest
        ):
            latest = turn  # A retry repeats it.
            yield row, turn[1]


def list_boundaries(run: Run, profile: Profile | None = None) -> list[Boundary]:
    profile, skeleton = profile or Profile(), run.skeleton
    suggested, enclosing = suggested_effects(skeleton), skeleton.enclosing_calls()
    rows: dict[str, list[int]] = {}
    for row in skeleton.rows_of(BOUNDARY_KINDS):
        rows.setdefault(boundary_of(skeleton.kind(row), skeleton.name(row)), []).append(row)
    boundaries = []
    for name, found in rows.items():
        events = [event for event in run.source.events(run.id, found[:_EVENTS_READ]) if not is_mark(event)]
        if not events and run.header.recorded_here:
            continue
        kind, effect = skeleton.kind(found[0]), suggested.get(name, Effect.UNKNOWN)
        outer = [enclosing[row] for row in found if enclosing[row] != NO_PARENT and kind is Kind.HTTP]
        hinted = effect is not Effect.WRITE and any(event.attributes.get(READ_ONLY_HINT) for event in events)
        boundaries.append(
            Boundary(
                name=name,
                kind=kind,
                parents=list(dict.fromkeys(map(skeleton.name, outer))),
                calls=len(found) if len(found) > _EVENTS_READ else len(events),
                effect=settled_effect(name, effect, profile),
                suggested_read=effect is Effect.READ or hinted,
                why_not_frozen=_why_not_frozen(events, run.header.recorded_here),
            )
        )
    for name, function in profile.functions.items():
        kind = Kind[function.kind.upper()]
        if boundary_of(kind, name) not in {boundary.name for boundary in boundaries}:
            effect = settled_effect(name, Effect.UNKNOWN, profile)
            why = "The trace holds no call to it."
            boundaries.append(
                Boundary(name=boundary_of(kind, name), kind=kind, effect=effect, why_not_frozen=why)
            )
    return sorted(boundaries, key=lambda boundary: _ORDER.get(boundary.kind, 1))


def check_boundary_names(run: Run, profile: Profile, names: Sequence[str]) -> None:
    """Raise ThawpointError if one of `names` is neither a boundary of `run` nor a tool that it offered."""
    unknown = set(names) - ({"model"} if run.summary.model_calls else set())
    if not run.header.recorded_here:  # Other tools' traces do not record these.
        unknown -= {"user", "clock", "random"}
    if not unknown:
        return
    known = [boundary.name for boundary in list_boundaries(run, profile)]
    unknown.difference_update(known)
    for _, event in run.events([Kind.MODEL]) if unknown else ():
        unknown.difference_update(tool.name for tool in (event.call.tools if event.call else ()))
    if unknown:
        raise ThawpointError(
            f"This run has no boundary {min(unknown)}. It has: {', '.join(known) or 'none'}."
        )


def lacking(event: Event, recorded_here: bool) -> str:
    """What the trace would need to answer this call, if anything."""
    if event.exchange and (event.exchange.status or event.error):
        return ""
    if event.status is Status.UNFINISHED:
        return "its answer, since the call never ended"
    if event.kind is Kind.MODEL:
        if not event.call or not event.call.messages:
            return "its messages"
        return "" if event.call.reply or event.error else "the model's reply"
    if recorded_here or event.kind is Kind.USER or event.error or event.documents:
        return ""
    return "its result" if event.output is None else ""


def _why_not_frozen(events: list[Event], recorded_here: bool) -> str:
    if not events:
        return "The log says that it happened, but holds no call to answer from."
    gaps = [gap for event in events if (gap := lacking(event, recorded_here))]
    if gaps:
        share = "" if len(gaps) == len(events) else f" for {len(gaps)} of {len(events)} calls"
        return f"The trace lacks {gaps[0]}{share}."
    if any(event.call and event.call.incomplete for event in events):
        return "The tracer dropped a part of a request or reply, so a call may not match."
    return ""
