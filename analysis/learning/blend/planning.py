"""A search or a sweep as a form or a command asks for it, and the runs that it stands for."""

from collections.abc import Mapping, Sequence
from typing import Any

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.affect.saved_models import choose_model
from analysis.learning.blend.humans import PEOPLE, SOURCES, People, find_people
from analysis.learning.blend.settings import KIND, BlendSettings
from analysis.learning.blend.tables import RUN_COLUMNS, run_row
from analysis.learning.learner import Learner, RunPlan
from analysis.learning.runs import AFFECT_MODEL
from analysis.learning.sweeps.grid import check_size, grid
from protocol.errors import LabError
from protocol.games import MARIO
from protocol.progress import Progress, silent


def sweep_settings(axes: Mapping[str, Sequence[Any]]) -> list[BlendSettings]:
    """A run for each λ and seed; if that makes several, also a random agent for each seed.

    The other settings have one value each.
    """
    searches = grid(BlendSettings, axes)
    if searches[0].game != MARIO:
        searches = [search.model_copy(update={"stage": "1-1"}) for search in searches]
    chance = {"preset": "random", "weight": 0.0}
    randoms = list(dict.fromkeys(search.model_copy(update=chance) for search in searches))
    if searches[0].preset == "random":
        return randoms
    together = searches + randoms * (len(searches) > 1)
    check_size(len(together))
    return together


def plan_searches(
    study: StudyFolder, wanted: Sequence[BlendSettings], progress: Progress = silent
) -> list[RunPlan]:
    """The runs of `sweep_settings`. What cannot work is refused here."""
    first, files, verdict = wanted[0], {}, ""
    people = find_people(study, first, progress)
    if not people.sources and (first.affect_model or any(run.weight for run in wanted)):
        raise _no_traces(first, people)
    sources, changes = list(people.sources), {"signal": people.signal}
    changes["reward"] = "ordinal" if first.ordinal else "level"
    if people.sources:
        files[PEOPLE] = SOURCES.dump_json(people.sources)
    if first.affect_model:
        model = choose_model(study, first.affect_model, first.game)
        files[AFFECT_MODEL], changes["affect_model"] = model.file.read_bytes(), model.name
        sources, verdict = sources + model.sources, model.verdict
    return [
        RunPlan(
            run.model_copy(update=changes), sources, files, people.left_out, model_verdict=verdict
        )
        for run in wanted
    ]


SEARCHES = Learner(
    KIND,
    BlendSettings,
    plan_searches,
    "analysis.learning.blend.training:search_in",
    RUN_COLUMNS,
    run_row,
    recordings=(PEOPLE,),
)


def _no_traces(settings: BlendSettings, people: People) -> LabError:
    needs = "An affect model" if settings.affect_model else "A weight λ above 0"
    cause = f"{needs} needs human arousal traces for {settings.where}, and there are none."
    remedy = "Record or import a session of it with a wristband, or annotate one"
    if settings.signal != "auto":
        remedy = "Choose another signal (--signal)"
    if people.skipped_simulated:
        remedy += "; or include simulated sessions (--include-simulated)"
    return LabError(
        " ".join([cause, *(reason.cause for reason in people.left_out[:5])]),
        f"{remedy}. λ = 0 needs none.",
    )
