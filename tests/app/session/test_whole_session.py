"""Whole sessions through the real window, conductor, simulated devices and game process."""

import shutil

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from acquisition.recording.recovery import find_interrupted, recover
from app.devices.dialog import DevicesDialog
from app.recordings.annotate import AnnotateView
from app.session.monitor.panel import Monitor
from app.session.participant.consent import ConsentPage
from app.session.participant.screen import ParticipantScreen
from tests.at_the_window import on_screen, protocol, visible
from tests.running import details
from tests.tiny_sessions import record


def logged(session, name):
    return [event for event in session.events if event.name == name]


def device_levels(operator):
    return {item.level for item in operator.running.side.devices.states}


def participant_reads(operator):
    return operator.running.handover.screen.page.findChild(QLabel).text()


def wristband_is(operator, *states):
    return any(device.state in states for device in operator.view.devices[:1])


def unplug_wristband(operator):
    operator.running.conductor._equipment._rig.sensors[0].close()
    operator.until(lambda: wristband_is(operator, "fault", "waiting"))


def test_an_operator_clicks_through_the_whole_protocol(operator):
    operator.open_demo(protocol(rest=600, extra="[annotation]\nafter_play = true\n"))
    operator.start()
    operator.until(lambda: device_levels(operator) == {"live"})
    operator.until(lambda: len(operator.running.monitor.plots.plots) == 4)
    operator.sees("Nothing is stored before consent.")
    operator.consent()
    operator.answer()
    operator.until(lambda: "good" in device_levels(operator))
    operator.click("Next: Rest")

    operator.key(Qt.Key.Key_F9)
    operator.key(Qt.Key.Key_F9, Qt.KeyboardModifier.ShiftModifier)
    after_key = operator.view.seconds
    operator.qtbot.wait(300)
    operator.type("<b>coughed")
    operator.click("Save the note")
    operator.key(Qt.Key.Key_F10)
    operator.sees("Paused: by the operator")
    operator.until(lambda: logged(operator.view, "paused"))
    operator.click("Resume")
    operator.click("Add a minute")
    operator.click("End early")
    operator.click("Cancel")
    assert operator.view.phase.kind == "rest"
    operator.click("End early")
    operator.type("no time")
    operator.click("End it now")

    operator.sees("This is the instructions.")
    operator.click("Continue")
    operator.until(lambda: operator.view.game.buttons_seen)
    operator.start_play()
    operator.until(lambda: operator.running.monitor.game.picture is not None)
    operator.click("Save the session")
    operator.sees("The participant now watches their game")
    assert participant_reads(operator) == "Please wait."
    operator.click("Start the annotation")
    annotation = operator.page(AnnotateView)
    operator.until(annotation.play.isEnabled)
    operator.click("Continue")
    operator.sees("Participant 1 is saved")
    assert operator.running.side.steps.rows[-1].state == "done"
    assert participant_reads(operator) == "This is the wrapup."
    operator.click("Next participant")
    start = operator.window.session.start_page
    operator.until(lambda: start.participant.text() == "2")
    start.participant.selectAll()
    operator.qtbot.keyClicks(start.participant, "1")
    operator.sees("This will be a new one")

    folder, session = operator.saved()
    assert (session.info.outcome, session.info.simulated) == ("completed", True)
    assert session.info.answers["age"] == 27 and session.info.answers["sex"] == "Female"
    assert details(session, "phase_start") == [phase.name for phase in session.study.phases]
    assert len(session.streams["bvp"].time) and len(session.game.time) and len(session.video.time)
    assert (folder / "face.mkv").exists()
    [note] = logged(session, "note")
    assert note.detail == "<b>coughed" and note.time <= after_key
    assert {"marker", "paused", "resumed", "extended"} <= {item.name for item in session.events}
    [cut] = logged(session, "skipped") + logged(session, "ended_early")
    assert cut.detail == "rest: no time"


