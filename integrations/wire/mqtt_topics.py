"""Values by MQTT topic or filter, in a tree of levels, so that a search visits only the branches that can match."""

from collections.abc import Iterator
from typing import Generic, TypeVar

_Value = TypeVar("_Value")


class _Node(Generic[_Value]):
    __slots__ = ("children", "value")

    def __init__(self) -> None:
        self.children: dict[str, _Node[_Value]] | None = None
        self.value: _Value | None = None


class TopicTree(Generic[_Value]):
    """Values by MQTT topic or filter.

    As MQTT demands, a filter that begins with a wildcard matches no topic that begins with `$`.
    """

    def __init__(self) -> None:
        self._root: _Node[_Value] = _Node()
        self.nodes = 0
        """How many levels it holds, which is what its memory follows."""

    def get(self, key: str) -> _Value | None:
        node = self._root
        for level in key.split("/"):
            if not node.children or level not in node.children:
                return None
            node = node.children[level]
        return node.value

    def set(self, key: str, value: _Value) -> None:
        node = self._root
        for level in key.split("/"):
            if node.children is None:
                node.children = {}
            if level not in node.children:
                node.children[level] = _Node()
                self.nodes += 1
            node = node.children[level]
        node.value = value

    def remove(self, key: str) -> None:
        """Remove a key. Raises `KeyError` if it was never set."""
        node = self._root
        path = []
        for level in key.split("/"):
            siblings = node.children or {}
            path.append((siblings, level))
            node = siblings[level]
        node.value = None
        for siblings, level in reversed(path):
            if siblings[level].children or siblings[level].value is not None:
                break
            del siblings[level]
            self.nodes -= 1

    def matching(self, topic: str) -> list[_Value]:
        """Return the values of the filters in this tree that match the topic."""
        tops = self._root.children
        if not tops or not (topic.partition("/")[0] in tops or "+" in tops or "#" in tops):
            return []  # the usual case in a client, whose few wildcards are about other things
        ends = []
        nodes = [self._root]
        wildcards_match = not topic.startswith("$")
        for level in topic.split("/"):
            deeper = []
            for node in nodes:
                if children := node.children:
                    if level in children:
                        deeper.append(children[level])
                    if wildcards_match and "+" in children:
                        deeper.append(children["+"])
                    if wildcards_match and "#" in children:
                        ends.append(children["#"])
            nodes = deeper
            wildcards_match = True
            if not nodes:
                break
        for node in nodes:
            ends.append(node)
            if node.children and "#" in node.children:  # `a/#` matches `a` too
                ends.append(node.children["#"])
        return [node.value for node in ends if node.value is not None]

    def search(self, topic_filter: str) -> Iterator[_Value | None]:
        """In a tree of topics, the values of those that this filter matches.

        Every other node that it visits yields None, so that the caller can pause. The tree may change meanwhile.
        """
        levels = topic_filter.split("/")
        stack = [(self._root, 0)]
        while stack:
            node, depth = stack.pop()
            level = levels[depth] if depth < len(levels) else None
            yield node.value if level in (None, "#") else None
            if level is None or not node.children:
                continue
            if level in ("+", "#"):
                next_depth = depth + (level == "+")
                stack += [
                    (child, next_depth)
                    for name, child in reversed(node.children.items())
                    if node is not self._root or not name.startswith("$")
                ]
            elif level in node.children:
                stack.append((node.children[level], depth + 1))
