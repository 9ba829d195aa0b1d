"""A model call in no provider's dialect."""

from msgspec import Struct

from inspector.trace.exact_json import Json


class Text(Struct, tag="text", omit_defaults=True):
    text: str
    is_refusal: bool = False  # OpenAI returns a refusal in a field of its own.


class Reasoning(Struct, tag="reasoning", omit_defaults=True):
    text: str
    signature: str = ""  # The provider's opaque proof, which it wants back unchanged.


class Media(Struct, tag="media", omit_defaults=True):
    """An image or a file: inline as base64 `data`, or a `url` that is shown and never fetched."""

    media_type: str = ""
    data: str = ""
    url: str = ""


class ToolCall(Struct, tag="tool_call", omit_defaults=True):
    name: str
    arguments: Json = None  # Decoded; the raw text where it is not valid JSON.
    id: str = ""
    hosted: bool = False  # The provider runs it, not the agent.


class ToolResult(Struct, tag="tool_result", omit_defaults=True):
    content: Json = None  # As the model saw it, so usually text.
    call_id: str = ""
    name: str = ""
    is_error: bool = False


class Other(Struct, tag="other"):
    """A block that we do not understand, kept as it came."""

    value: Json


Part = Text | Reasoning | Media | ToolCall | ToolResult | Other


class Message(Struct, omit_defaults=True):
    """`role` is system, user, assistant or tool. Each tool result is a `tool` message of its own."""

    role: str
    parts: list[Part] = []
    name: str = ""

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts if isinstance(part, Text))

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]

    @property
    def tool_results(self) -> list[ToolResult]:
        return [part for part in self.parts if isinstance(part, ToolResult)]


class ToolSchema(Struct, omit_defaults=True):
    name: str
    description: str = ""
    parameters: Json = None
    hosted: bool = False
    options: dict[str, Json] = {}  # The definition's other fields, such as `strict` or `server_url`.


class Choice(Struct, omit_defaults=True):
    """One of the alternative replies to a request. The finish fields are as in ModelCall."""

    reply: Message
    finish: str = ""
    finish_detail: str = ""


class Usage(Struct, omit_defaults=True, frozen=True):
    input: int = 0  # Cached tokens included.
    output: int = 0
    cached: int = 0


class Template(Struct, omit_defaults=True):
    text: str
    variables: dict[str, Json] = {}


class ModelCall(Struct, omit_defaults=True, kw_only=True):
    messages: list[Message] = []  # System instructions come first, as messages.
    reply: Message | None = None
    provider: str = ""
    model: str = ""  # As requested.
    answered_by: str = ""
    settings: dict[str, Json] = {}
    tools: list[ToolSchema] = []
    templates: list[Template] = []
    usage: Usage = Usage()
    finish: str = (
        ""  # stop, tool_calls, length, filtered, cut (a stream that broke off), or the provider's word.
    )
    finish_detail: str = ""  # The provider's word where `finish` covers several, such as stop_sequence.
    other_choices: list[Choice] = []  # Those after `reply`, for a request with n > 1.
    incomplete: bool = False  # The tracer dropped part of the request or the reply.
