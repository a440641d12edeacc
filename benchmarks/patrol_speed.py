"""Agent-steps a second of `patrol_v0` beside mpe2's simple_tag, and how the cost grows with the fleet."""

import argparse
import time

import numpy as np
from mpe2 import simple_tag_v4

from darkwake.envs import patrol_v0
from darkwake.envs.observers import EffortSoFar, FishingDetector, GearDetector
from darkwake.envs.patrol import PatrolWorld
from darkwake.envs.patrol.pilots import Crews

SMALL, USUAL = {"patrols": 1, "rogues": 1, "lawful": 2}, {"patrols": 2, "rogues": 6, "lawful": 12}
SIZES = 20, 100, 500, 1000


def parallel_timer(env, calls):
    """A function that times `calls` steps of random actions, resets included, and gives agent-steps a second."""
    env.reset(seed=0)
    actions = [
        {agent: env.action_space(agent).sample() for agent in env.agents}
        for _ in range(min(calls, 4000 // len(env.agents)))
    ]

    def run():
        began = time.process_time()
        for k in range(calls):
            env.step(actions[k % len(actions)])
            if not env.agents:
                env.reset()
        return calls * len(env.possible_agents) / (time.process_time() - began)

    return run


def batched_timer(world, scripted=False):
    """The same for one episode of every world. Scripted boats' actions are worked out beforehand."""
    observations, crews, random, actions = world.reset(0), Crews(world), np.random.default_rng(0), []
    for _ in range(world.settings.steps):
        shape = world.worlds, world.agents, 4
        actions.append(crews.actions(observations) if scripted else random.uniform(-1, 1, shape).astype(np.float32))
        observations = world.step(actions[-1]).observations if scripted else observations

    def run():
        began = time.process_time()
        world.reset(0)
        for orders in actions:
            world.step(orders)
        return len(actions) * world.worlds * world.agents / (time.process_time() - began)

    return run


def medians(timers, rounds):
    """Rounds alternate between the timers, and the first warms up."""
    return dict(
        zip(timers, np.median([[run() for run in timers.values()] for _ in range(rounds + 1)][1:], 0), strict=True)
    )


def against_peer(chart, counts, rounds):
    agents, observers = sum(counts.values()), [FishingDetector(), GearDetector(), EffortSoFar()]
    teams = {} if agents == 4 else {"num_adversaries": counts["patrols"], "num_good": agents - counts["patrols"]}
    peer, worlds = simple_tag_v4.parallel_env(**teams), 1280 // agents
    timers = {
        "simple_tag": parallel_timer(peer, 4000 // agents**2 + 10),
        "Parallel API": parallel_timer(patrol_v0.parallel_env(chart, **counts), 384),
        "Parallel API, three observers": parallel_timer(
            patrol_v0.parallel_env(chart, observers=observers, **counts), 96
        ),
        f"{worlds} worlds, random actions": batched_timer(PatrolWorld(chart, None, worlds, **counts)),
        f"{worlds} worlds, scripted boats": batched_timer(PatrolWorld(chart, None, worlds, **counts), scripted=True),
        f"{worlds} worlds, three observers": batched_timer(PatrolWorld(chart, None, worlds, None, observers, **counts)),
    }
    rates = medians(timers, rounds)
    peer_rate = rates.pop("simple_tag")
    for name, rate in rates.items():
        print(f"{f'{agents} agents: {name}':50}{rate:>12,.0f}{peer_rate:>12,.0f}{rate / peer_rate:>9,.1f}x")


def growth(chart, rounds):
    """The waters stay the same, so a larger fleet is also denser. The batched form has 1,000 agents in all."""
    print(f"\n{'ns an agent-step, by vessels a world':40}" + "".join(f"{size:>8,}" for size in SIZES) + "   last/first")
    mixes = {"2 patrols": lambda size: 2, "a tenth patrols": lambda size: size // 10}
    for form in ("Parallel API", "batched"):
        for mix, patrols in mixes.items():
            timers = {}
            for size in SIZES:
                counts = {"patrols": patrols(size), "rogues": size * 3 // 10, "lawful": size * 7 // 10 - patrols(size)}
                if form == "batched":
                    timers[size] = batched_timer(PatrolWorld(chart, None, 1000 // size, **counts), scripted=True)
                else:
                    timers[size] = parallel_timer(patrol_v0.parallel_env(chart, **counts), 48)
            costs = [1e9 / rate for rate in medians(timers, rounds).values()]
            print(
                f"{f'{form}, {mix}':40}" + "".join(f"{cost:8.0f}" for cost in costs) + f"{costs[-1] / costs[0]:12.2f}x"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--map", help="a chart file; the bundled chart by default")
    parser.add_argument("--data", help="not needed: this reads no real data")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    print(f"{'agent-steps a second of one core':50}{'ours':>12}{'simple_tag':>12}")
    for counts in (SMALL, USUAL):
        against_peer(arguments.map, counts, arguments.rounds)
    growth(arguments.map, arguments.rounds)


if __name__ == "__main__":
    main()
