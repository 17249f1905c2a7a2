"""Make a simulated two-condition study with planted effects, to try the analysis on.

In `hard`, heart rate is 4 bpm higher and enjoyment lower than in `easy`. In both, skin conductance
rises by about 0.1 µS after each death, with its peak near 3.5 s. There are no videos.
"""

import argparse
from pathlib import Path

import numpy as np

from acquisition.events import Event
from acquisition.storage.checksums import seal
from acquisition.storage.session import (
    GameTrack,
    PlayBlock,
    SessionData,
    SessionInfo,
    StoredAnswer,
    plan_phases,
)
from acquisition.storage.session_writer import write_session
from acquisition.storage.study_folder import StudyFolder
from acquisition.streams import Stream, StreamSpec
from benchmarks.calibration import event_times, responses, wander
from protocol.forms import Consent
from protocol.stages import FRAME_RATE

HARDER_BPM, DEATH_MICROSIEMENS = 4.0, 0.1
STUDY = """
phases = [
    { name = "consent", kind = "consent", title = "Consent" },
    { name = "baseline", kind = "rest", title = "Baseline", minutes = 2, baseline = true },
    { name = "play", kind = "play", title = "Play", minutes = 5, per_condition = true },
    { name = "rating", kind = "questionnaire", title = "Fun", form = "fun", per_condition = true },
    { name = "wrap_up", kind = "wrapup", title = "Wrap-up" },
]
conditions = [
    { name = "easy", game = { stages = ["1-1", "2-1"], after_last = "repeat" } },
    { name = "hard", game = { stages = ["8-1", "8-2"], after_last = "repeat" } },
]
study = { title = "A simulated study with planted effects" }

[forms.fun]
title = "How was that round?"

[[forms.fun.questions]]
key = "enjoyment"
text = "I enjoyed the round."
kind = "likert"
choices = ["Not at all", "A little", "Somewhat", "Much", "Very much"]
"""


def planted_study(path: Path, people: int = 24, minutes: float = 5, seed: int = 0) -> StudyFolder:
    """`minutes` is the length of each block of play."""
    study, random = StudyFolder.open_or_create(path, STUDY), np.random.default_rng(seed)
    definition = study.definition().with_seconds(play=60 * minutes)
    for number in range(people):
        order, who = definition.orders[number % 2], str(number + 1)
        schedule = definition.schedule(order)
        planned, now, events, blocks, answers, shown = plan_phases(schedule), 0.0, [], [], [], []
        for phase, plan in zip(schedule, planned, strict=True):
            seconds, hard = plan.seconds or 10, phase.condition == "hard"
            events += [
                Event(now, "phase_start", plan.key),
                Event(now + seconds, "phase_end", plan.key),
            ]
            if plan.is_play:
                rules, first, card = phase.game_rules, len(shown), phase.game_rules.start()
                shown += [*(now + np.arange(round(seconds * FRAME_RATE)) / FRAME_RATE)]
                for frame in (event_times(random, seconds) * FRAME_RATE).astype(int).tolist():
                    cleared, card.frames = (
                        bool(random.random() < (0.15 if hard else 0.3)),
                        frame + 1,
                    )
                    card.end_attempt(rules, cleared=cleared)
                    name = "flag_reached" if cleared else "life_lost"
                    events.append(Event(shown[first + frame], name, "", first + frame))
                card.frames = len(shown) - first
                blocks.append(
                    PlayBlock(phase=plan.key, first_frame=first, rules=rules, scorecard=card)
                )
            elif phase.form:
                code = int(np.clip(round(random.normal(3.6 - hard, 0.8)), 1, 5))
                label = definition.form_of(phase).questions[0].choices[code - 1]
                answers.append(
                    StoredAnswer(
                        phase=plan.key, form=phase.form, key="enjoyment", value=code, label=label
                    )
                )
            now += seconds
        with study.editing_registry() as registry:
            enrolment = registry.enrol(who)
            enrolment.order = order
        info = SessionInfo(
            participant=who,
            enrolment_id=enrolment.id,
            study_id=registry.study_id,
            order=order,
            start_unix=1.8e9 + 3600 * number,
            simulated=True,
            outcome="completed",
            consent=Consent(data=True, video=False),
            phases=planned,
            form_answers=answers,
            blocks=blocks,
        )
        track = GameTrack(np.array(shown), np.zeros(len(shown), np.uint8))
        session = SessionData(
            info, definition, study.text(), _body(random, events, now), track, events=events
        )
        (folder := study.new_session_path(who)).mkdir()
        write_session(folder, session, (np.zeros((len(b.frames), 2048), np.uint8) for b in blocks))
        seal(folder)
    return study


def _body(random: np.random.Generator, events: list[Event], seconds: float) -> dict[str, Stream]:
    """A strap's beat intervals, and skin conductance."""
    time = np.arange(0, seconds, 0.25)
    start, end = (event.time for event in events if event.detail == "play/hard")
    bpm = random.normal(74, 7) + wander(random, len(time), 60) + 2 * wander(random, len(time), 1)
    bpm += random.normal(HARDER_BPM, 1.5) * ((time >= start) & (time < end))
    phase = np.cumsum(bpm) / 240
    beats = np.interp(np.arange(1, phase[-1]), phase, time)
    deaths = np.array([event.time for event in events if event.name == "life_lost"])
    skin = random.uniform(2, 6) + 0.15 * wander(random, len(time), 200)
    skin += responses(time, deaths + 1.5, DEATH_MICROSIEMENS * random.lognormal(0, 0.3))
    skin += responses(time, random.uniform(0, seconds, round(seconds / 20)), 0.08)
    skin += random.normal(0, 0.001, len(time))
    intervals = StreamSpec(name="ibi", nominal_rate=0, unit="s", source="Simulated strap")
    conductance = StreamSpec(name="eda", nominal_rate=4, unit="µS", source="Simulated wristband")
    return {
        "ibi": Stream(intervals, beats[1:], np.diff(beats)),
        "eda": Stream(conductance, time, skin),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to make it; a new folder")
    parser.add_argument("--people", type=int, default=24)
    options = parser.parse_args()
    if options.folder.exists():
        parser.error(f"{options.folder} exists already")
    planted_study(options.folder, options.people)
