"""Run a Python program and note each long turn of its event loop. It needs only the standard library.

    python turns.py LOG PROGRAM [ARGUMENT...]

A line of LOG has the instant at which a turn ended, the CPU seconds of its thread, and the seconds that passed.
"""

import runpy
import selectors
import sys
import threading
import time
from pathlib import Path

LONG_SECONDS = 0.01


def watch(log):
    select, main_thread = selectors.DefaultSelector.select, threading.get_ident()
    began = None

    def timed_select(selector, timeout=None):
        nonlocal began
        if threading.get_ident() != main_thread:
            return select(selector, timeout)
        if began and (passed := time.perf_counter() - began[0]) > LONG_SECONDS:
            print(time.perf_counter(), time.thread_time() - began[1], passed, file=log, flush=True)
        ready = select(selector, timeout)
        began = time.perf_counter(), time.thread_time()
        return ready

    selectors.DefaultSelector.select = timed_select


if __name__ == "__main__":
    del sys.path[0]  # this folder's modules are not the program's
    with Path(sys.argv[1]).open("a") as log:
        del sys.argv[:2]
        watch(log)
        runpy.run_path(sys.argv[0], run_name="__main__")
