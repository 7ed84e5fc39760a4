"""A map from a key to the ids that it concerns."""

from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

_Key = TypeVar("_Key", bound=Hashable)


class Index(Generic[_Key]):
    """Most keys have one id, so a tuple is the lightest home for them."""

    def __init__(self) -> None:
        self._ids: dict[_Key, tuple[str, ...]] = {}

    def __getitem__(self, key: _Key) -> tuple[str, ...]:
        return self._ids.get(key, ())

    def __bool__(self) -> bool:
        return bool(self._ids)

    def add(self, keys: Iterable[_Key], id: str) -> None:
        for key in keys:
            self._ids[key] = (*self[key], id)

    def remove(self, keys: Iterable[_Key], id: str) -> None:
        for key in keys:
            if rest := tuple(other for other in self._ids.pop(key) if other != id):
                self._ids[key] = rest
