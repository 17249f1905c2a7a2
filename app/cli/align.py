"""`toadstool align`: a session's alignment, and a reviewer's changes of it."""

from argparse import ArgumentParser, Namespace

from acquisition.storage.backup import back_up
from acquisition.storage.study_folder import find_session, study_around
from analysis.self_alignment import keeping
from analysis.self_alignment.wording import describe
from app.cli.terminal import tell
from protocol.errors import LabError, explain


def add_arguments(parser: ArgumentParser) -> None:
    """The options that follow SESSION."""
    add = parser.add_mutually_exclusive_group().add_argument
    add("--undo", action="store_true", help="go back to the devices' own times")
    add("--automatic", action="store_true", help="use what the jolts give again")
    add("--offset", type=float, metavar="SECONDS", help="add this to the device's own times")
    add = parser.add_argument
    add("--drift", type=float, default=0, metavar="PPM", help="with --offset: add this drift too")
    add("--device", metavar="NAME", help="with --offset: whose times (default: the first listed)")


def align(options: Namespace) -> None:
    """Make the change, if one is given, and print what is then in force."""
    session = find_session(options.session)
    folder, info = session.folder, session.info
    if options.offset is not None:
        keeping.set_by_hand(folder, info, options.offset, options.drift, options.device)
    elif options.drift or options.device:
        raise LabError("--drift and --device go with --offset.", "Give --offset SECONDS too.")
    elif options.undo:
        keeping.undo(folder, info)
    elif options.automatic:
        keeping.use_found(folder)
    print(*describe(keeping.with_clocks(folder, info), info), sep="\n")
    changed = options.offset is not None or options.undo or options.automatic
    try:
        if changed and (study := study_around(folder)):
            back_up(study, folder)
    except (LabError, OSError) as error:
        tell([f"The change is saved, but not in the second copy. {explain(error)}"])
