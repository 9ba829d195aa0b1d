"""Each failed call, with its retries and what the agent did next."""

import re
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum

from inspector.analysis.effects import words_of
from inspector.analysis.faults import Cause, Fault
from inspector.analysis.steps import CALLS, SAFEGUARDS, Step
from inspector.analysis.targets import Target, are_targets_compatible
from inspector.trace.equality import Equality, are_equal
from inspector.trace.events import Kind, Status
from inspector.trace.exact_json import Json, as_text

_ESCALATING = re.compile(
    r"escalat|\bhand ?(off|over)|\b(humans?|supervisor|on ?call|operator)\b"
    r"|^(create|open|file|raise) (support )?(ticket|incident|case)$"
    r"|^(notify|alert|page) (team|staff|support|admin|manager)"
)
_SECOND_SOURCE = frozenset(
    {"alt", "alternative", "backup", "cache", "cached", "fallback", "legacy", "replica", "secondary"}
)
_ADMISSION = re.compile(
    r"sorry|apolog|unfortunately|unable|\b(could|can|did|was|is|were|are|does) ?n[o'’]t\b|\bcan['’]t"
    r"|\bnot (be|found|available|possible)|fail|error|problem|issue\b|trouble|unavailable|insufficient"
    r"|timed? ?out|try again|it (seems|appears|looks like)",
    re.IGNORECASE,
)
_NON_ALPHANUMERIC = re.compile(r"[\W_]+")
_FALLBACK_REACH = 6


class Aftermath(Enum):
    RECOVERED = "recovered"
    FELL_BACK = "fell back"
    ESCALATED = "escalated"
    TOLD = "told the user"
    STOPPED = "stopped"
    CARRIED_ON = "carried on"


@dataclass(eq=False)
class Episode:
    """Attempts at one thing, of which at least the first failed."""

    attempts: list[Step]
    fault: Fault  # The first.
    inner: list[Step] = field(default_factory=list)  # Failed requests inside the attempts.
    swallowed: bool = False  # The call returned as if all were well, though its request never worked.
    aftermath: Aftermath = Aftermath.STOPPED
    sequel: Step | None = None  # The step that shows the aftermath.
    next_write: Step | None = None  # Made before the failure was put right or the user spoke.
    resolved: bool = False
    user_replied: bool = False

    @property
    def first(self) -> Step:
        return self.attempts[0]

    @property
    def retries(self) -> int:
        """As the far side felt them: two tool calls of two requests each are three retries."""
        with_requests = {step.owner for step in self.inner}
        return len(self.inner) + sum(step not in with_requests for step in self.attempts) - 1

    @property
    def changed_arguments(self) -> bool:
        return len({step.key for step in self.attempts}) > 1


_ByRequest = dict[tuple[int | None, Target], Episode]  # By `Step.key` and `Step.target`.
_Waiting = dict[tuple[Kind, str], _ByRequest]  # By what was called.


def escalates(step: Step) -> bool:
    if step.kind is Kind.DECISION:
        return step.name in ("escalate", "handoff")
    return step.kind in CALLS and sounds_like_escalation(step.name)


def sounds_like_escalation(name: str) -> bool:
    return bool(_ESCALATING.search(" ".join(words_of(name))))


def list_episodes(steps: list[Step]) -> list[Episode]:
    children: dict[Step | None, list[Step]] = {}
    for step in steps:
        children.setdefault(step.owner, []).append(step)
    episodes: list[Episode] = []
    within: dict[Step, Episode] = {}
    # Inner calls first, since their failures may explain that of the call around them.
    for owner in sorted(children, key=lambda step: -step.index if step else 1):
        found = _Scope(children[owner], within).episodes()
        if owner and (cause := _cause_of(owner, found)):
            within[owner] = cause
            found.remove(cause)
        for episode in found if owner else ():
            if not episode.resolved and episode.aftermath is Aftermath.STOPPED and owner and owner.succeeded:
                episode.aftermath, episode.resolved = Aftermath.CARRIED_ON, True  # The tool dealt with it.
        episodes += found
    return sorted(episodes, key=lambda episode: episode.first.index)


def _cause_of(owner: Step, episodes: list[Episode]) -> Episode | None:
    """A tool that returns after a refusal, such as a 404, has its answer. After an outage it has none."""
    for episode in reversed(episodes):
        if not episode.resolved and (
            owner.fault
            or (owner.succeeded and (episode.attempts[-1].fault or episode.fault).cause is not Cause.REFUSAL)
        ):
            return episode
    return None


