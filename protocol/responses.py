"""Which events a study's analysis looks for responses to, and for how long."""

from typing import Annotated, Any, Self

from pydantic import Field, ValidationError

from protocol.errors import LabError
from protocol.section import Section


class ResponseSettings(Section):
    """Changes apply to recorded sessions too."""

    events: tuple[Annotated[str, Field(min_length=1, max_length=200)], ...] = Field(
        (), max_length=50
    )
    """Names of events or labels of markers; none stands for the game's key events."""
    before: float = Field(5, ge=1, le=60)
    """Seconds before an event, from whose mean a response is measured."""
    after: float = Field(15, ge=1, le=120)
    isolated: bool = False
    """Whether only events count whose window holds no other event and no earlier response."""

    def changed(self, **changes: Any) -> Self:
        """These settings with others in their place, except where those are None."""
        given = {key: value for key, value in changes.items() if value is not None}
        if isinstance(given.get("events"), str):
            given["events"] = [given["events"]]
        try:
            return self.model_validate(self.model_dump() | given)
        except ValidationError as error:
            first = error.errors()[0]
            raise LabError(
                f"“{first['loc'][0]}” cannot be used for responses.", f"{first['msg']}."
            ) from None
