"""Turns a journal's samples into streams, keeping apart what unlike sources gave under one name."""

import json
import math
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from acquisition.alignment import align
from acquisition.devices.declared import standardised
from acquisition.devices.signals import variant
from acquisition.events import OTHER_WEARER, SAME_WEARER
from acquisition.recording import records
from acquisition.recording.wearers import read_answers
from acquisition.storage.earlier_formats import lift_stream
from acquisition.storage.journal import Record, read_records
from acquisition.streams import WRISTBAND, Floats, Stream, StreamSpec


def collect_streams(
    journal: Path, names: list[str], frame_times: Floats, scratch: Path | None = None
) -> tuple[dict[str, Stream], list[str]]:
    """The aligned streams, and a notice for each part that had to get a name of its own.

    A session may be resumed with another device, whose unit, rate or delay differs. The part with
    the most samples in play, or else the latest, keeps the name, unless its wearer is in doubt.
    """
    start, end = (frame_times[0], frame_times[-1]) if len(frame_times) else (math.inf, math.inf)
    streams: dict[str, Stream] = {}
    notices = []
    answers = read_answers(journal)
    for name in names:
        parts = _parts(journal, name, answers, scratch)[::-1]
        parts.sort(key=lambda part: -np.count_nonzero((start <= part.time) & (part.time <= end)))
        parts.sort(key=lambda part: bool(part.spec.doubt))
        for number, part in enumerate(parts, 1):
            if number > 1 or part.spec.doubt:
                title, why = part.spec.title, "changed its source or settings"
                if answers.get(part.spec.doubt) == OTHER_WEARER:
                    why = "came back from another wearer, and that part is not analysed"
                elif part.spec.doubt:
                    why = "came back from an unconfirmed wearer; that part is analysed if confirmed"
                part.spec = part.spec.model_copy(
                    update={"name": f"{name}_part{number}", "part_of": name}
                )
                notices.append(
                    f"{title} {why}. What {part.spec.source} gave from "
                    f"{part.time[0]:.1f} s to {part.time[-1]:.1f} s is stored as {part.spec.name}."
                )
            declared = part.spec.role != WRISTBAND and part.spec.device_clock in ("lsl", "unix")
            streams |= {own.spec.name: own for own in (standardised(part) if declared else [part])}
    return streams, notices


def _parts(journal: Path, name: str, answers: dict[str, str], scratch: Path | None) -> list[Stream]:
    """One stream for each kind of spec, in the order in which they began."""
    changes = list(read_records(journal, records.SPEC + name))
    specs = [StreamSpec.model_validate(lift_stream(json.loads(row.data))) for row in changes]
    specs = [
        variant(spec, doubt="") if answers.get(spec.doubt) == SAME_WEARER else spec
        for spec in specs
    ]
    # Which clock the stamps are on may become known only after the first samples.
    kinds = [spec.model_copy(update={"device_clock": "none"}) for spec in specs]
    latest = dict(zip(kinds, specs, strict=True))
    times = [change.time for change in changes[1:]]

    def blocks(kind: StreamSpec) -> Iterator[Record]:
        wanted = [other == kind for other in kinds]
        for block in read_records(journal, records.SAMPLES + name):
            if wanted[bisect_right(times, block.time)]:
                yield block

    parts = (
        align(spec, *records.unpack_blocks(blocks(kind), spec, scratch))
        for kind, spec in latest.items()
    )
    return [part for part in parts if len(part.time)]
