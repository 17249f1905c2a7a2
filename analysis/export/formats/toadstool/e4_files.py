"""Wristband signals in the layout of an E4 Connect export, and once per game frame."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from acquisition.devices.signals import BUTTON
from acquisition.streams import WRISTBAND, Floats, SignalKind, Stream
from analysis.export.privacy import SharedSession
from analysis.export.resampling import RegularSamples, pick, with_values
from analysis.export.streams import describe, numeric_streams
from analysis.signals.beats import heart_streams
from analysis.text_files import number_lines, write_lines


class _E4File(NamedTuple):
    kind: SignalKind
    columns: int
    decimals: int
    """As many as E4 Connect prints."""


UNCALIBRATED_EDA = "EDA_uncalibrated.csv"
_FILES = {
    "ACC.csv": _E4File("acc", 3, 0),
    "BVP.csv": _E4File("ppg", 1, 2),
    "EDA.csv": _E4File("eda", 1, 6),
    UNCALIBRATED_EDA: _E4File("eda", 1, 6),
    "HR.csv": _E4File("hr", 1, 2),
    "TEMP.csv": _E4File("temp", 1, 2),
    "IBI.csv": _E4File("ibi", 1, 6),
}
_SIMULATED = "SIMULATED DATA: these signals were not measured on a participant of this study."


def sort_streams(session: SharedSession) -> tuple[dict[str, Stream], dict[str, Stream]]:
    """The wristband's streams by their E4 files, and all others by name.

    HR and IBI are computed where the device gave none.
    """
    sensors: dict[str, Stream] = {}
    others = {}
    for name, stream in numeric_streams(session).items():
        if (file := _file_for(stream)) and file not in sensors:
            sensors[file] = stream
        else:
            others[name] = stream
    if "BVP.csv" in sensors and not {"IBI.csv", "HR.csv"} <= sensors.keys():
        for file, computed in zip(
            ("IBI.csv", "HR.csv"), heart_streams(sensors["BVP.csv"]), strict=True
        ):
            if len(computed.time):
                sensors.setdefault(file, computed)
    return sensors, others


def _file_for(stream: Stream) -> str | None:
    spec, shape = stream.spec, (stream.spec.kind, stream.values[0].size)
    file = next((file for file, layout in _FILES.items() if layout[:2] == shape), None)
    if spec.role != WRISTBAND or not (spec.nominal_rate or spec.kind == "ibi"):
        return None
    return UNCALIBRATED_EDA if file == "EDA.csv" and not spec.calibrated else file


def write_raw(
    folder: Path,
    session: SharedSession,
    streams: dict[str, Stream],
    regular: dict[str, RegularSamples],
) -> None:
    """Write the whole recording. `regular` has every stream but IBI at its constant rate."""
    folder.mkdir()
    zero = session.info.start_unix
    for file, signal in regular.items():
        _, columns, decimals = _FILES[file]
        start = f"{zero + signal.start:.6f}"
        if file == "BVP.csv":  # as E4 Connect prints it
            start = start.removesuffix("0000")
        header = [", ".join([cell] * columns) for cell in (start, f"{signal.rate:.6f}")]
        write_lines(folder / file, header, number_lines(signal.values, ",", decimals))
    first = min(float(stream.time[0]) for stream in streams.values())
    if "IBI.csv" in streams or "BVP.csv" in streams:
        beats = _beats(streams, first, (-np.inf, np.inf))
        write_lines(folder / "IBI.csv", [f"{zero + first:.6f}, IBI"], number_lines(beats, ",", 6))
    if "BVP.csv" in streams and "HR.csv" not in streams:
        write_lines(folder / "HR.csv", [f"{zero + first:.6f}", "1.000000"])
    tags = [zero + event.time for event in session.log if event.name == BUTTON]
    write_lines(folder / "tags.csv", number_lines(np.round(tags, 6), ",", 2))

    layout = [
        "The whole recording, in the layout of an Empatica E4 Connect export.",
        "Row 1 is the UNIX time of the first sample and row 2 the rate in Hz; sample n is at",
        "start + n / rate. A recorded signal is put on that rate by taking the sample nearest in",
        "time. In a gap the last value is repeated; the participant’s gaps.json lists every gap.",
        "IBI.csv has no rate: each row is a beat’s seconds since the start, and the interval that",
        "ends there. tags.csv has the UNIX time of each press of the wristband’s button.",
    ]
    _write_info(folder, session, layout, streams, regular)


def write_per_frame(
    folder: Path,
    session: SharedSession,
    streams: dict[str, Stream],
    frame_times: Floats,
    play: tuple[float, float],
) -> None:
    """Write each signal's sample at every game frame, and the beats during play."""
    folder.mkdir()
    for file, stream in streams.items():
        if file != "IBI.csv":
            numbers, decimals = with_values(stream), _FILES[file].decimals
            index, _ = pick(numbers, frame_times)
            write_lines(folder / file, number_lines(numbers.values[index], " ", decimals))
    if "IBI.csv" in streams or "BVP.csv" in streams:
        header = f"{session.info.start_unix + play[0]:.6f},IBI"
        write_lines(
            folder / "IBI.csv", [header], number_lines(_beats(streams, play[0], play), ",", 6)
        )
    layout = [
        "One row per game frame and no header: the sample nearest to the time when that frame was",
        "shown. ACC’s values are separated by spaces. A frame in a gap repeats the last value,",
        "and one before the signal starts has its first; the participant’s gaps.json lists them.",
        "IBI.csv starts with the UNIX time of the start of play; each further row is a beat’s",
        "seconds since then, and the interval that ends there.",
    ]
    _write_info(folder, session, layout, streams, {})


def _beats(streams: dict[str, Stream], origin: float, span: tuple[float, float]) -> Floats:
    if (ibi := streams.get("IBI.csv")) is None:
        return np.empty((0, 2))
    beats = np.column_stack([ibi.time - origin, ibi.values])[
        (ibi.time >= span[0]) & (ibi.time <= span[1])
    ]
    beats[:, 0] = beats[:, 0].round(6)
    return beats.round(6) if ibi.fit.origin == "computed" else beats


def _write_info(
    folder: Path,
    session: SharedSession,
    layout: list[str],
    streams: dict[str, Stream],
    regular: dict[str, RegularSamples],
) -> None:
    lines = [_SIMULATED, ""] * session.info.simulated + ["Written by Toadstool Lab.", *layout]
    for file in _FILES:
        if file in streams:
            lines += ["", file, f"Unit: {streams[file].spec.unit}", describe(streams[file])]
        elif file in ("HR.csv", "IBI.csv") and "BVP.csv" in streams:
            lines += [
                "",
                file,
                "No samples: the device gave none, and NeuroKit2 found too few beats in BVP.",
            ]
        if (signal := regular.get(file)) and abs(signal.drift) > 1 / signal.rate:
            lines.append(
                f"These are the imported samples, one for one. The last is {signal.drift:+.3f} s "
                "from where the rate puts it; the files with one row per frame allow for that."
            )
    write_lines(folder / "info.txt", lines)
