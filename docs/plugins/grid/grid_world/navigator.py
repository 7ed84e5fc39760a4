"""No one command reaches a distant cell, so the hub asks this specialist for the next step, again and again."""

from collections import deque
from collections.abc import Collection

from engine_sdk import GoalSpecV2, Move, SpecialistAdviceV1, SpecialistRequest, WorldSnapshotV2

from .robot import neighbours

FAMILY = "grid.step"


class Navigator:
    id = "grid.navigator"
    supported_families = (FAMILY,)

    def advise(
        self, goal: GoalSpecV2, snapshot: WorldSnapshotV2, request: SpecialistRequest
    ) -> SpecialistAdviceV1 | None:
        (robot, reading), wanted = request.aim.reading, request.aim.value
        if reading != "cell" or not isinstance(wanted, str) or robot not in request.entity_ids:
            return None  # another specialist's business

        # The hub keeps this memory for the goal, and hands it back each time.
        walls = set(request.memory.get("walls", ()))
        if bumped := snapshot.value(robot, "bumped"):
            walls.add(bumped)
        memory = {"walls": sorted(walls)}

        here = snapshot.value(robot, "cell")
        if request.ending or not isinstance(here, str) or here == wanted:
            return SpecialistAdviceV1(memory=memory)
        route = shortest_route(here, wanted, walls)
        if route is None:
            why = f"no way leads to {wanted}, with walls at {', '.join(sorted(walls))}"
            return SpecialistAdviceV1(rationale=why, stuck=True, memory=memory)
        step = Move(robot, FAMILY, {"neighbour": route[0]}, f"the way is {', '.join(route)}")
        return SpecialistAdviceV1((step,), memory=memory)


def shortest_route(start: str, end: str, walls: Collection[str]) -> list[str] | None:
    routes: dict[str, list[str]] = {start: []}
    queue = deque([start])
    while queue:
        cell = queue.popleft()
        for neighbour in neighbours(cell):
            if neighbour not in routes and neighbour not in walls:
                routes[neighbour] = [*routes[cell], neighbour]
                queue.append(neighbour)
    return routes.get(end)
