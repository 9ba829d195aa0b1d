"""Creates the interceptor for the built-in loop's live requests."""

from collections.abc import Callable

import httpx2

from inspector.replay.conducting.stage import Stage
from inspector.replay.loop.destination import REDACTION_VARIABLE

Send = Callable[[httpx2.Request], httpx2.Response]
Interceptor = Callable[[httpx2.Request, Send], httpx2.Response]


def create_interceptor(stage: Stage) -> Interceptor:
    """`stage.profile` is the built-in loop's."""
    from inspector.replay.loop.gateway import ModelGateway  # The detectors are slow to import.

    secrets_only = stage.profile.environment.get(REDACTION_VARIABLE) == "secrets"
    return ModelGateway(stage, secrets_only=secrets_only).forward
