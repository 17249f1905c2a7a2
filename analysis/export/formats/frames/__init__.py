"""The `frames` export: game and face pictures, row by row, with their labels."""

import shutil
from importlib.resources import files
from pathlib import Path

from acquisition.storage.session import GAME_VIDEO, SessionData
from analysis.export.formats.frames.labels import write_labels
from analysis.export.options import ExportOptions
from analysis.export.selection import ExportedSession
from analysis.frame_rows import BLACK, Rows, choose_rows
from analysis.pictures import Pictures
from analysis.text_files import write_json, write_lines
from protocol.errors import LabError
from protocol.progress import Progress, shares

_LABEL_BYTES = 160
"""More than a line of labels takes."""
_SPARE_BYTES = 500_000_000
"""What an export leaves free on its disk."""


def write_frames(
    sessions: list[ExportedSession], out: Path, options: ExportOptions, progress: Progress
) -> list[str]:
    """Write a folder for each session with play in it, and return notices."""
    notices = [
        f"Participant {each.info.participant} has no game frames, and is left out."
        for each in sessions
        if not each.info.scorecard.frames
    ]
    played = [each for each in sessions if each.info.scorecard.frames]
    if not played:
        raise LabError("No session has game frames.", "Export as a table or as BIDS instead.")
    if options.frames_of == "face" and not any(each.face for each in played):
        raise LabError(
            "No session has a face video that may be exported.",
            "Export the game's pictures, or confirm imported videos in the Recordings tab or "
            "with `toadstool sessions`.",
        )
    _check_room(played, out, options, progress)
    for each, share in shares(played, progress):
        notices += _write_session(each, out / f"participant_{each.label}", options, share)
    readme = files("resources").joinpath("frames_readme.txt").read_text("utf-8")
    write_lines(out / "README.txt", readme.splitlines())
    return notices


def _plan(
    exported: ExportedSession, options: ExportOptions
) -> tuple[SessionData, Rows, list[Pictures]]:
    session = exported.load()
    game, face = session.game.time, session.video.time
    rows = choose_rows(game, face, options.frames_rate, pad=options.frames_pad_black)
    size = options.frames_width, options.frames_height
    pictures, form = [], (*size, options.frames_colour, options.frames_file == "png")
    if options.frames_of != "face":
        pictures.append(Pictures("game", exported.folder / GAME_VIDEO, game, rows.game, *form))
    if options.frames_of != "game" and exported.face:
        pictures.append(Pictures("face", exported.face, face, rows.face, *form))
    return session, rows, pictures


def _check_room(
    sessions: list[ExportedSession], out: Path, options: ExportOptions, progress: Progress
) -> None:
    needed = _SPARE_BYTES
    for each in sessions:
        progress(0, "Checking that there is room")
        _, rows, pictures = _plan(each, options)
        needed += len(rows.time) * _LABEL_BYTES + sum(map(Pictures.disk_bytes, pictures))
    if needed > (free := shutil.disk_usage(out).free):
        raise LabError(
            f"These frames need {needed / 1e9:,.1f} GB, and {out.parent} has {free / 1e9:,.1f} GB "
            "free.",
            "Choose another disk, smaller or grey pictures, a lower rate, or PNG.",
        )


def _write_session(
    exported: ExportedSession, folder: Path, options: ExportOptions, progress: Progress
) -> list[str]:
    who = f"participant {exported.info.participant}"
    progress(0, f"Labels of {who}")
    session, rows, pictures = _plan(exported, options)
    folder.mkdir()
    origins = write_labels(folder / "labels.csv", session, exported.folder, rows)
    for each, share in shares(pictures, progress):
        each.write(folder, share, f"{each.name.capitalize()} pictures of {who}")
    about = {
        "participant": exported.label,
        "game": exported.info.rules.name,
        "simulated": exported.info.simulated,
        "license": exported.about().license,
        "rows": len(rows.time),
        "rate": options.frames_rate,
        "padded": options.frames_pad_black,
        "frame_times_estimated": session.game.estimated,
        "pictures": {each.name: each.shape() for each in pictures},
        "columns": origins,
    }
    write_json(folder / "about.json", about)

    notices = []
    if session.game.estimated:
        notices.append(f"The frame times of {who} are estimated, not measured.")
    if exported.face and options.frames_of != "game" and (black := (rows.face == BLACK).sum()):
        notices.append(f"Rows of {who} without a face frame, and black there: {black:,}.")
    return notices
