"""Ties each declared scene to the devices that it names."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from engine_sdk import ConditionV1
from hub.errors import Cause, Refusal
from hub.goals.compiler import bind_scene
from hub.goals.declarations import Declaration, ParsedDeclaration
from hub.goals.expansion import SCENE
from hub.goals.scenes import SceneText
from hub.runtime import Runtime
from hub.world.declared_names import DeclaredNames
from hub.world.lookup import find_reading


class Scenes:
    """Handles `[scene.NAME]`. A scene's `bound` is what a person sets; each goal binds a copy of its own."""

    def __init__(self, runtime: Runtime) -> None:
        self._layout = runtime.world.layout
        self._registry = runtime.registry
        self.scenes: dict[str, Declaration] = {}
        """By name."""

    def offer(self, declared: Sequence[Declaration], declared_names: DeclaredNames) -> None:
        declared_names.conditions |= {
            declaration.id: SceneText.model_validate(declaration.source).set for declaration in declared
        }

    def bind(self, drafts: Sequence[ParsedDeclaration]) -> Sequence[Declaration]:
        """Bind the drafted scenes, and also those of other files, since they may name one that changes."""
        staying = (scene for scene in self.scenes.values() if scene.id in self._layout.declared_names.conditions)
        bound = {scene.name: self._kept(scene) for scene in staying}
        for draft in drafts:
            declaration = draft.declaration
            old = bound.get(draft.declaration.name)
            if old and old.source == declaration.source:
                bound[old.name] = replace(old, file=declaration.file)
                continue
            if self._is_a_reading(declaration.name):
                cause = f"{declaration.id} is already a reading of something called scene; choose another name"
                raise Refusal(Cause.CONFLICT, draft.fault(None, cause))
            with draft.blaming("set"):
                bound[declaration.name] = self._bound(declaration)
        return list(bound.values())

    def describe(self, declaration: Declaration) -> str:
        allows = "; a person who sets it may unlock and open" if declaration.source.get("allow") else ""
        return f"{self._layout.declared_names.conditions[declaration.id].text}{allows}"

    def apply(self, declared: Sequence[Declaration]) -> None:
        self.scenes = {declaration.name: declaration for declaration in declared}

    def _kept(self, declaration: Declaration) -> Declaration:
        """A device that is away now does not undo a scene."""
        with contextlib.suppress(Refusal):
            return self._bound(declaration)
        return declaration

    def _bound(self, declaration: Declaration) -> Declaration:
        name = ConditionV1("name", value=declaration.id, text=declaration.id)
        condition, movable = bind_scene(name, self._layout, self._registry)
        return replace(declaration, bound=condition, movable=movable)

    def _is_a_reading(self, name: str) -> bool:
        with contextlib.suppress(Refusal):
            return bool(find_reading(self._layout, [SCENE, name]))
        return False
