"""Downloading a zone, its land and its fishing effort, each once, and building their chart."""

import hashlib
import json
import time
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from io import BytesIO
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pandas as pd
import pooch
import requests
import shapely

from darkwake.files import InputError, new_file
from darkwake.maps.building import build_chart
from darkwake.maps.cells import around
from darkwake.maps.chart import Chart
from darkwake.maps.drafting import MARGIN_DEG
from darkwake.maps.outlines import in_one_piece, polygons_of, within_bounds
from darkwake.maps.sources import StrPath, plain
from darkwake.maps.tables import json_rows
from darkwake.maps.zones import pick_zone, read_zones, zone_table

_ATTRIBUTES = "mrgid,geoname,pol_type,territory1,sovereign1,iso_ter1,iso_sov1"
_BUSY = (429, 502, 503, 504)
_STILL_WORKING = 524


@dataclass(frozen=True)
class Services:
    """Where the data comes from, and how long to wait for it."""

    regions_url: str = "https://geo.vliz.be/geoserver/ows"
    """Marine Regions' web feature service."""
    land_url: str = "https://naciscdn.org/naturalearth/10m/physical/ne_10m_land.zip"
    """A zip of land polygons."""
    gfw_url: str = "https://gateway.api.globalfishingwatch.org/v3"
    """Global Fishing Watch's API. The token goes here and nowhere else."""
    pause_s: float = 10.0
    """Seconds between tries while a service is busy."""
    patience_s: float = 900.0
    """Seconds after which a service that is still busy is given up on."""


def fetch_chart(
    zone: str | int | Sequence[str | int],
    *,
    token: str | None = None,
    start: date | None = None,
    end: date | None = None,
    fine: bool = False,
    cache: StrPath | None = None,
    services: Services | None = None,
    report: Callable[[str], object] = lambda step: None,
) -> Chart:
    """Build a zone's chart from downloads, which are kept in `cache`.

    Effort needs a Global Fishing Watch `token`. It runs from `start` to `end` inclusive, by default over the last
    whole year, in cells of 0.1 degrees or, if `fine`, 0.01. `report` is told of each download.
    """
    token = (token or "").strip()
    if not token and (start or end or fine):
        raise InputError("Effort needs a Global Fishing Watch token. Put it in GFW_API_ACCESS_TOKEN.")
    if not (token.isascii() and token.isprintable()):
        raise InputError("GFW_API_ACCESS_TOKEN has a line break or other stray character. Copy the token again.")
    end = end or date(start.year if start else date.today().year - 1, 12, 31)
    start = start or date(end.year, 1, 1)
    if not date(2012, 1, 1) <= start <= min(end, date.today()):
        raise InputError(f"There is no effort from {start} to {end}. Give a --start from 2012 on, and a later --end.")

    downloads = _Downloads(Path(cache or pooch.os_cache("darkwake")).expanduser(), services or Services(), report)
    mrgids = [downloads.mrgid(one) for one in ([zone] if isinstance(zone, str | int) else zone)]
    folder, boxes, notes = downloads.zones(mrgids)
    land = downloads.land()
    effort = [file for days in _years(start, end) if token for file in downloads.effort(boxes, *days, fine, token)]
    report("Building the chart")
    chart = build_chart(folder, mrgids, land=land, effort=effort)
    if effort:
        notes.append(f"The effort is Global Fishing Watch's, from {start} to {end}, for non-commercial use only.")
    elif token:
        notes.append(f"Global Fishing Watch has no effort here from {start} to {end}.")
    return replace(chart, notes=(*notes, *chart.notes))


def _years(start: date, end: date) -> Iterator[tuple[date, date]]:
    """The first day and the day after the last, for each calendar year: a report spans 366 days at most."""
    end = min(end, date.today())
    for year in range(start.year, end.year + 1):
        yield max(start, date(year, 1, 1)), min(end, date(year, 12, 31)) + timedelta(days=1)


def _digest(*request: object) -> str:
    return hashlib.sha256(repr(request).encode()).hexdigest()[:10]


