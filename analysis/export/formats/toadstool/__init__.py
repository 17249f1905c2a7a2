"""The Toadstool dataset's folder. Times in its files are UNIX seconds."""

from functools import partial
from pathlib import Path

import numpy as np

from acquisition.events import MEDIAEVAL_EVENTS
from acquisition.storage.session import SessionData
from acquisition.streams import Floats, Stream
from analysis.export.answers import Roster, exported_score
from analysis.export.formats.toadstool.avi import plan_video, write_avi
from analysis.export.formats.toadstool.e4_files import e4_file, write_per_frame, write_raw
from analysis.export.formats.toadstool.readme import remarks, write_documents
from analysis.export.options import ExportOptions
from analysis.export.resampling import Regular, at_nominal_rate
from analysis.export.selection import ExportedSession, on_every_core
from analysis.export.streams import channel_names, describe, numeric_streams
from analysis.export.timeline import timeline
from analysis.text_files import number_lines, write_json, write_lines, write_rows
from protocol.progress import Progress, part
from protocol.stages import FRAME_RATE
from protocol.study import StudyDefinition

type _Span = tuple[float, float]


def write_toadstool(
    sessions: list[ExportedSession], out: Path, options: ExportOptions, progress: Progress
) -> list[str]:
    """Write the dataset's files for each participant, and its README, licence and blank forms."""
    about, roster = sessions[0].about(), Roster()
    said: dict[str, list[str]] = {}
    notices = []
    written = on_every_core(partial(_write_participant, out), sessions, progress)
    for exported, (study, warnings, facts) in zip(sessions, written, strict=True):
        roster.add(exported.label, exported.info, study)
        said[exported.label] = warnings + facts
        notices += [f"Participant {exported.label}: {warning}" for warning in warnings]
    progress(1, "Writing the forms")
    roster.write_answers(out / "questionnaire_answers.csv")
    write_documents(out, about, roster, said)
    return notices + roster.notices()


def _write_participant(
    out: Path, exported: ExportedSession, progress: Progress
) -> tuple[StudyDefinition, list[str], list[str]]:
    """Return the study that the session ran under, and the warnings and facts for the README."""
    session = exported.load()
    streams = numeric_streams(exported, session)
    gaps = _Participant(out, exported, session).write(streams, progress)
    return session.study, *remarks(session, streams, gaps)


def _play_span(session: SessionData) -> _Span | None:
    """From the first game frame to the end of the last, on the session clock."""
    time = session.game.time
    if not len(time):
        return None
    stated = session.phases().get(session.study.play.name)
    if session.game.estimated and stated:
        return stated
    return float(time[0]), float(time[-1]) + 1 / FRAME_RATE


