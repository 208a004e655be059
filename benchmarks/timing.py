"""What the benchmarks share."""

import os
import sys
import time


def seconds_of(work, *arguments, **keywords):
    started = time.perf_counter()
    work(*arguments, **keywords)
    return time.perf_counter() - started


def is_wanted(name):
    """ONLY=WORD,WORD keeps the rows whose names hold one of the words."""
    return any(word in name for word in os.environ.get("ONLY", "").split(","))


def run_parts(*parts):
    """Those that the command line names, or else all."""
    sys.stdout.reconfigure(line_buffering=True)
    by_name = {part.__name__: part for part in parts}
    if wrong := set(sys.argv[1:]) - by_name.keys():
        sys.exit(f"unknown part {wrong.pop()!r}; choose from {', '.join(by_name)}")
    for name in sys.argv[1:] or by_name:
        by_name[name]()
