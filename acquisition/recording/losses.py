"""Says in words what a session lost."""

import numpy as np

from acquisition.events import Event
from acquisition.recording import records
from acquisition.storage.journal import Record
from acquisition.storage.session import SessionData
from acquisition.streams import WRISTBAND, Floats


def last_heartbeat(last: dict[str, Record]) -> records.Heartbeat | None:
    """The last state in a journal, given the last record of each of its channels."""
    if records.HEARTBEAT not in last:
        return None
    return records.Heartbeat.model_validate_json(last[records.HEARTBEAT].data)


def describe_break(
    last: dict[str, Record], frame_times: Floats | None = None, *, resumed: bool = False
) -> Event:
    """The event that marks where a journal broke off, with how far each stream had got."""
    ends = {
        channel.removeprefix(records.SAMPLES): record.time
        for channel, record in last.items()
        if channel.startswith(records.SAMPLES) or channel == records.FACE
    }
    if frame_times is not None and len(frame_times):
        ends["game"] = frame_times[-1]
    moment = max([0.0, *ends.values(), *(record.time for record in last.values())])
    lost = "nothing was recorded during the break" if resumed else "whatever came later is lost"
    detail = f"Recording broke off at {moment:.2f} s; {lost}."
    if ends:
        detail += f" Last stored: {', '.join(f'{name} {end:.2f} s' for name, end in ends.items())}."
    if (beat := last_heartbeat(last)) and beat.waiting > 0.5:
        detail += f" The disk was running {beat.waiting:.1f} s behind."
    return Event(moment, "interrupted", detail)


def describe_losses(session: SessionData, beat: records.Heartbeat | None) -> list[str]:
    """Interruptions, gaps and dropped data."""
    notices = [event.detail for event in session.events if event.name == "interrupted"]
    worn = any(role.role == WRISTBAND for role in session.study.devices.all_roles)
    if worn and not any(stream.spec.role == WRISTBAND for stream in session.streams.values()):
        notices.append("No wristband data were recorded.")
    for stream in session.streams.values():
        if count := len(stream.gaps):
            seconds = np.diff(stream.gaps).sum()
            gaps = f"{count} gap{'s' * (count > 1)}"
            notices.append(f"{stream.spec.title}: {gaps}, {seconds:.1f} s in all.")
    wanted = session.info.consent.video and session.study.devices.camera
    if wanted and len(session.game.time) and not len(session.video.time):
        notices.append("No face video was recorded.")
    if beat and beat.dropped_video_frames:
        notices.append(f"{beat.dropped_video_frames} frames of face video were dropped.")
    if beat and beat.dropped_records:
        notices.append(f"{beat.dropped_records} blocks of data were lost to a failing disk.")
    return notices
