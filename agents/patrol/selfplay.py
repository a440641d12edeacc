"""SAC self-play: one policy for each role, each learning against a pool of the other's past selves."""

from collections.abc import Callable

import numpy as np
from torch.utils.tensorboard import SummaryWriter

from darkwake.agents.checkpoints import save_checkpoint
from darkwake.agents.patrol.learning import Learner
from darkwake.agents.patrol.matches import Tactics, play_out
from darkwake.agents.patrol.runs import POLICIES, POOL, PatrolRun, Player, load_players, save_players
from darkwake.agents.runs import CURVES
from darkwake.agents.training import lean_torch
from darkwake.envs.patrol import ROLES, PatrolWorld
from darkwake.envs.patrol.pilots import SCRIPTED

_CURVE_SEED = 2**31
_CURVE_BOATS = 640


class _SelfPlay:
    def __init__(self, run: PatrolRun) -> None:
        self.run, self.recipe, self.chart = run, run.recipe, run.chart
        self.pool = load_players(run.folder / POOL) if (run.folder / POOL).exists() else {}
        self.world = PatrolWorld(self.chart, self.recipe.env, max(_CURVE_BOATS // sum(self.recipe.env.counts), 1))
        self._learners: dict[str, Learner] = {}

    def past(self, role: str) -> list[Player]:
        return [self.pool[f"{role} {k}"] for k in range(sum(name.split()[0] == role for name in self.pool))]

    def latest(self, role: str) -> Tactics:
        past = self.past(role)
        return past[-1].tactics(self.chart) if past else Tactics(SCRIPTED[role])

    def opponents(self, role: str, round_: int) -> list[Tactics]:
        earlier, random = self.past(role)[:-1], np.random.default_rng([self.recipe.seed, round_, ROLES.index(role)])
        drawn = random.permutation(len(earlier))[: self.recipe.opponents - 1]
        return [self.latest(role), *(earlier[k].tactics(self.chart) for k in drawn)]

    def stations(self) -> np.ndarray:
        """Fictitious play: patrols go where the rogues have found that fishing pays. Later rounds count for more."""
        haunts = [player.haunts[:, 2] for player in self.past("rogue")]
        return np.average(haunts, axis=0, weights=np.arange(len(haunts)) + 1)

    def learn(self, role: str, round_: int, share: float, curves: SummaryWriter) -> None:
        """One role's turn. Its checkpoint is saved before the pool, which is what says that the turn is done."""
        checkpoint, seed = self.run.checkpoint_path(role), (self.recipe.seed * 3 + ROLES.index(role)) % 2**31
        first = role not in self._learners
        if first:
            self._learners[role] = Learner(role, self.chart, self.recipe.env, self.recipe.sac(role), seed)
        learner, liking = self._learners[role], self.stations() if role == "patrol" else self.world.usual_liking(role)
        others = {other: self.opponents(other, round_) for other in ROLES if other != role}
        learner.face({**others, role: Tactics(SCRIPTED[role], liking, draws=1)})
        if first and checkpoint.exists():
            learner.resume(checkpoint, (seed + 7 * round_) % 2**31)
        learner.learn(share)
        save_checkpoint(learner.model, checkpoint)
        self.pool[f"{role} {round_}"] = Player.of(
            learner.policy, self.chart, learner.liking if role == "rogue" else liking
        )
        save_players(self.pool, self.run.folder / POOL)
        for name, value in learner.model.logger.name_to_value.items():
            curves.add_scalar(name.replace("train/", f"train_{role}/"), value, round_)
        if role != "lawful":
            results = play_out(self.world, {each: self.latest(each) for each in ROLES}, _CURVE_SEED)
            for name, values in results.items():
                curves.add_scalar(f"after_{role}/{name}", values.mean(), round_)
        curves.flush()


def self_play(run: PatrolRun, report: Callable[[float], None] = lambda _: None) -> None:
    """Play the rounds that the run still lacks, and save its policies. `report` is told the share done."""
    game, rounds = _SelfPlay(run), run.recipe.rounds
    turns = [("lawful", 0)] * (run.recipe.env.lawful > 0)
    turns += [(role, round_) for round_ in range(rounds) for role in ("rogue", "patrol")]
    with lean_torch(run.recipe.patrol_sac), SummaryWriter(str(run.folder / CURVES)) as curves:
        for done, (role, round_) in enumerate(turns):
            report(done / len(turns))
            if f"{role} {round_}" not in game.pool:
                game.learn(role, round_, 1.0 if role == "lawful" else (round_ + 1) / rounds, curves)
    save_players({role: game.past(role)[-1] for role in ROLES if game.past(role)}, run.folder / POLICIES)
