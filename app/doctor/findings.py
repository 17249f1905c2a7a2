"""What a pilot's recording says of the rig: in words, and as figures that are safe to share."""

import json
import os
import platform
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from acquisition.quality import Verdict, share_of
from acquisition.quality.streams import with_signal
from acquisition.segments import Timeline
from acquisition.spans import Spans, inside
from acquisition.storage.files import write_text
from acquisition.storage.session import SessionData
from acquisition.storage.session_reader import load_session, session_file
from acquisition.streams import CONTINUOUS, Floats, Stream
from analysis.formatting import count
from analysis.self_alignment.corrections import DeviceClock
from analysis.self_alignment.search import search_session
from protocol.errors import LabError
from protocol.roles import WRISTBAND, DeviceRole
from protocol.stages import FRAME_RATE

type Figures = dict[str, Any]

_LOSS = (0.001, 0.05)
"""The values above which a figure warns and fails: here, the share of samples."""
_SKIPPED = (0.001, 0.02)  # of the game's frames
_FRAME_ERROR_MS = 4
_LAG_MS = 100
_SCATTER_MS = 250  # beyond the wait for a packet to fill
_RATE_PPM = 20_000
_TROUBLES = ("fault", "frozen", "paused", "clock_step", "video_dropped")
_SPEC_FIELDS = {"kind", "nominal_rate", "device_clock", "delay", "packet_interval"}
_FIT_FIELDS = {"method", "fitted_rate", "drift_ppm", "lost_samples", "segments"}


@dataclass(frozen=True)
class PilotReport:
    """A pilot's results."""

    verdicts: list[Verdict]
    figures: Figures
    """Counts, times and fixed words only: no value of a signal, and nothing that anyone named."""

    def save(self, path: Path) -> None:
        """Write the figures as a diagnostics file."""
        try:
            write_text(path, json.dumps(self.figures, indent=2))
        except OSError as error:
            raise LabError(
                f"{path} cannot be written: {error.strerror}.", "Choose another place."
            ) from error


def report_on(
    folder: Path, checks: list[Verdict], *, simulated: bool, by_program: bool
) -> PilotReport:
    """Measure a saved pilot. `checks` are the live ones."""
    session = load_session(folder)
    play = Timeline(session.info, session.events, session.game).of_interest
    clocks = {} if by_program else search_session(session_file(folder), session.info).clocks
    verdicts = [check for check in checks if check.level in ("warn", "fail")]
    if simulated:
        verdicts.insert(0, Verdict("pilot", "Simulated", "warn", "No real device took part."))
    devices = []
    for role in session.study.devices.all_roles:
        own = [stream for stream in session.streams.values() if stream.spec.role == role.role]
        streams = [_stream_figures(stream, play) for stream in own]
        beats_only = not any(stream.spec.nominal_rate for stream in own)
        for stream, figures in zip(own, streams, strict=True):
            verdicts += _stream_verdicts(stream, figures, beats_only=beats_only)
        lag = _lag_figures(clocks.get(role.role))
        if motion := next((stream for stream in own if stream.spec.kind == "acc"), None):
            verdicts += [_lag_verdict(role, lag, motion)] * bool(lag or role.role == WRISTBAND)
        devices.append({"driver": role.driver, "streams": streams, "lag": lag})
    game, camera = _frame_figures(session.game.time, play, FRAME_RATE), None
    verdicts.append(_game_verdict(game))
    if (settings := session.study.devices).camera:
        camera = _frame_figures(session.video.time, play, settings.camera_rate)
        camera["dropped"] = session.info.dropped_video_frames
        verdicts.append(_camera_verdict(camera, settings.camera_rate))
    figures = {"simulated": simulated, **_surroundings(session), "devices": devices}
    return PilotReport(verdicts, figures | {"game": game, "camera": camera})


def _surroundings(session: SessionData) -> Figures:
    return {
        "system": [platform.system(), platform.machine(), platform.python_version()],
        "cores": os.cpu_count(),
        "versions": session.versions,
        "troubles": Counter(event.name for event in session.events if event.name in _TROUBLES),
    }


def _stream_figures(stream: Stream, play: Spans) -> Figures:
    return {
        **stream.spec.model_dump(include=_SPEC_FIELDS),
        **stream.fit.model_dump(include=_FIT_FIELDS),
        "channels": len(stream.spec.units),
        "samples": len(stream.time),
        "gaps": len(stream.gaps),
        "share_of_play": share_of(play, with_signal(stream)),
        "residual_median_ms": 1000 * stream.fit.residual_median,
        "residual_p99_ms": 1000 * stream.fit.residual_p99,
    }


