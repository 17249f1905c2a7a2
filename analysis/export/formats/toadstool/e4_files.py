"""Wristband signals in the layout of an E4 Connect export, and once per game frame."""

from pathlib import Path

import numpy as np

from acquisition.storage.session import SessionData
from acquisition.streams import Floats, Stream
from analysis.export.resampling import Regular, pick
from analysis.export.streams import UNCALIBRATED_EDA, describe
from analysis.signals.stretches import numbers_only
from analysis.text_files import number_lines, write_lines

_FILES = {  # the file, its columns, and the decimals that E4 Connect prints
    "acc": ("ACC.csv", 3, 0),
    "bvp": ("BVP.csv", 1, 2),
    "eda": ("EDA.csv", 1, 6),
    UNCALIBRATED_EDA: ("EDA_uncalibrated.csv", 1, 6),
    "hr": ("HR.csv", 1, 2),
    "temp": ("TEMP.csv", 1, 2),
    "ibi": ("IBI.csv", 1, 6),
}
_SIMULATED = "SIMULATED DATA: these signals were not measured on a participant of this study."


def e4_file(name: str, stream: Stream) -> str | None:
    """The file that holds this stream; None if an E4 export has no place for it."""
    file, columns, _ = _FILES.get(name, ("", 0, 0))
    fits = stream.values[0].size == columns and (name == "ibi" or stream.spec.nominal_rate > 0)
    return file if fits else None


def write_raw(
    folder: Path, session: SessionData, streams: dict[str, Stream], regular: dict[str, Regular]
) -> None:
    """Write the whole recording. `regular` has every stream but `ibi` at its constant rate."""
    folder.mkdir()
    zero = session.info.start_unix
    for name, signal in regular.items():
        file, columns, decimals = _FILES[name]
        start = f"{zero + signal.start:.6f}"
        start = start.removesuffix("0000") if name == "bvp" else start  # as E4 Connect prints it
        header = [", ".join([cell] * columns) for cell in (start, f"{signal.rate:.6f}")]
        write_lines(folder / file, header, number_lines(signal.values, ",", decimals))
    first = min(float(stream.time[0]) for stream in streams.values())
    if "ibi" in streams or "bvp" in streams:
        beats = _beats(streams, first, (-np.inf, np.inf))
        write_lines(folder / "IBI.csv", [f"{zero + first:.6f}, IBI"], number_lines(beats, ",", 6))
    if "bvp" in streams and "hr" not in streams:
        write_lines(folder / "HR.csv", [f"{zero + first:.6f}", "1.000000"])
    tags = [zero + event.time for event in session.events if event.name == "wristband_button"]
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
    folder: Path, session: SessionData, streams: dict[str, Stream], play: tuple[float, float]
) -> None:
    """Write each signal's sample at every game frame, and the beats during play."""
    folder.mkdir()
    for name, stream in streams.items():
        if name != "ibi":
            file, _, decimals = _FILES[name]
            numbers = numbers_only(stream)
            index, _ = pick(numbers, session.game.time)
            write_lines(folder / file, number_lines(numbers.values[index], " ", decimals))
    if "ibi" in streams or "bvp" in streams:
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
    if (ibi := streams.get("ibi")) is None:
        return np.empty((0, 2))
    beats = np.column_stack([ibi.time - origin, ibi.values])[
        (ibi.time >= span[0]) & (ibi.time <= span[1])
    ]
    beats[:, 0] = beats[:, 0].round(6)
    return beats.round(6) if ibi.fit.method == "computed" else beats


def _write_info(
    folder: Path,
    session: SessionData,
    layout: list[str],
    streams: dict[str, Stream],
    regular: dict[str, Regular],
) -> None:
    lines = [_SIMULATED, ""] * session.info.simulated + ["Written by Toadstool Lab.", *layout]
    for name, (file, _, _) in _FILES.items():
        if name in streams:
            lines += ["", file, f"Unit: {streams[name].spec.unit}", describe(streams[name])]
        elif name in ("hr", "ibi") and "bvp" in streams:
            lines += [
                "",
                file,
                "No samples: the device gave none, and NeuroKit2 found too few beats in BVP.",
            ]
        if (signal := regular.get(name)) and abs(signal.drift) > 1 / signal.rate:
            lines.append(
                f"These are the imported samples, one for one. The last is {signal.drift:+.3f} s "
                "from where the rate puts it; the files with one row per frame allow for that."
            )
    write_lines(folder / "info.txt", lines)
