"""The page, in Chromium. Scores come from a method of the tests' own, so that training changes nothing here."""

import re
import shutil
from dataclasses import replace
from datetime import date
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import shapely

from darkwake.agents.runs import create_run, load_run
from darkwake.maps import Area
from darkwake.maps.geodesy import wrap_deg
from darkwake.maps.outlines import shifted
from darkwake.scoring import RankOptions, rank_tracks
from darkwake.scoring.evidence import dark_spells
from darkwake.scoring.incidents import dark_incidents, identity_incidents
from darkwake.scoring.methods import Ratio, Scored
from darkwake.scoring.ranker import Ranker
from darkwake.scoring.report import write_report
from darkwake.scoring.report.wording import position
from darkwake.scoring.work import Detectors

START = pd.Timestamp("2024-03-01", tz="UTC")
ODD = "</script><img src=x onerror=alert(1)>{{7*7}}&amp;<!--"
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


class ByHours:
    """A silence scores a tenth of its hours."""

    ranker = Ranker("", {"inspect": 2.0, "watch": 1.0}, {"inspect": 1.0, "watch": 10.0})

    def __init__(self, chart):
        self.chart = chart

    def __call__(self, setting, silences, since_s):
        spells = dark_spells(setting, silences)
        spells = spells.assign(score=spells["hours"] / 10)
        scores = spells.groupby("track")["score"].max().reindex(range(len(setting.batch.tracks)), fill_value=0.0)
        notable = spells[spells["score"] >= 1]
        dark = dark_incidents(setting, self.chart, notable, notable.assign(steaming_share_inside=0.0))
        return Scored(
            scores.to_numpy(),
            silence_scores=spells.set_index("before")["score"],
            incidents=[dark, identity_incidents(setting, since_s)],
        )


def boat(vessel_id, name, lon, lat, silent=(0, 0), hours=96, minutes=10):
    """Circles a place at about 3 kn, unheard between two hours."""
    hour = np.arange(0, hours * 60 + 1, minutes) / 60
    hour = hour[(hour <= silent[0]) | (hour >= silent[1])]
    places = {"lon": wrap_deg(lon + 0.1 * np.cos(hour / 2)), "lat": lat + 0.1 * np.sin(hour / 2)}
    times = START + pd.to_timedelta(hour, unit="h").round("s")
    return pd.DataFrame({"vessel_id": vessel_id, "name": name, "timestamp": times, **places})


def ranked(boats, run=None, **options):
    run = load_run(run)
    method = None if "method" in options else ByHours(run.chart)
    return rank_tracks(pd.concat(boats), run, RankOptions(**options), method=method)


def fleet():
    return [
        boat("1", "ZULU", -18.5, 15.0, (20, 50)),
        boat("2", ODD, -18.2, 13.3, (60, 72)),
        boat("3", "ALFA", -19.0, 14.5, (81, 999)),
        boat("4", "MIKE", -18.0, 14.3),
        boat("5", "FAR AWAY", -40.0, 14.3),
        *(boat("6", "TWINS", lon, lat) for lon, lat in ((-19.3, 15.5), (-18.3, 12.3))),
    ]


@pytest.fixture(scope="module")
def ranking(tmp_path_factory):
    labels = tmp_path_factory.mktemp("labels") / "labels.csv"
    labels.write_text("vessel_id\n1\n4\n")
    return ranked(fleet(), labels=labels)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def show(browser, tmp_path):
    """Open a ranking's report. It must raise no error and ask for nothing."""
    page, faults, path = browser.new_page(timezone_id="Asia/Tokyo"), [], tmp_path / "report.html"
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url != path.as_uri() and faults.append(request.url))

    def opened(ranking):
        write_report(ranking, path)
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert faults == []


def column(page, table, title):
    index = page.locator(f"{table} th").all_inner_texts().index(title)
    return page.locator(f"{table} tbody td:nth-child({index + 1})").all_inner_texts()


def card_of(page, name):
    page.locator("#shortlist a", has_text=name).click()
    return page.locator(".vessel", has=page.locator("h3", has_text=name))


