"""A validation report: one page for a reader, and the same figures as JSON for a program."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

FORMAT_VERSION = 1
_STYLE = """body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 2rem; } img { max-width: 100%; max-height: 48rem; } div { overflow-x: auto; margin: 1rem 0; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.25rem 0.7rem; border-bottom: 1px solid #ddd; text-align: right; }
th:first-child, td:first-child { text-align: left; }"""


@dataclass(frozen=True)
class Picture:
    file: str
    """Its name, in the report's folder."""
    about: str


Part: TypeAlias = str | Sequence[str] | pd.DataFrame | Picture
"""A paragraph, a list, a table or a picture."""


def write_report(folder: Path, title: str, sections: Mapping[str, Sequence[Part]], figures: Mapping[str, Any]) -> None:
    """Write `report.html` from parts under headings, and `report.json` from `figures`, with each table as rows."""
    body = "\n".join(
        f"<h2>{escape(heading)}</h2>\n" + "\n".join(map(_html, parts)) for heading, parts in sections.items() if parts
    )
    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{escape(title)}</title>'
    page = (
        f'<!doctype html>\n<html lang="en">{head}\n<style>{_STYLE}</style>\n<h1>{escape(title)}</h1>\n{body}</html>\n'
    )
    (folder / "report.html").write_text(page, encoding="utf-8")
    document = {"format_version": FORMAT_VERSION, **figures}
    text = json.dumps(document, indent=1, default=lambda table: json.loads(table.to_json(orient="records")))
    (folder / "report.json").write_text(text, encoding="utf-8")


def as_text(table: pd.DataFrame) -> str:
    """A table for a terminal."""
    return table.to_string(index=False, float_format=_figure, na_rep="-")


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3f}"


def _html(part: Part) -> str:
    if isinstance(part, str):
        return f"<p>{escape(part)}</p>"
    if isinstance(part, Picture):
        return f'<img src="{escape(part.file)}" alt="{escape(part.about)}">'
    if isinstance(part, pd.DataFrame):
        return f"<div>{part.to_html(index=False, border=0, float_format=_figure, na_rep='-')}</div>"
    return "<ul>" + "".join(f"<li>{escape(line)}</li>" for line in part) + "</ul>"
