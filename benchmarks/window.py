"""How soon the window is usable, and the longest that each action blocks it.

The real application runs in a process of its own under Xvfb at 1366×768, and `benchmarks.tour`
works it. STUDY holds real 35-minute sessions, and perhaps training runs; it is left unchanged.
The sizes are:
- demo: the demo's session is recorded from Start to saved, with its minute of play, and then used;
- study: a copy of STUDY;
- large: that copy, filled up to `--sessions` with its sessions under other IDs.

Launch runs from starting Python until the window is on screen and Start can be pressed: the best
of three, against a process that only shows an empty Qt window. Bytecode is compiled, and files
are in the system's cache.

A stall is the longest time between two beats of a 5 ms timer during an action, painting and what
it started on other threads included. In brackets is the most CPU time that the window's thread
took between two beats, which a busy computer changes less.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.studies import as_installed, copied, filled
from tests.x_server import x_server

_LIMIT = 0.1
_SIZES = ("demo", "study", "large")
_BARE = """
from PySide6.QtWidgets import QApplication, QWidget
app, window = QApplication([]), QWidget()
window.show()
while not window.windowHandle().isExposed():
    app.processEvents()
print("usable", flush=True)
"""


def run(environment: dict[str, str], *arguments: str) -> tuple[float, list[list]]:
    """The seconds until the first line, and the lines after it."""
    began, command = time.perf_counter(), [sys.executable, *arguments]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        seconds = time.perf_counter() - began
        lines = list(map(json.loads, process.stdout))
    if process.returncode:
        raise SystemExit(f"{' '.join(arguments)} failed with status {process.returncode}.")
    return seconds, lines


def report(stalls: dict[str, dict[str, tuple[float, float]]], sizes: list[str]) -> None:
    print(f"\n{'Longest stall in ms (its CPU time)':46}" + "".join(f"{e:>13}" for e in sizes))
    for name, by_size in stalls.items():
        cells = (
            "{:.0f} ({:.0f})".format(*(1000 * e for e in by_size[size])) if size in by_size else ""
            for size in sizes
        )
        over = max(wall for wall, _ in by_size.values()) > _LIMIT
        print(f"{name:46}" + "".join(f"{cell:>13}" for cell in cells) + "  over" * over)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", type=Path, metavar="STUDY")
    parser.add_argument("--sessions", type=int, default=100, help="sessions in the large study")
    parser.add_argument("--sizes", nargs="+", choices=_SIZES, default=["demo", "large"])
    options = parser.parse_args()
    source, stalls = options.study.resolve(), {}
    with tempfile.TemporaryDirectory(dir=source.parent) as temporary, x_server() as (_, display):
        scratch = Path(temporary)
        environment = as_installed(scratch) | {"DISPLAY": display, "QT_QPA_PLATFORM": "xcb"}
        bare = min(run(environment, "-c", _BARE)[0] for _ in range(3))
        for size in options.sizes:
            place = size if size == "demo" else copied(source, scratch / size)
            if size == "large":
                filled(source, place, options.sessions)
            tour = environment, "-m", "benchmarks.tour", str(place)
            seconds = min(run(*tour, "launch")[0] for _ in range(3))
            ratio = f"{seconds / bare:.1f}× a bare window's {bare:.2f} s"
            print(f"Launch, {size}: {seconds:.2f} s, {ratio}", flush=True)
            for name, *figures in run(*tour)[1]:
                by_size = stalls.setdefault(name, {})
                by_size[size] = tuple(map(max, by_size.get(size, (0, 0)), figures[1:3]))
    report(stalls, options.sizes)


if __name__ == "__main__":
    main()
