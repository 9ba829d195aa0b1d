"""Classifies a request's normalized top-level fields as generation settings, bookkeeping or model input."""

from inspector.providers.fields import Object

# These say how the model generates. A change is disclosed, and is a miss only if it rules out the reply.
_GENERATION_SETTINGS = frozenset(
    """temperature top_p top_k min_p seed frequency_penalty presence_penalty repetition_penalty logit_bias
    logprobs top_logprobs response_logprobs max_tokens max_tool_calls stop n tool_choice function_call
    tool_config parallel_tool_calls response_format text output_config output_format response_mime_type
    response_schema response_json_schema reasoning reasoning_effort verbosity thinking thinking_config
    modalities response_modalities audio speech_config image_config media_resolution safety_settings
    moderation truncation context_management include prediction web_search_options service_tier speed
    inference_geo fallbacks store background""".split()  # noqa: SIM905
)
# These never reach the model, and often hold an id that is new in each run.
_BOOKKEEPING_FIELDS = frozenset(
    """user metadata labels safety_identifier prompt_cache_key prompt_cache_retention prompt_cache_options
    cache_control user_profile_id workspace_id storage_routing billing_policy diagnostics
    fallback_credit_token""".split()  # noqa: SIM905
)


def select_generation_settings(settings: Object) -> Object:
    return {name: value for name, value in settings.items() if name in _GENERATION_SETTINGS}


def select_input_fields(settings: Object) -> Object:
    """Return the fields that may hold input for the model, which includes every unknown field."""
    return {
        name: value
        for name, value in settings.items()
        if name not in _GENERATION_SETTINGS and name not in _BOOKKEEPING_FIELDS
    }
