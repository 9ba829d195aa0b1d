"""Recorded HTTP traffic as a run: model calls, the turns and tool calls between them, and other requests."""

import hashlib
import io
import zlib
from collections.abc import Iterable
from contextlib import suppress
from copy import copy

import brotli
import zstandard

from inspector.formats.format import RunWriter
from inspector.formats.logs.dialogue import Dialogue, Story
from inspector.formats.logs.documents import write_runs
from inspector.providers.exchanges import dialect_of, read_call, read_failure
from inspector.trace.endpoints import endpoint_name
from inspector.trace.events import Event, Exchange, Failure, Kind, Mark, Status
from inspector.trace.exact_json import Json, dumps, loads
from inspector.trace.messages import Message
from inspector.trace.runs import Context, RunHeader
from inspector.trace.storage_masker import StorageMasker

LARGEST_BODY = 256 * 2**20
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def body_text(data: bytes, headers: list[tuple[str, str]]) -> str:
    """Recorders differ in whether they undo the content encoding, and keep its header either way."""
    encoding = dict(headers).get("content-encoding", "")
    with suppress(zlib.error, brotli.error, zstandard.ZstdError):
        if data.startswith(b"\x1f\x8b") or encoding == "deflate":
            data = zlib.decompressobj(wbits=47).decompress(data, LARGEST_BODY)
        elif data.startswith(_ZSTD_MAGIC):
            data = zstandard.ZstdDecompressor().stream_reader(io.BytesIO(data)).read(LARGEST_BODY)
        elif encoding == "br":
            data = brotli.Decompressor().process(data, output_buffer_limit=LARGEST_BODY) or data
    if len(data) >= LARGEST_BODY:
        raise ValueError(f"its body unpacks to more than {LARGEST_BODY >> 20} MB")
    return data.decode(errors="surrogateescape")


def request_body(text: str) -> Json:
    with suppress(ValueError):
        if isinstance(body := loads(text), dict | list):
            return body
    return text or None


def exchange_event(exchange: Exchange, raw: Json, start: int | None = None, end: int | None = None) -> Event:
    """`raw` must lack the headers and bodies, which the masker can read only in an exchange."""
    return Event(kind=Kind.HTTP, name="", exchange=exchange, start=start, end=end, raw=raw)


def write_traffic(events: Iterable[Event], out: RunWriter, name: str = "") -> None:
    masker = StorageMasker()
    masked: list[tuple[Event, int]] = []
    identity = hashlib.sha256()
    for event in events:
        identity.update(dumps([event.start, event.exchange and event.exchange.response]))
        masked.append((masker.mask_event(event), len(masker)))
    dialogue = Dialogue(Story())
    for event, known in masked:  # A secret that was found late may stand in an earlier request too.
        _add(dialogue, event if known == len(masker) else masker.mask_event(event))
    header = RunHeader(id=identity.hexdigest()[:16], name="" if dialogue.story.request else name)
    write_runs([(header, dialogue.story, Context(attachments=masker.build_attachments()))], out)


def _add(dialogue: Dialogue, event: Event) -> None:
    exchange = event.exchange
    assert exchange
    if dialect_of(exchange.method, exchange.url, exchange.body):
        event.call = read_call(exchange)
        event.kind, event.name, event.error = Kind.MODEL, event.call.model or "model", read_failure(exchange)
        _catch_up(dialogue, event.call.messages, event.start)
        if event.call.finish == "cut":
            event.error = event.error or Failure("The response broke off before its end.")
    else:
        event.name = endpoint_name(exchange.method, exchange.url)
        event.error = read_failure(exchange) if exchange.status >= 400 else None
    if not exchange.status:
        event.error = Failure("No response came.")
    event.status = Status.ERROR if event.error else Status.OK
    dialogue.add(event)
    if event.call and event.call.reply and not event.error:
        dialogue.expect(event.call.reply.parts, event.end, Mark.INFERRED)


def _catch_up(dialogue: Dialogue, messages: list[Message], at: int | None) -> None:
    """Tool results and user turns show only in the next request, after the last reply that it holds."""
    if messages == dialogue.history:  # A retry.
        return
    replied = max(
        (place for place, message in enumerate(messages) if message.role == "assistant"), default=-1
    )
    for message in messages[replied + 1 :]:
        if message.role == "user":
            dialogue.tell(message, at)
        for result in message.tool_results:
            if dialogue.awaits(result):
                dialogue.answer(copy(result), at)
    dialogue.history = list(messages)
