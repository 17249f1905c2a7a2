"""Reading a JSON file, with a mistake reported by its key."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from protocol.errors import LabError

MAX_BYTES = 10**8


def read_json[Model: BaseModel](path: Path, model: type[Model]) -> Model:
    """The file's content as `model`."""
    remedy = "Use the file as it was first saved, or correct it."
    if path.stat().st_size > MAX_BYTES:
        raise LabError(f"{path.name} is larger than {MAX_BYTES // 10**6} MB.", remedy)
    try:
        return model.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise LabError(f"{path.name} is not UTF-8 text.", "Save it again as UTF-8.") from None
    except ValidationError as error:
        mistake = error.errors()[0]
        place = "".join(f"[{x}]" if isinstance(x, int) else f", {x}" for x in mistake["loc"])
        raise LabError(f"{path.name}{place}: {mistake['msg']}.", remedy) from None
