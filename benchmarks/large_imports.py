"""Large imports: the memory of a day's E4 export, and the speed of a wide XDF file.

`memory` repeats a real E4 recording until it lasts a day, and prints the peak resident memory of
each command, which runs in a process of its own. It needs Linux.

`speed` writes a file of noise with a stamp on every sample, as LabRecorder does, and times a whole
import (reading, clock fit, session file, checksums) against pyxdf's load with its defaults.
"""

import argparse
import os
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyxdf

from acquisition.storage.study_folder import StudyFolder
from analysis.importing import import_source

ROOT = Path(__file__).parents[1]
E4 = ROOT.parent / "shared/data/toadstool/participants/participant_0/participant_0_sensor_raw"
CHANNELS, RATE = 64, 1000


def report_memory(scratch: Path, hours: int) -> None:
    """Print each command's peak."""
    (day := scratch / "day").mkdir()
    for name in ("ACC", "BVP", "EDA", "HR", "TEMP"):
        start, rate, *rows = (E4 / f"{name}.csv").read_text().splitlines(keepends=True)
        hour = "".join(rows[: 3600 * round(float(rate.split(",")[0]))])
        with (day / f"{name}.csv").open("w") as file:
            file.writelines([start, rate, *[hour] * hours])
    study = scratch / "study"
    commands = [["import", day, study], ["signals", study]]
    commands += [
        ["export", study, scratch / f, "--format", f] for f in ("table", "bids", "toadstool")
    ]
    for command in commands:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen([sys.executable, ROOT / "main.py", *command], **quiet)
        _, process.returncode, used = os.wait4(process.pid, 0)
        name = f"{command[0]} {command[4] if command[4:] else ''}".strip()
        print(
            f"{name}: {used.ru_maxrss * 1024 / 1e6:.0f} MB" + " FAILED" * bool(process.returncode)
        )


def write_xdf(path: Path, seconds: int) -> None:
    """EEG in chunks of half a second, with a clock offset every five."""

    def chunk(tag: int, content: bytes) -> bytes:
        return struct.pack("<BIHI", 4, len(content) + 6, tag, 1) + content

    random = np.random.default_rng(0)
    samples = np.zeros(RATE // 2, [("size", "u1"), ("stamp", "<f8"), ("row", "<f4", CHANNELS)])
    info = (
        f"<info><name>Amplifier</name><type>EEG</type><channel_count>{CHANNELS}</channel_count>"
        f"<nominal_srate>{RATE}</nominal_srate><channel_format>float32</channel_format></info>"
    )
    header = b"<info><version>1.0</version><datetime>2025-01-31T10:00:00+0000</datetime></info>"
    with path.open("wb") as file:
        file.write(b"XDF:" + struct.pack("<BIH", 4, len(header) + 2, 1) + header)
        file.write(chunk(2, info.encode()))
        for half in range(2 * seconds):
            samples["size"], samples["stamp"] = 8, 500 + half / 2 + np.arange(RATE // 2) / RATE
            samples["row"] = 20 * random.standard_normal((RATE // 2, CHANNELS), np.float32)
            file.write(chunk(3, struct.pack("<BI", 4, RATE // 2) + samples.tobytes()))
            if not half % 10:
                file.write(chunk(4, struct.pack("<dd", 500 + half / 2, random.normal(0, 2e-5))))
        file.write(chunk(6, b"<info><first_timestamp>500</first_timestamp></info>"))


def report_speed(scratch: Path, seconds: int) -> None:
    """Print both times and their ratio."""
    write_xdf(path := scratch / "wide.xdf", seconds)
    study, times = StudyFolder.open_or_create(scratch / "wide"), []
    for work in (lambda: pyxdf.load_xdf(path), lambda: import_source(path, study)):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    (theirs, their_cpu), (ours, our_cpu) = times
    print(
        f"pyxdf: {theirs:.1f} s; import: {ours:.1f} s, {ours / theirs:.2f}× "
        f"({our_cpu / their_cpu:.2f}× its CPU time; target at most 1.5×)"
    )


def main() -> None:
    """Run one of the two."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["memory", "speed"])
    parser.add_argument("--hours", type=int, default=24, help="of the E4 export")
    parser.add_argument("--seconds", type=int, default=3600, help="of the XDF file")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.what == "memory":
            report_memory(Path(scratch), options.hours)
        else:
            report_speed(Path(scratch), options.seconds)


if __name__ == "__main__":
    main()
