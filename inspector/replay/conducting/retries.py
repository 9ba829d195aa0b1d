"""Marks a call that repeats a failed one, with the same URL and body or the same arguments."""

from inspector.trace.equality import hash_value
from inspector.trace.events import Event, Mark, Status


class Retries:
    def __init__(self) -> None:
        self._failed: dict[tuple[int, str], set[int]] = {}  # Request hashes, by parent row and name.

    def beginning(self, event: Event) -> None:
        failed = self._failed.get((event.parent, event.name))
        if failed and _hash_request(event) in failed:
            event.marks |= Mark.RETRY.value

    def ended(self, event: Event) -> None:
        if event.status is Status.ERROR:
            self._failed.setdefault((event.parent, event.name), set()).add(_hash_request(event))
        elif failed := self._failed.get((event.parent, event.name)):
            failed.discard(_hash_request(event))


def _hash_request(event: Event) -> int:
    return hash_value([event.exchange.url, event.exchange.body] if event.exchange else event.input)
