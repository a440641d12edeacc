"""Tracks and policies to a ranking, its reasons and its report."""

from darkwake.scoring.ranking import rank, rank_tracks, write_ranking
from darkwake.scoring.results import Ranking, RankOptions

__all__ = ["RankOptions", "Ranking", "rank", "rank_tracks", "write_ranking"]
