from PySide6.QtWidgets import QWidget

from analysis.annotations import add_note
from app.recordings.export_dialog import ExportDialog
from tests.synthetic import make_session


def test_free_text_is_shown_before_it_can_be_exported(qtbot, study):
    add_note(make_session(study, frames=0, video=False), "<b>felt dizzy</b>")
    add_note(make_session(study, "2", frames=0, video=False, simulated=True), "a rehearsal")
    qtbot.addWidget(window := QWidget())
    dialog = ExportDialog(window, study.path, {"mario"}, demo=False)
    dialog.show()
    assert dialog.go.isEnabled()
    assert not (dialog.texts.isVisible() or dialog.options().include_free_text)

    for box, last in (
        (dialog.fields["include_free_text"], "Participant 1, later note: <b>felt dizzy</b>"),
        (dialog.simulated, "Participant 2, later note: a rehearsal"),
    ):
        box.click()
        assert not dialog.go.isEnabled()
        qtbot.waitUntil(dialog.go.isEnabled, timeout=20_000)
        assert dialog.texts.toPlainText().splitlines()[-1] == last
    assert dialog.texts.isVisible()
    assert dialog.options().include_free_text