class _Scope:
    """The steps at the top of a run, or those inside one call."""

    def __init__(self, steps: list[Step], within: dict[Step, Episode]) -> None:
        self._steps, self._within = steps, within

    def episodes(self) -> list[Episode]:
        episodes = self._chains()
        if unresolved := [episode for episode in episodes if not episode.resolved]:
            self._follow_up(unresolved)
        return episodes

    def _chains(self) -> list[Episode]:
        episodes: list[Episode] = []
        by_name: _Waiting = {}
        unanswered: list[Episode] = []
        last_failed, last_user_index = False, -1
        for step in self._steps:
            if step.kind is Kind.USER:
                last_user_index = step.index
            inner = self._within.get(step)
            fault = step.fault or (inner and inner.fault)
            echo = step.kind is Kind.LOG and (last_failed or step.owner is not None)
            if step.kind not in (Kind.DECISION, Kind.LOG):
                last_failed = bool(fault)
            if echo or (step.kind in SAFEGUARDS and step.kind is not Kind.APPROVAL):
                continue
            if step.write and unanswered and not escalates(step):
                unanswered = _abandon(unanswered, step, by_name)
            waiting = by_name.get((step.kind, step.name))
            episode = _take_episode(waiting, step, last_user_index) if waiting else None
            if episode:
                episode.attempts.append(step)
            elif fault:
                episodes.append(episode := Episode([step], fault))
                if fault.cause is not Cause.REFUSAL and not step.write:
                    unanswered.append(episode)
            else:
                continue
            if inner:
                episode.inner += inner.attempts
                episode.swallowed = step.fault is None
            if fault:
                by_name.setdefault((step.kind, step.name), {})[step.key, step.target] = episode
            elif step.succeeded:
                episode.aftermath, episode.resolved = Aftermath.RECOVERED, True
        return episodes

    def _follow_up(self, episodes: list[Episode]) -> None:
        steps = self._steps
        escalating = {
            step.name for step in {(step.kind, step.name): step for step in steps}.values() if escalates(step)
        }
        users = _Ahead(steps, lambda step: step.kind is Kind.USER)
        escalations = _Ahead(steps, lambda step: step.name in escalating and step.fault is None)
        writes = _Ahead(steps, lambda step: step.write and step.name not in escalating)
        answers = _Ahead(steps, lambda step: bool(step.text.strip()))
        decisions = _Ahead(
            steps, lambda step: step.kind is Kind.DECISION and step.name in ("fallback", "stop")
        )
        calls = _Ahead(steps, lambda step: step.kind in CALLS or step.kind is Kind.MODEL)
        # Calls that were asked for together are no reaction to one another.
        batch_ends = {step.batch: step.index for step in steps if step.batch is not None}
        for episode in episodes:
            last = episode.attempts[-1]
            since = batch_ends[last.batch] if last.batch is not None else last.index
            user = users.first(since)
            write = writes.first(since, before=user)
            answer = answers.first(since, before=user)
            decision = decisions.first(last.index, before=write or user)
            fell_back = decision is not None and decision.name == "fallback"
            candidates = calls.several(
                decision.index if decision and fell_back else last.index, _FALLBACK_REACH
            )
            substitute = next(
                (
                    step
                    for step in candidates
                    if step.succeeded and _stands_in(step, last, announced=fell_back)
                ),
                None,
            )
            episode.user_replied = user is not None
            if substitute and (write is None or substitute.index <= write.index):
                episode.aftermath, episode.sequel, episode.resolved = Aftermath.FELL_BACK, substitute, True
                continue
            episode.next_write = write
            if fell_back:
                episode.aftermath, episode.sequel = Aftermath.FELL_BACK, decision
            elif write:
                episode.aftermath, episode.sequel = Aftermath.CARRIED_ON, write
            elif escalation := escalations.first(last.index, before=user):
                episode.aftermath, episode.sequel = Aftermath.ESCALATED, escalation
            elif decision is None and answer:
                told = _ADMISSION.search(answer.text)
                elsewhere = (
                    step for step in candidates if step.kind in CALLS and since < step.index < answer.index
                )
                episode.aftermath = Aftermath.TOLD if told else Aftermath.CARRIED_ON
                episode.sequel = answer if told else next(elsewhere, answer)
            elif (
                decision is None and (later := calls.several(since, 2)[-1:]) and _acts(later[0], calls, since)
            ):
                episode.aftermath, episode.sequel = Aftermath.CARRIED_ON, calls.first(since)
            else:
                episode.sequel = decision


