"""Measurement and output functions that the benchmarks share."""

import statistics
import subprocess
import sys
import time

REPEAT_COUNT = 5
COMMAND = [sys.executable, "-m", "contour_classifier"]
PRINT_CHILD_PEAK_MEMORY = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def measure_alternately(actions, repeat_count=REPEAT_COUNT):
    """The median seconds of each action, after one warm-up round. Alternating spreads any drift in speed over all."""
    durations = [[] for _ in actions]
    for _ in range(repeat_count + 1):
        for action, seconds in zip(actions, durations, strict=True):
            start = time.perf_counter()
            action()
            seconds.append(time.perf_counter() - start)
    return [statistics.median(seconds[1:]) for seconds in durations]


def measure_seconds(action, repeat_count=REPEAT_COUNT):
    return measure_alternately([action], repeat_count)[0]


def run_command(*arguments):
    return subprocess.run(list(map(str, arguments)), check=True, capture_output=True, text=True).stdout


def measure_peak_mb(*arguments):
    """The peak resident memory of a command."""
    return int(run_command(sys.executable, "-c", PRINT_CHILD_PEAK_MEMORY, *arguments)) * 1024 / 1e6


def print_table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    print("\n".join(f"| {' | '.join(map(str, line))} |" for line in lines), end="\n\n", flush=True)
