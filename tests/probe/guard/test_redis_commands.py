from hypothesis import given
from hypothesis import strategies as st

from inspector.probe.guard.redis_commands import describe_writes


def encode_command(*arguments):
    return b"*%d\r\n" % len(arguments) + b"".join(b"$%d\r\n%b\r\n" % (len(each), each) for each in arguments)


@given(st.lists(st.binary() | st.just(encode_command(b"DEL", b"orders"))), st.booleans())
def test_only_command_names_decide(keys, has_write):
    payload = encode_command(b"multi") + encode_command(b"mget", *keys)
    if has_write:
        payload += encode_command(b"rpush", b"audit", b"refund")
    assert describe_writes(payload + encode_command(b"EXEC")) == ("rpush audit refund" if has_write else None)


@given(st.binary(min_size=1))
def test_bytes_that_are_no_command_count_as_a_write(payload):
    assert describe_writes(encode_command(b"GET", b"key") + payload) is not None


def test_a_subcommand_decides_for_a_container_command():
    assert describe_writes(encode_command(b"CONFIG", b"get", b"maxmemory")) is None
    assert describe_writes(encode_command(b"CONFIG", b"SET", b"maxmemory", b"1")) == "CONFIG SET maxmemory 1"
