"""What follows the last step: saving, the participant's annotation, and the outcome."""

from collections.abc import Callable
from typing import Literal

from PySide6.QtCore import Signal

from acquisition.recording.conductor import Conductor
from acquisition.recording.finish import Saved
from acquisition.storage.withdrawal import refused_videos
from app.custody.refused_video import RefusedVideoBanner
from app.jobs import Background
from app.outcome import Outcome
from app.session.handover import Handover
from app.session.waiting import Waiting
from app.widgets import Banner, button, centred, column, primary_button


class Ending(Waiting):
    """Saves off the window's thread. A save that fails can be repeated, or left for later."""

    changed = Signal()
    dismissed = Signal()

    def __init__(self, conductor: Conductor, handover: Handover, background: Background) -> None:
        self.retry = primary_button("Save again", self.save)
        self.later = button("Leave it for later", self._leave)
        self.annotate = primary_button("Start the annotation", self._annotate)
        self.skip = button("Skip the annotation", lambda: self._conclude("skipped"))
        self.done = primary_button("Next participant", lambda: self.dismissed.emit())
        super().__init__(self.retry, self.later, self.annotate, self.skip, self.done)
        self._notices = Banner("warn")
        self._notices.hide()
        self.video = RefusedVideoBanner(conductor.study, self._delete_video)
        self.add_below_text(centred(column(self._notices, self.video), 720))
        self.stage: Literal["", "saving", "failed", "annotation", "done"] = ""
        self.annotation = "ahead"
        """The annotation's state in the step list."""
        self._conductor, self._handover, self._background = conductor, handover, background
        self._saved: Saved | None = None

    def save(self) -> None:
        """Close the devices and write the session."""
        self.stage = "saving"
        self.work("Saving the session" if self._stored() else "Closing the devices")
        self._background.run(
            lambda: self._conductor.finish(self.progress), self._after_saving, self._failed
        )
        self.changed.emit()

    def _stored(self) -> bool:
        consent = self._conductor.view().consent
        return bool(consent and consent.data)

    def _failed(self, why: str) -> None:
        self.stage = "failed"
        self.say("The session is not saved yet", why, self.retry, self.later)
        self.changed.emit()

    def _leave(self) -> None:
        self.stage = "saving"
        self.work("Closing the devices")
        self._background.run(self._conductor.leave, lambda _: self.dismissed.emit(), self._failed)

    def _after_saving(self, saved: Saved | None) -> None:
        self._saved, view = saved, self._conductor.view()
        wanted = self._conductor.definition.annotation.after_play
        if not (saved and wanted and view.ended == "completed" and view.game.frames):
            self._conclude("skipped" if view.ended == "completed" else "ahead")
            return
        self.stage, self.annotation = "annotation", "current"
        text = "The session is saved. The participant now watches their game, and rates it."
        self.say("Annotation", text, self.annotate, self.skip)
        self.changed.emit()

    def _annotate(self) -> None:
        from app.recordings.annotate import AnnotateView

        assert self._saved
        page = AnnotateView(self._saved.folder, self._conductor.participant, for_participant=True)
        page.finished.connect(lambda: self._conclude("done"))
        self.skip.setText("End the annotation")
        self.say("Annotation", "The participant is rating their game.", self.skip)
        self._handover.present(page)
        self.changed.emit()

    def _conclude(self, annotation: str) -> None:
        self.stage, self.annotation = "done", annotation
        self._handover.thank()
        if self._saved:
            title = f"Participant {self._conductor.participant}"
            if self._conductor.definition.design.visits > 1:
                title += f", visit {self._conductor.visit},"
            title += " is saved"
            if self._conductor.view().ended == "aborted":
                title += ", up to the abort"
            where = f"The session is in the study's folder, as {self._saved.folder.name}."
            text = f"{where} Review it in the Recordings tab."
            self._notices.say("\n".join(self._saved.notices))
            self._ask_about_earlier_video()
        elif self._conductor.view().ended == "refused":
            title = "The participant declined"
            text = "Take the wristband off. Only the fact of a refusal is kept."
        else:
            title, text = "The session was aborted", "Nothing was stored."
        self.say(title, text, self.done)
        self.changed.emit()

    def _ask_about_earlier_video(self) -> None:
        def theirs() -> dict[str, float]:
            listed, who = self._conductor.study.sessions([]), self._conductor.participant
            return refused_videos([entry for entry in listed if entry.info.participant == who])

        if (consent := self._conductor.view().consent) and not consent.video:
            self._background.run(theirs, self.video.offer, self._notices.say)

    def _delete_video(self, delete: Callable[[], Outcome]) -> None:
        self.video.hide()
        self._background.run(delete, self._tell, self._notices.say)

    def _tell(self, outcome: Outcome) -> None:
        self._notices.say("\n".join([f"{outcome.title}.", *outcome.lines]))
