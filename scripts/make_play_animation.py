"""Make docs/play.gif: the trained agent poaches among a synthetic fleet, on the bundled chart. It needs no display."""

import argparse
import tempfile
from pathlib import Path

import pygame
from PIL import Image

from darkwake.agents.synthetic import generate
from darkwake.play import PlayOptions
from darkwake.play.dashboard import Dashboard
from darkwake.play.game import open_game
from darkwake.play.score import score_track
from darkwake.scoring.methods import Ratio
from darkwake.tracks import ReadOptions

SIZE = 920, 580
FRAMES, FRAME_MS, LAST_FRAME_MS = 200, 70, 2000
SPAN_NM = 105


def frames(seed):
    with tempfile.TemporaryDirectory() as folder:
        fleet = generate(Path(folder) / "fleet.parquet", vessels=150, days=4, interval="10min")
        game = open_game(None, None, fleet.tracks, PlayOptions("trip", seed=seed), ReadOptions())
    dashboard, surface, ratio = Dashboard(game), pygame.Surface(SIZE, depth=32), Ratio(game.stage.run)
    game.hours_per_s = 4

    # A rehearsal shows where the voyage will go. A view that stays still keeps the file small.
    game.voyage.agent = game.stage.policy
    game.voyage.advance(FRAMES * FRAME_MS / 1000 * game.hours_per_s * 3600)
    middle = [(game.voyage.wake[name].min() + game.voyage.wake[name].max()) / 2 for name in ("lon", "lat")]
    game.begin(seed)
    game.voyage.agent, game.paused, game.following = game.stage.policy, False, False
    dashboard.draw(surface, score_track(game.track(), game.start_s, ratio))
    game.view = game.view.around(*middle, SPAN_NM)

    for k in range(FRAMES):
        game.update(FRAME_MS / 1000)
        if k % 4 == 0:
            score = score_track(game.track(), game.start_s + game.voyage.time_s, ratio)
        dashboard.draw(surface, score)
        yield Image.frombytes("RGB", SIZE, pygame.image.tobytes(surface, "RGB"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=36, help="of the voyage")
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "docs" / "play.gif")
    arguments = parser.parse_args()
    images = list(frames(arguments.seed))
    samples = images[:: FRAMES // 6]
    sheet = Image.frombytes("RGB", (SIZE[0], SIZE[1] * len(samples)), b"".join(image.tobytes() for image in samples))
    palette = sheet.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=1000)
    first, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images)
    durations = [FRAME_MS] * len(rest) + [LAST_FRAME_MS]
    first.save(arguments.out, save_all=True, append_images=rest, duration=durations, loop=0, optimize=True)
    print(f"Wrote {arguments.out}: {arguments.out.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
