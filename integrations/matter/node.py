"""What the server knows of a node: its endpoints, and their attributes. A node is a device or a bridge."""

from collections.abc import Mapping
from typing import Any

from integrations.matter.clusters import DEVICE_TYPES, FEATURE_MAP, PARTS, Attribute, Cluster
from integrations.wire.errors import LimitExceeded, text_of

MAX_ENDPOINTS = 1000
MAX_ATTRIBUTES = 1000  # of one endpoint
_KEPT = frozenset(Cluster)


class MatterEndpoint:
    """What is missing, or is not of the kind that was asked for, is None or empty."""

    def __init__(self, id: int) -> None:
        self.id = id
        self.values: dict[Attribute, Any] = {}

    def number(self, attribute: Attribute) -> float | None:
        return number_of(self.values.get(attribute))

    def integer(self, attribute: Attribute) -> int | None:
        value = self.values.get(attribute)
        return value if type(value) is int else None

    def flag(self, attribute: Attribute) -> bool | None:
        value = self.values.get(attribute)
        return value if isinstance(value, bool) else None

    def text(self, attribute: Attribute) -> str:
        return label_of(self.values.get(attribute))

    def records(self, attribute: Attribute) -> list[Mapping[str, Any]]:
        """A list of structures. Their keys are the numbers of their fields, as text."""
        value = self.values.get(attribute)
        return [member for member in value if isinstance(member, dict)] if isinstance(value, list) else []

    def features(self, cluster: int) -> int:
        return self.integer((cluster, FEATURE_MAP)) or 0

    @property
    def types(self) -> set[int]:
        return set(integers_of([record.get("0") for record in self.records(DEVICE_TYPES)]))

    @property
    def parts(self) -> list[int]:
        return integers_of(self.values.get(PARTS))


class MatterNode:
    """A Matter device or bridge, with the attributes of its endpoints."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        self.id = int(data["node_id"])
        self.available = data["available"] is True
        self.endpoints = {0: MatterEndpoint(0)}
        for path, value in data["attributes"].items():
            self.store(path, value)

    @property
    def root(self) -> MatterEndpoint:
        return self.endpoints[0]

    def store(self, path: str, value: Any) -> tuple[MatterEndpoint, Attribute, bool] | None:
        """Store an attribute. Return where it went and whether it is new, or None if the hub has no use for it."""
        id, cluster, number = map(int, path.split("/"))
        if cluster not in _KEPT:
            return None
        if id not in self.endpoints:
            if len(self.endpoints) > MAX_ENDPOINTS:
                raise LimitExceeded(f"has a node with more than {MAX_ENDPOINTS} endpoints")
            self.endpoints[id] = MatterEndpoint(id)
        endpoint = self.endpoints[id]
        attribute = (cluster, number)
        is_new = attribute not in endpoint.values
        if is_new and len(endpoint.values) >= MAX_ATTRIBUTES:
            raise LimitExceeded(f"has an endpoint with more than {MAX_ATTRIBUTES} attributes")
        endpoint.values[attribute] = value
        return endpoint, attribute, is_new

    def present(self) -> dict[int, MatterEndpoint]:
        """Return the node's endpoints in order, without those that it has dropped and the server still lists."""
        listed = {0, *self.root.parts} if PARTS in self.root.values else self.endpoints.keys()
        return {id: self.endpoints[id] for id in sorted(listed & self.endpoints.keys())}


def number_of(value: object) -> float | None:
    return value if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 2**64 else None


def integers_of(value: object) -> list[int]:
    return [member for member in value if type(member) is int] if isinstance(value, list) else []


def label_of(value: object) -> str:
    """Return a text without the zeros that some devices pad it with."""
    return text_of(value.partition("\0")[0]) if isinstance(value, str) else ""
