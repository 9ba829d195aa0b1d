"""The fields of two model requests that their parsed messages and settings do not represent."""

from inspector.providers.fields import Object
from inspector.providers.schemas import CONVERSATION_KEYS
from inspector.providers.unparsed import list_unparsed_fields
from inspector.trace.events import Event
from inspector.trace.exact_json import Json
from inspector.trace.repetition import Conversations

_ENCRYPTED_FIELDS = (".encrypted_content", ".encrypted_index")  # A provider encrypts these anew each time.


class UnparsedFields:
    """Ask in the order of the runs: only the items that a request adds to the one before are examined."""

    def __init__(self) -> None:
        self._compared: Conversations[tuple[list[Json], list[Json]]] = Conversations()

    def get_payloads(self, left: Event, right: Event, *, whole: bool) -> tuple[Object, Object]:
        """Return a payload for each event, or nothing unless both sources recorded the request body."""
        bodies = left.exchange and left.exchange.body, right.exchange and right.exchange.body
        if not (isinstance(bodies[0], dict) and isinstance(bodies[1], dict)):
            return {}, {}
        if not whole and self._are_new_items_equal(bodies[0], bodies[1]):
            return {}, {}
        left_fields, right_fields = _list_fields(bodies[0]), _list_fields(bodies[1])
        return (
            ({"request": left_fields}, {"request": right_fields}) if left_fields or right_fields else ({}, {})
        )

    def _are_new_items_equal(self, left: Object, right: Object) -> bool:
        key = next((key for key in CONVERSATION_KEYS if isinstance(left.get(key), list)), None)
        if key is None or not isinstance(right.get(key), list):
            return False
        earlier = self._compared.take(left[key])[1] or ([], [])
        self._compared.keep(left[key], (left[key], right[key]))
        bodies = list(zip((left, right), earlier, strict=True))
        if any(body[key][: len(items)] != items for body, items in bodies):
            return False
        left_fields, right_fields = (
            _list_fields(body | {key: body[key][len(items) :]}) for body, items in bodies
        )
        return left_fields == right_fields


def _list_fields(body: Object) -> Object:
    return {
        path.removeprefix("request."): "(encrypted)" if path.endswith(_ENCRYPTED_FIELDS) else value
        for path, value in list_unparsed_fields(body).items()
    }
