"""Every live check, in the order in which the operator sees them."""

from functools import partial

import numpy as np

from acquisition.live import Live
from acquisition.quality.streams import stream_verdicts
from acquisition.quality.verdict import Verdict
from acquisition.quality.wristband import wristband_verdicts


def assess(
    live: Live, *, camera_rate: int | None, free_bytes: int, needed_bytes: int
) -> list[Verdict]:
    """Judge the last few minutes. `camera_rate` is the rate wanted, or None for no camera."""
    with np.errstate(invalid="ignore", over="ignore"):  # a sensor may send NaN or infinity
        verdicts = wristband_verdicts(live) + stream_verdicts(live)
    if camera_rate is not None:
        from acquisition.quality.picture import camera_verdicts

        verdicts += camera_verdicts(live, camera_rate)
    return [*verdicts, _disk(free_bytes, needed_bytes)]


def _disk(free: int, needed: int) -> Verdict:
    verdict = partial(Verdict, "disk", "Disk space")
    if free >= 2 * needed:
        return verdict("good", f"{_size(free)} free.")
    return verdict(
        "fail" if free < needed else "warn",
        f"{_size(free)} free; this session needs about {_size(needed)}.",
        "Delete or move files that are not needed on this disk.",
    )


def _size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"
