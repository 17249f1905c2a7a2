"""What the Recordings tab offers for the study as a whole: repair, merge and history."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from acquisition.storage.holdings import LeftOut
from acquisition.storage.study_folder import SessionEntry, StudyFolder
from acquisition.storage.withdrawal import refused_videos
from analysis.formatting import count
from app.custody import work
from app.custody.dialogs import HistoryDialog, SharedIdsDialog, ask_owner
from app.custody.refused_video import RefusedVideoBanner
from app.job_strip import JobStrip
from app.places import choose_folder
from app.widgets import Banner, button, column, confirm, row


class CustodyTools(QWidget):
    """Two buttons, and `banners` that appear when something needs the operator."""

    def __init__(self, study: StudyFolder, activity: JobStrip) -> None:
        super().__init__()
        self._study, self._activity = study, activity
        self._other, self._doubtful = Path(), Path()
        self.merger = button("Merge…", self._choose_other)
        self.history = button("History", lambda: HistoryDialog(self, study).open())
        self.setLayout(row(self.merger, self.history))
        self.repairer, self.keeper = button("Repair", self._repair), button("Keep…", self._keep)
        self.damage, self.doubt = Banner("fail"), Banner("warn")
        self.damage.add_action(self.repairer)
        self.doubt.add_action(self.keeper)
        self.video = RefusedVideoBanner(study, partial(activity.start_change, "Deleting the video"))
        self.banners = column(self.damage, self.doubt, self.video, spacing=6)
        self.display([], [])
        activity.succeeded.connect(self._ask_who_is_who)

    def display(self, sessions: list[SessionEntry], left_out: Iterable[LeftOut]) -> None:
        """Show what a listing calls for. While work is under way, nothing can be started."""
        troubles = sorted((problem.trouble, problem.folder, problem.cause) for problem in left_out)
        kinds, lines = [trouble for trouble, *_ in troubles], []
        if damaged := kinds.count("damaged"):
            lines.append(f"Damaged: {count(damaged, 'session')}. Repair uses the second copy.")
        if withdrawn := kinds.count("withdrawn"):
            lines.append(f"Withdrawn but here: {count(withdrawn, 'session')}. Repair removes it.")
        self.damage.say(" ".join(lines))
        doubt = ""
        if "doubtful" in kinds:
            _, self._doubtful, doubt = troubles[kinds.index("doubtful")]
        self.doubt.say(doubt)
        self.video.offer(refused_videos(sessions))
        for action in (self.merger, self.repairer, self.keeper, self.video.delete):
            action.setEnabled(not self._activity.busy)

    def ask_to_merge(self, other: Path) -> None:
        """Merge the study in that folder into this one, once the operator has agreed."""
        self._other = other
        confirm(
            self,
            f"Merge {other.name} into {self._study.path.name}?",
            "Its sessions and signed forms are copied here. Whatever was withdrawn in either study "
            "is deleted from both.",
            "Merge",
            partial(self._merge, {}),
            role="",
        )

    def _choose_other(self) -> None:
        choose_folder(self, "Choose the other computer's study", self.ask_to_merge)

    def _merge(self, answers: dict[str, str]) -> None:
        self._activity.start("Merging", partial(work.merge, self._other, self._study, answers))

    def _ask_who_is_who(self, result: object) -> None:
        if isinstance(result, work.Unsettled):
            SharedIdsDialog(self, result.shared, self._merge).open()

    def _repair(self) -> None:
        self._activity.start("Repairing", partial(work.repair, self._study))

    def _keep(self) -> None:
        keep = partial(work.keep, self._study, self._doubtful)
        ask_owner(
            self,
            self._doubtful,
            lambda who: self._activity.start_change("Keeping the session", partial(keep, who)),
        )
