"""Opening a session from Python and reading one stream, beside plain h5py.

Each time is the median of 21 alternating rounds, with the libraries loaded and the file in the
system's cache. "First" forgets before each round that the file has passed its checksum.

    python -m benchmarks.opening SESSION [--stream bvp]
"""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

import h5py

import toadstool


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("session", type=Path)
    parser.add_argument("--stream", default="bvp")
    arguments = parser.parse_args()

    def plain() -> int:
        with h5py.File(arguments.session / "session.h5") as file:
            stream = file["streams"][arguments.stream]
            return min(len(stream["time"][:]), len(stream["values"][:]))

    def ours() -> int:
        return len(toadstool.open_session(arguments.session).stream(arguments.stream))

    seconds: dict[str, list[float]] = {"h5py": [], "first": [], "again": []}
    assert plain() == ours()
    for _ in range(21):
        with tempfile.TemporaryDirectory() as home:
            os.environ["TOADSTOOL_HOME"] = home
            for name, read in zip(seconds, (plain, ours, ours), strict=True):
                started = time.perf_counter()
                read()
                seconds[name].append(time.perf_counter() - started)
    medians = {name: 1000 * statistics.median(times) for name, times in seconds.items()}
    for name, median in medians.items():
        print(f"{name}: {median:.1f} ms, {median / medians['h5py']:.2f}× h5py")
    print(f"Aim: {2 * medians['h5py'] + 20:.1f} ms")


if __name__ == "__main__":
    main()
