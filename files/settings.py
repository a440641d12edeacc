"""Settings are frozen dataclasses. These functions fill them from plain values, and refuse an unknown key."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

from darkwake.files.errors import InputError

Settings = TypeVar("Settings")


class Strict:
    """Base of a settings dataclass: a misspelt key or a NaN is an error."""

    __pydantic_config__ = {"extra": "forbid", "allow_inf_nan": False}  # noqa: RUF012

    def require(self, holds: bool, rule: str) -> None:
        if not holds:
            raise InputError(f"{type(self).__name__}: {rule}.")


def fill(kind: type[Settings], values: Mapping[str, Any], source: str) -> Settings:
    """Make settings from nested values. `source` says where those came from, for the error."""
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(kind).validate_python(dict(values))
    except ValidationError as error:
        first = error.errors()[0]
        cause = "there is no such setting" if first["type"] == "unexpected_keyword_argument" else first["msg"]
        key = ".".join(map(str, first["loc"])) or "settings"
        raise InputError(f"{source}: {key}: {cause.rstrip('.')}. The docs list the settings.") from None


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} can't be read as a settings file: {error}. Give a TOML file in UTF-8.") from None


def _merged(values: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    nested = {key for key, change in changes.items() if isinstance(change, dict) and isinstance(values.get(key), dict)}
    return values | changes | {key: _merged(values[key], changes[key]) for key in nested}


def changed_by(settings: Any, path: str | os.PathLike[str]) -> Any:
    """The same settings, with those that a TOML file names changed."""
    return fill(type(settings), _merged(asdict(settings), read_toml(path)), str(path))
