"""`report.html`: one file that needs no network."""

import os

from darkwake.files import new_file
from darkwake.scoring.results import Ranking


def write_report(ranking: Ranking, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write the page."""
    table = ranking.vessels.head(ranking.record["settings"]["shortlist"]).to_html(index=False)
    with new_file(path, overwrite=overwrite) as scratch:
        scratch.write_text(f"<!doctype html><meta charset=utf-8><title>darkwake</title>{table}", encoding="utf-8")
