"""Redacts the built-in loop's requests as they leave this process, and restores the values in the replies.

The plan's edits have been applied by then, so they are redacted too. The loop, the matcher and the stored
replay see only real values, so tool calls match the recording and the diff is exact.
"""

from collections.abc import Callable
from contextlib import closing
from functools import cached_property

import httpx2
from msgspec.structs import replace

from inspector.providers.exchanges import Dialect, dialect_of, read_call, read_request, write_response
from inspector.providers.requests import write_request
from inspector.replay.conducting.stage import Stage
from inspector.replay.loop.pseudonymizer import Pseudonymizer
from inspector.replay.questions import Ending, Stop
from inspector.trace.events import Exchange
from inspector.trace.exact_json import dumps, loads
from inspector.trace.placeholders import PREFIX
from inspector.trace.redaction.rules import load_rules

REDACTION_NOTICE = (
    "The model was sent placeholders for private values, which can change its answers. "
    "This replay shows the real values."
)
_BODY_HEADERS = ("content-length", "content-encoding", "transfer-encoding")


class ModelGateway:
    """Not thread-safe: the loop makes one request at a time."""

    def __init__(self, stage: Stage, *, secrets_only: bool) -> None:
        self._stage, self._secrets_only = stage, secrets_only

    def forward(
        self, request: httpx2.Request, send: Callable[[httpx2.Request], httpx2.Response]
    ) -> httpx2.Response:
        exchange = Exchange(method=request.method, url=str(request.url), body=loads(request.read()))
        call = read_request(exchange)
        redacted = self._pseudonymizer.redact_request(call)
        self._raise_if_stopped()
        if redacted != call:
            self._stage.add_notice(REDACTION_NOTICE)
        dialect = dialect_of(exchange.method, exchange.url, exchange.body) or Dialect.CHAT
        redacted_request = httpx2.Request(
            request.method,
            request.url,
            headers=_drop_body_headers(request.headers),
            content=dumps(write_request(dialect, redacted)),
            extensions=request.extensions,
        )
        with closing(send(redacted_request)) as response:
            response.request = redacted_request
            body = response.read()
        exchange = replace(exchange, status=response.status_code, response=body.decode(errors="replace"))
        if PREFIX in exchange.response.upper() and (answered := read_call(exchange)).reply:
            restored = replace(answered, reply=self._pseudonymizer.restore_reply(answered.reply))
            body = write_response(exchange, restored).response.encode(errors="replace")
        headers = [*_drop_body_headers(response.headers), ("content-length", str(len(body)))]
        return httpx2.Response(response.status_code, headers=headers, stream=httpx2.ByteStream(body))

    @cached_property
    def _pseudonymizer(self) -> Pseudonymizer:
        runs = [self._stage.tape.run] if self._stage.tape else []
        return Pseudonymizer(runs, None if self._secrets_only else load_rules(), self._raise_if_stopped)

    def _raise_if_stopped(self) -> None:
        if self._stage.over.is_set():
            raise Stop(Ending.CANCELLED, "It was cancelled.")


def _drop_body_headers(headers: httpx2.Headers) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers.multi_items() if name not in _BODY_HEADERS]
