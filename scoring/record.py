"""What a ranking was made from, so that it can be checked and made again."""

import hashlib
import json
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from darkwake.agents.runs import BUNDLED, Run
from darkwake.scoring.flags import home_flags
from darkwake.scoring.open_fishing import margin_nm
from darkwake.scoring.ranker import Ranker
from darkwake.scoring.results import RankOptions
from darkwake.tracks import Fleet, ReadOptions


def iso_time(time_s: float) -> str | None:
    return f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%dT%H:%M:%SZ}" if np.isfinite(time_s) else None


def _about_model(run: Run) -> dict[str, Any]:
    files = sorted(
        path
        for path in run.folder.iterdir()
        if path.suffix in (".json", ".chart", ".safetensors") and ".checkpoint" not in path.name
    )
    return {
        "folder": "bundled" if run.folder == BUNDLED else str(run.folder),
        "sha256": hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest(),
        "seed": run.recipe.seed,
        "chart": run.chart.name,
        "approximate": run.chart.approximate,
        "chart_notes": list(run.chart.notes),
    }


def _about_open_fishing(run: Run, options: RankOptions) -> dict[str, Any]:
    """How fishing with AIS on was judged. A user's own detector is known by its checksum."""
    models = {"activity_model": options.activity_model, "gear_model": options.gear_model}
    return {
        "home_flags": [] if options.licences else sorted(home_flags(run.chart, options.home_flags)),
        "margin_nm": margin_nm(run.chart),
        **{
            name: hashlib.sha256(Path(path).read_bytes()).hexdigest() if path else "bundled"
            for name, path in models.items()
        },
    }


def record_of(
    fleet: Fleet,
    run: Run,
    options: RankOptions,
    read_options: ReadOptions,
    ranker: Ranker | None,
    start_s: float,
    end_s: float,
) -> dict[str, Any]:
    return {
        "darkwake": version("darkwake"),
        "created": iso_time(datetime.now(UTC).timestamp()),
        "inputs": [
            {"file": str(path), "bytes": path.stat().st_size if path.exists() else None} for path in fleet.files
        ],
        "rows": fleet.account,
        "period": {"from": iso_time(start_s), "to": iso_time(end_s)},
        "settings": json.loads(json.dumps(asdict(options) | asdict(read_options), default=str)),
        "model": _about_model(run),
        "thresholds": ranker and ranker.thresholds,
        "false_alarms_per_1000_days": ranker and ranker.false_alarms_per_1000_days,
        "open_fishing": ranker and _about_open_fishing(run, options),
    }
