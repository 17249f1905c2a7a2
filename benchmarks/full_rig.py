"""A lab's whole rig at once, in real time and at an ordinary user's priority.

An E4 and a chest strap on simulated Bluetooth, the simulated camera, the game in its window and the
operator's page with its live plots run as in the application. Another process publishes EEG and
gaze on real loopback outlets: EEG in chunks of 8 ms, gaze sample by sample. The last channel of
both counts the samples, and the others are noise that follows from that count, so every stored
value is checked. CPU and memory are those of the application and its children, without the
publisher and the X servers. It exits with 1 if a sample is lost. Needs Linux with Xvfb.
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from acquisition.clock import now
from acquisition.devices.lsl.library import load
from acquisition.storage.file_image import row_slices
from acquisition.storage.session_reader import opened, read_game, read_info, read_video
from benchmarks.game_timing import Recording
from benchmarks.saving import timed_finish
from benchmarks.usage import as_ordinary_user, cpu_seconds
from tests.devices import SETTINGS
from tests.x_server import x_server

STUDY = """
[devices]
wristband = "e4-ble"
[[devices.roles]]
role = "chest"
driver = "ble-hr"
"""
ROLE = """[[devices.roles]]
role = "{}"
driver = "lsl-stream"
name = "Counted"
type = "{}"
channels = {}
rate = {}
"""
NOISE = np.random.default_rng(0).random((10_007, 256), np.float32)
WRAP = 1 << 24  # float32 holds every whole number below this


def samples(numbers, channels):
    return np.c_[NOISE[numbers % len(NOISE), : channels - 1], (numbers % WRAP).astype("f4")]


def publish(streams):
    pylsl = load(SETTINGS)
    outlets = [
        pylsl.StreamOutlet(pylsl.StreamInfo("Counted", kind, channels, rate, "float32", role))
        for role, kind, channels, rate in streams
    ]
    start, sent = pylsl.local_clock(), [0] * len(streams)
    while True:
        time.sleep(0.001)
        for at, (_, kind, channels, rate) in enumerate(streams):
            chunk, rate = rate // 125 if kind == "EEG" else 1, rate * (1 + 30e-6)
            while sent[at] + chunk <= (pylsl.local_clock() - start) * rate:
                numbers = np.arange(sent[at], sent[at] + chunk)
                outlets[at].push_chunk(samples(numbers, channels), list(start + numbers / rate))
                sent[at] += chunk


def record(recording, minutes, uncounted):
    us = psutil.Process()
    counted = [us, *(child for child in us.children() if child.pid not in uncounted)]
    recording.conductor.resume()
    began, cpu, memory = now(), cpu_seconds(counted), []
    for _ in range(10):
        recording.wait(6 * minutes)
        memory.append(sum(process.memory_info().rss for process in counted) / 1e6)
    print(f"CPU: {(cpu_seconds(counted) - cpu) / (now() - began):.2f} of one core")
    print("Niceness:", *{process.nice() for process in counted})
    print("MB after each tenth:", *(f"{size:.0f}" for size in memory), flush=True)


def nothing_lost(folder, streams, minutes):
    """Print what was stored, and say whether it is all that was sent during play."""
    frames, faces, info = read_game(folder).time, read_video(folder).time, read_info(folder)
    faces = faces[faces > frames[-1] - 60 * minutes]
    error = np.percentile(np.abs(np.diff(frames) - 1 / 60), 99) * 1000
    print(f"Game: {len(frames)} frames, interval error {error:.2f} ms p99")
    print(f"Face: {len(faces)} frames, at most {np.diff(faces).max() * 1000:.0f} ms apart")
    whole, counted = not info.dropped_video_frames, [role for role, *_ in streams]
    with opened(folder) as file:
        for name, group in file["streams"].items():
            values, times, gaps = group["values"], group["time"], len(group["gaps"])
            line = f"{name}: {len(values)} samples, {gaps} gaps, {group.attrs['lost_samples']} lost"
            whole &= not gaps
            if group.attrs["role"] in counted:
                counted.remove(group.attrs["role"])
                numbers = int(values[0, -1]) + np.arange(len(values))
                exact = times[0] < frames[0] and times[-1] > frames[-1] - 0.1
                for rows in row_slices(values):
                    exact &= np.array_equal(values[rows], samples(numbers[rows], values.shape[1]))
                line += f"; every value sent during play, in order: {'yes' if exact else 'NO'}"
                whole &= exact
            print(line)
    print("Notices:", info.notices)
    return whole and not counted


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=35, help="up to 55")
    parser.add_argument("--channels", type=int, default=64, help="of EEG")
    parser.add_argument("--rate", type=int, default=1000, help="of EEG")
    options = parser.parse_args()
    as_ordinary_user()
    streams = [("eeg", "EEG", options.channels, options.rate), ("eyes", "Gaze", 4, 1200)]
    text = STUDY + "".join(ROLE.format(*stream) for stream in streams)
    publisher = multiprocessing.get_context("spawn").Process(
        None, publish, args=[streams], daemon=True
    )
    publisher.start()
    with tempfile.TemporaryDirectory() as scratch, x_server() as operator, x_server() as screen:
        os.environ.update(
            TOADSTOOL_HOME=f"{scratch}/home", SDL_VIDEODRIVER="x11", DISPLAY=operator[1]
        )
        recording = Recording(Path(scratch), "simulated", screen[1], text, ["eeg", "eyes"])
        conductor = recording.conductor
        try:
            record(recording, options.minutes, [publisher.pid, operator[0].pid, screen[0].pid])
            conductor.skip()
            recording.wait(0.5)
        finally:
            recording.close()
            conductor.abort("end of the benchmark")
            conductor.leave()
            publisher.terminate()
        folder = timed_finish(conductor.study, conductor.resumable().session, Path(scratch))
        raise SystemExit(not nothing_lost(folder, streams, options.minutes))


if __name__ == "__main__":
    main()
