"""Does emotion help? The thesis's experiment on 1-1, with its controls. It takes hours.

STUDY holds Toadstool participant 0, and MODEL is a context model of their heart rate in it. The
default preset is trained with the model's reward at W = 0.5, with a constant of the same mean and
with no emotion, for the same steps and seeds. `--report` only reports the study's agent runs.

Two measures are compared, each with Welch's 95% interval over seeds: the finish rate of the last
100 episodes, and the mean of that rate over all steps, which says how soon an agent learned.
"""

import argparse
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy import stats

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.agents import tables
from analysis.learning.agents.export import export_results
from analysis.learning.agents.results import AgentCondition, gather
from analysis.learning.runs import list_runs
from app.cli import main as toadstool
from app.cli.terminal import print_table

SWEEP = 'steps = {steps}\naffect_model = "{model}"\nweight = 0.5\nseed = {seeds}\n'
WINDOW = 100


def measures(condition: AgentCondition) -> dict[str, list[float]]:
    """Each seed's figures, in per cent."""
    alone = [AgentCondition([seed]) for seed in condition.seeds]
    curves = [100 * one.curve("cleared", WINDOW, 1000, "step")[1].mean for one in alone]
    return {"at the end": [c[-1] for c in curves], "over all steps": [c.mean() for c in curves]}


def report(study: StudyFolder, out: Path) -> None:
    entries = list_runs(study, "agent")
    conditions = gather(entries)
    print_table(tables.SUMMARY_COLUMNS, tables.summary_rows(conditions))
    print_table(tables.THRESHOLD_COLUMNS, tables.threshold_rows(conditions, WINDOW))
    found = dict(zip(tables.titles(conditions), map(measures, conditions), strict=True))
    for title, figures in found.items():
        for name, seeds in figures.items():
            print(f"{title}, finishes {name}: {np.mean(seeds):.1f}% {np.round(seeds, 1)}")
    for first, second in combinations(found, 2):
        for name, seeds in found[second].items():
            test = stats.ttest_ind(seeds, found[first][name], equal_var=False)
            low, high = test.confidence_interval()
            print(
                f"{second} less {first}, {name}: {(low + high) / 2:+.1f} ± {(high - low) / 2:.1f}"
            )
    print(export_results(entries, out))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("model")
    parser.add_argument("out", type=Path, help="a new folder for the tables and curves")
    parser.add_argument("--steps", type=int, default=336_000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--report", action="store_true")
    options = parser.parse_args()
    if not options.report:
        sweep = options.study / "emotion.toml"
        sweep.write_text(SWEEP.format_map(vars(options) | {"seeds": [*range(options.seeds)]}))
        assert toadstool(["train", "agent", str(options.study), "--sweep", str(sweep)]) == 0
    report(StudyFolder(options.study), options.out)


if __name__ == "__main__":
    main()