def _stream_verdicts(stream: Stream, figures: Figures, *, beats_only: bool) -> Iterator[Verdict]:
    spec, fit = stream.spec, stream.fit
    if spec.is_battery:
        return
    samples = count(len(stream.time), "sample")
    steady = spec.nominal_rate or spec.kind in CONTINUOUS
    if not (steady or (beats_only and spec.kind in ("hr", "ibi"))):
        yield Verdict("loss", spec.title, "good", f"{samples}; it has no rate to judge loss by.")
        return
    share, lost = figures["share_of_play"], f"{fit.lost_samples:,} lost in " * bool(steady)
    level = _level(fit.lost_samples / (len(stream.time) + fit.lost_samples), *_LOSS)
    if level == "good" and (len(stream.gaps) or share < 0.75):
        level = "warn"
    level = "fail" if share < 0.5 else level
    yield Verdict(
        "loss",
        spec.title,
        level,
        f"Loss: {lost}{count(len(stream.gaps), 'gap')}, {samples} stored. "
        f"It has a signal for {share:.0%} of play.",
        "Move it nearer to its receiver, and check its contact." * (level != "good"),
    )
    if spec.nominal_rate:
        late = figures["residual_p99_ms"] - 1000 * spec.packet_interval > _SCATTER_MS
        odd = late or abs(fit.drift_ppm) > _RATE_PPM or fit.segments > 1
        yield Verdict(
            "clock",
            spec.title,
            "warn" if odd else "good",
            f"Clock fit: {fit.fitted_rate:.3f} a second ({fit.drift_ppm:+z.0f} ppm) in "
            f"{count(fit.segments, 'piece')}; 99% of its stamps are within "
            f"{figures['residual_p99_ms']:.1f} ms of it.",
            "Check its link, and the rate that its program is set to." * odd,
        )


def _lag_figures(clock: DeviceClock | None) -> Figures | None:
    if not (clock and clock.found):
        return None
    lag, scatter = -1000 * clock.found.offset, 1000 * (clock.uncertainty or 0)
    return {"ms": lag, "scatter_ms": scatter, "height": clock.height}


def _lag_verdict(role: DeviceRole, lag: Figures | None, motion: Stream) -> Verdict:
    title = f"{role.title}’s delay"
    if lag is None:
        remedy = "Play the pilot yourself, with the wristband on the hand that presses the buttons."
        return Verdict("delay", title, "unknown", "No jolts match the buttons.", remedy)
    known, large = 1000 * motion.spec.delay, abs(lag["ms"]) > _LAG_MS
    return Verdict(
        "delay",
        title,
        "warn" if large else "good",
        f"Its jolts are stamped {lag['ms']:+.0f} ms from their buttons"
        + f", with the measured {known:.0f} ms taken off" * bool(known)
        + ".",
        "Measure its delay in Devices." * large,
    )


def _frame_figures(time: Floats, play: Spans, rate: float) -> Figures:
    unbroken = inside((time[1:] + time[:-1]) / 2, play)
    if not len(intervals := np.diff(time)[unbroken]):
        return {"frames": 0}
    median, p99, most = np.percentile(1000 * np.abs(intervals - 1 / rate), [50, 99, 100]).tolist()
    return {
        "frames": len(time),
        "rate": float(1 / intervals.mean()),
        "skipped": int((np.rint(intervals * rate) - 1).clip(min=0).sum()),
        "interval_error_ms": {"median": median, "p99": p99, "most": most},
    }


def _game_verdict(game: Figures) -> Verdict:
    if not game["frames"]:
        return Verdict("frames", "Frame timing", "fail", "No frames.", "Run a longer pilot.")
    error, level = game["interval_error_ms"], _level(game["skipped"] / game["frames"], *_SKIPPED)
    if level == "good" and error["p99"] > _FRAME_ERROR_MS:
        level = "warn"
    return Verdict(
        "frames",
        "Frame timing",
        level,
        f"{count(game['frames'], 'frame')}, {game['skipped']:,} skipped; 99% of their intervals "
        f"are right to {error['p99']:.2f} ms, and all to {error['most']:.1f} ms.",
        "Close other programs, and run this computer on mains power." * (level != "good"),
    )


def _camera_verdict(camera: Figures, wanted: int) -> Verdict:
    if not camera["frames"]:
        return Verdict("video", "Face video", "fail", "None was stored.", "Check it in Devices.")
    poor = camera["dropped"] > 0 or camera["rate"] < 0.85 * wanted
    return Verdict(
        "video",
        "Face video",
        "warn" if poor else "good",
        f"{camera['rate']:.1f} of {wanted} frames a second; {camera['dropped']:,} dropped.",
        "Add light, and close other programs." * poor,
    )


def _level(value: float, warns: float, fails: float) -> Literal["good", "warn", "fail"]:
    return "fail" if value > fails else "warn" if value > warns else "good"
