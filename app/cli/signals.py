"""`toadstool signals`: what the Signals tab shows, in the terminal."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from app.cli.terminal import print_table, progress_bar, tell


def add_arguments(parser: ArgumentParser) -> None:
    """The options that follow STUDY."""
    parser.set_defaults(run="signals:signals")
    add = parser.add_argument
    add("--participant", metavar="ID", help="only this participant")
    add(
        "--labels",
        choices=("default", "toadstool"),
        default="default",
        help="the pulse-amplitude recipe; toadstool is the published one",
    )
    add("--out", type=Path, metavar="FOLDER", help="save the tables as CSV in a new folder")
    add("--json", action="store_true", help="print the summaries and event responses as JSON")


def signals(options: Namespace) -> int:
    """Print each participant's summary and the study's. Fails if a session could not be read."""
    from acquisition.storage.study_folder import StudyFolder
    from analysis.measures import tables, wording
    from analysis.measures.study import analyse_study
    from analysis.text_files import new_or_empty

    study = StudyFolder(options.study)
    out = options.out and new_or_empty(options.out)
    with progress_bar() as progress:
        result = analyse_study(study, options.labels, options.participant, progress)
    notices = tables.all_notices(result)
    if out:
        with progress_bar() as progress:
            tables.save_tables(study, result, out, progress)
    if options.json:
        content = {"labels": result.recipe, "notices": notices, **tables.summary_tables(result)}
        print(json.dumps(content, allow_nan=False))
    else:
        for summary in result.summaries:
            title = wording.participant_title(summary, result)
            _print_table(
                title, wording.participant_rows(summary), wording.participant_facts(summary)
            )
        for pooled in result.pooled * (len(result.summaries) > len(result.pooled)):
            _print_table(wording.study_title(pooled, result), wording.study_rows(pooled), [])
    tell(notices + [f"The tables are in {out}."] * bool(out))
    return bool(result.problems)


def _print_table(title: str, rows: list[list[str]], facts: list[str]) -> None:
    print(title)
    print_table(rows[0], rows[1:], figures=True)
    print(*facts, "", sep="\n")
