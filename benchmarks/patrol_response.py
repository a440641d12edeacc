"""Whether an evaluation's fresh rogues have converged: the same rogues, trained several times as long."""

import argparse
from dataclasses import replace

from darkwake.agents.patrol.contest import LEARNED, load_evaluation, respond
from darkwake.agents.patrol.runs import EVALUATION, PatrolRun, load_patrol_run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="an evaluated patrol run; the bundled one by default")
    parser.add_argument("--data", help="not needed: this reads no real data")
    parser.add_argument("--times", type=int, default=3, help="how many times as long")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--patrol", nargs="+", help="the learned and the best scripted one by default")
    arguments = parser.parse_args()
    run = load_patrol_run(arguments.model)
    evaluation, sac = load_evaluation(run.folder / EVALUATION), run.recipe.response_sac
    longer = PatrolRun(run.folder, replace(run.recipe, response_sac=replace(sac, steps=arguments.times * sac.steps)))
    print(f"{'':24}{'return of a rogue':>24}{'illegal catch kept':>24}")
    print(f"{'patrol':18}{'seed':>6}" + f"{'usual':>12}{f'{arguments.times} times':>12}" * 2)
    for name in arguments.patrol or (LEARNED, evaluation.best_scripted):
        for k in range(min(arguments.seeds, evaluation.settings.seeds)):
            found, usual = (
                respond(longer, evaluation.settings, name, evaluation.routines.get(name), k),
                evaluation.by_seed[name],
            )
            cells = "".join(f"{usual[figure][k]:12.1f}{found[figure]:12.1f}" for figure in ("rogue_return", "kept"))
            print(f"{name:18}{k:6}{cells}", flush=True)


if __name__ == "__main__":
    main()