def test_one_laptop_never_shows_the_monitor_unasked_and_a_refused_video_is_not_kept(operator):
    def hidden():
        return not visible(Monitor) and "Score" not in on_screen()

    operator.open_demo(protocol(rest=600, play=600))
    operator.start("One laptop")
    earlier = record(operator.window.study, "1", 1, days_ago=1)
    assert not hidden() and "This is the check." in on_screen()
    operator.consent(video=False)
    assert hidden() and not operator.window.tabs.isVisible()
    operator.answer()
    operator.sees("Please wait.")
    assert hidden() and not operator.window.tabs.isVisible()
    operator.key(Qt.Key.Key_F8)
    operator.sees("The monitor is hidden")
    operator.click("Show the monitor")
    assert not hidden()
    operator.until(lambda: operator.running.monitor.camera.picture is None)

    operator.click("Next: Rest")
    operator.sees("This is the rest.")
    assert hidden()
    operator.key(Qt.Key.Key_F9)
    operator.key(Qt.Key.Key_F10)
    operator.sees("Paused: by the operator")
    assert hidden()
    operator.click("End early")
    operator.click("End it now")
    operator.click("Operator (F8)")
    operator.start_play()
    operator.until(lambda: not visible(ParticipantScreen))
    assert hidden() and not operator.window.tabs.isVisible()
    operator.window.activateWindow()
    operator.key(Qt.Key.Key_F10)
    operator.click("End early")
    operator.click("End it now")
    operator.sees("This is the wrapup.")
    assert hidden()
    operator.click("Operator (F8)")
    operator.click("Save the session")
    operator.sees("Participant 1 is saved")
    operator.sees("has since said no to video")
    operator.click("Delete that video…")
    operator.click("Delete the video")
    operator.sees("The face video of participant 1 was withdrawn")
    assert not (earlier / "face.mkv").exists()
    shutil.rmtree(earlier)

    folder, session = operator.saved()
    assert not session.info.consent.video and not len(session.video.time)
    assert not (folder / "face.mkv").exists()
    assert len(logged(session, "marker")) == 1 and len(session.game.time)


def test_a_refusal_ends_the_session_and_keeps_nothing(operator):
    operator.open_demo(protocol())
    operator.start("One laptop")
    operator.consent(data=False)
    operator.until(lambda: not operator.window.session.active)
    assert participant_reads(operator) == "Thank you for your time. Nothing has been stored."
    assert "This is the wrapup." not in on_screen() and not operator.window.tabs.isVisible()
    operator.click("Operator (F8)")
    operator.sees("The participant declined")
    operator.click("Next participant")
    operator.sees("A new participant")
    assert not visible(ConsentPage) and not list(operator.study.path.glob("participant-*"))


def test_closing_asks_first_and_the_session_can_be_resumed(operator):
    operator.open_demo(protocol(rest=600))
    operator.start()
    operator.consent()
    operator.answer()
    operator.click("Next: Rest")
    operator.window.close()
    operator.sees("Close Toadstool Lab?")
    stored = operator.view.stored_bytes
    operator.until(lambda: operator.view.stored_bytes > stored)
    operator.sees("Someone tried to close a window.")
    operator.click("Stop and close")
    operator.until(operator.window.isHidden)
    operator.go_home()

    operator.open_demo(None)
    operator.sees("and reached “Rest”")
    operator.click("Resume")
    operator.sees("Paused: after an interruption")
    assert operator.view.stored_bytes > stored
    operator.click("Resume (F10)")
    operator.click("Abort")
    operator.click("Abort the session")
    operator.sees("Participant 1 is saved, up to the abort")
    operator.sees("nothing was recorded during the break")
    assert "aborted" in [row.state for row in operator.running.side.steps.rows]

    _, session = operator.saved()
    assert session.info.outcome == "aborted" and session.info.answers["age"] == 27
    assert logged(session, "interrupted")
    assert any(each.detail.startswith("Window:") for each in logged(session, "fault"))


