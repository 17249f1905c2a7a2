"""The CSV files in which OpenFace and py-feat give the faces of each frame of a video."""

import re
from array import array
from functools import partial
from pathlib import Path

import numpy as np

from acquisition.readers.csv_file import CsvFile
from acquisition.streams import Floats
from analysis.facial_features import FacialFeatures, meaning_of
from analysis.formatting import count
from analysis.importing.recording import FoundRecording, Recording
from protocol.errors import LabError
from protocol.progress import Progress
from protocol.study import StudyDefinition

_SIGNS = rb"\bframe\b", rb"\b(AU\d\d|pose_Rx|gaze_angle_x|FaceScore)"
_HEAD_BYTES = 2**16
_GUIDES = ("frame", "success", "confidence", "FaceRectWidth", "p_scale", "pose_Tz")
_MISSING = ("", "na", "n/a", "null", "-nan(ind)")
_LEAST_CONFIDENCE = 0.8
_SMALLEST = 0.6
"""A face below this share of the usual width is of someone behind the participant."""
_MOST_FRAMES = 2**24


def find(files: list[Path]) -> list[FoundRecording]:
    """One recording per file."""
    return [FoundRecording(f.name, [f], partial(_read, f)) for f in filter(_holds_faces, files)]


def _holds_faces(path: Path) -> bool:
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        return False
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    return all(re.search(sign, head, re.IGNORECASE) for sign in _SIGNS)


def _read(path: Path, study: StudyDefinition, progress: Progress) -> Recording:
    columns = _columns(CsvFile(path), progress)
    names = tuple(filter(meaning_of, columns))
    values = np.column_stack([columns[name] for name in names]).astype(np.float32)
    sure = np.isfinite(values).any(axis=1)
    if openface := "success" in columns:
        sure &= (columns["success"] == 1) & (columns["confidence"] >= _LEAST_CONFIDENCE)
    frames, frame_of = np.unique(columns["frame"].astype(np.intp) - openface, return_inverse=True)
    faces = np.bincount(frame_of, sure)
    if (width := _widths(columns)) is None:
        theirs, how = sure & (faces[frame_of] == 1), "are left out, as the file gives no sizes"
    else:
        largest = np.zeros(len(frames))
        np.fmax.at(largest, frame_of[sure], width[sure])
        usual = np.median(largest[faces > 0]) if sure.any() else 0
        theirs = sure & (width == largest[frame_of]) & (width >= _SMALLEST * usual)
        how = "give the largest"
    features = FacialFeatures(names, frames, np.full((len(frames), len(names)), np.nan, np.float32))
    features.values[frame_of[theirs]] = values[theirs]
    if not theirs.any():
        raise LabError(f"{path.name} has no frame with a face that is sure.", "Check the video.")
    notices = [
        f"{count(len(names), 'facial feature')} from {'OpenFace' if openface else 'py-feat'} "
        f"were attached, with a face in {features.found.sum():,} of {count(len(frames), 'frame')}."
    ]
    if crowded := int((faces > 1).sum()):
        notices.append(f"Frames with several faces ({crowded:,}) {how}.")
    return Recording(path.stem, 0, notices=notices, features=features)


def _widths(columns: dict[str, Floats]) -> Floats | None:
    """In any unit."""
    widths = [columns[name] for name in ("FaceRectWidth", "p_scale") if name in columns]
    if "pose_Tz" in columns:
        widths.append(1 / np.maximum(columns["pose_Tz"], 1))
    return next(iter(widths), None)


def _columns(table: CsvFile, progress: Progress) -> dict[str, Floats]:
    """The features, and the columns that say whose and how sure they are."""
    rows, name, size = table.rows(), table.path.name, table.path.stat().st_size
    headings = ([cell.strip() for cell in cells] for _, cells in rows)
    heading = next((row for row in headings if "frame" in row and any(map(meaning_of, row))), [])
    openface = [sign in heading for sign in ("success", "confidence")]
    if not (all(openface) or ("FaceScore" in heading and not any(openface))):
        raise LabError(  # one counts frames from 1 and the other from 0, so a guess would not do
            f"{name} has neither OpenFace's headings “frame”, “confidence” and “success”, nor "
            "py-feat's “frame” and “FaceScore”, beside its features.",
            "Use the file as it was first saved.",
        )
    kept = {cell: at for at, cell in enumerate(heading) if cell in _GUIDES or meaning_of(cell)}
    video = slice(at := (*heading, "input").index("input"), at + 1)
    numbers, videos, read, place = array("d"), set[str](), 0, list(kept).index("frame")
    for done, (line, cells) in enumerate(rows):
        if done % 1000 == 0:
            progress(min(read / size, 1), f"Reading {name}")
            read += 1000 * len(",".join(cells))
        if len(cells) > len(heading):
            raise table.mistake(line, f"expected {len(heading)} cells, found {len(cells)}")
        cells += [""] * (len(heading) - len(cells))
        given = ["nan" if cells[n].strip().lower() in _MISSING else cells[n] for n in kept.values()]
        row = table.numbers(line, given, len(kept))
        if not (row[place].is_integer() and all(openface) <= row[place] < _MOST_FRAMES):
            raise table.mistake(line, f"“{cells[kept['frame']][:20]}” is not a frame's number")
        numbers.extend(row)
        videos.update(map(str.strip, cells[video]))
    if len(videos - {""}) > 1:
        raise LabError(f"{name} is of several videos or pictures.", "Save one file per video.")
    return dict(zip(kept, np.reshape(numbers, (-1, len(kept))).T, strict=True))
