"""The things that goal files declare: what activating the files would change about them, and putting that in force."""

import contextlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from hub.actors import Actor
from hub.control.results.authoring import DeclarationPreview
from hub.errors import Cause, Refusal
from hub.goals.declarations import MAX_OF_A_KIND, Declaration, ParsedDeclaration
from hub.goals.expansion import ExpansionError, measure
from hub.runtime import Runtime
from hub.store.chain import EntryKind
from hub.world.declared_names import DeclaredNames

DECLARATION = "declaration"


class DeclarationHandler(Protocol):
    """Gives one kind of declaration its meaning. Only `apply` changes anything."""

    def offer(self, declared: Sequence[Declaration], declared_names: DeclaredNames) -> None:
        """Add the names that conditions may use. It is also called at a start, before any device is there."""

    def bind(self, drafts: Sequence[ParsedDeclaration]) -> Sequence[Declaration]:
        """Check the files' declarations against the house, or refuse. `layout.declared_names` has the names to come."""

    def describe(self, declaration: Declaration) -> str:
        """One line for the preview."""

    def apply(self, declared: Sequence[Declaration]) -> None:
        """Put these in force as all the declarations of this kind. It is also called at a start, and never awaits."""


@dataclass(frozen=True)
class Revision:
    """The declarations as they would be after an activation."""

    declared: dict[str, Declaration]
    """All of them, by id."""
    declared_names: DeclaredNames
    changes: dict[str, str]
    """For each one in the files: new, changed or unchanged."""
    gone: list[str]
    """No longer in the files. They are left out of `declared` only when pruning."""
    sizes: dict[str, int]
    """How many terms each declared condition comes to."""


class Declarations:
    """The active declarations, and the handler of each kind."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._layout = runtime.world.layout
        self.active: dict[str, Declaration] = {}
        self.listeners: list[Callable[[], None]] = []
        """Each is called once the active declarations have changed."""
        self.handlers: dict[str, DeclarationHandler] = {}
        """By kind. One may build on the names of those before it."""

    async def resume(self) -> None:
        self.active = await self._runtime.store.load(DECLARATION, Declaration)
        self.refresh()

    def refresh(self) -> None:
        """Work out anew what the active declarations' names mean."""
        self._put_in_force(self._names_of(self.active))

    def revise(
        self, drafts: Sequence[ParsedDeclaration], files: Collection[str] | None, prune: bool, remove: Collection[str]
    ) -> Revision:
        """`files` are the names of the files that were read, or None for all of the hub's own."""
        given = {draft.declaration.id: draft.declaration for draft in drafts}
        absent = (declaration for id, declaration in self.active.items() if id not in given)
        gone = sorted(
            declaration.id
            for declaration in absent
            if files is None or declaration.file in files or declaration.id in remove
        )
        declared = {id: declaration for id, declaration in self.active.items() if not (prune and id in gone)} | given
        for kind in self.handlers:
            if len(_of_kind(declared, kind)) > MAX_OF_A_KIND:
                raise Refusal(Cause.CONFLICT, f"a hub keeps at most {MAX_OF_A_KIND} tables like [{kind}.NAME]")
        declared_names = self._names_of(declared)
        try:
            sizes = measure(declared_names.conditions)
        except ExpansionError as tangle:
            blamed = next((draft for draft in drafts if draft.declaration.id in tangle.names), None)
            raise Refusal(tangle.cause, blamed.fault(None, str(tangle)) if blamed else str(tangle)) from None
        with self.supposing(declared_names):
            for kind, handler in self.handlers.items():
                bound = handler.bind([draft for draft in drafts if draft.declaration.kind == kind])
                declared |= {declaration.id: declaration for declaration in bound}
        return Revision(declared, declared_names, {id: self._change(declared[id]) for id in given}, gone, sizes)

    @contextlib.contextmanager
    def supposing(self, declared_names: DeclaredNames) -> Iterator[None]:
        """Use these names for a moment. Do not await inside: the running goals must never see them."""
        active = self._layout.declared_names
        self._layout.declared_names = declared_names
        try:
            yield
        finally:
            self._layout.declared_names = active

    def previews(self, revision: Revision) -> list[DeclarationPreview]:
        given = ((revision.declared[id], change) for id, change in revision.changes.items())
        with self.supposing(revision.declared_names):
            return [
                {
                    "id": declaration.id,
                    "kind": declaration.kind,
                    "name": declaration.name,
                    "change": change,
                    "text": self._describe(declaration),
                }
                for declaration, change in given
            ]

    def activate(self, revision: Revision, actor: Actor) -> None:
        """Put a revision in force. It never awaits, so it shares a transaction with the goals."""
        store = self._runtime.store
        journal = self._runtime.journal
        if revision.declared == self.active:
            return
        for id in sorted(self.active.keys() - revision.declared.keys()):
            store.put(DECLARATION, id, None)
            journal.did(actor, f"removed {id}")
        for id, declaration in revision.declared.items():
            if declaration != self.active.get(id):
                store.put(DECLARATION, id, declaration)
            if (change := revision.changes.get(id, "unchanged")) != "unchanged":
                text = f"{actor.title} {'declared' if change == 'new' else 'changed'} {id}."
                journal.write(EntryKind.OWNER, {"text": text, "source": declaration.source}, actor=actor)
        self.active = revision.declared
        self._put_in_force(revision.declared_names)

    def _describe(self, declaration: Declaration) -> str:
        return self.handlers[declaration.kind].describe(declaration)

    def _change(self, declaration: Declaration) -> str:
        if (old := self.active.get(declaration.id)) is None:
            return "new"
        return "unchanged" if (old.source, old.bound) == (declaration.source, declaration.bound) else "changed"

    def _names_of(self, declared: Mapping[str, Declaration]) -> DeclaredNames:
        declared_names = DeclaredNames()
        for kind, handler in self.handlers.items():
            handler.offer(_of_kind(declared, kind), declared_names)
        return declared_names

    def _put_in_force(self, declared_names: DeclaredNames) -> None:
        self._layout.declared_names = declared_names
        for kind, handler in self.handlers.items():
            handler.apply(_of_kind(self.active, kind))
        for listener in self.listeners:
            listener()


def _of_kind(declared: Mapping[str, Declaration], kind: str) -> list[Declaration]:
    return [declaration for declaration in declared.values() if declaration.kind == kind]
