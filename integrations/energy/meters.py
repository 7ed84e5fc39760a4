"""The readings that a household's goal names, and what they say at one moment."""

from dataclasses import dataclass

from engine_sdk import ContractError, GoalSpecV2, WorldSnapshotV2
from integrations.energy.household import Household, PlannedLoad
from integrations.energy.provider import ENTITY
from integrations.energy.tariff import scale_of
from integrations.home import running

SETTLE = 15.0  # for a meter to show a change
SLOWEST_METER = 120.0  # one that has said nothing for this long after a change has nothing new to say


def reads_of(household: Household) -> dict[str, str]:
    """Return the names of the readings that the household needs, by label."""
    names = {f"load {load.device}": f"{load.device}.on" for load in household.loads}
    names |= {label: name for label in ("meter", "export", "price") if (name := getattr(household, label))}
    if battery := household.battery:
        names |= {"setpoint": battery.setpoint, "power": battery.power, "charge": battery.charge}
    if household.timed or household.battery:
        names |= {"clock": "time.now", "edition": f"{ENTITY}.edition"}
    return names


@dataclass(frozen=True, slots=True)
class Meters:
    """Reads a household's loads, meter, battery and price out of one snapshot."""

    household: Household
    goal: GoalSpecV2
    snapshot: WorldSnapshotV2

    def number(self, label: str) -> float | None:
        return self.snapshot.number(*self.goal.reads[label]) if label in self.goal.reads else None

    def lacking(self) -> bool:
        """Whether the house's meter or the battery gives no reading."""
        labels = self.goal.reads.keys() & {"meter", "export", "power", "charge"}
        return any(self.number(label) is None for label in labels)

    def on(self, load: PlannedLoad) -> bool | None:
        state = running.believed(self.snapshot, *self.goal.reads[f"load {load.device}"])
        return None if state is None else bool(state)

    def draw(self, load: PlannedLoad) -> float:
        """Return a load's watts, by its own meter if it has one: a full car or a warm tank draws nothing while it is
        on.
        """
        if not self.on(load):
            return 0
        entity = self.snapshot.entities[self.goal.reads[f"load {load.device}"][0]]
        own = running.own_power(self.snapshot, entity)
        return load.watts if own is None else self.snapshot.number(own.entity_id, "power") or 0

    def grid(self) -> float | None:
        """Negative while the house exports."""
        bought = self._watts("meter")
        sold = self._watts("export") if self.household.export else 0
        return None if bought is None or sold is None else bought - sold

    def battery(self) -> float | None:
        """Negative while it discharges; 0 if there is none."""
        if self.household.battery is None:
            return 0
        watts = self._watts("power")
        return watts and watts * self.household.battery.sign

    def rest(self) -> float | None:
        """What the house draws without the goal's own devices. A battery that says nothing counts as part of it."""
        grid = self.grid()
        return None if grid is None else grid - (self.battery() or 0) - sum(map(self.draw, self.household.loads))

    def price(self) -> float | None:
        price = self.number("price")
        if price is None:
            return None
        scale = scale_of(self._unit("price") or "")
        return price * (1 if scale is None else scale)

    def setpoint_range(self) -> tuple[float, float]:
        entity = self.snapshot.entities.get(self.goal.reads["setpoint"][0])
        if entity and "home.number" not in entity.families:
            raise ContractError(f"{reads_of(self.household)['setpoint']} is not a number that can be set")
        return (entity.limits if entity else {}).get("value", (-float("inf"), float("inf")))

    def settles_at(self, moved_at: float) -> float:
        """The instant from which the meter can be taken to show a change."""
        if not self.household.meter:
            return moved_at
        heard_at = self.snapshot.observations[self.goal.reads["meter"]].observed_at
        return moved_at + (SETTLE if heard_at >= moved_at - 1 else SLOWEST_METER)

    def _unit(self, label: str) -> str | None:
        spec = self.snapshot.spec(*self.goal.reads[label])
        return spec.unit if spec else None

    def _watts(self, label: str) -> float | None:
        watts = self.number(label)
        if watts is not None and self._unit(label) != "W":
            raise ContractError(f"{reads_of(self.household)[label]} is not a power in W")
        return watts
