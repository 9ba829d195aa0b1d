"""Lets long work deep inside a source give way to the window, and be called off."""

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")

# Set by whoever runs the work, on the work's own thread. It may raise Cancelled.
on_pause: ContextVar[Callable[[], None]] = ContextVar("on_pause", default=lambda: None)


def pause() -> None:
    on_pause.get()()


def pausing(items: Iterable[Item]) -> Iterator[Item]:
    for item in items:
        pause()
        yield item
