"""How far long work has come."""

from collections.abc import Callable

Progress = Callable[[float], None]  # Takes the share that is done. It may raise Cancelled.


def never_back(progress: Progress) -> Progress:
    """So that a step which only wants to pause may report any share."""
    most = 0.0

    def report(share: float) -> None:
        nonlocal most
        progress(most := max(most, share))

    return report
