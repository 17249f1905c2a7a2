"""Self-alignment: how exact it is, whether it ever corrects wrongly, and what it costs.

Simulated: two minutes of play with known truth, the clock up to ten minutes and 200 ppm off. The
error of a session is the median over its frames.

Real: Toadstool participants 0 and 4, with the wristband's clock as it is and shifted. The fit sees
the presses of alternate 10 s stretches. The lag that is left in the others is then measured for
each stage: by the same jolts, and by a plain correlation that shares no code with the fit.

False pairings: 30 s to 35 minutes of real play, with another's wrist or a still one.

Cost: the CPU time of the search against that of importing both. With --study, which holds them
already, there is no import to compare with.
"""

import argparse
import json
import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from acquisition.storage.study_folder import StudyFolder
from acquisition.streams import Floats, Ints, Stream
from analysis.importing import import_source
from analysis.self_alignment.corrections import MOST_OFFSET, Alignment, DeviceClock
from analysis.self_alignment.jolts import Jolts, press_frames
from analysis.self_alignment.matching import Stages, find_match
from analysis.self_alignment.search import ClockSearch, search_session
from analysis.session import Session
from analysis.study import Study
from benchmarks.importing import DATA
from tests.wrists import FRAMES, JOLTS, buttons, stalled_times, wrist

type Random = np.random.Generator
_ANYWHERE = (-MOST_OFFSET, MOST_OFFSET)


def simulated_error(random: Random, jolt: str, *, staged: bool) -> float:
    """One session's error in seconds; NaN if it stays unconfirmed."""
    starts, presses = [0, 2400, 4800] if staged else [0], press_frames(buttons(random, FRAMES))
    true, spread = stalled_times(random, FRAMES, starts)
    felt = wrist(random, true[presses], -60, 200, strength=random.uniform(3, 10), jolt=jolt)
    offset, pace = random.uniform(-600, 600), 1 + random.uniform(-200e-6, 200e-6)
    jolts = Jolts(replace(felt, time=felt.time * pace + offset), *_ANYWHERE)
    stages = Stages(starts, []) if staged else None
    if match := find_match(jolts, spread, presses, _ANYWHERE, stages):
        return float(np.median(np.abs(match.on_wrist(np.arange(FRAMES)) - true * pace - offset)))
    return np.nan


def held_out_lags(session: Session, shift: float, half: int) -> Floats:
    """For each stage, the lag left in the unseen stretches: by the jolts, and plainly."""
    game, own = session.game_track, session.streams.stored("acc")
    presses, own = press_frames(game.action), replace(own, time=own.time + shift)
    seen = (game.time[presses] - game.time[0]) // 10 % 2 == half
    shown = np.bincount(presses[seen], minlength=len(game.time)).cumsum().astype(np.uint8)
    clock = DeviceClock(streams=["acc"], origin="imported")
    search = ClockSearch(replace(game, action=shown), session.timeline, session.folder)
    frames = search.settle(clock, own)
    found = Alignment(play=game.time[0], clocks={"wristband": clock}, frames=frames)
    unseen, times = presses[~seen], found.game(game).time
    starts = [stage.frames.start for stage in session.timeline.stages]
    stages, corrected = np.split(unseen, unseen.searchsorted(starts[1:])), found.stream(own)
    jolts = Jolts(corrected, *_ANYWHERE)
    lags = [jolts.peak(times[stage], -0.25, 0.25).lag for stage in stages]
    return np.array([lags, _plain_lags(corrected, times, stages)])


def _plain_lags(acceleration: Stream, times: Floats, stages: list[Ints]) -> Floats:
    change = np.linalg.norm(np.diff(acceleration.values, axis=0), axis=1)
    between = (acceleration.time[1:] + acceleration.time[:-1]) / 2
    grid, lags = np.arange(times[0] - 2, times[-1] + 2, 0.002), np.arange(-0.25, 0.251, 0.002)
    size = np.interp(grid, between, change.clip(max=np.percentile(change, 99)))
    size = gaussian_filter1d(size, 15)
    size -= uniform_filter1d(size, 501)
    sums = [np.interp(times[stage, None] + lags, grid, size).sum(axis=0) for stage in stages]
    return lags[np.argmax(sums, axis=1)]


