"""A sink that keeps everything, and LSL outlets named as the real bridges name theirs."""

import threading
import time
import uuid
from collections import defaultdict
from contextlib import contextmanager

import numpy as np

from acquisition.devices.lsl.library import load
from protocol.study_file import default_text, parse_study

SETTINGS = parse_study(default_text()).devices


class Kept:
    """A sink that keeps everything."""

    def __init__(self):
        self.blocks = defaultdict(list)
        self.packets = []
        self.events = []

    def samples(self, block):
        self.blocks[block.spec.name].append(block)

    def packet(self, channel, arrival, data):
        self.packets.append((channel, data))

    def event(self, name, detail, time):
        self.events.append((name, time))

    def values(self, name):
        blocks = list(self.blocks[name])
        return np.concatenate([block.values for block in blocks]) if blocks else np.empty(0)

    def stamps(self, name):
        return np.concatenate([block.device_time for block in list(self.blocks[name])])

    def spec(self, name):
        return self.blocks[name][-1].spec

    def links(self, name):
        return sorted({block.link for block in list(self.blocks[name])})


@contextmanager
def opened(device):
    kept = Kept()
    device.open(kept)
    try:
        yield kept
    finally:
        device.close()


def new_id():
    return uuid.uuid4().hex[:6]


def outlet(name, kind, channels, rate, form, source):
    pylsl = load(SETTINGS)
    return pylsl.StreamOutlet(pylsl.StreamInfo(name, kind, channels, rate, form, source))


_E4 = (("acc", 3, 32), ("bvp", 1, 64), ("eda", 1, 4), ("temp", 1, 4))
_BRIDGES = {
    "HectorCarral": ("{name}", "acc bvp gsr tmp", "ACC BVP GSR Temp", "{kind}-empatica_e4"),
    "mcherep": ("{name}_{id}", "acc bvp gsr tmp", "acc bvp gsr tmp", "{kind}-e4_{id}"),
    "gwusk": ("Empatica{id}{kind}", "- - - -", "ACC PPG EDA TEMP", "Empatica{id}"),
    "StreamSense": ("{id}_{kind}", "- - - -", "ACC BVP GSR TEMP", "{kind}-empatica_e4_{id}"),
}


def bridge(style, device_id, only=("acc", "bvp", "eda", "temp"), speed=1):
    """The outlets of one of the four E4 bridges, by our names for their signals."""
    pattern, names, kinds, source = _BRIDGES[style]
    outlets = {}
    for (signal, channels, rate), name, kind in zip(_E4, names.split(), kinds.split(), strict=True):
        if signal in only:
            words = {"name": name, "kind": kind, "id": device_id}
            declared = 64 if (style, signal) == ("gwusk", "acc") else rate * speed
            form = "int32" if signal == "acc" and style != "gwusk" else "float32"
            outlets[signal] = outlet(
                pattern.format(**words), kind, channels, declared, form, source.format(**words)
            )
    return outlets


def subscribed(outlets):
    return all(each.have_consumers() for each in outlets.values())


@contextmanager
def pulsing(style, device_id, value):
    """A bridge that keeps sending one BVP value."""
    outlets, done = bridge(style, device_id, only=("bvp", "eda")), threading.Event()

    def send():
        while not done.is_set():
            outlets["bvp"].push_sample([value])
            time.sleep(1 / 64)

    sender = threading.Thread(target=send)
    sender.start()
    try:
        yield
    finally:
        done.set()
        sender.join()
        outlets.clear()
