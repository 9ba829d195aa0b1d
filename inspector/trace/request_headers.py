"""The request headers that a diff compares: all but those that vary between identical requests."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache

from inspector.trace.placeholders import PREFIX

_VARIABLE_VALUE = "(varies)"
_MIN_CREDENTIAL_LENGTH = 16
_MULTIPART_BOUNDARY = re.compile(r';\s*boundary="?([^";]+)"?', re.IGNORECASE)
_DEFAULT_HEADERS = {("accept", "*/*"), ("accept", "application/json")}  # Clients add these by themselves.
_IDEMPOTENCY_KEY = re.compile(r"idempoten|^(?:paypal|repeatability)-request-id$", re.IGNORECASE)


class _Treatment(Enum):
    COMPARE = auto()
    OMIT = auto()
    PRESENCE = auto()  # The value varies, but adding or dropping the header is a difference.
    PRESENCE_IF_OPAQUE = auto()  # The name also occurs with ordinary data, as in `X-Auth: approved`.


# The first pattern that matches the whole name applies.
_TREATMENTS = [
    (treatment, re.compile(pattern, re.VERBOSE))
    for treatment, pattern in [
        (
            _Treatment.OMIT,
            r"""
            # Framing and connection management. The URL holds the host.
              :.* | host | content-length | transfer-encoding | accept-encoding | te | expect
            | (proxy-)?connection | keep-alive
            # Request and trace ids.
            | (.*-)?(request|req|trace|span|correlation|invocation|activity)-?id | traceparent | tracestate
            | baggage | b3 | x-b3-.* | ot-tracer-.* | x-datadog-.* | .*-trace(parent|-context|-bin)?
            | request-context | correlation-context | newrelic | sw8
            # The time of sending.
            | (x-(amz-|ms-|goog-|sdk-|request-|client-)?)?date | (.*-)?timestamp | x-request-(start|time)
            | repeatability-first-sent
            # SDK telemetry and versions. An API version, such as anthropic-version, is compared.
            | (.*-)?user-?agent | x-stainless-.* | x-fern-.* | x-speakeasy-.* | amz-sdk-.* | x-goog-api-client
            | (.*-)?(sdk|client|lib|library|package|runtime)-(version|name|language|info|telemetry)
            # Retry counts.
            | (.*-)?(retry|retries|attempt)(-(count|num|number|attempt))?
            """,
        ),
        (
            _Treatment.COMPARE,
            r".*-(page|next|continuation|cursor|sync|partition|routing|cache|sort)-(token|key)",
        ),
        (
            _Treatment.PRESENCE,
            r"""
            # Signatures and checksums of the body.
              (.*-)?(signature|sig|sign|hmac|nonce|digest)(-(input|v?\d+|sha\d+))? | dpop | content-md5
            | .*-content-sha256 | x-amz-checksum-(crc|sha).*
            # Credentials and sessions: they are renewed, and a frozen replay may run with a dummy key.
            | (proxy-)?authorization | cookie | (.*-)?api-?key | mcp-session-id
            """,
        ),
        (_Treatment.PRESENCE_IF_OPAQUE, r".*(token|secret|password|auth|authorization|credentials?|key)"),
    ]
]


def normalize_headers(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Return the comparable headers, sorted by lower-case name. Repeated headers are joined by commas."""
    normalized: dict[str, str] = {}
    for name, value in headers:
        name, value = name.lower(), value.strip()
        treatment = _get_treatment(name)
        if treatment is _Treatment.OMIT or (name, value) in _DEFAULT_HEADERS:
            continue
        if treatment is _Treatment.PRESENCE or (
            treatment is _Treatment.PRESENCE_IF_OPAQUE and _is_opaque(value)
        ):
            normalized[name] = _VARIABLE_VALUE
            continue
        if name == "content-type":
            value = _MULTIPART_BOUNDARY.sub("", value)
        normalized[name] = f"{normalized[name]}, {value}" if name in normalized else value
    return dict(sorted(normalized.items()))


def get_multipart_boundary(headers: Iterable[tuple[str, str]]) -> str:
    match = _MULTIPART_BOUNDARY.search(dict(headers).get("content-type", ""))
    return match[1] if match else ""


@lru_cache(maxsize=4096)
def is_idempotency_key_name(name: str) -> bool:
    """For the name of a header, an argument or a body field."""
    return bool(_IDEMPOTENCY_KEY.search(name))


@lru_cache(maxsize=1024)
def _get_treatment(name: str) -> _Treatment:
    if is_idempotency_key_name(name):
        return _Treatment.COMPARE
    name = name[:200].replace("_", "-")
    return next(
        (treatment for treatment, pattern in _TREATMENTS if pattern.fullmatch(name)), _Treatment.COMPARE
    )


def _is_opaque(value: str) -> bool:
    return len(value) >= _MIN_CREDENTIAL_LENGTH or PREFIX in value
