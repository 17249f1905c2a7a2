"""The `export` command."""

from argparse import ArgumentParser, Namespace

from acquisition.storage.study_folder import StudyFolder
from analysis.export import export_study, typed_texts
from analysis.export.options import ExportOptions
from app.cli.options import add_options, read_options
from app.cli.terminal import ask_yes_or_no, progress_bar, tell


def add_arguments(parser: ArgumentParser) -> None:
    """The format and its options."""
    add_options(parser, ExportOptions)
    parser.add_argument("--yes", action="store_true", help="include free text without asking")


def export(options: Namespace) -> int:
    """Export, and print the folder. Fails if a session is damaged."""
    chosen, study = read_options(options, ExportOptions), StudyFolder(options.study)
    if chosen.include_free_text:
        with progress_bar() as progress:
            texts = typed_texts(study, chosen, progress)
        tell(map(str, texts))
        if texts and not (options.yes or ask_yes_or_no("May all of this leave the study?")):
            return 1
    with progress_bar() as progress:
        exported = export_study(study, options.out, chosen, progress)
    tell(exported.notices)
    print(exported.path)
    return exported.damaged