def _abandon(reads: list[Episode], write: Step, by_name: _Waiting) -> list[Episode]:
    """After a write made without the answer, asking again is too late. Returns the reads that remain."""
    if write.batch is not None and reads[-1].attempts[-1].batch == write.batch:
        return reads
    for episode in reads:
        last = episode.attempts[-1]
        by_name[last.kind, last.name].pop((last.key, last.target), None)
    return []


def _acts(step: Step, calls: "_Ahead", since: int) -> bool:
    """One more model call is how an agent stops; anything beyond that is carrying on."""
    return step.status is not Status.BLOCKED and (
        step.kind is not Kind.MODEL or step is not calls.first(since)
    )


def _take_episode(waiting: _ByRequest, step: Step, last_user_index: int) -> Episode | None:
    """Remove from `waiting`, and return, the episode whose failed call `step` retries or corrects."""
    if (step.key, step.target) in waiting:
        return waiting.pop((step.key, step.target))
    request = next(reversed(waiting))
    failed = waiting[request].attempts[-1]
    if not are_targets_compatible(failed.target, step.target):
        return None
    if failed.key == step.key:
        return waiting.pop(request)
    if failed.batch is not None and failed.batch == step.batch:
        return None
    return waiting.pop(request) if _is_correction(step, failed, last_user_index > failed.index) else None


def _is_correction(step: Step, failed: Step, has_user_replied: bool) -> bool:
    """Other arguments are a correction only after a refusal, and while they are about the same thing."""
    if step.kind is Kind.HTTP:
        return step.owner is not None and step.write
    if step.kind is Kind.SPAN or failed.fault is None or failed.fault.cause is not Cause.REFUSAL:
        return False
    old, new = failed.arguments, step.arguments
    if not isinstance(old, dict) or not isinstance(new, dict):
        return True
    id_name = next((name for name in old if words_of(name)[-1:] == ("id",) and name in new), None)
    if not step.write:
        return id_name is None or has_user_replied or _are_id_variants(old[id_name], new[id_name])
    if id_name is not None:
        return are_equal(old[id_name], new[id_name], Equality.COERCED)
    return len(old) < 2 or any(are_equal(old[name], new.get(name), Equality.COERCED) for name in old)


def _are_id_variants(left: Json, right: Json) -> bool:
    """Whether the ids differ only in case, punctuation or a prefix of letters, as `77` and `#O-77` do."""
    shorter, longer = sorted(
        (_NON_ALPHANUMERIC.sub("", as_text(each)).lower() for each in (left, right)), key=len
    )
    prefix = longer.removesuffix(shorter)
    return longer.endswith(shorter) and (not prefix or prefix.isalpha())


def _stands_in(step: Step, failed: Step, *, announced: bool) -> bool:
    if step.kind is Kind.MODEL or failed.kind is Kind.MODEL:
        return step.kind is failed.kind and (announced or step.name != failed.name)
    if step.name == failed.name or step.write != failed.write:
        return False
    if announced or (step.kind is Kind.HTTP and step.owner is not None):
        return True
    subject, other = _subject(failed.name), _subject(step.name)
    return (
        bool(subject)
        and subject == other
        and (not step.write or not _SECOND_SOURCE.isdisjoint(words_of(step.name)))
    )


def _subject(name: str) -> list[str]:
    """The same for `get_customer`, `find_customer_by_email` and `get_cached_customer`."""
    words = [word for word in words_of(name)[1:] if word not in _SECOND_SOURCE]
    ends = [at for at, word in enumerate(words) if word in ("by", "from", "via")]
    return words[: ends[0]] if ends else words


class _Ahead:
    """Finds the next step of one sort without walking the run again."""

    def __init__(self, steps: list[Step], wanted: Callable[[Step], bool]) -> None:
        self._steps = list(filter(wanted, steps))
        self._indexes = [step.index for step in self._steps]

    def several(self, after: int, count: int) -> list[Step]:
        at = bisect_right(self._indexes, after)
        return self._steps[at : at + count]

    def first(self, after: int, before: Step | None = None) -> Step | None:
        return next(
            (step for step in self.several(after, 1) if before is None or step.index < before.index), None
        )
