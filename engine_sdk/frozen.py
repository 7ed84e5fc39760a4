"""A faster `__init__` for the frozen records that are made anew for every reading and command.

The one that `dataclass` writes goes through `object.__setattr__` for each field, which took a twelfth of the CPU time
of a reaction. Filling the slots directly takes half as long. The class stays an ordinary frozen dataclass.
"""

import dataclasses
import functools
import inspect
from typing import Any, TypeVar

_Class = TypeVar("_Class", bound=type)


def quick_init(cls: _Class) -> _Class:
    """Put it above `@dataclass(frozen=True, slots=True)`, on a class with plain fields and no `__post_init__`."""
    fields = dataclasses.fields(cls)
    usual = vars(cls)["__init__"]
    if hasattr(cls, "__post_init__") or any(field.kw_only or not field.init for field in fields):
        raise TypeError(f"{cls.__name__} needs the __init__ that dataclass writes")
    names: dict[str, Any] = {}
    lines = [f"def __init__(self, {', '.join(field.name for field in fields)}):"]
    for field in fields:
        name = field.name
        names[f"_set_{name}"] = getattr(cls, name).__set__
        if field.default_factory is dataclasses.MISSING:
            lines.append(f"  _set_{name}(self, {name})")
        else:
            names[f"_absent_{name}"] = inspect.signature(usual).parameters[name].default
            names[f"_new_{name}"] = field.default_factory
            lines.append(f"  _set_{name}(self, _new_{name}() if {name} is _absent_{name} else {name})")
    exec("\n".join(lines), names)
    names["__init__"].__defaults__ = usual.__defaults__
    cls.__init__ = functools.wraps(usual)(names["__init__"])  # type: ignore[misc]
    return cls
