"""Searches as runs of a study. The window and the command line both call this."""

from collections.abc import Mapping, Sequence
from typing import Any

from acquisition.busy import refuse_while_recording
from acquisition.storage.study_folder import StudyFolder
from analysis.learning.agents.models import choose_model
from analysis.learning.blend.settings import KIND, BlendSettings
from analysis.learning.blend.sources import AFFECT_MODEL, PEOPLE, SOURCES, People, find_people
from analysis.learning.extra import require_extra
from analysis.learning.learner import Learner
from analysis.learning.runs import Run
from analysis.learning.sweeps.grid import RunPlan, check_size, grid
from analysis.learning.sweeps.running import train_plans
from protocol.errors import LabError
from protocol.games import MARIO
from protocol.progress import Progress, silent


def _memory(settings: BlendSettings) -> int:
    archive = 1_400_000_000 if settings.game == MARIO else 400_000_000
    return archive + 400_000_000 * bool(settings.affect_model)


SEARCHES = Learner(
    KIND,
    BlendSettings,
    "analysis.learning.blend.training:search_in",
    _memory,
    recordings=(PEOPLE,),
)


def sweep_settings(axes: Mapping[str, Sequence[Any]]) -> list[BlendSettings]:
    """A run for each λ and seed; if that makes several, also a random agent for each seed.

    The other settings have one value each.
    """
    searches = grid(BlendSettings, axes)
    if searches[0].game != MARIO:
        searches = [each.model_copy(update={"stage": "1-1"}) for each in searches]
    chance = {"preset": "random", "weight": 0.0}
    randoms = list(dict.fromkeys(each.model_copy(update=chance) for each in searches))
    if searches[0].preset == "random":
        return randoms
    together = searches + randoms * (len(searches) > 1)
    check_size(len(together))
    return together


def plan_runs(
    study: StudyFolder, wanted: Sequence[BlendSettings], progress: Progress = silent
) -> tuple[list[RunPlan], list[str]]:
    """The runs of `sweep_settings`, and notices. What cannot work is refused here."""
    refuse_while_recording("Training")
    first, files = wanted[0], {}
    people = find_people(study, first, progress)
    if not people.sources and (first.affect_model or any(each.weight for each in wanted)):
        raise _no_traces(first, people)
    sources, changes = list(people.sources), {"signal": people.signal}
    if people.sources:
        files[PEOPLE] = SOURCES.dump_json(people.sources)
    if first.affect_model:
        require_extra()
        model = choose_model(study, first.affect_model, first.game)
        files[AFFECT_MODEL], changes["affect_model"] = model.file.read_bytes(), model.name
        sources += [each for each in model.sources if each not in sources]
    plans = [RunPlan(each.model_copy(update=changes), sources, files) for each in wanted]
    return plans, [f"Left out: {reason}" for reason in people.left_out]


def _no_traces(settings: BlendSettings, people: People) -> LabError:
    needs = "An affect model" if settings.affect_model else "A weight λ above 0"
    cause = f"{needs} needs human arousal traces for {settings.where}, and there are none."
    remedy = "Record or import a session of it with a wristband, or annotate one"
    if settings.signal != "auto":
        remedy = "Choose another signal (--signal)"
    if any(reason.endswith("is simulated.") for reason in people.left_out):
        remedy += "; or include simulated sessions (--include-simulated)"
    return LabError(" ".join([cause, *people.left_out[:5]]), f"{remedy}. λ = 0 needs none.")


def search_study(
    study: StudyFolder,
    wanted: Sequence[BlendSettings],
    progress: Progress = silent,
    *,
    name: str = "",
    scheduler: str = "",
) -> list[Run]:
    """Plan the runs and finish them."""
    plans, _ = plan_runs(study, wanted, progress)
    return train_plans(study, SEARCHES, plans, progress, name, scheduler)
