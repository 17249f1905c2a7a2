"""`toadstool signals`: what the Signals tab shows, in the terminal."""

import json
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from app.cli.terminal import print_table, progress_bar, tell
from protocol.errors import LabError

if TYPE_CHECKING:
    from analysis.measures.study import StudySignals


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
    add(
        "--event",
        action="append",
        metavar="NAME",
        help="test responses to this event or marker, in place of the study's; may be repeated",
    )
    add("--before", type=float, metavar="SECONDS", help="of the window around each event")
    add("--after", type=float, metavar="SECONDS", help="of the window around each event")
    add("--isolated", action=BooleanOptionalAction, help="take only events far from any other")
    add("--stages", action="store_true", help="print each stage against the others too")
    add("--out", type=Path, metavar="FOLDER", help="save the tables as CSV in a new folder")
    add("--json", action="store_true", help="print the summaries, responses and tests as JSON")


def signals(options: Namespace) -> int:
    """Print the summaries and the tests. Fails if a session is damaged."""
    from acquisition.storage.holdings import any_damaged
    from acquisition.storage.study_folder import StudyFolder
    from analysis.measures import tables, wording
    from analysis.measures.study import analyse_study
    from analysis.text_files import new_or_empty

    study, left_out = StudyFolder(options.study), list[LabError]()
    out = options.out and new_or_empty(options.out)
    responses = study.definition().responses.changed(
        events=options.event, before=options.before, after=options.after, isolated=options.isolated
    )
    with progress_bar() as progress:
        result = analyse_study(
            study, options.labels, options.participant, progress, responses, left_out
        )
    notices = tables.all_notices(result)
    if out:
        with progress_bar() as progress:
            tables.save_tables(study, result, out, progress)
    if options.json:
        content = {"labels": result.recipe, "settings": wording.settings_facts(result)}
        content |= {"notices": notices}
        print(json.dumps(content | tables.summary_tables(result), allow_nan=False))
    else:
        _print_results(result, options.stages)
    tell(notices + [f"The tables are in {out}."] * bool(out))
    return any_damaged(left_out)


def _print_results(result: "StudySignals", stages: bool) -> None:
    from analysis.measures import wording
    from analysis.statistics.differences import ALPHA

    for summary in result.summaries:
        facts = wording.participant_facts(summary)
        facts += map(wording.response_sentence, summary.responses)
        _print_table(
            wording.participant_title(summary, result), wording.participant_rows(summary), facts
        )
    for pooled in result.pooled * (len(result.summaries) > len(result.pooled)):
        facts = [*map(wording.response_sentence, pooled.responses)]
        _print_table(wording.study_title(pooled, result), wording.study_rows(pooled), facts)
    for by, title in wording.FACTOR_TITLES.items():
        contrasts = [own for own in result.contrasts if own.by == by and (stages or by != "stage")]
        few = by != "stage" and not any(own.tests for own in contrasts)
        told = [own for own in contrasts if few or own.p_corrected <= ALPHA]
        if contrasts:
            _print_table(
                title, wording.contrast_rows(contrasts), [*map(wording.contrast_sentence, told)]
            )
    print("Settings", *wording.settings_facts(result), sep="\n")


def _print_table(title: str, rows: list[list[str]], facts: list[str]) -> None:
    print(title)
    print_table(rows[0], rows[1:], figures=True)
    print(*facts, "", sep="\n")
