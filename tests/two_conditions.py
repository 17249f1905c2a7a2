"""Finished sessions of a study with practice, two conditions, forms and two visits.

Pulse and skin conductance are known: see `BPM` and `MICROSIEMENS`.
"""

import random

import numpy as np

from acquisition.events import Event
from acquisition.storage.checksums import seal
from acquisition.storage.session import (
    GAME_VIDEO,
    GameTrack,
    PlayBlock,
    SessionData,
    SessionInfo,
    StoredAnswer,
    plan_phases,
)
from acquisition.storage.session_writer import write_session
from acquisition.storage.study_folder import StudyFolder
from acquisition.storage.video import Encoder, write_video
from protocol.forms import Consent
from protocol.games.engine import engine_of
from tests.physiology import pulse, skin, wrist

BPM = {"": 60, "easy": 70, "hard": 90, "paused": 120}
MICROSIEMENS = {"": 2, "easy": 3, "hard": 5, "paused": 9}
PAUSE = 25
"""Seconds, in the middle of the hard block."""
STUDY = """
[design]
conditions = "within"
order = "balanced"
visits = 2

[[conditions]]
name = "easy"
game = { stages = ["1-1", "2-1"], after_last = "repeat" }

[[conditions]]
name = "hard"
game = { stages = ["8-1", "8-2"], after_last = "repeat" }

[[phases]]
name = "consent"
kind = "consent"
title = "Consent"

[[phases]]
name = "about_you"
kind = "questionnaire"
title = "About you"
visits = [1]

[[phases]]
name = "practice"
kind = "play"
title = "Practice"
minutes = 1
practice = true

[[phases]]
name = "baseline"
kind = "rest"
title = "Baseline"
minutes = 0.5
baseline = true

[[phases]]
name = "play"
kind = "play"
title = "Play"
minutes = 1
per_condition = true

[[phases]]
name = "rating"
kind = "questionnaire"
title = "Rating"
form = "feeling"
per_condition = true

[[phases]]
name = "wrap_up"
kind = "wrapup"
title = "Wrap-up"

[forms.feeling]
title = "How was that round?"

[[forms.feeling.questions]]
key = "fun"
text = "The round was fun."
kind = "likert"
choices = ["Disagree", "Neither", "Agree"]

[[forms.feeling.questions]]
key = "dull"
text = "The round was dull."
kind = "likert"
choices = ["Disagree", "Neither", "Agree"]

[[forms.feeling.scores]]
key = "enjoyment"
items = ["fun", "dull"]
reversed = ["dull"]
method = "sum"
"""


def two_condition_study(path):
    return StudyFolder.open_or_create(path, STUDY)


def make_blocks_session(study, participant="1", *, order=("easy", "hard"), frames=240, **info):
    """Each block has `frames` of running right, and practice 60. Other phases last 30 s at rest,
    else 10 s. There is no face video. At most 1,200 frames fit."""
    definition, visit = study.definition(), info.get("visit", 1)
    schedule = definition.schedule(order, visit)
    planned, encoder = plan_phases(schedule), Encoder.for_game()
    now, events, blocks, answers, times, ram, packets, changes = 0.0, [], [], [], [], [], [], []
    for phase, plan in zip(schedule, planned, strict=True):
        events.append(Event(now, "phase_start", plan.key))
        changes.append((now, phase.condition))
        if phase.kind == "play":
            game, first = engine_of(phase.game_rules)(phase.game_rules), len(times)
            for frame in range(60 if phase.practice else frames):
                if phase.condition == "hard" and frame == frames // 2:
                    events += [
                        Event(now, "paused", "By the operator."),
                        Event(now + PAUSE, "resumed"),
                    ]
                    changes += [(now + 1, "paused"), (now + PAUSE - 1, "hard")]
                    now += PAUSE
                step = game.step(130)
                events += [Event(now, name, detail, len(times)) for name, detail in step.events]
                ram.append(np.frombuffer(step.ram, np.uint8)[None])
                packets.append((now, encoder.encode(step.screen)))
                times.append(now)
                now += 1 / 60
            rules, scorecard = phase.game_rules, game.scorecard
            blocks.append(
                PlayBlock(phase=plan.key, first_frame=first, rules=rules, scorecard=scorecard)
            )
            game.close()
        else:
            now += 30 if phase.kind == "rest" else 10
        if phase.kind == "questionnaire":
            form = definition.form_of(phase)
            entries = form.simulated(random.Random(f"{participant} {visit} {plan.key}"))
            answers += [
                StoredAnswer(phase=plan.key, form=phase.form, seconds=2.5, **record._asdict())
                for record in form.read(entries)
            ]
        events.append(Event(now, "phase_end", plan.key))

    def levels(table):
        starts, states = zip(*changes, strict=True)
        values = np.array([table[state] for state in states])
        return lambda time: values[np.searchsorted(starts, time, "right") - 1]

    with study.editing_registry() as registry:
        enrolment = registry.enrol(participant)
        enrolment.order = order
    described = {
        "participant": participant,
        "enrolment_id": enrolment.id,
        "study_id": registry.study_id,
        "order": order,
        "start_unix": 1.7e9 + 86400 * visit,
        "outcome": "completed",
        "consent": Consent(data=True, video=False),
        "phases": planned,
        "form_answers": answers,
        "rules": definition.game,
        "blocks": blocks,
    }
    streams = pulse(levels(BPM)), skin(level=levels(MICROSIEMENS)), wrist()
    session = SessionData(
        SessionInfo(**described | info),
        definition,
        study.text(),
        {stream.spec.name: stream for stream in streams},
        GameTrack(np.array(times), np.full(len(times), 130, np.uint8)),
        events=events,
    )
    folder = study.new_session_path(participant)
    folder.mkdir()
    write_video(folder / GAME_VIDEO, packets)
    write_session(folder, session, ram)
    seal(folder)
    return folder
