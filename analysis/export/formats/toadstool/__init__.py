"""The Toadstool dataset's folder. Times in its files are UNIX seconds."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from acquisition.events import MEDIAEVAL_EVENTS
from acquisition.segments import Segment
from acquisition.storage.session import PlayBlock
from acquisition.streams import Floats, Stream
from analysis.export import answers
from analysis.export.formats.toadstool.avi import plan_video, write_avi
from analysis.export.formats.toadstool.e4_files import sort_streams, write_per_frame, write_raw
from analysis.export.formats.toadstool.readme import remarks, write_documents
from analysis.export.options import ExportOptions
from analysis.export.privacy import SharedSession
from analysis.export.resampling import RegularSamples, at_nominal_rate
from analysis.export.selection import ExportedSession, on_every_core
from analysis.export.streams import channel_units, describe
from analysis.export.timeline import occurrences
from analysis.text_files import number_lines, write_json, write_lines, write_rows, yes_or_no
from protocol.forms import Answer
from protocol.progress import Progress, part, shares
from protocol.stages import FRAME_RATE


class _WrittenFolder(NamedTuple):
    """What the files at the top say of a participant's folder."""

    name: str
    score: int | None
    block: tuple[object, ...]
    """Its phase, condition, position and whether it is practice."""
    warnings: list[str]
    facts: list[str]


def write_toadstool(
    sessions: list[ExportedSession], out: Path, options: ExportOptions, progress: Progress
) -> list[str]:
    """Write the dataset's files for each block of play, and its README, licence and blank forms."""
    written = on_every_core(partial(_write_session, out), sessions, progress)
    owners = [exported for exported, own in zip(sessions, written, strict=True) for _ in own]
    folders = [folder for own in written for folder in own]
    progress(1, "Writing the forms")
    leading: dict[str, list[Answer]] = {
        "ID": [folder.name for folder in folders],
        "Game score": [folder.score for folder in folders],
    }
    answers.write_questionnaire(out / "questionnaire_answers.csv", owners, leading)
    if answers.beyond_questionnaire(sessions):
        answers.write_answers(out / "answers.csv", sessions)
    owned = list(zip(owners, folders, strict=True))
    if any(folder.name != owner.label or owner.info.order for owner, folder in owned):
        headings = "ID", "participant", "visit", "phase", "condition", "position", "practice"
        rows = (
            (folder.name, owner.label, owner.info.visit, *folder.block) for owner, folder in owned
        )
        write_rows(out / "blocks.csv", [headings, *rows])
    write_documents(
        out, sessions, {folder.name: folder.warnings + folder.facts for folder in folders}
    )
    notices = [
        f"Participant {folder.name}: {text}" for folder in folders for text in folder.warnings
    ]
    return notices + answers.comparison_notices(sessions)


def _write_session(
    out: Path, exported: ExportedSession, progress: Progress
) -> list[_WrittenFolder]:
    # An imported session goes out as it came in.
    session = exported.open(corrected=exported.info.outcome != "imported")
    sensors, others = sort_streams(session)
    blocks: list[Segment | None] = [phase for phase in session.timeline.phases if phase.frames]
    written = []
    for number, (block, share) in enumerate(shares(blocks or [None], progress), 1):
        name = f"{exported.name}-block{number}" if blocks[1:] else exported.name
        folder = _BlockFolder(
            out / "participants" / f"participant_{name}", exported, session, block
        )
        gaps = folder.write(sensors, others, share, whole_video=not blocks[1:])
        said = remarks(session, block, sensors, gaps)
        written.append(_WrittenFolder(name, folder.score, _described(block), *said))
    return written


def _described(block: Segment | None) -> tuple[object, ...]:
    if block is None:
        return (None,) * 4
    phase = block.phase
    return phase.name, phase.condition, phase.position or None, yes_or_no(phase.practice)


