"""Converts between HTTP messages as they are transmitted and the decoded `Exchange` that is recorded."""

from contextlib import suppress
from http import HTTPStatus
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from inspector.probe.http.wire import RequestParser
from inspector.replay.process import Message
from inspector.replay.questions import Ending, Stop
from inspector.trace.content_coding import (
    MAX_BODY_SIZE,
    BodyTooLargeError,
    decode_body,
    decrypt_body,
    encode_body,
    encrypt_body,
    get_content_encoding,
)
from inspector.trace.events import Exchange, WireFormat
from inspector.trace.placeholders import may_hold_placeholder
from inspector.trace.secrets import SecretMasker

if TYPE_CHECKING:
    import httpcore2

Headers = list[tuple[str, str]]

_REASONS = {status.value: status.phrase for status in HTTPStatus}
_FRAMING_HEADERS = ("content-length", "content-encoding", "transfer-encoding")
# Clients verify the body against these. They are matched as prefixes of the name.
_CHECKSUM_HEADERS = (
    "content-md5",
    "content-digest",
    "repr-digest",
    "digest",
    "x-amz-checksum-",
    "x-amz-crc32",
    "x-goog-hash",
)
_METADATA_SIZE = 1 << 10  # A gzip header may start with a file name and a comment in plain text.


class WireResponse(NamedTuple):
    head: Message  # The probe's `respond` message.
    body: bytes


def decode_request_body(body: bytes, headers: Headers) -> bytes:
    """Return `body` decompressed, or unchanged if it cannot be decompressed completely."""
    if body and (content_encoding := get_content_encoding(headers)):
        encoded = body
        if content_encoding.endswith(",aws-chunked"):  # S3's framing around a compressed upload.
            encoded, content_encoding = _remove_chunk_framing(body), content_encoding.rpartition(",")[0]
        with suppress(BodyTooLargeError):
            if (decoded := decode_body(encoded, content_encoding)).is_complete:
                return decoded.data
    return body


def encode_request_body(body: bytes, headers: Headers) -> bytes:
    """Compress an edited `body` as the request's Content-Encoding declares."""
    with suppress(ValueError):
        return encode_body(body, get_content_encoding(headers))
    return body


def store_response_head(exchange: Exchange, response: "httpcore2.Response") -> None:
    names = b" ".join([name for name, _ in response.headers])
    exchange.status = response.status
    exchange.response_headers = [
        (name.lower().decode("latin-1"), value.decode("latin-1")) for name, value in response.headers
    ]
    exchange.wire = WireFormat(
        version=response.extensions["http_version"].decode(),
        reason=response.extensions["reason_phrase"].decode("latin-1"),
        header_names="" if names.islower() else names.decode("latin-1"),
    )


def add_response_body(exchange: Exchange, body: bytes | None, masker: SecretMasker) -> Exchange:
    """Return `exchange` with the transmitted `body` as decoded text. `body` is None if it is too large."""
    if (wire := exchange.wire) is None:
        return exchange
    if body and (content_encoding := get_content_encoding(exchange.response_headers)):
        try:
            decoded = decode_body(body, content_encoding)
        except BodyTooLargeError:
            body = None
        else:
            if decoded.is_complete or not _is_utf8(body):  # Otherwise it is plain text with a wrong header.
                has_secret = _has_secret(body[:_METADATA_SIZE] if decoded.is_complete else body, masker)
                return replace(
                    exchange,
                    response=decoded.data.decode(errors="surrogateescape"),
                    wire=replace(wire, content_encoding=content_encoding, partial=not decoded.is_valid),
                    encoded_response="" if has_secret else encrypt_body(body, decoded.data),
                )
    if body is None:
        return replace(exchange, wire=replace(wire, partial=True))
    return replace(exchange, response=body.decode(errors="surrogateescape"))


def get_body_length(exchange: Exchange) -> int | None:
    """Return the body length that the response declares, or None if it is chunked or ends at disconnect."""
    if not _may_have_body(exchange):
        return 0
    headers = dict(exchange.response_headers)
    length = headers.get("content-length", "")
    is_declared = length.isdecimal() and len(length) <= 20 and "transfer-encoding" not in headers
    return int(length) if is_declared else None


