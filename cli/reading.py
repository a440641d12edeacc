"""The options of every command that reads tracks."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import typer

from darkwake.files import InputError
from darkwake.tracks.reading.options import ReadOptions


def _option(name: str, kind: Any, metavar: str, meaning: str) -> inspect.Parameter:
    option = typer.Option(
        f"--{name.replace('_', '-')}", metavar=metavar, help=meaning, rich_help_panel="Reading tracks"
    )
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option])


_OPTIONS = (
    _option("column", list[str] | None, "FIELD=NAME", "A column that isn't recognised, such as lat=Y_POS. Repeatable."),
    _option("encoding", str | None, "NAME", "Of text files, such as cp1251. Detected by default."),
    _option(
        "timezone", str | None, "ZONE", "Of times that state none, such as Europe/Paris or +02:00. UTC by default."
    ),
    _option("time_format", str | None, "FORMAT", "day-first, month-first, or a pattern such as '%d/%m/%Y %H:%M'."),
    _option("speed_unit", str | None, "UNIT", "kn, kn/10, km/h, m/s or mph; or derive, to take it from the positions."),
)


def _columns(pairs: list[str]) -> dict[str, str]:
    for pair in pairs:
        if not all(part.strip() for part in pair.partition("=")):
            raise InputError(f"--column {pair} needs a field and a column's name, such as --column lat=Y_POS.")
    return {field.strip(): name.strip() for field, _, name in (pair.partition("=") for pair in pairs)}


def with_read_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a Typer command the reader's five options, which reach it as its `read_options: ReadOptions` argument."""

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> Any:
        given = {option.name: arguments.pop(option.name, None) for option in _OPTIONS}
        return command(**arguments, read_options=ReadOptions(columns=_columns(given.pop("column") or []), **given))

    signature = inspect.signature(command, eval_str=True)
    parameters = [*(own for own in signature.parameters.values() if own.name != "read_options"), *_OPTIONS]
    wrapper.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


def say_left_out(account: Mapping[str, int]) -> None:
    """Tell the user of the rows that cleaning dropped, if any."""
    kept, rows = account["kept"], sum(account.values())
    if kept < rows:
        lost = ", ".join(f"{count:,} {reason}" for reason, count in account.items() if count and reason != "kept")
        typer.echo(f"Cleaning left out {rows - kept:,} of {rows:,} rows: {lost}.")
