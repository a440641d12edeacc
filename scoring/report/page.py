"""`report.html`: one file that needs no network, and whose policy forbids it one."""

import base64
import hashlib
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from darkwake.envs.replay import STEAMING_KN
from darkwake.files import new_file
from darkwake.scoring.incidents import KINDS
from darkwake.scoring.report.wording import FILTERS
from darkwake.scoring.results import Ranking
from darkwake.tracks.fleet import REASONS
from darkwake.tracks.silences import CAUSES

_DATA = Path(__file__).parent / "data"
_SCRIPTS = ("leaflet/leaflet.js", "uplot/uPlot.iife.min.js", "chart.js", "track.js", "timeline.js", "page.js")
_STYLES = ("leaflet/leaflet.css", "uplot/uPlot.min.css", "page.css")
_LICENCES = {"Leaflet": "leaflet/LICENSE", "uPlot": "uplot/LICENSE"}


def _read(*names: str) -> str:
    text = "\n".join((_DATA / name).read_text(encoding="utf-8") for name in names)
    return re.sub(r"//# sourceMappingURL=\S+", "", text)


def _markers(ranking: Ranking, vessels: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each vessel's last position, for the overview."""
    return [
        {
            "place": [vessel["last_lat"], round(ranking.run.chart.grid.unwrap(vessel["last_lon"]), 5)],
            "title": f"{vessel['name']} {vessel['vessel_id']}".strip(),
            "tier": vessel["tier"],
        }
        for vessel in vessels
    ]


def write_report(ranking: Ranking, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write the page. Its size depends on the shortlist, and not on the fleet or on the length of a track."""
    # A ranking without a report doesn't wait for these.
    import jinja2

    from darkwake.scoring.report.basemap import basemap
    from darkwake.scoring.report.dossiers import SHARES, dossiers
    from darkwake.scoring.report.fleet import summarise

    with new_file(path, overwrite=overwrite) as scratch:
        fleet, chart, tracks = summarise(ranking), ranking.run.chart, ranking.shortlist
        found = dossiers(ranking, fleet.listed)
        drawing = {
            "chart": basemap(chart, np.asarray(tracks.lon), np.asarray(tracks.lat)),
            "thresholds": ranking.record["thresholds"],
            "steamingKn": STEAMING_KN,
            "listed": _markers(ranking, [dossier.vessel for dossier in found]),
            "darkNow": _markers(ranking, fleet.dark_now.shown),
            "vessels": [dossier.drawing for dossier in found],
        }
        script = _read(*_SCRIPTS)
        pages = jinja2.Environment(
            loader=jinja2.FileSystemLoader(_DATA),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        pages.filters |= FILTERS
        pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
        pages.globals |= {
            "record": ranking.record,
            "chart": chart,
            "fleet": fleet,
            "drawn": {dossier.vessel["vessel_id"]: k for k, dossier in enumerate(found)},
            "kinds": KINDS,
            "causes": CAUSES,
            "fates": REASONS,
            "shares": SHARES,
            "steaming_kn": STEAMING_KN,
        }
        page = pages.get_template("page.html").render(
            dossiers=found,
            drawing=drawing,
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            style=_read(*_STYLES),
            licences={name: _read(file) for name, file in _LICENCES.items()},
        )
        # A file's name need not be Unicode. The script's hash needs its line ends left as they are.
        scratch.write_bytes(page.encode("utf-8", "replace"))