def build_head(exchange: Exchange, headers: Headers | None = None) -> Message:
    """Return the probe's `respond` message. `headers` replace the recorded ones and have their final case."""
    wire = exchange.wire or WireFormat(reason=_REASONS.get(exchange.status, "Unknown"))
    headers = _restore_header_case(exchange) if headers is None else headers
    return {
        "do": "respond",
        "version": wire.version,
        "status": exchange.status,
        "reason": wire.reason,
        "headers": headers,
        "chunked": _may_have_body(exchange) and any(n.lower() == "transfer-encoding" for n, _ in headers),
    }


def build_frozen_response(exchange: Exchange, *, is_truncated: bool) -> WireResponse:
    """Rebuild the transmitted response. Raise Stop if the recording lacks its body."""
    body = exchange.response.encode(errors="surrogateescape")
    if (wire := exchange.wire) is None:
        return _build_uncompressed_response(exchange, body, is_truncated)
    headers = _restore_header_case(exchange)
    if not _may_have_body(exchange):
        return WireResponse(build_head(exchange, headers), b"")
    body, is_verbatim = _restore_body(exchange, wire, body)
    declared_length = get_body_length(exchange)
    if declared_length is not None and not (is_truncated and declared_length > len(body)):
        is_verbatim = is_verbatim and declared_length == len(body)
        length = str(len(body) + 1 if is_truncated else len(body))
        if is_truncated or not is_verbatim:
            headers = [(n, length if n.lower() == "content-length" else value) for n, value in headers]
    head = build_head(exchange, headers if is_verbatim else _remove_checksums(headers))
    return WireResponse(head | {"chunk_sizes": wire.chunk_sizes}, body)


def _build_uncompressed_response(exchange: Exchange, body: bytes, is_truncated: bool) -> WireResponse:
    """Frame a response that was imported, synthesized or recorded without its wire format."""
    headers = exchange.response_headers
    if not _may_have_body(exchange):
        return WireResponse(build_head(exchange, headers), b"")
    if may_hold_placeholder(body) or get_content_encoding(headers):
        headers = _remove_checksums(headers)
    framing = ("transfer-encoding", "chunked") if is_truncated else ("content-length", str(len(body)))
    headers = [header for header in headers if header[0] not in _FRAMING_HEADERS]
    return WireResponse(build_head(exchange, [*headers, framing]), body)


def _restore_body(exchange: Exchange, wire: WireFormat, decoded: bytes) -> tuple[bytes, bool]:
    """Return (the body to transmit, whether it is the body that was received)."""
    with suppress(ValueError):
        if exchange.encoded_response:
            original = decrypt_body(exchange.encoded_response, decoded)
            # A trace is untrusted: the agent must get the text that was displayed and checked for tool calls.
            if decode_body(original, wire.content_encoding, len(decoded)).data == decoded:
                return original, True
        if not wire.partial and not wire.content_encoding:
            return decoded, not may_hold_placeholder(decoded)
    with suppress(ValueError):
        if not wire.partial:
            return encode_body(decoded, wire.content_encoding), False
    cause = (
        f"could not be decoded as {wire.content_encoding}, and masking or redaction removed its bytes"
        if wire.content_encoding
        else f"was larger than {MAX_BODY_SIZE >> 20} MB"
    )
    raise Stop(Ending.MISSED, f"The recording lacks the body of this {exchange.method} response: it {cause}.")


def _restore_header_case(exchange: Exchange) -> Headers:
    headers = exchange.response_headers
    names = exchange.wire.header_names.split() if exchange.wire else []
    if len(names) != len(headers):
        return headers
    return [
        (original if original.lower() == name else name, value)
        for original, (name, value) in zip(names, headers, strict=True)
    ]


def _remove_chunk_framing(body: bytes) -> bytes:
    parser = RequestParser()
    with suppress(ValueError):
        parser.feed(b"PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n" + body)
    return parser.get_body() if parser.is_complete else body


def _remove_checksums(headers: Headers) -> Headers:
    return [header for header in headers if not header[0].lower().startswith(_CHECKSUM_HEADERS)]


def _may_have_body(exchange: Exchange) -> bool:
    return exchange.method != "HEAD" and exchange.status not in (204, 304)


def _has_secret(data: bytes, masker: SecretMasker) -> bool:
    return masker.may_hold_secret(data) and masker.mask_text(text := data.decode("latin-1")) != text


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True
