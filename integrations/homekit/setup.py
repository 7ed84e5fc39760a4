"""What can be done while the bridge is not running: turning it on, and resetting a pairing that is damaged."""

from pathlib import Path

from engine_sdk.flows import (
    START,
    Button,
    Conflict,
    FlowRequest,
    Item,
    OperationRequest,
    Result,
    Setting,
    Situation,
    Step,
    Tone,
)

PAIRING_FILE = "pairing.json"
CATALOG_FILE = "accessories.json"
WHAT_A_RESET_LOSES = "Apple Home loses the rooms, scenes and automations that it has for the hub's devices"
RESET = Button("reset", "Reset the pairing", confirm=f"Reset the pairing? {WHAT_A_RESET_LOSES}.")
AFTER_A_RESET = "The pairing is reset. Remove the old bridge in the Home app, and add it again with the new code."
TURN_OFF = Button("turn_off", "Turn off")
TURNED_OFF = Step(settings=(Setting(("enabled",), False),), next=START, notice="Apple Home is off.")
_START_ANEW = (Setting(("enabled",)),)
_INTRODUCTION = Item(
    "Use your lamps, blinds, thermostats, sensors and scenes in Apple's Home app, and with Siri. "
    "Locks, gates and what tells who is home stay out until you tick them."
)


async def run_flow(request: FlowRequest) -> Step:
    situation = request.situation
    if request.step == "turn_on":
        return Step(settings=_START_ANEW, next=START)
    if request.step == TURN_OFF.step:
        return TURNED_OFF
    if request.step == RESET.step:
        return Step(settings=_reset(situation), next=START, notice=AFTER_A_RESET)
    if situation.problem:
        problem = Item(situation.problem, tone=Tone.BAD)
        return Step(items=(_INTRODUCTION, problem), buttons=(Button("turn_on", "Try again"), RESET, TURN_OFF))
    return Step(items=(_INTRODUCTION,), buttons=(Button("turn_on", "Turn on"),))


async def run_operation(request: OperationRequest) -> Result:
    if request.operation == "homekit.reset":
        require_consent(request)
        return Result(settings=_reset(request.situation), items=(Item(AFTER_A_RESET),))
    if request.situation.problem:
        raise Conflict(f"HomeKit is not running: {request.situation.problem}")
    raise Conflict("HomeKit is off; turn it on with: engine plugins enable homekit")


def require_consent(request: OperationRequest) -> None:
    if not request.arguments.get("yes"):
        raise Conflict(f"nothing was reset, since {WHAT_A_RESET_LOSES}; to do it all the same, add --yes")


def erase_pairing(folder: Path) -> None:
    for name in PAIRING_FILE, CATALOG_FILE:
        (folder / name).unlink(missing_ok=True)


def _reset(situation: Situation) -> tuple[Setting, ...]:
    """A bridge that failed to start tries again, and one that is off stays off."""
    erase_pairing(Path(situation.data_dir))
    return _START_ANEW if situation.problem else ()
