"""Classification of Redis commands, from their RESP encoding."""

from __future__ import annotations

from collections.abc import Iterator

# Commands that change no data: those that Redis flags `readonly`, and those that only affect the session.
_READ_COMMANDS = frozenset(
    """ASKING AUTH BITCOUNT BITFIELD_RO BITPOS COMMAND DBSIZE DISCARD DUMP ECHO EVALSHA_RO EVAL_RO EXEC
    EXISTS EXPIRETIME FCALL_RO GEODIST GEOHASH GEOPOS GEORADIUSBYMEMBER_RO GEORADIUS_RO GEOSEARCH GET
    GETBIT GETRANGE HELLO HEXISTS HEXPIRETIME HGET HGETALL HKEYS HLEN HMGET HPEXPIRETIME HPTTL
    HRANDFIELD HSCAN HSTRLEN HTTL HVALS INFO KEYS LASTSAVE LCS LINDEX LLEN LPOS LRANGE MGET MULTI OBJECT
    PEXPIRETIME PFCOUNT PING PSUBSCRIBE PTTL PUBSUB PUNSUBSCRIBE QUIT RANDOMKEY READONLY READWRITE RESET
    ROLE SCAN SCARD SDIFF SELECT SINTER SINTERCARD SISMEMBER SMEMBERS SMISMEMBER SORT_RO SRANDMEMBER
    SSCAN SSUBSCRIBE STRLEN SUBSCRIBE SUBSTR SUNION SUNSUBSCRIBE TIME TTL TYPE UNSUBSCRIBE UNWATCH WAIT
    WATCH XINFO XLEN XPENDING XRANGE XREAD XREVRANGE ZCARD ZCOUNT ZDIFF ZINTER ZINTERCARD ZLEXCOUNT
    ZMSCORE ZRANDMEMBER ZRANGE ZRANGEBYLEX ZRANGEBYSCORE ZRANK ZREVRANGE ZREVRANGEBYLEX ZREVRANGEBYSCORE
    ZREVRANK ZSCAN ZSCORE ZUNION FT._LIST FT.AGGREGATE FT.EXPLAIN FT.HYBRID FT.INFO FT.SEARCH
    JSON.ARRINDEX JSON.ARRLEN JSON.GET JSON.MGET JSON.OBJKEYS JSON.OBJLEN JSON.STRLEN JSON.TYPE TS.GET
    TS.INFO TS.MGET TS.MRANGE TS.RANGE TS.REVRANGE VCARD VDIM VEMB VGETATTR VINFO VSIM""".split()  # noqa: SIM905
)
_READ_SUBCOMMANDS = {
    "CLIENT": "CACHING GETNAME ID INFO LIST MAINT_NOTIFICATIONS SETINFO SETNAME TRACKING",
    "CLUSTER": "INFO KEYSLOT MYID NODES SHARDS SLOTS",
    "CONFIG": "GET",
    "MEMORY": "STATS USAGE",
    "MODULE": "LIST",
    "SCRIPT": "EXISTS LOAD",
    "SENTINEL": "GET-MASTER-ADDR-BY-NAME MASTER MASTERS REPLICAS SENTINELS SLAVES",
}
_MAX_ARGUMENT_LENGTH = 1000


def describe_writes(payload: bytes) -> str | None:
    """Return the commands in `payload` that may write, one a line, or None if all of them are reads."""
    try:
        writes = [" ".join(command) for command in _parse_commands(payload) if not _is_read(command)]
    except (ValueError, IndexError):
        return "a Redis command that is not in RESP encoding"
    return "\n".join(writes) or None


def _is_read(command: list[str]) -> bool:
    name = command[0].upper()
    if name in _READ_SUBCOMMANDS:
        return len(command) > 1 and command[1].upper() in _READ_SUBCOMMANDS[name].split()
    return name in _READ_COMMANDS


def _parse_commands(payload: bytes) -> Iterator[list[str]]:
    """Yield each command's arguments. Raises ValueError unless `payload` is RESP arrays of bulk strings."""
    offset = 0
    while offset < len(payload):
        argument_count, offset = _parse_length(payload, offset, b"*")
        command = []
        for _ in range(argument_count):
            length, offset = _parse_length(payload, offset, b"$")
            command.append(
                payload[offset : offset + min(length, _MAX_ARGUMENT_LENGTH)].decode(errors="replace")
            )
            offset += length + 2
        yield command


def _parse_length(payload: bytes, offset: int, prefix: bytes) -> tuple[int, int]:
    """Return the number in the line at `offset`, and the offset of the next line."""
    end = payload.index(b"\r\n", offset)
    if payload[offset : offset + 1] != prefix or not payload[offset + 1 : end].isdigit():
        raise ValueError(f"Expected {prefix!r} and a length at offset {offset}.")
    return int(payload[offset + 1 : end]), end + 2
