"""Bytes as text."""

import re

_FROM_NON_ASCII_TO_END_OF_RECORD = re.compile(r"[\x80-\xff][^\r\n}]*")


def text_of(data: bytes) -> str:
    """Record by record, so that one with a damaged byte does not decide how its neighbours are read."""
    from ftfy import guess_bytes  # Late: well-formed JSON never comes here.

    # With a line break first, it is taken for UTF-8 or Windows' code page, and never for UTF-16 or Mac Roman.
    return _FROM_NON_ASCII_TO_END_OF_RECORD.sub(
        lambda part: guess_bytes(b"\n" + part[0].encode("latin-1"))[0][1:], data.decode("latin-1")
    )