def false_pairings(random: Random, count: int, wrists: dict[str, Jolts]) -> dict[str, list[bool]]:
    """For each kind of pairing, whether each was corrected."""
    expected, plays = json.loads((DATA / "expected.json").read_bytes()), {}
    for name, facts in expected.items():
        told = json.loads((DATA / "participants" / name / f"{name}_session.json").read_bytes())
        ends = [stage["end_frame"] + 1 for stage in facts["finished_stages"]]
        plays[name.rpartition("_")[2]] = np.array(told["obs"], np.uint8), np.array(ends)
    corrected: dict[str, list[bool]] = {}
    for number in range(count):
        kind = ("another's real wrist", "another's real wrist", "simulated", "still")[number % 4]
        owner = str(random.choice(list(wrists)))
        actions, ends = plays[random.choice([name for name in plays if name != owner])]
        frames = min(len(actions), int(1800 * 80 ** random.random()))
        first = random.integers(len(actions) - frames + 1)
        starts = [0, *(ends[(ends > first) & (ends < first + frames)] - first).tolist()]
        presses = press_frames(actions[first : first + frames])
        spread, jolts = stalled_times(random, frames, starts)[1], wrists[owner]
        if number % 4 > 1:
            others = press_frames(buttons(random, frames + 36_000)) / 60
            strength = 6 * (kind == "simulated")
            felt = wrist(random, others, 0, others[-1], strength=strength, restless=number % 8 < 7)
            jolts = Jolts(felt, *_ANYWHERE)
        stages = Stages(starts, []) if random.random() < 0.5 else None
        match = find_match(jolts, spread, presses, _ANYWHERE, stages)
        corrected.setdefault(kind, []).append(match is not None)
    return corrected


def _import_both(folder: Path) -> float:
    """Return the CPU seconds, the replaying processes' included."""
    before, study = sum(os.times()[:4]), StudyFolder.open_or_create(folder)
    for name in ("participant_0", "participant_4"):
        import_source(DATA / "participants" / name, study)
    return sum(os.times()[:4]) - before


def _milliseconds(seconds: Floats) -> str:
    return f"median {np.nanmedian(seconds) * 1000:.0f} ms, most {np.nanmax(seconds) * 1000:.0f} ms"


def main() -> None:
    """Print the figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--study", type=Path, help="one into which 0 and 4 were imported")
    parser.add_argument("--sessions", type=int, default=100, help="simulated ones of each kind")
    parser.add_argument("--pairings", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    random = np.random.default_rng(options.seed)
    for staged, jolt in ((staged, jolt) for staged in (False, True) for jolt in JOLTS):
        sessions = range(options.sessions)
        errors = np.array([simulated_error(random, jolt, staged=staged) for _ in sessions])
        print(
            f"Simulated {jolt}, {'three estimated stages' if staged else 'measured frames'}: "
            f"{_milliseconds(errors)}; {np.isnan(errors).sum()} of {len(errors)} unconfirmed"
        )
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.study or Path(scratch) / "study"
        importing, searching, wrists = 0 if options.study else _import_both(folder), 0.0, {}
        for session in (listed.as_stored() for listed in Study(folder).included()):
            began = time.process_time()
            search_session(session.folder, session.info)
            searching += time.process_time() - began
            for shift in (0, -600, 600, random.uniform(-600, 600)):
                lags = np.abs([held_out_lags(session, shift, half) for half in (0, 1)])
                print(
                    f"Participant {session.info.participant}, {shift:+.1f} s: "
                    f"{_milliseconds(lags[:, 0])}, {np.sum(lags[:, 0] > 2 / 60)} of "
                    f"{lags[:, 0].size} over two frames; plainly {_milliseconds(lags[:, 1])}"
                )
            wrists[session.info.participant] = Jolts(session.streams.stored("acc"), *_ANYWHERE)
    share = f", {searching / importing:.1%} of the import's {importing:.0f} s" if importing else ""
    print(f"The searches take {searching:.1f} s of CPU{share}")
    for kind, corrected in false_pairings(random, options.pairings, wrists).items():
        print(f"False pairings, {kind}: {sum(corrected)} of {len(corrected)} corrected")


if __name__ == "__main__":
    main()