class _BlockFolder:
    """The dataset's files for one block of play, with the whole session's signals."""

    def __init__(
        self, folder: Path, exported: ExportedSession, session: SharedSession, play: Segment | None
    ) -> None:
        self._folder, self._exported, self._session = folder, exported, session
        self._zero, self._block = session.info.start_unix, play.block if play else None
        self._frames = frames = play.frames if play else range(0)
        self._time = session.game_track.time[frames.start : frames.stop]
        self._play: tuple[float, float] | None = None
        """From the first game frame to the end of the last, on the session clock."""
        if play and session.game_track.estimated:
            self._play = play.start, play.end
        elif play:
            self._play = float(self._time[0]), float(self._time[-1]) + 1 / FRAME_RATE
        recorded = session.info.recorded_score
        self.score = self._block.score if self._block and recorded is None else recorded

    def write(
        self,
        sensors: dict[str, Stream],
        others: dict[str, Stream],
        progress: Progress,
        *,
        whole_video: bool,
    ) -> dict[str, int]:
        """Write every file, and return the number of gaps in those that have any."""
        info, face = self._session.info, self._exported.face
        self._folder.mkdir(parents=True)
        if self._block and self._play:
            self._write_game(self._block, self._play)
        gaps = self._write_sensors(sensors)
        files = sensors | self._write_others(others)
        if face:
            gaps |= self._write_video(face, part(progress, 0.05, 1), whole=whole_video)
        write_json(self._path("gaps.json"), gaps)
        self._write_timeline()
        described = {
            "simulated": info.simulated,
            "rules": (self._block or info).rules.model_dump(exclude={"name"}),
            "frame_times_estimated": self._session.game_track.estimated,
            "streams": {file: stream.spec.model_dump() for file, stream in files.items()},
            "participant": self._exported.label,
            "phase": self._block.phase if self._block else "",
        }
        write_json(
            self._path("lab.json"),
            described | info.model_dump(include={"visit", "order", "phases"}),
        )
        if rated := [answer.model_dump() for answer in info.form_answers if answer.form]:
            write_json(self._path("answers.json"), rated)
        if info.simulated:
            write_lines(self._folder / "SIMULATED.txt", ["This session was simulated."])
        return {file: len(listed) for file, listed in gaps.items() if listed}

    def _path(self, name: str) -> Path:
        return self._folder / f"{self._folder.name}_{name}"

    def _write_timeline(self) -> None:
        frames = self._frames
        rows = (
            (round(self._zero + onset, 6), *rest, frame and frame - frames.start)
            for onset, *rest, frame in occurrences(self._session)
            if frame is None or frame in frames
        )
        headings = "unix_time", "duration", "name", "detail", "frame"
        write_rows(self._path("timeline.csv"), [headings, *rows])

    def _write_game(self, block: PlayBlock, play: tuple[float, float]) -> None:
        game, time, frames = self._session.game_track, self._time, self._frames
        presses = {
            "obs": game.action[frames.start : frames.stop].tolist(),
            "obs_n": len(frames),
            "start_time": self._zero + play[0],
            "stop_time": self._zero + play[1],
            "score": self.score,
        }
        marking = {"simulated": True} if self._session.info.simulated else {}
        write_json(self._path("session.json"), presses | marking, indent=None)

        indices = [end + 1 for end in block.scorecard.end_frames]
        # Estimated times hold exactly the `missing` that was spread over their stage changes.
        spread = game.estimated and indices and indices[0] < len(frames)
        seconds = time[-1] - time[0] + 1 / FRAME_RATE if spread else play[1] - play[0]
        missing = max(0, round(seconds * FRAME_RATE) - len(frames))
        write_json(self._path("gap_info.json"), {"indices": indices, "missing": missing}, None)

        events = [
            {"event": event.name, "frame_number": event.frame - frames.start + 1}
            for event in self._session.log
            if event.name in MEDIAEVAL_EVENTS and event.frame in frames
        ]
        write_json(self._path("events.json"), events, indent=None)
        times = np.round(self._zero + time, 6)
        write_lines(self._path("frame_times.csv"), number_lines(times, "", 6))

    def _write_sensors(self, sensors: dict[str, Stream]) -> dict[str, list[object]]:
        if not sensors:
            return {}
        regular = {file: at_nominal_rate(one) for file, one in sensors.items() if file != "IBI.csv"}
        write_raw(self._path("sensor_raw"), self._session, sensors, regular)
        if self._play:
            write_per_frame(self._path("sensor"), self._session, sensors, self._time, self._play)
        gaps = {
            file: self._listed(self._unmeasured(signal), signal.rate)
            for file, signal in regular.items()
        }
        if "IBI.csv" in sensors:
            gaps["IBI.csv"] = self._listed(sensors["IBI.csv"].gaps, np.inf)
        return gaps

    def _unmeasured(self, signal: RegularSamples) -> Floats:
        """The signal's gaps, and any part of play that lies before or after it."""
        gaps = signal.gaps()
        if self._play:
            period = 1 / signal.rate
            last = signal.start + (len(signal.values) - 1) * period + signal.drift
            if self._time[0] < signal.start - period / 2:
                gaps = np.r_[[[self._play[0] - period, signal.start]], gaps]
            if self._time[-1] > last + period:
                gaps = np.r_[gaps, [[last, self._play[1] + period]]]
        return gaps

    def _listed(self, gaps: Floats, rate: float) -> list[object]:
        frames = self._time.searchsorted(gaps + np.array([0.5, -0.5]) / rate)
        unix = np.round(self._zero + gaps, 6)
        return [
            {"start": start, "stop": stop, "frames": [first, max(0, after - first)]}
            for (start, stop), (first, after) in zip(unix.tolist(), frames.tolist(), strict=True)
        ]

    def _write_others(self, streams: dict[str, Stream]) -> dict[str, Stream]:
        """Write streams that the dataset has no file for, and return them by their files."""
        if not streams:
            return {}
        (folder := self._path("other")).mkdir()
        info, files = [], {}
        for name, stream in streams.items():
            file = f"stream.{name}.csv"  # never a device's name on Windows, nor an E4 file's
            files[file], units = stream, channel_units(name, stream)
            rows = np.column_stack([np.round(self._zero + stream.time, 6), stream.values])
            write_lines(
                folder / file, [",".join(["unix_time", *units])], number_lines(rows, ",", 6)
            )
            info += [file, f"Unit: {', '.join(stream.spec.channel_units) or stream.spec.unit}"]
            info += [describe(stream), ""]
        write_lines(folder / "info.txt", info)
        return files

    def _write_video(
        self, face: Path, progress: Progress, *, whole: bool
    ) -> dict[str, list[object]]:
        times = self._session.face_track.time
        own = slice(*times.searchsorted(self._play)) if self._play and not whole else slice(0, None)
        if not len(times[own]):
            return {}
        plan = plan_video(times[own], self._play)
        write_avi(self._path("video.avi"), face, times, plan.values + own.start, progress)
        stop = plan.start + len(plan.values) / plan.rate
        write_json(
            self._path("video_info.json"),
            {"start_time": self._zero + plan.start, "stop_time": self._zero + stop},
            indent=None,
        )
        return {"video.avi": self._listed(plan.gaps(), plan.rate)}
