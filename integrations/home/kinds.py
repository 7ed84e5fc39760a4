"""The kinds of device in a home. They are written in `engine-plugin.toml`, and this module reads their traits."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from engine_sdk import DeviceKind, Handling, load_static_manifest
from engine_sdk.remote import Control, Dial


class ShownBy(NamedTuple):
    """A measurement that changes when the device starts or stops, and so can confirm a command."""

    reading: str
    least_change: float


@dataclass(frozen=True, slots=True)
class KindTraits:
    """How one kind of device behaves. Each field but `entity_type` is a key of `[device_kinds.traits]`."""

    entity_type: str
    family: str
    """The family that commands it. By default that is `home.` and the kind's id."""
    group: str = ""
    """What all of its kind in an area are called, such as `lights`."""
    regulated: bool = False
    """A goal about a measurement, such as a humidity or a power limit, may start and stop it.

    Its family's `rest` must name one property: a boolean that is false at rest, or a thermostat's mode.
    """
    shown_by: ShownBy | None = None
    handling: Handling | None = None
    """What the hub must know to command it safely."""
    remote: Control | None = None
    """What the keys of a remote do to it."""


def _traits_of(kind: DeviceKind) -> KindTraits:
    traits: dict[str, Any] = {"family": f"home.{kind.id}", **_with_tuples(kind.traits)}
    if "shown_by" in traits:
        traits["shown_by"] = ShownBy(**traits["shown_by"])
    if "handling" in traits:
        traits["handling"] = Handling(**traits["handling"])
    if remote := traits.get("remote"):
        dials = {name: Dial(**remote[name]) for name in ("level", "tone") if name in remote}
        traits["remote"] = Control(**remote | dials)
    return KindTraits(kind.id, **traits)


def _with_tuples(value: Any) -> Any:
    """A TOML value with each list made a tuple, as the SDK's records have them."""
    if isinstance(value, Mapping):
        return {key: _with_tuples(inner) for key, inner in value.items()}
    return tuple(value) if isinstance(value, list) else value


MANIFEST = load_static_manifest(Path(__file__).parent)
KINDS: Mapping[str, KindTraits] = {traits.family: traits for traits in map(_traits_of, MANIFEST.device_kinds)}
"""By family, in the order of the manifest."""
