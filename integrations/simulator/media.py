"""A television or a speaker."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from engine_sdk import Value
from engine_sdk.properties import BOOLEAN, LEVEL, TEXT
from integrations.simulator.actuator import Actuator
from integrations.simulator.device import MAX_HISTORY, SimulatedPart


@dataclass(eq=False, repr=False, kw_only=True)
class MediaPlayer(Actuator):
    on: bool = True
    playing: bool = False
    volume: float = 30
    muted: bool = False
    sources: tuple[str, ...] = ("Radio", "Line in")
    source: str = ""
    title: str = ""

    rest: ClassVar[Mapping[str, Any]] = {"playing": False}

    @property
    def accepts(self) -> set[str]:
        return super().accepts - {"title"} | {"say"}

    def state(self) -> dict[str, Value]:
        return {name: getattr(self, name) for name in ("on", "playing", "volume", "muted", "source", "title")}

    def _install(self) -> None:
        super()._install()
        self.spoken: deque[str] = deque(maxlen=MAX_HISTORY)
        """All that it has said aloud."""

    def _parts(self) -> list[SimulatedPart]:
        specs = dict.fromkeys(("on", "playing", "muted"), BOOLEAN)
        specs |= {"volume": LEVEL, "source": replace(TEXT, options=self.sources), "title": TEXT}
        return [SimulatedPart("", "media_player", specs, "home.media", also=("home.speech",)), *super()._parts()]

    def _apply(self, parameters: Mapping[str, Any]) -> None:
        if "say" in parameters:
            self.spoken.append(parameters["say"])
            return
        for name in self.state().keys() & parameters.keys():
            setattr(self, name, parameters[name])
        self.on = parameters.get("on", self.on or bool(parameters.get("playing") or parameters.get("source")))
        self.playing = self.on and self.playing

    def _lose_power(self) -> None:
        super()._lose_power()
        self.playing = False
