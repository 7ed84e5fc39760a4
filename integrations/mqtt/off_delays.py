"""When each sensor that says only "on" falls back to off. That outlasts a lost connection and a restart."""

from integrations.mqtt.saved_state import SavedState

_SUBJECT = "off_delay"
_NO_INSTANT = "heard"


class OffDelays:
    """Instants are written only when the plugin stops, so that a busy sensor costs no writes."""

    def __init__(self, saved: SavedState) -> None:
        self._saved = saved
        self._ends: dict[str, float] = {}

    def note(self, entity_id: str, ends_at: float) -> None:
        self._ends[entity_id] = ends_at
        self._saved.set(_SUBJECT, entity_id, _NO_INSTANT)

    def was_heard(self, entity_id: str) -> bool:
        return self._saved.get(_SUBJECT, entity_id) is not None

    def end_of(self, entity_id: str) -> float | None:
        """When its delay ends; None after a crash. A saved end is read only once, so no crash leaves an old one."""
        stored = self._saved.get(_SUBJECT, entity_id)
        if stored not in (None, _NO_INSTANT):
            self.note(entity_id, float(str(stored)))
        return self._ends.get(entity_id)

    def save(self) -> None:
        for entity_id, ends_at in self._ends.items():
            self._saved.set(_SUBJECT, entity_id, repr(ends_at))
