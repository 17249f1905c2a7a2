"""What this computer keeps for itself, outside any study: settings and journals."""

import os
from pathlib import Path

import platformdirs
from pydantic import BaseModel, ValidationError

from acquisition.storage.files import read_bytes, write_text


def home() -> Path:
    """This account's private folder on the local disk; `TOADSTOOL_HOME` moves it."""
    folder = Path(
        os.environ.get("TOADSTOOL_HOME") or platformdirs.user_state_dir("toadstool-lab", False)
    )
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def recall[T: BaseModel](name: str, model: type[T]) -> T:
    """The settings remembered under `name`, or the model's defaults."""
    try:
        return model.model_validate_json(read_bytes(home() / f"{name}.json"))
    except (FileNotFoundError, ValidationError):
        return model()


def remember(name: str, settings: BaseModel) -> None:
    """Keep settings on this computer under `name`."""
    write_text(home() / f"{name}.json", settings.model_dump_json(indent=2))
