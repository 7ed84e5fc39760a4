"""A table with blocks on it, a two-jointed arm, and a camera that knows nothing of the arm.

Both are channels of the MicroPython firmware's own library, so the hub meets them as it would real boards.
"""

import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field

from firmware_bridge.micropython.engine_controller import channel
from firmware_bridge.micropython.engine_controller.channel import Channel

Point = tuple[float, float]
Pose = tuple[float, float, float]
"""The shoulder and the elbow in radians, and the gripper's height in metres."""

GRIPPER = "gripper"
PLACES: dict[str, Point] = {
    "left": (0.14, 0.16),
    "middle": (0.22, 0.0),
    "right": (0.14, -0.16),
    "tray": (0.0, 0.25),
    "shelf": (0.42, 0.0),  # on the table, but beyond the arm
}
NAMES = (GRIPPER, *PLACES)
LINK = 0.15  # each of the two, in metres
SHOULDER = (-2.0, 2.0)
ELBOW = (0.3, 2.6)
# a second
JOINT_SPEED = 1.0
LIFT_SPEED = 0.1
# the height at which it travels, and a block's size
CLEAR = 0.06
BLOCK = 0.03


@dataclass
class Table:
    blocks: dict[str, Point] = field(default_factory=lambda: {"red": PLACES["left"], "blue": PLACES["right"]})
    lifted: str | None = None
    slippery: int = 0
    """This many more grips close on the block and then leave it behind, which the arm cannot feel."""
    jammed: bool = False
    """The arm's motors turn nothing."""

    def block_at(self, point: Point) -> str | None:
        standing = (name for name, at in self.blocks.items() if name != self.lifted and math.dist(at, point) < BLOCK)
        return next(standing, None)


def pose_over(point: Point, height: float) -> Pose | None:
    """Return the pose that holds the gripper over a point, or None if the arm cannot reach it."""
    bend = math.hypot(*point) ** 2 / (2 * LINK**2) - 1
    if bend > 1:
        return None
    elbow = math.acos(bend)
    shoulder = math.atan2(point[1], point[0]) - elbow / 2
    return (
        (shoulder, elbow, height) if SHOULDER[0] <= shoulder <= SHOULDER[1] and ELBOW[0] <= elbow <= ELBOW[1] else None
    )


class Arm(Channel):
    """A job's target is the place to put down at, and its detail the place to pick from.

    Its safe state is to stand still, and keep hold. Its value is whether it feels something in its gripper.
    """

    kind = channel.ARM
    options = ",".join(NAMES)
    minimum = 1
    maximum = len(PLACES)

    def __init__(self, name: str, table: Table) -> None:
        super().__init__(name, max_run=channel.MINUTE)
        self.pose: Pose = (-1.2, 2.4, CLEAR)
        self._table = table
        self._seconds = 0.0
        self._motion: Iterator[None] = iter(())

    @property
    def point(self) -> Point:
        shoulder, elbow, _ = self.pose
        reach = 2 * LINK * math.cos(elbow / 2)
        return reach * math.cos(shoulder + elbow / 2), reach * math.sin(shoulder + elbow / 2)

    def start(self, target: int, detail: int) -> int:
        if self.status == channel.RUNNING or (detail and self.value):
            return channel.BUSY
        if detail >= len(NAMES) or not all(pose_over(PLACES[NAMES[index]], 0) for index in (detail, target) if index):
            return channel.OUT_OF_LIMITS
        self.fault = channel.NO_FAULT
        self.driven = True
        self._motion = self._carry(PLACES.get(NAMES[detail]), PLACES[NAMES[target]])
        return channel.OK

    def step(self, elapsed: int) -> None:
        if self.status == channel.RUNNING:
            self._seconds = elapsed / 1000
            next(self._motion, None)

    def go_safe(self) -> None:
        self.driven = False

    def _carry(self, source: Point | None, destination: Point) -> Iterator[None]:
        if source:
            yield from self._go_over(source)
            yield from self._lift(0)
            self._grip()
        if not self.value:
            self.fault = channel.NOTHING_THERE
        elif not (yield from self._put_down(destination)):
            self.fault = channel.OBSTRUCTED
            if source:
                yield from self._put_down(source)
        yield from self._lift(CLEAR)
        self.end(channel.FAILED if self.fault else channel.DONE)

    def _put_down(self, point: Point) -> Generator[None, None, bool]:
        yield from self._go_over(point)
        yield from self._lift(BLOCK)
        if self._table.block_at(point):  # it feels the touch
            return False
        yield from self._lift(0)
        self.value = 0
        self._table.lifted = None
        return True

    def _grip(self) -> None:
        table = self._table
        if block := table.block_at(self.point):
            self.value = 1
            table.lifted = None if table.slippery else block
            table.slippery = max(table.slippery - 1, 0)

    def _go_over(self, point: Point) -> Iterator[None]:
        yield from self._lift(CLEAR)
        yield from self._move(pose_over(point, CLEAR) or self.pose)

    def _lift(self, height: float) -> Iterator[None]:
        return self._move((self.pose[0], self.pose[1], height))

    def _move(self, to: Pose) -> Iterator[None]:
        """The joints arrive together, and none goes faster than it may."""
        speeds = JOINT_SPEED, JOINT_SPEED, LIFT_SPEED
        while needs := max(abs(end - at) / speed for at, end, speed in zip(self.pose, to, speeds, strict=True)):
            yield
            share = 0 if self._table.jammed else self._seconds / needs
            shoulder, elbow, height = (at + (end - at) * share for at, end in zip(self.pose, to, strict=True))
            self.pose = to if share >= 1 else (shoulder, elbow, height)
            if self._table.lifted:
                self._table.blocks[self._table.lifted] = self.point


class Sight(Channel):
    """Where the camera sees one block: at a place, in the air, or nowhere that it has a name for."""

    kind = channel.SENSOR
    quantity = "place"
    options = ",".join(NAMES)

    def __init__(self, block: str, table: Table) -> None:
        super().__init__(block, max_lease=0)
        self._table = table

    def step(self, elapsed: int) -> None:
        at = self._table.blocks.get(self.name)
        near = (NAMES.index(name) for name, point in PLACES.items() if at and math.dist(at, point) < BLOCK)
        self.value = NAMES.index(GRIPPER) if self._table.lifted == self.name else next(near, channel.UNKNOWN)
