from hypothesis import given
from hypothesis import strategies as st

from inspector.probe.http.wire import RequestParser


@given(
    st.lists(st.binary(min_size=1) | st.just(b"0\r\n\r\n")),
    st.sampled_from([[], ["X-Checksum: 1", "X-Other: 2"]]),
    st.integers(1, 40),
)
def test_a_chunked_request_completes_at_its_last_byte_however_it_is_split(chunks, trailers, write_size):
    data = b"PUT /a/../%2f HTTP/1.1\r\nx-A:  b \r\nTransfer-Encoding: chunked\r\n\r\n"
    data += b"".join(b"%X\r\n%b\r\n" % (len(chunk), chunk) for chunk in chunks)
    data += "\r\n".join(["0", *trailers, "", ""]).encode()
    parser = RequestParser()
    for offset in range(0, len(data), write_size):
        assert not parser.is_complete
        parser.feed(data[offset : offset + write_size])
    request = parser.request
    assert (parser.is_complete, parser.get_body()) == (True, b"".join(chunks))
    assert (request["chunk_sizes"], request.get("trailers", [])) == (list(map(len, chunks)), trailers)
    assert (request["target"], request["headers"][0]) == ("/a/../%2f", ["x-A", " b "])
