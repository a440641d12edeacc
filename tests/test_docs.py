"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

from darkwake.agents.synthetic import generate

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md")))}
TESTED_ELSEWHERE = {"generate.md"}


def text(page):
    return page.read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", text(PAGES[name]), re.DOTALL)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("fleet") / "tracks.csv", vessels=6, days=3).tracks


@pytest.mark.parametrize("name", [name for name in PAGES if blocks(name, "python") and name not in TESTED_ELSEWHERE])
def test_the_python_examples_run(name, fleet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr("darkwake.play.window.has_display", lambda: True)
    monkeypatch.setattr("darkwake.play.window.GameWindow.frame", lambda window, _: setattr(window.game, "closed", True))
    Path("exports").mkdir()
    for folder in (".", "exports"):
        shutil.copy(fleet, folder)
    names = {}
    for code in blocks(name, "python"):
        exec(code, names)


def test_the_analysts_walk_through_finds_the_rogues(darkwake, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in "".join(blocks("analyst.md", "sh")).splitlines():
        ran = darkwake(*shlex.split(line)[1:])
        assert ran.status == 0, ran.err
    ranking = pd.read_csv("ranking/ranking.csv").merge(pd.read_csv("practice.labels.csv"), on="vessel_id")
    assert ranking["rogue"].head(6).sum() >= 3
    for made in ("ranking/report.html", "events.geojson", "effort/fishing_hours.tif", "gear.csv", "plan/routes.gpx"):
        assert Path(made).stat().st_size > 100


@pytest.mark.parametrize("name", PAGES)
def test_the_links_lead_somewhere(name):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(PAGES[name])):
        target = PAGES[name].parent / (file or name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w\- ]", "", each).lower().replace(" ", "-") for each in headings], file
