"""`PulseTime`, the timer of a Tasmota output. It is a lasting setting of the owner's, which a timed run borrows."""

from integrations.mqtt.payload import Publish
from integrations.mqtt.saved_state import SavedState
from integrations.mqtt.tasmota.node import TasmotaNode

_BORROWED = "timer"
_OWNERS = "owners_timer"


class PulseTime:
    """The hub's value and the owner's are saved, until the device has said that the owner's is back."""

    def __init__(self, node: TasmotaNode, number: int, saved: SavedState) -> None:
        self.name = f"PulseTime{number}"
        self._node = node
        self._saved = saved
        self._key = f"{node.mac}/{number}"
        self._unanswered: list[str] = []
        """The values that the hub has set, and that the device has yet to repeat."""
        self._asking = False
        self._returning = False
        self._starting = False

    @property
    def is_borrowed(self) -> bool:
        return self._saved.get(_BORROWED, self._key) is not None

    def borrow(self, seconds: int) -> list[Publish]:
        """The device answers in order, so a question just before the change gets the owner's value."""
        if not self.is_borrowed:
            self._unanswered = []
            self._asking = True
        question = [self._node.order(self.name)] if self._asking else []
        value = str(seconds * 10 if seconds <= 11 else seconds + 100)
        self._unanswered = [*self._unanswered[-15:], value]
        self._returning = False
        self._starting = True
        self._saved.set(_BORROWED, self._key, value)
        self._saved.flush()
        return [*question, self._node.order(self.name, value)]

    def give_back(self) -> list[Publish]:
        if not self.is_borrowed:
            return []
        self._returning = True
        self._starting = False
        return [self._node.order(self.name, self._owners_value)]

    def hear_power(self, on: bool) -> list[Publish]:
        """What to send now. An "off" from before the run began does not end it."""
        self._starting = self._starting and not on
        return [] if on or self._starting else self.give_back()

    def hear_value(self, value: str) -> None:
        self._asking = False
        if value in self._unanswered:
            self._unanswered.remove(value)
        elif self._returning and value == self._owners_value:
            self._saved.set(_BORROWED, self._key, None)
            self._saved.set(_OWNERS, self._key, None)
        elif value != self._saved.get(_BORROWED, self._key) or self._starting:
            self._saved.set(_OWNERS, self._key, value)
            self._saved.flush()
            self._returning = False

    @property
    def _owners_value(self) -> str:
        return self._saved.get(_OWNERS, self._key) or "0"
