"""Jinja for templates that anyone on the broker can write.

Jinja's sandbox keeps a template away from Python. It does not bound work, so this adds a CPU timer, which also
interrupts a regular expression, and a size check wherever a value could multiply in one step.
"""

import contextlib
import functools
import re
import signal
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from integrations.mqtt.payload import UnreadableError, tidy
from integrations.mqtt.templates import filters
from integrations.mqtt.templates.sizes import MAX_SIZE, bounded, check_brace_format, check_percent_format, require, size

MAX_SOURCE = 16_384
MAX_OUTPUT = 16_384
RENDER_SECONDS = 0.25
COMPILE_SECONDS = 2
SLOW_SECONDS = 0.05
MAX_SLOW_RUNS = 3  # in a row, after which the template rests
REST_SECONDS = 300

_PADDING = frozenset({"center", "ljust", "rjust", "zfill", "to_bytes"})
_FORBIDDEN = frozenset({"expandtabs", "translate", "format_map", "fromkeys"})
_DICT_METHODS = frozenset({"copy", "get", "items", "keys", "values"})
_UNSUPPORTED = (nodes.Macro, nodes.CallBlock, nodes.AssignBlock, nodes.FilterBlock, nodes.Block, nodes.With)


class _OutOfTime(BaseException):
    """A template ran too long. This is no `Exception`, so that a filter's own error handling cannot swallow it."""


def _interrupt(*_: object) -> None:
    raise _OutOfTime


@contextlib.contextmanager
def _cpu_limit(seconds: float) -> Iterator[None]:
    signal.signal(signal.SIGVTALRM, _interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


class _Environment(ImmutableSandboxedEnvironment):
    """Jinja's sandbox, with limits on what a device's template may cost."""

    intercepted_binops = frozenset({"*", "**", "%", "+"})

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "%" and isinstance(left, str | bytes):
            check_percent_format(left, right)
        elif operator == "**" and isinstance(left, int) and isinstance(right, int):
            require(left.bit_length() * right <= 4096)
        elif operator == "*" and isinstance(left, int) != isinstance(right, int):
            count, repeated = (left, right) if isinstance(left, int) else (right, left)
            require(isinstance(repeated, float) or count * size(repeated) <= MAX_SIZE)
        return bounded(super().call_binop(context, operator, left, right))

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        name = getattr(function, "__name__", "")
        owner = getattr(function, "__self__", None)
        if isinstance(owner, str | bytes | int):
            if name in _PADDING:
                require(all(argument <= 1000 for argument in (*args, *kwargs.values()) if isinstance(argument, int)))
            elif name == "join":
                args = (list(args[0]),)
                require(size(args) + len(args[0]) * size(owner) <= MAX_SIZE)
            elif name == "replace" and isinstance(owner, str | bytes):
                require((owner.count(args[0]) + 1) * size(args[1]) <= MAX_SIZE)
        return bounded(super().call(context, function, *args, **kwargs))

    def wrap_str_format(self, value: Any) -> Callable[..., str] | None:
        if (formatter := super().wrap_str_format(value)) is None:
            return None

        def checked(*args: Any, **kwargs: Any) -> str:
            check_brace_format(value.__self__, (args, kwargs))
            return formatter(*args, **kwargs)

        return checked

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        return attr not in _FORBIDDEN and super().is_safe_attribute(obj, attr, value)

    def getattr(self, obj: Any, attribute: str) -> Any:
        # A device's key `update` or `values` means that key, not the method of Python's dict.
        if isinstance(obj, dict) and (attribute in obj or attribute not in _DICT_METHODS):
            return self.getitem(obj, attribute)
        return super().getattr(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(obj, dict) and isinstance(argument, str) and argument not in obj:
            return self.undefined(obj=obj, name=argument)
        return super().getitem(obj, argument)


class _Bounder(NodeTransformer):
    """Checks the size of whatever gets a name or is put together."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        if isinstance(node, _UNSUPPORTED) or (isinstance(node, nodes.For) and node.recursive):
            raise jinja2.TemplateError("macros, blocks and recursion are not supported")
        node = super().generic_visit(node, *args, **kwargs)
        if isinstance(node, nodes.Concat):
            return _filtered(nodes.List(node.nodes), "join")
        if isinstance(node, nodes.List | nodes.Dict) or (isinstance(node, nodes.Tuple) and node.ctx == "load"):
            return _filtered(node, "bounded")
        if isinstance(node, nodes.Assign):
            node.node = _filtered(node.node, "bounded")
        return node


def _filtered(node: nodes.Node, name: str) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


_environment = _Environment(extensions=["jinja2.ext.loopcontrols"], optimized=False)
filters.install(_environment)


@dataclass(slots=True)
class _Compiled:
    template: jinja2.Template | None = None
    fault: str = ""
    slow_runs: int = 0
    last_run: float = 0


@functools.lru_cache(maxsize=2048)
def _compile(source: str) -> _Compiled:
    if len(source) > MAX_SOURCE:
        return _Compiled(fault=f"it is longer than {MAX_SOURCE} characters")
    try:
        with _cpu_limit(COMPILE_SECONDS):
            tree = _Bounder().visit(_environment.parse(source)).set_environment(_environment)
            _check_calls(tree)
            template = _environment.from_string(tree)
        template.globals = _environment.globals  # every run copies them, which is slow through Jinja's ChainMap
        return _Compiled(template)
    except (Exception, _OutOfTime) as error:
        return _Compiled(fault=_cause(error))


def _check_calls(tree: nodes.Node) -> None:
    """Jinja would take a function that is not there for a missing key, and the owner would never learn of it."""
    known = {node.name for node in tree.find_all(nodes.Name) if node.ctx != "load"} | _environment.globals.keys()
    for call in tree.find_all(nodes.Call):
        if isinstance(call.node, nodes.Name) and call.node.name not in known:
            raise jinja2.TemplateError(f"No function named {call.node.name!r}")


def render(source: str, variables: Mapping[str, Any]) -> str | None:
    compiled = _compile(source)
    if compiled.template is None:
        raise UnreadableError(f"its template cannot be used: {compiled.fault}")
    if compiled.slow_runs >= MAX_SLOW_RUNS and time.monotonic() < compiled.last_run + REST_SECONDS:
        raise UnreadableError("its template failed: it takes too long")
    output = ""
    began = time.thread_time()
    try:
        with _cpu_limit(RENDER_SECONDS):
            for piece in compiled.template.generate(variables):
                require(len(output := output + piece) <= MAX_OUTPUT)
    except jinja2.UndefinedError:
        return None
    except (Exception, _OutOfTime) as error:  # a template can raise whatever Python can
        raise UnreadableError(f"its template failed: {_cause(error)}") from None
    finally:
        compiled.slow_runs = compiled.slow_runs + 1 if time.thread_time() - began > SLOW_SECONDS else 0
        compiled.last_run = time.monotonic()
    return output.strip()


def _cause(error: BaseException) -> str:
    if isinstance(error, _OutOfTime):
        return "it takes too long"
    # What Python quotes in an error is a piece of the message, which may be a secret.
    return tidy(str(error) if isinstance(error, jinja2.TemplateError) else re.sub(r": b?['\"].*", "", str(error)))