@pytest.mark.parametrize(
    "lon, lat, text", [(-17.44, 14.6867, "14°41.2'N 017°26.4'W"), (179.99999, -0.5, "00°30.0'S 180°00.0'E")]
)
def test_positions_are_in_degrees_and_minutes(lon, lat, text):
    assert position(lon, lat) == text.replace("'", "\N{PRIME}")


def test_the_page_gives_the_answer_and_each_list(show, ranking):
    page = show(ranking)
    assert page.inner_text("h1") == "1 vessel to inspect, 2 to watch"
    assert "5 of 6 vessels scored, over 19 vessel-days" in page.inner_text(".lede")
    assert column(page, "#answer table", "False alarms per 1,000 lawful vessel-days") == ["1", "10"]
    assert "border is approximate" in page.inner_text("#answer")
    assert (column(page, "#dark-now", "Vessel"), column(page, "#dark-now", "Silent for")) == (["ALFA 3"], ["15 h"])
    assert re.search(r"1 vessel: off the chart\s+FAR AWAY", page.inner_text("#not-scored"))
    assert column(page, "#identities", "Vessel") == ["TWINS 6"]
    assert column(page, "#labels", "Precision: listed that are confirmed") == ["100%", "33%"]
    assert ranking.record["model"]["sha256"] in page.inner_text("#record")

    page.click("#shortlist th:has-text('Vessel')")
    assert column(page, "#shortlist", "Vessel") == [f"{ODD} 2", "ALFA 3", "MIKE 4", "TWINS 6", "ZULU 1"]
    page.click("#shortlist th:has-text('Percentile')")
    page.click("#shortlist th:has-text('Percentile')")
    assert column(page, "#shortlist", "Percentile") == ["100.0", "75.0", "50.0", "0.0", "0.0"]

    page.locator("#overview .pin", has_text="3").hover()
    assert page.inner_text("#overview .leaflet-tooltip") == f"{ODD} 2"
    assert page.locator("img").count() == 0


def test_a_vessel_has_its_reasons_timeline_and_map(show, ranking):
    page = show(ranking)
    card = card_of(page, "ZULU")
    assert re.search(r"2024-03-01 20:00 to 2024-03-03 02:00.*Dark 30 h", card.locator(".incidents").inner_text(), re.S)
    assert "30 h in the zone" in card.locator(".chosen").inner_text()
    assert card.locator(".region").count() == 4

    plot = card.locator(".u-over").last
    plot.scroll_into_view_if_needed()
    box = plot.bounding_box()
    page.mouse.move(box["x"] + box["width"] * 60 / 96, box["y"] + 20)
    assert re.match(r"2024-03-03 1(2:00|1:50|2:10) UTC · 1[45]°", card.locator(".readout").inner_text())
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.9, box["y"] + 20, steps=3)
    page.mouse.up()
    assert card.locator(".region").count() == 0
    card.locator(".whole-track").click()
    plot.click(position={"x": box["width"] * 35 / 96, "y": 20})
    assert card.locator(".region").count() == 4

    assert re.search(r"15 h so far.*fit its start", card_of(page, "ALFA").locator(".chosen").inner_text())
    assert re.search(r"\d% enter the zone", card_of(page, "onerror").locator(".chosen").inner_text())
    assert "no incident" in card_of(page, "MIKE").inner_text().lower()


def test_fishing_in_plain_sight_is_drawn_on_the_track(show):
    tracks = boat("224012340", "PESCA", -18.0, 15.5, silent=(30, 40), hours=60)
    everywhere = SimpleNamespace(predict=lambda batch: np.ones(len(batch.lon)))
    page = show(rank_tracks(tracks, method=Ratio(load_run(), detectors=Detectors(everywhere))))
    card = card_of(page, "PESCA")
    assert re.search(r"under a foreign flag\s+\d+ h of apparent fishing", card.locator(".incidents").inner_text())
    assert card.locator("path.fishing").get_attribute("d").count("M") == 2
    assert "a reason for 1 vessel here" in page.inner_text("#answer")
    assert "or that of SN" in page.inner_text("#record")


