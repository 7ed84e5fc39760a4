"""A `media_player`: what its state means, and the service calls that move it."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from integrations.wire.errors import RequestRefused

# Bits of `supported_features`.
PAUSE = 1
TURN_ON = 128
PLAY_MEDIA = 512
STOP = 4096
PLAY = 16384
OFF = ("off", "standby")
PLAYING = ("playing", "buffering")
_LOCAL_VOICES = ("piper", "pico", "mary")


class PlayerState(NamedTuple):
    state: str
    features: int


def media_calls(parameters: Mapping[str, Any], player: PlayerState) -> Iterator[tuple[str, dict[str, Any]]]:
    """The volume goes before the sound starts."""
    if parameters.get("on") is False:
        yield "turn_off", {}
        return
    starts = "source" in parameters or parameters.get("playing")
    if parameters.keys() == {"on"} or (
        (starts or "on" in parameters) and player.state in OFF and player.features & TURN_ON
    ):
        yield "turn_on", {}
    if "volume" in parameters:
        yield "volume_set", {"volume_level": round(parameters["volume"] / 100, 3)}
    if "muted" in parameters:
        yield "volume_mute", {"is_volume_muted": parameters["muted"]}
    if "source" in parameters:
        yield "select_source", {"source": parameters["source"]}
    if parameters.get("playing") and (player.features & PLAY or "source" not in parameters):
        yield "media_play", {}
    elif parameters.get("playing") is False and player.state in PLAYING:
        yield "media_stop" if player.features & STOP and not player.features & PAUSE else "media_pause", {}


def choose_voice(voices: Iterable[str], wanted: str | None) -> str:
    """A `tts` entity: the owner's choice, else one that needs no internet, else the first."""
    ranked = sorted(voices, key=lambda id: (not any(word in id for word in _LOCAL_VOICES), id))
    if wanted and wanted not in ranked:
        raise RequestRefused(f"has no voice {wanted}; it has {', '.join(ranked[:10]) or 'none'}")
    if not ranked:
        raise RequestRefused("has no voice; add a text-to-speech integration to it")
    return wanted or ranked[0]
