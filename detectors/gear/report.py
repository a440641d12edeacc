"""The validation report: one page that needs no network."""

import io
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2

from darkwake.detectors.gear.scores import Scores

if TYPE_CHECKING:
    from darkwake.detectors.gear.training import Trained

_TEMPLATE = Path(__file__).parent / "data" / "report.html"


def _pictures(scores: Scores) -> str:
    """As SVG with real text, so that the browser's fonts show the names of classes in any script."""
    import matplotlib
    from matplotlib.figure import Figure

    from darkwake.detectors.gear.pictures import draw_confusion, draw_det, draw_roc

    side = max(4.2, 0.5 * len(scores.confusion))
    figure, text = Figure((3.1 * side, side), layout="constrained"), io.StringIO()
    confusion, roc, det = figure.subplots(1, 3)
    draw_confusion(confusion, scores.confusion)
    draw_roc(roc, scores.curves)
    draw_det(det, scores.curves)
    with warnings.catch_warnings(), matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "gear"}):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return text.getvalue()[text.getvalue().index("<svg") :]


def report_page(trained: "Trained", name: str) -> str:
    validation = trained.validation
    levels = {"vessel": validation.vessels, "trip": validation.trips} if validation else {}
    template = jinja2.Template(_TEMPLATE.read_text(encoding="utf-8"), autoescape=True, trim_blocks=True)
    return template.render(name=name, trained=trained, card=trained.model.card, levels=levels, pictures=_pictures)
