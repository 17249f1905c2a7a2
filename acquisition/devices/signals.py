"""The wristband signals as Empatica's software gives them. Drivers state where theirs differ."""

from acquisition.streams import StreamSpec

BUTTON = "wristband_button"
"""The event of a press on the wristband."""
LISTENING = "listening"
"""The event of a connection to a stream that may stay silent, with its role as the detail."""

E4 = {
    name: StreamSpec(
        name=name,
        unit=unit,
        nominal_rate=rate,
        source="",
        channels=channels,
        empatica=True,
        packet_interval=interval,
    )
    # The radio sends 11 BVP, 6 ACC, 6 EDA or 8 TEMP samples at a time.
    for name, unit, rate, channels, interval in (
        ("bvp", "a.u.", 64, (), 11 / 64),
        ("acc", "1/64 g", 32, ("x", "y", "z"), 6 / 32),
        ("eda", "µS", 4, (), 6 / 4),
        ("temp", "°C", 4, (), 8 / 4),
        ("ibi", "s", 0, (), 0),
        ("hr", "bpm", 0, (), 0),
        ("battery", "fraction", 0, (), 0),
    )
}


def variant(spec: StreamSpec, **changes: object) -> StreamSpec:
    """`spec` with some fields changed."""
    return StreamSpec.model_validate(spec.model_dump() | changes)