@dataclass(frozen=True)
class _Downloads:
    cache: Path
    services: Services
    report: Callable[[str], object]

    def mrgid(self, zone: str | int) -> int:
        if str(zone).strip().isdecimal():
            return int(zone)
        file = self._features(self.cache / f"zones-{_digest(self.services.regions_url)}.json", propertyName=_ATTRIBUTES)
        rows = pd.DataFrame([feature["properties"] for feature in json.loads(file.read_bytes())["features"]])
        return int(pick_zone(zone_table(rows.rename(columns=plain), ""), zone, "Marine Regions")["mrgid"].iloc[0])

    def zones(self, mrgids: list[int]) -> tuple[Path, shapely.Geometry, list[str]]:
        """A folder with the zones and their neighbours, the boxes that their chart will cover, and notes."""
        folder = self.cache / f"mrgid-{'-'.join(map(str, mrgids))}-{_digest(self.services.regions_url)}"
        files = [self._features(folder / f"{mrgid}.geojson", cql_filter=f"mrgid={mrgid}") for mrgid in mrgids]
        outline = in_one_piece(pd.concat(map(read_zones, files))["geometry"].to_numpy())
        boxes = within_bounds(shapely.box(*(round(edge, 1) for edge in around(outline, MARGIN_DEG + 0.1))), _WORLD)
        try:
            for number, box in enumerate(shapely.bounds(polygons_of(boxes))):
                self._features(folder / f"around-{number}.geojson", bbox=",".join(f"{edge:g}" for edge in box))
        except InputError as error:
            return folder, boxes, [f"Neighbours are missing. {error}"]
        return folder, boxes, []

    def land(self) -> Path:
        def download() -> bytes:
            reply = self._ask("GET", self.services.land_url)
            if not (reply.ok and zipfile.is_zipfile(BytesIO(reply.content))):
                raise _unexpected(reply, "a zip of land")
            return reply.content

        return self._kept(self.cache / f"land-{_digest(self.services.land_url)}.zip", download)

    def effort(self, boxes: shapely.Geometry, first: date, after: date, fine: bool, token: str) -> list[Path]:
        """One report's file, or none if the report is empty."""
        query = {
            "datasets[0]": "public-global-fishing-effort:latest",
            "date-range": f"{first},{after}",
            "spatial-resolution": "HIGH" if fine else "LOW",
            "temporal-resolution": "MONTHLY",
            "group-by": "GEARTYPE",
            "format": "JSON",
        }
        body = {"geojson": json.loads(shapely.to_geojson(boxes))}
        url, headers = f"{self.services.gfw_url.rstrip('/')}/4wings", {"Authorization": f"Bearer {token}"}

        def download() -> bytes:
            reply = self._ask("POST", f"{url}/report", params=query, json=body, headers=headers)
            deadline = time.monotonic() + self.services.patience_s
            while reply.status_code == _STILL_WORKING or _json(reply).get("status") == "running":
                if time.monotonic() > deadline:
                    raise InputError(
                        "Global Fishing Watch is still working on the report. Try again, or with fewer days."
                    )
                time.sleep(self.services.pause_s)
                reply = self._ask("GET", f"{url}/last-report", headers=headers)
            if reply.status_code in (401, 403):
                raise InputError(
                    "Global Fishing Watch refused the token. Check GFW_API_ACCESS_TOKEN, or make a new one."
                )
            if not (reply.ok and "entries" in _json(reply)):
                raise _unexpected(reply, "a report")
            return reply.content

        file = self._kept(self.cache / f"gfw-{first}-{_digest(url, query, body)}.json", download)
        return [file] if json_rows(json.loads(file.read_bytes())) else []

    def _features(self, file: Path, **selection: str) -> Path:
        # Version 1.0 always gives longitude first.
        query = {"service": "WFS", "version": "1.0.0", "request": "GetFeature", "typeName": "MarineRegions:eez"}
        query |= {"srsName": "EPSG:4326", "outputFormat": "application/json", **selection}

        def download() -> bytes:
            reply = self._ask("GET", self.services.regions_url, params=query)
            if not reply.ok or (features := _json(reply).get("features")) is None:
                raise _unexpected(reply, "GeoJSON")
            if not features:
                raise InputError(
                    f"Marine Regions has no zone with {', '.join(selection.values())}. Try the zone's name."
                )
            return reply.content

        return self._kept(file, download)

    def _kept(self, file: Path, download: Callable[[], bytes]) -> Path:
        """A reply is checked before it is kept, so that a failure is never served from the cache."""
        if not file.exists():
            self.report(f"Downloading {file.name}")
            content = download()
            with new_file(file, overwrite=True) as scratch:
                scratch.write_bytes(content)
        return file

    def _ask(self, method: str, url: str, **options: Any) -> requests.Response:
        """A reply, tried again while the service is busy: for long if it limits requests, thrice if it falters."""
        deadline, faults = time.monotonic() + self.services.patience_s, 0
        while True:
            try:
                reply = requests.request(method, url, timeout=(15, 300), **options)
            except requests.RequestException as error:
                raise InputError(
                    f"No whole reply came from {urlsplit(url).netloc or url} ({type(error).__name__}). "
                    "Check the connection and try again, or download the files and use `darkwake map build`."
                ) from error
            faults += reply.status_code != 429
            if reply.status_code not in _BUSY or faults == 3 or time.monotonic() > deadline:
                return reply
            self.report(f"Waiting for {urlsplit(url).netloc}, which is busy")
            time.sleep(self.services.pause_s)


_WORLD = (-180.0, -90.0, 180.0, 90.0)


def _json(reply: requests.Response) -> dict:
    try:
        document = reply.json()
    except ValueError:
        return {}
    return document if isinstance(document, dict) else {}


def _unexpected(reply: requests.Response, wanted: str) -> InputError:
    said = " ".join(reply.text[:2000].split())[:300]
    return InputError(
        f"{urlsplit(reply.url).netloc} answered {reply.status_code} {said!r} instead of {wanted}. "
        "Try again later, or download the files and use `darkwake map build`."
    )
