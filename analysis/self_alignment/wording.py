"""A session's alignment as details, reports and the command line say it."""

from acquisition.storage.session import SessionInfo
from analysis.formatting import count
from analysis.self_alignment.corrections import Alignment, Shift

_UNCONFIRMED = "Alignment is unconfirmed"


def describe(alignment: Alignment | None, info: SessionInfo) -> list[str]:
    """Sentences on the clocks and on the frames. None has not been searched yet."""
    if alignment is None:
        return [f"{_UNCONFIRMED} until the session is first opened or analysed."]
    if not alignment.clocks:
        why = "there are no signals" if alignment.basis else "there is too little play"
        return [f"{_UNCONFIRMED}: {why}."] if info.frames or alignment.basis else []
    said = {name: _clock_in_words(alignment, name) for name in alignment.clocks}
    lines = [line for line in said.values() if line]
    if unfelt := ", ".join(f"“{name}”" for name, line in said.items() if not line):
        lines.append(f"{_UNCONFIRMED} for {unfelt}: no unmistakable jolts from the buttons show.")
    if frames := alignment.frames_in_force:
        rest = "; between them the lost time is spread evenly" * (frames.placed < frames.stages)
        lines.append(
            f"The jolts place {frames.placed} of {count(frames.stages, 'stage')}, and "
            f"{count(frames.stalls, 'stall')} within them{rest}."
        )
    elif alignment.frames:
        lines.append("The placing of the stages was undone, so the lost time is spread evenly.")
    return lines


def _clock_in_words(alignment: Alignment, name: str) -> str:
    """Empty if nothing was found or set for it."""
    clock, shift = alignment.clocks[name], alignment.shift(name)
    doubt = f"give or take {clock.uncertainty * 1000:.0f} ms"
    found = clock.found and f"{_amount(clock.found)}, {doubt}"
    also = f" The jolts give {found}." if found else ""
    if name in alignment.by_hand:
        return f"The times of “{name}” are moved by hand, by {_amount(shift)}.{also}"
    if not found:
        return ""
    if name in alignment.undone:
        return f"The correction of “{name}” was undone, so it keeps its own times.{also}"
    return f"The jolts of the buttons move the times of “{name}” by {found}."


def _amount(shift: Shift) -> str:
    drift = f" and {shift.drift_ppm:+.0f} ppm" if shift.drift_ppm else ""
    return f"{shift.offset:+,.3f} s{drift}".replace("-", "\N{MINUS SIGN}")
