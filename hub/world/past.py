"""The house as it is laid out now, with the readings of another time."""

import copy
import math

from engine_sdk import EntityV1, EvidenceGrade, ObservationV1, ReadingKey, Value
from hub.world.declared_names import DeclaredNames
from hub.world.names import HOUSE
from hub.world.world import Reading, World


class PastWorld(World):
    """The house with the readings of an earlier time. It can be read like the present world, which it leaves alone."""

    def __init__(self, present: World, declared_names: DeclaredNames) -> None:
        """`declared_names` need not be active yet."""
        vars(self).update(vars(present))
        self.layout = copy.copy(present.layout)
        self.layout.declared_names = declared_names
        self.flags = {}
        self.spoke_at = {}
        self._readings = {}
        self._lapsed = set()

    def put(self, key: ReadingKey, value: Value, at: float) -> None:
        if key[0] != HOUSE:
            grade = EvidenceGrade.UNKNOWN if value is None else EvidenceGrade.OBSERVED
            self._readings.setdefault(key[0], {})[key[1]] = Reading(ObservationV1(*key, value, at, grade), at)
        else:
            self.flags[key[1]] = value

    def forget(self, key: ReadingKey) -> None:
        """Forget a reading, as a restart does with all but the house's own values."""
        self._readings.get(key[0], {}).pop(key[1], None)

    def expiry(self, entity: EntityV1, latest: ObservationV1) -> float:
        """History holds changes, not every report, so it cannot tell a steady sensor from a silent one."""
        return math.inf