class _Participant:
    """One participant's folder."""

    def __init__(self, out: Path, exported: ExportedSession, session: SessionData) -> None:
        self._exported, self._session = exported, session
        self._folder = out / "participants" / f"participant_{exported.label}"
        self._zero = session.info.start_unix
        self._play = _play_span(session)

    def write(self, streams: dict[str, Stream], progress: Progress) -> dict[str, int]:
        """Write every file, and return the number of gaps in those that have any."""
        session, face = self._session, self._exported.face
        self._folder.mkdir(parents=True)
        files = {name: file for name, stream in streams.items() if (file := e4_file(name, stream))}
        if self._play:
            self._write_game(self._play)
        gaps = self._write_sensors({name: streams[name] for name in files}, files)
        self._write_others({name: each for name, each in streams.items() if name not in files})
        if face and len(session.video.time):
            gaps["video.avi"] = self._write_video(face, part(progress, 0.05, 1))
        write_json(self._path("gaps.json"), gaps)
        write_rows(
            self._path("timeline.csv"),
            [
                ("unix_time", "duration", "name", "detail", "frame"),
                *(
                    (round(self._zero + onset, 6), *rest)
                    for onset, *rest in timeline(self._exported, session)
                ),
            ],
        )
        described = {
            "simulated": session.info.simulated,
            "rules": session.info.rules.model_dump(exclude={"name"}),
            "frame_times_estimated": session.game.estimated,
            "streams": {file: streams[name].spec.model_dump() for name, file in files.items()},
        }
        write_json(self._path("lab.json"), described)
        if session.info.simulated:
            write_lines(self._folder / "SIMULATED.txt", ["This session was simulated."])
        return {file: len(listed) for file, listed in gaps.items() if listed}

    def _path(self, name: str) -> Path:
        return self._folder / f"{self._folder.name}_{name}"

    def _write_game(self, play: _Span) -> None:
        info, game = self._session.info, self._session.game
        frames = len(game.time)
        presses = {
            "obs": game.action.tolist(),
            "obs_n": frames,
            "start_time": self._zero + play[0],
            "stop_time": self._zero + play[1],
            "score": exported_score(info),
        }
        marking = {"simulated": True} if info.simulated else {}
        write_json(self._path("session.json"), presses | marking, indent=None)

        indices = [end + 1 for end in info.scorecard.end_frames]
        # Estimated times hold exactly the `missing` that was spread over their stage changes.
        spread = game.estimated and indices and indices[0] < frames
        seconds = game.time[-1] - game.time[0] + 1 / FRAME_RATE if spread else play[1] - play[0]
        missing = max(0, round(seconds * FRAME_RATE) - frames)
        write_json(self._path("gap_info.json"), {"indices": indices, "missing": missing}, None)

        events = [
            {"event": event.name, "frame_number": event.frame + 1}
            for event in self._session.events
            if event.name in MEDIAEVAL_EVENTS
        ]
        write_json(self._path("events.json"), events, indent=None)
        times = np.round(self._zero + game.time, 6)
        write_lines(self._path("frame_times.csv"), number_lines(times, "", 6))

    def _write_sensors(
        self, streams: dict[str, Stream], files: dict[str, str]
    ) -> dict[str, list[object]]:
        if not streams:
            return {}
        regular = {name: at_nominal_rate(each) for name, each in streams.items() if name != "ibi"}
        write_raw(self._path("sensor_raw"), self._session, streams, regular)
        if self._play:
            write_per_frame(self._path("sensor"), self._session, streams, self._play)
        gaps = {
            files[name]: self._listed(self._unmeasured(signal), signal.rate)
            for name, signal in regular.items()
        }
        if "ibi" in streams:
            gaps[files["ibi"]] = self._listed(streams["ibi"].gaps, np.inf)
        return gaps

    def _unmeasured(self, signal: Regular) -> Floats:
        """The signal's gaps, and any part of play that lies before or after it."""
        gaps = signal.gaps()
        if self._play:
            period = 1 / signal.rate
            last = signal.start + (len(signal.values) - 1) * period + signal.drift
            if self._session.game.time[0] < signal.start - period / 2:
                gaps = np.r_[[[self._play[0] - period, signal.start]], gaps]
            if self._session.game.time[-1] > last + period:
                gaps = np.r_[gaps, [[last, self._play[1] + period]]]
        return gaps

    def _listed(self, gaps: Floats, rate: float) -> list[object]:
        frames = self._session.game.time.searchsorted(gaps + np.array([0.5, -0.5]) / rate)
        unix = np.round(self._zero + gaps, 6)
        return [
            {"start": start, "stop": stop, "frames": [first, max(0, after - first)]}
            for (start, stop), (first, after) in zip(unix.tolist(), frames.tolist(), strict=True)
        ]

    def _write_others(self, streams: dict[str, Stream]) -> None:
        """Streams that the dataset has no file for, each sample with its own time."""
        if not streams:
            return
        (folder := self._path("other")).mkdir()
        info = []
        for name, stream in streams.items():
            file = f"stream.{name}.csv"  # never a device's name on Windows, nor an E4 file's
            rows = np.column_stack([np.round(self._zero + stream.time, 6), stream.values])
            heading = ",".join(["unix_time", *channel_names(name, stream)])
            write_lines(folder / file, [heading], number_lines(rows, ",", 6))
            info += [file, f"Unit: {stream.spec.unit}", describe(stream), ""]
        write_lines(folder / "info.txt", info)

    def _write_video(self, face: Path, progress: Progress) -> list[object]:
        times = self._session.video.time
        plan = plan_video(times, self._play)
        write_avi(self._path("video.avi"), face, times, plan, progress)
        stop = plan.start + len(plan.values) / plan.rate
        write_json(
            self._path("video_info.json"),
            {"start_time": self._zero + plan.start, "stop_time": self._zero + stop},
            indent=None,
        )
        return self._listed(plan.gaps(), plan.rate)
