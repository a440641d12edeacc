"""The keyboard window: take the helm of a boat in any environment, among replayed vessels."""

import os

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

from darkwake.play.options import PlayOptions
from darkwake.play.window import play

__all__ = ["PlayOptions", "play"]
