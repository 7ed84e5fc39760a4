"""The house as the hub's own target, with no network between them."""

from collections.abc import Mapping

import engine_sdk
from engine_sdk import (
    AVAILABLE,
    ActionRequestV1,
    AuthorizationV1,
    Clock,
    EntityV1,
    EvidenceGrade,
    ExecutionReceiptV2,
    ExecutionStateV2,
    ImmediateExecutor,
    Mirror,
    ObservationV1,
    Value,
)
from integrations.simulator.actuator import Actuator
from integrations.simulator.device import Device, SimulatedPart
from integrations.simulator.house import House


class InProcess(ImmediateExecutor):
    """A face of the house that fills a mirror, and the executor that carries commands back."""

    id = "simulator.executor"
    _clock: Clock

    def __init__(self, mirror: Mirror) -> None:
        self.plugin_id = mirror.plugin_id
        self._mirror = mirror
        self._entities: dict[Device, dict[str, list[str]]] = {}  # for each property, the entities that have it
        self._actuators: dict[str, Actuator] = {}

    def attach(self, house: House, clock: Clock) -> None:
        """Begin as a subscriber to a broker does: with what was last said, however long ago."""
        self._clock = clock
        for device in house.find_all(Device):
            self.announced(device)
            self.reported(device, device.retained, replayed=True)
        house.faces.append(self)

    def detach(self, house: House) -> None:
        house.faces.remove(self)
        self._actuators.clear()

    def announced(self, device: Device) -> None:
        entities = self._entities[device] = {AVAILABLE: []}
        for part in device.parts:
            entity = _entity(device, part, self._mirror.target_id)
            self._mirror.put(entity)
            entities[AVAILABLE].append(entity.id)
            entities |= {name: [entity.id] for name in part.properties}
            if part.family and isinstance(device, Actuator):
                self._actuators[entity.id] = device

    def reported(self, device: Device, values: Mapping[str, Value], replayed: bool = False) -> None:
        entities = self._entities[device]
        now = self._clock.now()
        for name, value in values.items():
            for entity_id in entities.get(name, ()):
                self._mirror.report(ObservationV1(entity_id, name, value, now, replayed=replayed))

    def happened(self, device: Device, values: Mapping[str, Value]) -> None:
        for name, value in values.items():
            self._mirror.happen(ObservationV1(self._entities[device][name][0], name, value, self._clock.now()))

    def rebooted(self, device: Device) -> None:
        for entity_id in self._entities[device][AVAILABLE]:
            self._mirror.restart(entity_id)

    async def dispatch(self, request: ActionRequestV1, authorization: AuthorizationV1) -> ExecutionReceiptV2:
        device = self._actuators.get(request.entity_id)
        if not authorization.covers(request):
            error = "the authorization is for another request"
        elif not device:
            error = f"{request.entity_id} takes no commands"
        elif unknown := request.parameters.keys() - device.accepts:
            error = f"{device.name} has no {' or '.join(sorted(unknown))}"
        else:
            device.command(request.parameters)
            if not device.reports_state:
                self._assume(request.entity_id, device.outcome(request.parameters))
            return ExecutionReceiptV2(request.id, authorization.id, ExecutionStateV2.SUCCEEDED)
        return ExecutionReceiptV2(request.id, authorization.id, ExecutionStateV2.FAILED, error)

    def _assume(self, entity_id: str, values: Mapping[str, Value]) -> None:
        for name, value in values.items():
            self._mirror.report(ObservationV1(entity_id, name, value, self._clock.now(), EvidenceGrade.INFERRED))


def _entity(device: Device, part: SimulatedPart, target_id: str) -> EntityV1:
    device_id = f"{target_id}:{device.id}"
    suffix = f"#{part.name}" if part.name else ""
    return EntityV1(
        id=device_id + suffix,
        target_id=target_id,
        entity_type=part.entity_type,
        name=part.name,
        properties=part.properties,
        families=(part.family, *part.also) if part.family else (),
        device=engine_sdk.Device(device_id, device.name, device.area, f"Simulated {type(device).__name__}"),
        limits=part.limits,
        attributes=part.attributes,
        origin=device.address + suffix,
        diagnostic=part.diagnostic,
        silent_after=device.silent_after,
        has_timer=bool(part.family) and isinstance(device, Actuator) and device.has_timer,
        toggles=bool(part.family) and isinstance(device, Actuator) and device.toggles,
    )
