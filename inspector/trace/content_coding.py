"""HTTP content codings (gzip, deflate, br, zstd): bounded decompression and compression."""

import base64
import hashlib
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import brotli
import numpy as np
import zstandard

MAX_BODY_SIZE = 256 << 20
_BLOCK_SIZE = 1 << 14
# zstandard's decompressobj has no output limit. An input block of this size expands to 32 MB at most.
_ZSTD_BLOCK_SIZE = 1 << 10
_GZIP_WBITS = 31
_DECODE_ERRORS = (zlib.error, brotli.error, zstandard.ZstdError)


class BodyTooLargeError(ValueError):
    """A body decompresses to more than the size limit."""


class DecodedBody(NamedTuple):
    data: bytes
    is_valid: bool  # False for an unknown coding or corrupt input. `data` is then the decodable prefix.
    is_complete: bool  # False if the input is invalid or ends before the end of the compressed stream.


class _BrotliDecompressor:
    """Adapts brotli to the interface of `zlib.decompressobj`."""

    unused_data = b""

    def __init__(self, max_size: int) -> None:
        self._decompressor, self._max_size = brotli.Decompressor(), max_size

    @property
    def eof(self) -> bool:
        return bool(self._decompressor.is_finished())

    def decompress(self, data: bytes) -> bytes:
        output = bytearray(self._decompressor.process(data, output_buffer_limit=1 << 20))
        while len(output) <= self._max_size and not self.eof:
            if not (pending := self._decompressor.process(b"", output_buffer_limit=1 << 20)):
                break
            output += pending
        return bytes(output)


def get_content_encoding(headers: Iterable[tuple[str, str]]) -> str:
    """Return the codings of all Content-Encoding headers, comma-separated. Names must be lower case."""
    values = [value for name, value in headers if name == "content-encoding"]
    if not values:
        return ""
    codings = (coding.strip() for coding in ",".join(values).lower().split(","))
    return ",".join(coding for coding in codings if coding not in ("", "identity"))


def decode_body(data: bytes, content_encoding: str, max_size: int = MAX_BODY_SIZE) -> DecodedBody:
    """Remove the codings in `content_encoding`. Raise BodyTooLargeError if output exceeds `max_size`."""
    codings = content_encoding.split(",")
    if len(codings) > 5 or not _COMPRESSORS.keys() >= set(codings):  # urllib3 also allows five.
        return DecodedBody(b"", False, False)
    is_valid = is_complete = True
    for coding in reversed(codings):
        decoded = _decompress(data, coding, max_size)
        data = decoded.data
        is_valid, is_complete = is_valid and decoded.is_valid, is_complete and decoded.is_complete
    return DecodedBody(data, is_valid, is_complete)


def encode_body(data: bytes, content_encoding: str) -> bytes:
    """Apply the codings in `content_encoding`. Raise ValueError for an unknown coding."""
    for coding in content_encoding.split(","):
        if coding not in _COMPRESSORS:
            raise ValueError(f"Unsupported content coding {coding!r}.")
        data = _COMPRESSORS[coding](data)
    return data


def encrypt_body(encoded: bytes, decoded: bytes) -> str:
    """Return `encoded` in base64, encrypted with a key that is derived from `decoded`.

    Masking and redaction cannot search compressed bytes. Once either changes the stored decoded text, the key
    is lost, so a copy of the compressed bytes cannot reveal the removed value.
    """
    return base64.b64encode(_apply_keystream(encoded, decoded)).decode()


def decrypt_body(encrypted: str, decoded: bytes) -> bytes:
    """Invert `encrypt_body`. Raise ValueError if `encrypted` is not base64."""
    return _apply_keystream(base64.b64decode(encrypted), decoded)


def _apply_keystream(data: bytes, key: bytes) -> bytes:
    keystream = hashlib.shake_256(key).digest(len(data))
    return (np.frombuffer(data, np.uint8) ^ np.frombuffer(keystream, np.uint8)).tobytes()


def _create_decompressor(coding: str, data: bytes, max_size: int) -> Any:
    if coding == "br":
        return _BrotliDecompressor(max_size)
    if coding == "zstd":
        return zstandard.ZstdDecompressor().decompressobj()
    if coding == "deflate":  # Some servers omit the zlib header, and clients accept that.
        has_header = len(data) > 1 and data[0] & 0x0F == 8 and int.from_bytes(data[:2]) % 31 == 0
        return zlib.decompressobj(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
    return zlib.decompressobj(_GZIP_WBITS)


def _decompress(data: bytes, coding: str, max_size: int, error_offset: int | None = None) -> DecodedBody:
    """Decompress every concatenated gzip member or zstd frame of `data`.

    A decompressor discards the output of the block in which it fails, so a second pass reads the block at
    `error_offset` byte by byte.
    """
    output, decompressor = bytearray(), _create_decompressor(coding, data, max_size)
    block_size = _ZSTD_BLOCK_SIZE if coding == "zstd" else _BLOCK_SIZE
    for offset, block in _split_blocks(data, block_size, error_offset):
        try:
            while block:
                if decompressor.eof:
                    decompressor = _create_decompressor(coding, block, max_size)
                output += decompressor.decompress(block)
                block = decompressor.unused_data if decompressor.eof else b""
                if len(output) > max_size:
                    raise BodyTooLargeError(f"The body decompresses to more than {max_size >> 20} MB.")
        except _DECODE_ERRORS:
            if error_offset is None:
                output.clear()
                return _decompress(data, coding, max_size, offset)
            return DecodedBody(bytes(output), False, False)
    return DecodedBody(bytes(output), True, bool(decompressor.eof))


def _split_blocks(data: bytes, block_size: int, bytewise_offset: int | None) -> Iterator[tuple[int, bytes]]:
    for offset in range(0, len(data), block_size):
        block = data[offset : offset + block_size]
        if offset == bytewise_offset:
            yield from ((offset + index, block[index : index + 1]) for index in range(len(block)))
        else:
            yield offset, block


_COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    "gzip": lambda data: zlib.compress(data, wbits=_GZIP_WBITS),
    "x-gzip": lambda data: zlib.compress(data, wbits=_GZIP_WBITS),
    "deflate": zlib.compress,
    "br": lambda data: brotli.compress(data, quality=4),
    "zstd": zstandard.compress,
}
