import gzip
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.trace.content_coding import (
    BodyTooLargeError,
    decode_body,
    decrypt_body,
    encode_body,
    encrypt_body,
)

CODINGS = ["gzip", "deflate", "br", "zstd"]


@given(st.binary(), st.integers(1, 50_000), st.lists(st.sampled_from(CODINGS), min_size=1, max_size=2))
def test_decoding_inverts_encoding(unit, count, codings):
    data, content_encoding = unit * count, ",".join(codings)
    assert decode_body(encode_body(data, content_encoding), content_encoding) == (data, True, True)


@given(st.binary(min_size=1), st.sampled_from(CODINGS), st.integers(1, 20))
def test_truncated_input_gives_a_prefix_and_is_not_complete(data, coding, removed_count):
    decoded = decode_body(encode_body(data, coding)[:-removed_count], coding)
    assert data.startswith(decoded.data) and not decoded.is_complete


@given(st.binary(), st.sampled_from([*CODINGS, "unknown", ""]))
def test_arbitrary_input_is_never_both_invalid_and_complete(data, coding):
    decoded = decode_body(data, coding)
    assert decoded.is_valid or not decoded.is_complete


@pytest.mark.parametrize("coding", CODINGS)
def test_data_before_trailing_garbage_is_decoded(coding):
    assert decode_body(encode_body(b"text", coding) + b"\xff" * 9, coding) == (b"text", False, False)


@pytest.mark.parametrize("coding", CODINGS)
def test_decompression_memory_is_bounded(coding):
    encoded = encode_body(bytes(120 << 20), coding)
    tracemalloc.start()
    try:
        with pytest.raises(BodyTooLargeError):
            decode_body(encoded, coding, max_size=1 << 20)
        assert tracemalloc.get_traced_memory()[1] < 80 << 20
    finally:
        tracemalloc.stop()


def test_encrypted_bytes_need_the_exact_decoded_text():
    encoded = gzip.compress(b"card 4111")
    encrypted = encrypt_body(encoded, b"card 4111")
    assert decrypt_body(encrypted, b"card 4111") == encoded
    assert decode_body(decrypt_body(encrypted, b"card REDACTED"), "gzip") == (b"", False, False)
