"""XDF files as LabRecorder writes them, and the heart that beats in them."""

import struct
from dataclasses import dataclass

import numpy as np

from analysis.signals.summary import measures_of

DATE = 1_600_000_000


@dataclass
class Outlet:
    """Without `values`, sample n has the value n. A stamp of NaN is left out of the file."""

    name: str
    type: str
    rate: float
    stamps: object
    values: object = None
    units: tuple = ()
    labels: tuple = ()
    source: str = ""
    desc: str = ""
    created: float = 0
    footer: str = "<info/>"
    offsets: tuple = ()
    host: str = ""


def chunk(tag, content):
    return struct.pack("<BIH", 4, len(content) + 2, tag) + content


def header(number, outlet, count, is_text=False):
    blanks = [""] * count
    channels = "".join(
        f"<channel><label>{label}</label><unit>{unit}</unit></channel>"
        for label, unit in zip(outlet.labels or blanks, outlet.units or blanks, strict=True)
    )
    info = (
        f"<info><name>{outlet.name}</name><type>{outlet.type}</type>"
        f"<channel_count>{count}</channel_count><nominal_srate>{outlet.rate}</nominal_srate>"
        f"<channel_format>{'string' if is_text else 'float32'}</channel_format>"
        f"<source_id>{outlet.source}</source_id><created_at>{outlet.created}</created_at>"
        f"<hostname>{outlet.host}</hostname>"
        f"<desc><channels>{channels}</channels>{outlet.desc}</desc></info>"
    )
    return chunk(2, struct.pack("<I", number) + info.encode())


def write_xdf(path, *outlets):
    parts = [b"XDF:", chunk(1, b"<info><datetime>2020-09-13T14:26:40+0200</datetime></info>")]
    for number, outlet in enumerate(outlets):
        stamps, stream = np.array(outlet.stamps, float), struct.pack("<I", number)
        counted = np.repeat(np.arange(len(stamps)), len(outlet.units) or 1)
        rows = np.array(counted if outlet.values is None else outlet.values).reshape(
            len(stamps), -1
        )
        is_text, samples = rows.dtype.kind == "U", []
        for stamp, row in zip(stamps, rows, strict=True):
            samples.append(b"\0" if np.isnan(stamp) else struct.pack("<Bd", 8, stamp))
            if is_text:
                samples += [bytes([1, len(text)]) + text.encode() for text in row]
            else:
                samples.append(row.astype("<f4").tobytes())
        parts += [
            header(number, outlet, rows.shape[1], is_text),
            chunk(3, stream + struct.pack("<BI", 4, len(stamps)) + b"".join(samples)),
            *(chunk(4, stream + struct.pack("<dd", *offset)) for offset in outlet.offsets),
            chunk(6, stream + outlet.footer.encode()),
        ]
    path.write_bytes(b"".join(parts))
    return path


def beats(bpm=72, seconds=60):
    """Their times, and the intervals that end there, which swing by 20 ms."""
    intervals = 60 / bpm + 0.02 * np.sin(np.arange(round(seconds * bpm / 60)) * 1.3)
    return np.cumsum(intervals), intervals


def rmssd(bpm=72):
    return 1000 * np.sqrt(np.mean(np.diff(beats(bpm)[1]) ** 2))


def wave(time, bpm=72, sharp=False):
    """A pulse wave or, if `sharp`, an ECG."""
    since = time[:, None] - beats(bpm, time[-1] + 2)[0]
    if sharp:
        return (
            np.exp(-((since / 0.012) ** 2)) + 0.2 * np.exp(-(((since - 0.25) / 0.05) ** 2))
        ).sum(1)
    return np.exp(-((since / np.where(since < 0, 0.07, 0.25)) ** 2)).sum(axis=1)


def pulse(name="PPG_GRN", type="PPGGreen", bpm=72, rate=25, seconds=60, start=1000, **more):
    time = np.arange(seconds * rate) / rate
    return Outlet(name, type, rate, start + time, wave(time, bpm, type == "ECG"), **more)


def level(name, type, value, rate=15, seconds=60, **more):
    stamps = 1000 + np.arange(seconds * rate) / rate
    return Outlet(name, type, rate, stamps, value + 1e-3 * np.sin(stamps / 9), **more)


def two_wearers(path):
    return write_xdf(
        path,
        pulse(bpm=60, source="A"),
        level("EDA", "EDA", 9, source="B"),
        pulse(bpm=95, source="B"),
        level("EDA", "EDA", 2, source="A"),
        Outlet("Codes", "Markers", 0, [1010, 1030], [2, 8]),
    )


def measured(session, *names):
    """Measures over the whole of a session."""
    found = measures_of(session.derived(), session.timeline.of_interest)
    return [found[name][0] for name in names]
