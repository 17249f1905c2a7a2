"""Consent and the questionnaire: what is asked, and which answers are valid."""

import unicodedata
from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    model_validator,
)
from pydantic_core.core_schema import literal_schema

from protocol.errors import LabError
from protocol.typed_numbers import readings

MAX_TEXT = 10_000
"""The longest answer or note, in characters."""

type Answer = str | int | float | None


def storable(text: str) -> str:
    """Text that UTF-8 can hold: half an emoji, or a byte that was not decoded, becomes “?”."""
    return text.encode(errors="replace").decode()


def right_to_left(text: str) -> bool:
    """Whether a text's first letter is of a script such as Arabic or Hebrew."""
    directions = (unicodedata.bidirectional(character) for character in text)
    return next((side for side in directions if side in ("L", "R", "AL")), "L") != "L"


def one_of(names: Iterable[str]) -> GetPydanticSchema:
    """Has a field checked, and its mistakes worded, as a `Literal` of a registry's names."""
    return GetPydanticSchema(lambda *_: literal_schema(list(names)))


class AmbiguousNumber(LabError):
    """A separator can stand before thousands or decimals, and the question allows both."""


class Section(BaseModel):
    """A table of the study file. Unknown keys are mistakes."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ConsentForm(Section):
    """The text that a participant reads and answers."""

    title: str
    information: str
    data_question: str
    video_question: str


class Consent(BaseModel):
    """What a participant allowed."""

    model_config = ConfigDict(frozen=True)

    data: bool
    video: bool
    obtained: Literal["here", "elsewhere"] = "here"


class Signature(BaseModel):
    """A typed name, a drawn signature, or both."""

    typed: Annotated[str, BeforeValidator(storable)] = ""
    strokes: list[list[tuple[float, float]]] = []
    """Pen strokes as (x, y) points from 0 to 1, in a box three times as wide as it is high."""

    @property
    def given(self) -> bool:
        """Whether anything was typed or drawn."""
        return bool(self.typed.strip()) or any(len(stroke) > 1 for stroke in self.strokes)


class Question(Section):
    """One question. `column` heads its column in exported tables."""

    key: str = Field(pattern=r"^[a-z][a-z0-9_]*$")
    text: str
    column: str = ""
    kind: Literal["number", "choice", "text"]
    choices: tuple[str, ...] = ()
    minimum: float = 0
    maximum: float = 1_000_000
    required: bool = True

    @model_validator(mode="after")
    def _is_answerable(self) -> Self:
        if self.kind == "choice" and len(set(self.choices)) < 2:
            raise ValueError("a choice question needs at least two different `choices`")
        if self.minimum > self.maximum:
            raise ValueError("`minimum` must not be above `maximum`")
        return self

    @property
    def heading(self) -> str:
        """The heading of this question's column."""
        return self.column or self.key

    def read(self, entry: Answer) -> Answer:
        """Turn what was entered into the stored answer, or raise `LabError`."""
        text = "" if entry is None else storable(str(entry)).strip()
        if not text:
            if self.required:
                raise LabError(f"“{self.text}” has no answer.", "Answer it to go on.")
            return None
        if self.kind == "number":
            return self._read_number(entry if isinstance(entry, int | float) else text)
        if self.kind == "choice" and text not in self.choices:
            raise LabError(f"“{text}” is no answer to “{self.text}”.", "Pick one of its choices.")
        if len(text) > MAX_TEXT:
            raise LabError(f"The answer to “{self.text}” is too long.", "Shorten it.")
        return text

    def _read_number(self, entry: str | float) -> int | float:
        meant = readings(entry) if isinstance(entry, str) else [float(entry)]
        within = [number for number in meant if self.minimum <= number <= self.maximum]
        if not within:
            raise LabError(
                f"“{entry}” is no answer to “{self.text}”.",
                f"Enter a number from {self.minimum:.10g} to {self.maximum:.10g}.",
            )
        if len(within) > 1:
            raise AmbiguousNumber(
                f"“{entry}”, the answer to “{self.text}”, can mean {within[0]:g} or {within[1]:g}.",
                "Leave the separator out for thousands, or add a final 0 for decimals.",
            )
        (number,) = within
        return int(number) if number.is_integer() else number


class Questionnaire(Section):
    """The questions, in the order asked."""

    title: str
    questions: tuple[Question, ...] = Field(max_length=500)

    @model_validator(mode="after")
    def _keys_differ(self) -> Self:
        if len({question.key for question in self.questions}) < len(self.questions):
            raise ValueError("every question needs a `key` of its own")
        return self

    def read(self, entries: dict[str, Answer]) -> dict[str, Answer]:
        """Check a filled-in form and return its answers by key."""
        return {asked.key: asked.read(entries.get(asked.key)) for asked in self.questions}
