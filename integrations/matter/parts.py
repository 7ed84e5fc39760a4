"""From a node's endpoints to our devices and entities. Each device behind a bridge is a device of its own."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from engine_sdk import Device, EntityV1
from integrations.matter import clusters
from integrations.matter.clusters import REACHABLE, Cluster
from integrations.matter.kinds import MatterKind, kinds_of
from integrations.matter.kinds.key import MatterKey, key_names
from integrations.matter.kinds.plain import IDENTIFY_TIME, MatterIdentify
from integrations.matter.node import MatterEndpoint, MatterNode, integers_of, label_of

TARGET = "matter"
_ROOM = 1  # the type of a bridge's list of endpoints
_NEVER_STILL = frozenset({"temperature", "humidity"})


@dataclass(frozen=True, slots=True)
class MatterPart:
    entity: EntityV1
    kind: MatterKind
    node: MatterNode
    bridged: MatterEndpoint | None
    """The endpoint that stands for its device, if that is behind a bridge."""

    @property
    def available(self) -> bool:
        return self.node.available and not (self.bridged and self.bridged.flag(REACHABLE) is False)


def device_of(fabric: str, node: MatterNode) -> Device:
    return _device(f"{TARGET}:{fabric}-{node.id}", node.root, Cluster.BASIC_INFORMATION, f"Matter device {node.id}")


def parts_of(fabric: str, node: MatterNode) -> Iterator[MatterPart]:
    """What the hub has no meaning for is left out."""
    box = device_of(fabric, node)
    free = node.present()
    heads = [endpoint for endpoint in free.values() if REACHABLE in endpoint.values and endpoint.id]
    unique_ids = {head.id: head.text((Cluster.BRIDGED_INFORMATION, clusters.UNIQUE_ID)) for head in heads}
    uses = Counter(unique_ids.values())
    rooms = _rooms(free)
    for head in heads:
        del free[head.id]
    for head in heads:
        # A bridge may number its endpoints anew, so the ids do without those numbers where they can.
        unique_id = unique_ids[head.id]
        id = f"{box.id}/{unique_id}" if unique_id and uses[unique_id] == 1 else f"{box.id}@{head.id}"
        device = _device(id, head, Cluster.BRIDGED_INFORMATION, f"{box.name} {head.id}", rooms.get(head.id))
        yield from _parts(device, dict(enumerate(_take_family(head, free))), node, head)
    yield from _parts(box, free, node, None)


def _device(id: str, endpoint: MatterEndpoint, cluster: int, nameless: str, room: str | None = None) -> Device:
    vendor, product, label = (
        endpoint.text((cluster, attribute)) for attribute in (clusters.VENDOR, clusters.PRODUCT, clusters.LABEL)
    )
    model = product if product.startswith(vendor) else f"{vendor} {product}".strip()
    return Device(id, label or product or nameless, room or None, model or None)


def _rooms(endpoints: Mapping[int, MatterEndpoint]) -> dict[int, str]:
    lists = (record for endpoint in endpoints.values() for record in endpoint.records(clusters.ENDPOINT_LISTS))
    return {
        id: label_of(record.get("1"))
        for record in lists
        if record.get("2") == _ROOM
        for id in integers_of(record.get("3"))
    }


def _take_family(head: MatterEndpoint, free: dict[int, MatterEndpoint]) -> list[MatterEndpoint]:
    """The endpoint and all below it, which are taken out of `free`."""
    family = [head]
    for member in family:
        family += [free.pop(id) for id in sorted(set(member.parts)) if id in free and id]
    return family


def _parts(
    device: Device, endpoints: Mapping[int, MatterEndpoint], node: MatterNode, bridged: MatterEndpoint | None
) -> Iterator[MatterPart]:
    found = [(place, kind) for place, endpoint in endpoints.items() for kind in kinds_of(endpoint)]
    identifies = [(place, endpoint) for place, endpoint in endpoints.items() if IDENTIFY_TIME in endpoint.values]
    if found and identifies:
        place, endpoint = identifies[0]
        found.append((place, MatterIdentify(endpoint)))
    for (place, kind), name in zip(found, _names([kind for _, kind in found]), strict=True):
        id = f"{device.id}#{place}:{kind.key}"
        entity = EntityV1(
            id,
            TARGET,
            kind.entity_type,
            name,
            kind.properties,
            (f"home.{kind.entity_type}",) if kind.is_commanded else (),
            device,
            kind.limits,
            origin=f"{node.id}/{kind.endpoint.id}",
            # The server's subscription shows that the node is alive, and only changes are passed on.
            silent_after=0 if _NEVER_STILL.isdisjoint(kind.properties) else None,
            has_timer=kind.has_timer,
            attributes=kind.attributes,
            role=kind.role,
        )
        yield MatterPart(entity, kind, node, bridged)


def _names(kinds: Sequence[MatterKind]) -> list[str]:
    """A device's only light, lock or key needs no name. Those that would share one are numbered."""
    of_keys = iter(key_names([kind for kind in kinds if isinstance(kind, MatterKey)]))
    is_alone = sum(not kind.name for kind in kinds) == 1
    names = [
        kind.name or ("" if is_alone else next(of_keys) if isinstance(kind, MatterKey) else kind.entity_type)
        for kind in kinds
    ]
    uses = Counter(names)
    seen = Counter[str]()
    for index, name in enumerate(names):
        seen[name] += 1
        names[index] = f"{name} {seen[name]}" if uses[name] > 1 else name
    return names
