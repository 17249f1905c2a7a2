"""Agents' runs and results as the tab, the command line and the pictures write them."""

from collections.abc import Sequence

import numpy as np

from analysis.formatting import count
from analysis.learning.affect.saved_models import verdict_of_model
from analysis.learning.agents.results import THRESHOLDS, WINDOWS, AgentCondition, history
from analysis.learning.agents.settings import EMOTIONAL, AgentSettings
from analysis.learning.learner import Cells
from analysis.learning.runs import Run, RunInfo
from analysis.learning.sweeps.grid import differing_settings
from analysis.signals.estimates import Estimate

RUN_COLUMNS = (
    *("Run", "Sweep", "Stage", "Preset", "Emotion", "Seed"),
    *("Episodes", "Reward", "Finishes", "State"),
)
SUMMARY_COLUMNS = (
    *("Condition", "Seeds", "Episodes"),
    *(f"{what}, last {window:,}" for window in WINDOWS for what in ("Reward", "Finishes")),
)
THRESHOLD_COLUMNS = (
    "Condition",
    *(f"Reward {at:,}" if of == "reward" else f"{at:.0%} finishes" for of, at in THRESHOLDS),
)
_FORMS = "z,.0f", ".1%"
"""For each of `MEASURES`."""
_PHRASES = {
    "stage": "stage {}",
    "preset": "{} preset",
    "episodes": "{:,} episodes",
    "steps": "{:,} steps",
    "learning_rate": "rate {:g}",
    "buffer": "buffer {:,}",
    "image_size": "{} pixels",
}


def whose(info: RunInfo) -> str:
    """Whom an agent's affect model learned from."""
    people = info.participants
    who = f"participant {people[0]}" if len(people) == 1 else count(len(people), "participant")
    return (who if people else str(info.settings["affect_model"])) + " (simulated)" * info.simulated


def emotion(info: RunInfo) -> str:
    """Its emotional reward."""
    settings = AgentSettings(**info.settings)
    if not settings.affect_model:
        return "No emotion"
    parts = [f"constant for {whose(info)}" if settings.emotion == "constant" else whose(info)]
    parts += [f"W {settings.weight:g}"] + [f"decay {settings.decay}"] * (settings.decay != 1)
    parts += [f"off after {settings.switch_off:,}"] * bool(settings.switch_off)
    text = ", ".join(parts)
    return text[0].upper() + text[1:]


def titles(conditions: Sequence[AgentCondition]) -> list[str]:
    """Each one's emotion, and whatever else tells them apart."""
    infos = [condition.info for condition in conditions]
    differing = differing_settings(infos).keys() - {"affect_model", "seed", *EMOTIONAL}
    models = {info.settings["affect_model"]: whose(info) for info in infos if info.sources}
    found = []
    for info in infos:
        settings = AgentSettings(**info.settings)
        values = vars(settings.values) | {k: v for k, v in settings if v}
        parts = [emotion(info)]
        if info.sources and list(models.values()).count(whose(info)) > 1:
            parts.append(settings.affect_model)
        parts += [p.format(values[k]) for k, p in _PHRASES.items() if k in differing & set(values)]
        found.append(", ".join(parts))
    return found


def run_row(run: Run, info: RunInfo) -> Cells:
    """A run under `RUN_COLUMNS`. Its figures are over the thesis's window."""
    played = history(run, info)
    figures = (played.latest(measure, WINDOWS[0]) for measure in ("reward", "cleared"))
    return (
        *(run.name, info.sweep, info.settings["stage"], info.settings["preset"], emotion(info)),
        *(str(info.seed), f"{played.episodes:,}"),
        *(format(v, form) * bool(played.episodes) for v, form in zip(figures, _FORMS, strict=True)),
        info.state.capitalize(),
    )


def _within(found: Estimate, column: int, form: str) -> str:
    mean, reach = found.mean[column], found.high[column] - found.mean[column]
    return " ± ".join(format(value, form) for value in (mean, reach) if np.isfinite(value))


def summary_rows(conditions: Sequence[AgentCondition]) -> list[Cells]:
    """Under `SUMMARY_COLUMNS`."""
    rows = []
    for title, condition in zip(titles(conditions), conditions, strict=True):
        lengths = sorted(seed.episodes for seed in condition.seeds)
        span = " to ".join(f"{n:,}" for n in dict.fromkeys((lengths[0], lengths[-1])))
        begun = sum(map(bool, lengths))
        seeds = f"{begun} of {len(lengths)}" if begun < len(lengths) else str(begun)
        latest = map(condition.latest, WINDOWS)
        figures = [_within(found, *column) for found in latest for column in enumerate(_FORMS)]
        rows.append((title, seeds, span, *figures))
    return rows


def threshold_rows(conditions: Sequence[AgentCondition], window: int) -> list[Cells]:
    """Under `THRESHOLD_COLUMNS`. A mean that leaves seeds out says so, and has no interval."""
    rows = []
    for title, condition in zip(titles(conditions), conditions, strict=True):
        found, seeds, cells = condition.reached(window), len(condition.seeds), []
        for column, reached in enumerate(found.count):
            if reached == seeds:
                cells.append(_within(found, column, ",.0f"))
            elif reached:
                cells.append(f"{found.mean[column]:,.0f} ({reached} of {seeds})")
            else:
                full = any(seed.episodes >= window for seed in condition.seeds)
                cells.append("not reached" if full else "too short")
        rows.append((title, *cells))
    return rows


def model_verdict(condition: AgentCondition) -> str:
    """The verdict on its affect model; empty if it has none."""
    run, info = condition.seeds[0].run, condition.info
    return verdict_of_model(run, info) if info.settings["affect_model"] else ""


def caveats(conditions: Sequence[AgentCondition]) -> list[str]:
    """What a reader of their results should know."""
    seeds = [seed for condition in conditions for seed in condition.seeds]
    unfinished = sum(seed.info.state != "finished" for seed in seeds)
    failed = [
        f"{seed.run.name} failed. {seed.info.problem}"
        for seed in seeds
        if seed.info.state == "failed"
    ]
    notes = [f"Unfinished: {unfinished} of {count(len(seeds), 'run')}."] * bool(unfinished)
    if not unfinished and not any(seed.episodes for seed in seeds):
        notes.append("No episode ended, so there are no results. Train for more steps.")
    if len(conditions) > 1 and any(len(condition.seeds) == 1 for condition in conditions):
        notes.append("One seed gives no interval, so a difference may be chance.")
    judged: dict[str, dict[str, None]] = {}
    for condition in conditions:
        if verdict := model_verdict(condition):
            judged.setdefault(verdict, {})[condition.info.settings["affect_model"]] = None
    notes += [f"Verdict on {', '.join(models)}: {said}." for said, models in judged.items()]
    return notes + failed[:1]
