"""A stream can cut a private value in two. Such a text is put back together in its first chunk."""

import copy
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain

from inspector.trace.exact_json import Json, as_text, loads

IsPrivate = Callable[[str], bool]
_Piece = tuple[dict[str, Json], str]

_LINE = re.compile(r"^(?:data: ?)?(\{.*\})(?=\r?$)", re.MULTILINE)
_STREAM_WORDS = ('"delta"', '"candidates"', '"done"', '"logprob"', '"token"', '"chunk')
_CHUNK_KEYS = frozenset({"delta", "choices", "candidates", "done", "token", "kwargs", "chunk"})
_ONLY_IN_STREAMS = frozenset({"delta", "candidates", "token", "chunk"})
_TEXT_KEYS = frozenset(
    """arguments chunk content delta input partial_json reasoning reasoning_content refusal response text
    thinking token transcript""".split()  # noqa: SIM905
)
_LANE_KEYS = ("type", "index", "item_id", "output_index", "content_index", "summary_index", "thought")
# Fields that hold a text as a list of pieces.
PIECE_LISTS = frozenset({"chunks", "deltas", "tokens", "stream"})


def gather_pieces(pieces: list[str], is_private: IsPrivate) -> list[str]:
    whole = "".join(pieces)
    return [whole, *[""] * (len(pieces) - 1)] if len(pieces) > 1 and is_private(whole) else pieces


def gather_list(items: list[Json], is_private: IsPrivate) -> list[Json]:
    """For chunks that have been decoded. They are left as they are; a change gives a copy."""
    if _CHUNK_KEYS.isdisjoint(chain.from_iterable(filter(dict.__instancecheck__, items))):
        return items
    gathered = copy.deepcopy(items)
    return gathered if _gather(gathered, is_private, streamed=False) else items


def gather_text(text: str, is_private: IsPrivate) -> str:
    """For server-sent events, JSON lines, and a JSON document that holds chunks."""
    is_events = text.startswith("data:") or "\ndata:" in text
    if not is_events and not any(word in text for word in _STREAM_WORDS):
        return text
    with suppress(ValueError):
        document = loads(text)
        return as_text(document) if _gather([document], is_private, streamed=False) else text
    chunks: dict[int, Json] = {}
    for line in _LINE.finditer(text):
        with suppress(ValueError):
            chunks[line.start()] = loads(line[1])
    if not _gather(list(chunks.values()), is_private, streamed=is_events):
        return text

    def respell(line: re.Match[str]) -> str:
        return line[0].removesuffix(line[1]) + as_text(chunks.get(line.start(), line[1]))

    return _LINE.sub(respell, text)


def _gather(chunks: list[Json], is_private: IsPrivate, *, streamed: bool) -> bool:
    lanes: dict[tuple[str, ...], list[_Piece]] = defaultdict(list)
    for lane, piece in _pieces(chunks, (), streamed):
        lanes[lane].append(piece)
    changed = False
    for pieces in lanes.values():
        texts = [holder[key] for holder, key in pieces]
        if (gathered := gather_pieces(texts, is_private)) is not texts:
            changed = True
            for (holder, key), text in zip(pieces, gathered, strict=True):
                holder[key] = text
                if "logprob" in holder:  # These spell the token again.
                    holder.update(bytes=None, top_logprobs=[])
    return changed


def _pieces(value: Json, lane: tuple[str, ...], streamed: bool) -> Iterator[tuple[tuple[str, ...], _Piece]]:
    """A lane is one text: the same field of the same choice, block or tool call."""
    if isinstance(value, list):
        for item in value:
            yield from _pieces(item, lane, streamed)
    elif isinstance(value, dict):
        # A tool call's first chunk names its type, and the others do not.
        lane += tuple(str(value[key]) for key in _LANE_KEYS[("function" in value) :] if value.get(key))
        for key, item in value.items():
            is_piece = streamed or key in _ONLY_IN_STREAMS or "done" in value
            if isinstance(item, str):
                if item and is_piece and key in _TEXT_KEYS:
                    yield (*lane, key), (value, key)
            elif key != "top_logprobs":
                yield from _pieces(item, (*lane, key), is_piece)
