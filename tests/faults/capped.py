"""Programs under the service's cap on memory, and one on CPU time. Past either they crash."""

import contextlib
import resource
import shlex
import sys
import time
from pathlib import Path

import psutil

MEBIBYTES, CPU_SECONDS = 320, 60
EMPTY_HUB = 60  # MiB


def capped(folder, program="engine"):
    """A script that stands in for the program."""
    script, real = folder / f"capped-{program}", Path(sys.executable).with_name(program)
    script.write_text(
        f"#!/bin/sh -e\nulimit -d {MEBIBYTES * 1024}\nulimit -t {CPU_SECONDS}\n"
        "export RUST_BACKTRACE=0\n"  # with no memory left, printing one hangs
        f'exec {shlex.quote(str(real))} "$@"\n'
    )
    script.chmod(0o755)
    return script


@contextlib.contextmanager
def this_process_capped():
    """For a hub in the test's own process: it may grow by what the cap leaves an empty one."""
    caps = {
        resource.RLIMIT_DATA: psutil.Process().memory_info().data + (MEBIBYTES - EMPTY_HUB) * 2**20,
        resource.RLIMIT_CPU: round(time.process_time()) + CPU_SECONDS,
    }
    before = {kind: resource.getrlimit(kind) for kind in caps}
    for kind, cap in caps.items():
        resource.setrlimit(kind, (cap, before[kind][1]))
    try:
        yield
    finally:
        for kind, limits in before.items():
            resource.setrlimit(kind, limits)
