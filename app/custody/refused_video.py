"""The question whether to delete an earlier video of someone who has since said no to video."""

from collections.abc import Callable
from functools import partial

from acquisition.storage.study_folder import StudyFolder
from acquisition.storage.withdrawal import REFUSAL
from app.custody.work import withdraw_participant
from app.outcome import Outcome
from app.widgets import Banner, button, confirm


class RefusedVideoBanner(Banner):
    """Asks about one participant at a time. `run` carries the deletion out."""

    def __init__(self, study: StudyFolder, run: Callable[[Callable[[], Outcome]], object]) -> None:
        super().__init__("warn")
        self._study, self._run = study, run
        self._refused: dict[str, float] = {}
        self.delete = button("Delete that video…", self._ask)
        self.add_action(self.delete)
        self.hide()

    def offer(self, refused: dict[str, float]) -> None:
        """Show the first of `refused_videos`, or nothing."""
        self._refused = refused
        self.say(REFUSAL.format(next(iter(refused))) if refused else "")

    def _ask(self) -> None:
        who, before = next(iter(self._refused.items()))
        confirm(
            self,
            f"Delete the earlier face video of participant {who}?",
            "It is deleted for good, here and in the second copy. Their other data stay.",
            "Delete the video",
            partial(self._run, partial(withdraw_participant, self._study, who, True, before)),
        )
