"""The commands that look after a study's data: withdraw, repair, restore, merge and history."""

from argparse import Namespace

from acquisition.storage import merging, restoring, withdrawal
from acquisition.storage.history import COLUMNS, read_history
from acquisition.storage.people import SharedId, SharedIds
from acquisition.storage.study_folder import StudyFolder, check_id
from analysis.formatting import count
from app.cli.terminal import ask, ask_yes_or_no, can_ask, print_table, progress_bar, tell
from protocol.errors import LabError


def withdraw(options: Namespace) -> int:
    """Withdraw a participant or their video. Fails if something within reach was not removed."""
    study = StudyFolder(options.study)
    what = f"the face video of “{options.participant}”"
    what = what if options.video_only else f"everything recorded of “{options.participant}”"
    if not (options.yes or ask_yes_or_no(f"Remove {what} for good?")):
        return 1
    account = withdrawal.withdraw(study, options.participant, video_only=options.video_only)
    remains = "The withdrawal is noted and nothing of it will be exported, but some data remains."
    print(f"Removed {what}." if account.complete else remains, *account.lines(), sep="\n  ")
    return bool(account.failed)


def offer_to_delete_video(study: StudyFolder, participant: str) -> None:
    """After a session in which they said no to video: ask about their earlier ones."""
    if refused := withdrawal.refused_videos(study.sessions([])).get(participant):
        tell([withdrawal.REFUSAL.format(participant)])
        if can_ask() and ask_yes_or_no("Delete it for good?"):
            tell(withdrawal.withdraw(study, participant, video_only=True, before=refused).lines())
        else:
            tell(["To delete it: `toadstool withdraw STUDY --participant ID --video-only`."])


def repair(options: Namespace) -> int:
    """Mend a study from its second copy. Fails if a session is still left out."""
    study = StudyFolder(options.study)
    if bool(options.keep) != bool(options.participant):
        raise LabError("--keep and --participant go together.", "Give both, or neither.")
    if options.keep:
        folder = options.keep if options.keep.is_dir() else study.path / options.keep
        restoring.keep(study, folder, options.participant)
    with progress_bar() as progress:
        return _conclude("Repaired", restoring.repair(study, progress))


def restore(options: Namespace) -> int:
    """Rebuild a study. Fails if part of the second copy is damaged."""
    with progress_bar() as progress:
        done = restoring.restore(options.second_copy, options.study, progress)
    return _conclude("Restored", done)


def merge(options: Namespace) -> int:
    """Merge, and ask about the shared IDs that the options do not settle."""
    other, study = StudyFolder(options.other_study), StudyFolder(options.study)
    answers = {label: label for label in map(check_id, options.same)}
    for pair in options.rename:
        if "=" not in pair:
            raise LabError(f"--rename {pair} names no new ID.", "Write it as ID=NEW.")
        old, new = map(check_id, pair.rsplit("=", 1))
        answers[old] = new
    while True:
        try:
            with progress_bar() as progress:
                return _conclude("Merged", merging.merge(other, study, answers, progress))
        except SharedIds as question:
            if not can_ask():
                raise
            answers |= {shared.key: _settle(shared) for shared in question.shared}


def history(options: Namespace) -> None:
    """Print who did what and when, or write it as a table."""
    from analysis.text_files import write_rows

    acts = read_history(StudyFolder(options.study).path, with_gaps=True)
    who = options.participant and check_id(options.participant)
    rows = [act.cells() for act in acts if not who or who in act.participants]
    if options.csv:
        if options.csv.exists():
            raise LabError(f"{options.csv} exists already.", "Name a new file.")
        write_rows(options.csv, [COLUMNS, *rows])
        print(options.csv)
    else:
        print_table(COLUMNS, rows)


def _settle(shared: SharedId) -> str:
    tell([f"Both studies have a participant {shared.label}.", *shared.lines()])
    if ask_yes_or_no("Is it the same person?"):
        return shared.label
    return ask(f"The other study's ID here [{shared.proposal}]:") or shared.proposal


def _conclude(verb: str, done: restoring.Transfer) -> int:
    tell([*done.notices, *done.problems])
    print(f"{verb} {count(len(done.sessions), 'session')}.", *done.sessions, sep="\n")
    return bool(done.problems)
