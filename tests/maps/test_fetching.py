"""`map fetch` against a local server that gives the services' documented replies and failures."""

import io
import json
import threading
import zipfile
from dataclasses import replace
from datetime import date
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

from darkwake.files import InputError
from darkwake.maps import load_chart
from darkwake.maps.fetching import Services, fetch_chart


@pytest.fixture
def server(coast, tmp_path, monkeypatch):
    """`faults[path]` lists replies to give before the right one; `asked` records each request."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    features = json.loads(coast.eez.read_text())["features"]
    with zipfile.ZipFile(land := io.BytesIO(), "w") as archive:
        archive.write(coast.land, "land.geojson")
    state = SimpleNamespace(faults={}, asked=[])

    def answer(path, query, token):
        if state.faults.get(path):
            return state.faults[path].pop(0)
        if path == "/land.zip":
            return 200, land.getvalue()
        if path == "/ows":
            found = [f for f in features if query.get("cql_filter") in (None, f"mrgid={f['properties']['MRGID']}")]
            found = [f | {"geometry": None} for f in found] if "propertyName" in query else found
            return 200, {"type": "FeatureCollection", "features": found}
        if token != "Bearer secret":
            return 401, {"error": "Unauthorized"}
        row = {"date": query.get("date-range", "2023-01")[:7], "lat": -39.5, "lon": -131.2, "hours": 500.0}
        return 200, {"total": 1, "entries": [{"public-global-fishing-effort:v3.0": [row]}]}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url, token = urlsplit(self.path), self.headers["Authorization"]
            sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
            state.asked.append(SimpleNamespace(path=url.path, query=dict(parse_qsl(url.query)), token=token, body=sent))
            status, body, *length = answer(url.path, state.asked[-1].query, token)
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(length[0] if length else len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        root = f"http://127.0.0.1:{http.server_port}"
        state.services = Services(f"{root}/ows", f"{root}/land.zip", f"{root}/v3", pause_s=0.001, patience_s=5)

        def fetch(zone="Aland", token="secret", **options):
            return fetch_chart(zone, token=token, cache=tmp_path / "cache", services=state.services, **options)

        state.fetch = fetch
        yield state
        http.shutdown()


def test_the_command_downloads_once_and_builds(darkwake, server, tmp_path, monkeypatch):
    monkeypatch.setenv("GFW_API_ACCESS_TOKEN", "secret\n")
    urls = server.services
    command = ["map", "fetch", "--zone", "sen", "--start", "2022-03-01", "--end", "2023-12-31", "--overwrite"]
    command += ["--regions-url", urls.regions_url, "--land-url", urls.land_url, "--gfw-url", urls.gfw_url]
    command += ["--cache", tmp_path / "cache", "--out", tmp_path / "a.chart"]
    fetched = darkwake(*command)
    assert fetched.status == 0 and "Neighbours: Béland" in fetched.out
    chart = load_chart(tmp_path / "a.chart")
    assert chart.effort_h[chart.zone].sum() == pytest.approx(1000) and chart.monthly_grounds is not None

    reports = [request for request in server.asked if request.token]
    assert [r.query["date-range"] for r in reports] == ["2022-03-01,2023-01-01", "2023-01-01,2024-01-01"]
    assert {r.path for r in reports} == {"/v3/4wings/report"} and "geojson" in json.loads(reports[0].body)
    assert not any(b"secret" in file.read_bytes() for file in tmp_path.rglob("*.*"))
    server.asked.clear()
    assert darkwake(*command).status == 0 and not server.asked


def test_a_busy_or_slow_report_is_waited_for(server):
    server.faults["/v3/4wings/report"] = [(429, {"error": "Too Many Requests"})] * 4 + [(524, b"<html>Timeout</html>")]
    server.faults["/v3/4wings/last-report"] = [(200, {"status": "running"})]
    assert server.fetch(1).effort_h.sum() == pytest.approx(500)
    assert [request.path for request in server.asked].count("/v3/4wings/last-report") == 2


def test_without_a_token_or_any_effort_the_grounds_are_assumed(server):
    assert "assumed" in server.fetch(token=None).notes[0]
    assert not any("4wings" in request.path for request in server.asked)
    server.faults["/v3/4wings/report"] = [(200, {"entries": [{"public-global-fishing-effort:v3.0": None}]})]
    assert "has no effort here" in server.fetch().notes[0]


@pytest.mark.parametrize(
    ("path", "replies", "cause"),
    [
        ("/ows", [(200, b"<ServiceExceptionReport>Unknown layer</ServiceExceptionReport>")], "Unknown layer"),
        ("/ows", [(503, b"Down")] * 3, "answered 503"),
        ("/land.zip", [(200, b"<html>Sign in</html>")], "instead of a zip"),
        ("/land.zip", [(200, b"PK", 9999)], "No whole reply"),
        ("/v3/4wings/report", [(422, {"messages": [{"detail": "Bad range"}]})], "Bad range"),
    ],
)
def test_a_failure_is_explained_and_not_cached(server, path, replies, cause):
    server.faults[path] = list(replies)
    with pytest.raises(InputError, match=cause):
        server.fetch()
    assert server.fetch().name == "Aland"


def test_bad_requests_are_refused(server):
    with pytest.raises(InputError, match="refused the token"):
        server.fetch(token="stale")
    with pytest.raises(InputError, match="no zone with mrgid=77"):
        server.fetch(77)
    with pytest.raises(InputError, match="Did you mean"):
        server.fetch("Alandd")
    with pytest.raises(InputError, match="needs a Global Fishing Watch token"):
        server.fetch(token=None, start=date(2020, 1, 1))
    server.services = replace(server.services, patience_s=0)
    server.faults["/v3/4wings/report"] = [(524, b"<html>")]
    with pytest.raises(InputError, match="still working"):
        server.fetch()
