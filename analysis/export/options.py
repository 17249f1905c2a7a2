"""What can be chosen about an export. The command line and the dialog are built from this."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from analysis.export.formats import FORMATS
from analysis.fields import choice, number
from protocol.section import one_of


class ExportOptions(BaseModel):
    """An option that concerns only one format has a name that starts with that format's."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    format: Annotated[str, one_of(FORMATS)] = Field(
        "toadstool",
        title="Format",
        description=" ".join(f"{name}: {known.summary}" for name, known in FORMATS.items()),
    )
    include_simulated: bool = Field(
        False,
        title="Include simulated sessions",
        description="Export simulated sessions too, marked as such.",
    )
    include_free_text: bool = Field(
        False,
        title="Include notes and free text",
        description="Export operators' notes and reasons, and free-text answers. They are shown "
        "for reading first.",
    )
    labels: Literal["default", "toadstool"] = Field(
        "default",
        title="Pulse amplitude",
        description="toadstool adds pulse_amplitude to the derived measures, by the Toadstool "
        "paper's recipe, which masks nothing.",
        json_schema_extra={"titles": ["Masked", "Also by the Toadstool paper’s recipe"]},
    )

    table_rate: float = number(
        64,
        0.01,
        1000,
        "Rows per second",
        "Rows per second. Faster signals are low-pass filtered first.",
    )
    table_file: Literal["csv", "parquet"] = choice(
        "csv", "File type", "The table's file type.", csv="CSV", parquet="Parquet"
    )

    frames_of: Literal["both", "game", "face"] = choice(
        "both",
        "Pictures",
        "Which pictures to write. Faces are written only where consent allows.",
        both="Game and face",
        game="Game",
        face="Face",
    )
    frames_file: Literal["arrays", "png"] = choice(
        "arrays",
        "File type",
        "NumPy arrays, or one PNG image per frame.",
        arrays="NumPy arrays",
        png="PNG images",
    )
    frames_width: int = number(
        84,
        0,
        1920,
        "Width",
        "In pixels; 0 keeps each video's own width.",
        zero="As recorded",
    )
    frames_height: int = number(
        84,
        0,
        1080,
        "Height",
        "In pixels; 0 keeps each video's own height.",
        zero="As recorded",
    )
    frames_colour: bool = Field(False, title="Colour", description="Write RGB instead of grey.")
    frames_rate: float = number(
        30,
        0.01,
        60,
        "Frames per second",
        "Frames per second of play; 60 gives every game frame.",
    )
    frames_pad_black: bool = Field(
        False,
        title="Pad gaps with black frames",
        description="Fill the time in which no game frame was shown with black frames, so that "
        "frame k is at k / rate seconds.",
    )