def test_the_window_stays_until_some_disk_has_taken_the_last_data(operator):
    operator.open_demo(protocol(rest=600))
    operator.start()
    operator.consent()
    operator.sees("About you")
    database = operator.running.conductor._recorder.journal._connection
    database.execute("PRAGMA max_page_count = 1")
    operator.sees("Disk: ")
    operator.running.conductor.mark("said while the disk was full")
    refuge = operator.running.conductor._session.refuge
    refuge.touch()  # so that the study cannot take the journal either
    operator.window.close()
    operator.click("Stop and close")
    operator.sees("The last data are not on the disk yet")
    assert operator.window.isVisible()
    refuge.unlink()
    operator.click("Try again")
    operator.until(operator.window.isHidden)
    [interrupted] = find_interrupted(operator.study)
    recover(operator.study, interrupted)
    assert logged(operator.saved()[1], "note")


def test_a_failed_save_can_be_repeated_or_recovered_later(operator):
    operator.open_demo(protocol())
    operator.start()
    operator.consent()
    operator.sees("About you")
    [folder] = operator.study.path.glob("participant-*")
    away = folder.rename(folder.parent.parent / "away")
    operator.sees("The study's folder cannot be reached.")
    operator.click("Abort")
    operator.click("Abort the session")
    operator.click("Save again")
    operator.sees("The session is not saved yet")
    away.rename(folder)
    operator.click("Leave it for later")
    operator.click("Save as it is")
    operator.sees("Participant 1 is saved as")
    assert operator.saved()[1].info.outcome == "aborted"


def test_a_silent_wristband_raises_an_alarm_and_play_needs_a_reason(operator):
    operator.open_demo(protocol())
    operator.start()
    operator.consent()
    operator.answer()
    operator.click("Next: Rest")
    operator.until(lambda: "good" in device_levels(operator))
    unplug_wristband(operator)
    operator.until(
        lambda: operator.running.alarms.isVisible() and "fail" in device_levels(operator)
    )
    operator.click("Next: Instructions")
    operator.click("Start play…")
    operator.sees("These checks fail.")
    assert not operator.buttons("Override and start play")
    operator.type("spare band is flat")
    operator.click("Override and start play")
    operator.click("Save the session")
    operator.sees("Participant 1 is saved")
    assert "spare band is flat" in logged(operator.saved()[1], "override")[0].detail


def test_a_wristband_that_dies_after_consent_can_be_replaced(operator):
    operator.open_demo(protocol(rest=600))
    operator.start()
    operator.consent()
    operator.answer()
    operator.click("Next: Rest")
    operator.until(lambda: wristband_is(operator, "recording"))
    assert not operator.buttons("Devices")
    unplug_wristband(operator)
    (operator.running.conductor.study.path / "study.toml").write_text("[half edited")
    operator.click("Devices")
    operator.click("Stop and choose")
    operator.click("Done")
    operator.sees("Paused: after an interruption")
    operator.until(lambda: wristband_is(operator, "recording"))
    operator.click("Abort")
    operator.click("Abort the session")
    operator.sees("Pulse (BVP): 1 gap")
    _, session = operator.saved()
    [note], [interruption] = logged(session, "note"), logged(session, "interrupted")
    assert "other devices" in note.detail and session.info.answers
    assert session.streams["bvp"].time[0] < interruption.time < session.streams["bvp"].time[-1]


def test_devices_can_be_changed_during_the_check(operator):
    operator.open_demo(protocol())
    operator.start()
    first = operator.running.conductor
    unplug_wristband(operator)
    operator.click("Next: Consent")
    operator.sees("Not every device is ready.")
    operator.click("Cancel")
    operator.click("Devices…")
    dialog = operator.page(DevicesDialog)
    assert operator.running is None
    dialog.reject()
    operator.sees("Do the check.")
    assert operator.running.conductor is not first
    assert operator.running.conductor.participant == "1"
