"""Settings, token counts and finish reasons under one set of names."""

import re
from collections.abc import Mapping
from functools import lru_cache

from inspector.providers.fields import Object, as_dict, as_int, as_str, first
from inspector.trace.exact_json import Json, unwrap
from inspector.trace.messages import Choice, Message, Usage

_NOT_SETTINGS = frozenset(
    """messages input contents system instructions system_instruction model model_name model_id tools
    functions stream stream_options anthropic_version mcp_servers""".split()  # noqa: SIM905
)
_GROUPS = ("generation_config", "inference_config", "config")
_SETTING_NAMES = {
    "max_completion_tokens": "max_tokens",
    "max_output_tokens": "max_tokens",
    "max_new_tokens": "max_tokens",
    "stop_sequences": "stop",
    "stop_seqs": "stop",
    "candidate_count": "n",
    "choice.count": "n",
}
_FINISHES = {
    word: finish
    for finish, words in {
        "stop": "stop end_turn stop_sequence completed eos",
        "tool_calls": "tool_calls tool_call tool_use function_call",
        "length": "length max_tokens max_output_tokens model_length model_context_window_exceeded",
        "filtered": "content_filter content_filtered refusal safety recitation blocklist prohibited_content",
    }.items()
    for word in words.split()
}
# Words that `_FINISHES` merges with another word of the same provider.
_FINISH_DETAILS = frozenset(
    """stop_sequence model_length model_context_window_exceeded recitation blocklist
    prohibited_content""".split()  # noqa: SIM905
)
_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])")


@lru_cache(maxsize=1024)
def snake_case(name: str) -> str:
    return _CAPITAL.sub("_", name).lower()


def read_settings(values: Json) -> Object:
    settings: Object = {}
    pending = [as_dict(unwrap(values))]
    while pending:
        for key, value in pending.pop().items():
            name = snake_case(key)
            if name in _GROUPS and isinstance(value, dict):
                pending.append(value)
            elif value is not None and name not in _NOT_SETTINGS:
                settings[_SETTING_NAMES.get(name, name)] = value
    return settings


def read_finish(word: Json) -> str:
    plain = _normalize_finish_word(word)
    return _FINISHES.get(plain, plain)


def read_choice(reply: Message, finish_word: Json) -> Choice:
    """Pair `reply` with its normalized finish reason."""
    word = _normalize_finish_word(finish_word)
    finish = _FINISHES.get(word, word)
    if finish == "stop" and any(not call.hosted for call in reply.tool_calls):
        return Choice(reply, "tool_calls", "stop" if finish_word == "stop" else "")
    return Choice(reply, finish, word if word in _FINISH_DETAILS else "")


def _normalize_finish_word(word: Json) -> str:
    return as_str(word).lower().replace("-", "_").removeprefix("finishreason.")


def read_usage(value: Json) -> Usage:
    counts = {snake_case(key): count for key, count in as_dict(unwrap(value)).items()}
    sent = _count(counts, "prompt_tokens", "input_tokens", "prompt_token_count", "input", "prompt")
    received = _count(
        counts, "completion_tokens", "output_tokens", "candidates_token_count", "output", "completion"
    )
    details = as_dict(first(counts, "prompt_tokens_details", "input_tokens_details", "input_token_details"))
    cached = _count(details, "cached_tokens", "cache_read") or _count(
        counts, "cached_tokens", "cached_input_tokens", "cached_content_token_count", "cache_read_tokens"
    )
    # Anthropic, Bedrock and Inspect count what the cache took or gave apart from the input.
    read = _count(counts, "cache_read_input_tokens", "input_tokens_cache_read")
    # Older Inspect logs did not, which their total shows.
    included = "input_tokens_cache_read" in counts and counts.get("total_tokens") == sent + received
    if "prompt_tokens" not in counts and not included:
        sent += read + _count(
            counts, "cache_creation_input_tokens", "cache_write_input_tokens", "input_tokens_cache_write"
        )
    return Usage(sent, received + _count(counts, "thoughts_token_count"), cached or read)


def _count(counts: Mapping[str, Json], *keys: str) -> int:
    return max(as_int(first(counts, *keys)), 0)