def test_printing_lays_the_drawings_out_for_the_paper(show, ranking):
    page = show(ranking)
    widths = "[...document.querySelectorAll('.vessel .leaflet-container, canvas')].map((each) => each.clientWidth)"
    page.evaluate(f"addEventListener('beforeprint', () => (window.printed = {widths}))")
    page.pdf(format="A4")
    assert len(page.evaluate("printed")) == 4 * 4
    assert max(page.evaluate("printed")) <= 700 < max(page.evaluate(widths))


def test_an_innocent_silence_is_shown_as_one(show, tmp_path):
    (tmp_path / "coverage.csv").write_text("from,to\n2024-03-01,2024-03-01T20:00\n2024-03-03T02:00,2024-03-05T00:00\n")
    page = show(ranked(fleet()[:1], coverage=tmp_path / "coverage.csv"))
    assert page.inner_text("h1") == "Nobody to inspect"
    card = card_of(page, "ZULU")
    card.locator("tr[data-silence]").click()
    assert "Innocent: the export does not cover this time" in card.locator(".chosen").inner_text()
    assert card.locator(".region").count() == 0


def test_nothing_scored_is_no_all_clear(show):
    page = show(ranked([boat("5", "FAR AWAY", -40.0, 14.3)]))
    assert page.inner_text("h1") == "No vessel could be scored"
    assert page.locator("#shortlist").count() == 0


def test_a_shortlist_of_none_still_names_the_leads(show):
    page = show(ranked(fleet(), shortlist=0))
    page.click("#others summary")
    assert column(page, "#others", "Tier") == ["inspect", "watch", "watch"]


@pytest.mark.parametrize("method, panels", [("rules", 2), ("likelihood", 3)])
def test_a_baseline_has_no_tiers(show, method, panels):
    page = show(ranked(fleet(), method=method))
    assert page.inner_text("h1") == "5 vessels ranked, without tiers"
    assert page.locator(".tier").count() == 0
    assert card_of(page, "ZULU").locator("canvas").count() == panels


def test_a_track_across_the_antimeridian_stays_in_one_piece(show, tmp_path):
    bundled = load_run()
    chart, east = bundled.chart, 198.5
    closed = Area(ODD, "closed", shapely.box(179.5, 14.5, 180.5, 15.5), date(2024, 1, 1))
    outlines = {name: shifted(getattr(chart, name), east) for name in ("zone_outline", "land_outline", "border")}
    grid = chart.grid._replace(west=chart.grid.west + east)
    chart = replace(chart, name=ODD, grid=grid, ports=(), areas=(closed,), **outlines)
    run = create_run(tmp_path / "run", chart, bundled.recipe)
    run.save_policy("trip", bundled.policy("trip"))
    page = show(ranked([boat("1", "ZULU", 180.0, 15.0, (20, 50)), boat("4", "MIKE", -179.5, 14.3)], run))
    card = card_of(page, "ZULU")
    assert int(card.locator(".ruler").inner_text().removesuffix(" nm")) <= 20
    assert "over 99% enter a closed area" in card.locator(".chosen").inner_text()
    card.locator(".map").hover(position={"x": 70, "y": 300})
    assert re.fullmatch(r"1[45]°.*N 179°.*E", card.locator(".pointer").inner_text())
    assert page.inner_text(".over").startswith(ODD)


def test_the_page_stays_small_with_a_huge_fleet_and_a_long_track(tmp_path):
    ranking = ranked([boat("1", "ZULU", -18.5, 15.0, (20, 50), hours=2000, minutes=1), *fleet()[1:]])
    many = ranking.vessels.sample(100_000, replace=True, random_state=0).assign(vessel_id=lambda _: np.arange(100_000))
    vessels = pd.concat([ranking.vessels, many.assign(vessel_id="x" + many["vessel_id"].astype("str"))])
    write_report(replace(ranking, vessels=vessels.reset_index(drop=True)), tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 1e6
    assert "of 100,006 vessels scored" in (tmp_path / "report.html").read_text(encoding="utf-8")
