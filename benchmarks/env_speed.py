"""Steps a second through `gym.make` and `gym.make_vec`, beside Gymnasium's own environments."""

import argparse
import time

import gymnasium as gym
import numpy as np

from darkwake.envs.observers import EffortSoFar, FishingDetector, GearDetector


def timer(env, calls, ais_on=False):
    """A function that times `calls` steps of random actions, resets included, and gives steps a second."""
    vector = isinstance(env, gym.vector.VectorEnv)
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(min(calls, 1000))]

    for action in actions if ais_on else ():
        action[..., 2] = 1  # a boat that is heard costs an observer most

    def run():
        began = time.perf_counter()
        for k in range(calls):
            _, _, terminated, truncated, _ = env.step(actions[k % len(actions)])
            if not vector and (terminated or truncated):
                env.reset()
        return calls * getattr(env, "num_envs", 1) / (time.perf_counter() - began)

    return run


def compare(label, ours, peer, calls, ais_on=False):
    timers = timer(ours, calls, ais_on), timer(peer, calls)
    rates = np.median([[run() for run in timers] for _ in range(8)][1:], axis=0)
    print(f"{label:58}{rates[0]:>12,.0f}{rates[1]:>12,.0f}{rates[0] / rates[1]:>7.2f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--map", help="a chart file; the bundled chart by default")
    chart = parser.parse_args().map
    print(f"{'steps a second, median of 7 alternating rounds':58}{'ours':>12}{'peer':>12}")
    for name in ("darkwake/RogueFisher-v0", "darkwake/FishingTrip-v0"):
        compare(f"{name} against Pendulum-v1", gym.make(name, chart=chart), gym.make("Pendulum-v1"), 10_000)
        for count in (64, 4096):
            peer = gym.make_vec("CartPole-v1", count, vectorization_mode="vector_entry_point")
            compare(f"{name} x {count} against vector CartPole", gym.make_vec(name, count, chart=chart), peer, 402)
    ours = gym.make_vec("darkwake/RogueFisher-v0", 4096, chart=chart)
    compare("darkwake/RogueFisher-v0 x 4096, in rounds of 8,040 steps", ours, peer, 8040)
    for observers in ([FishingDetector()], [FishingDetector(), GearDetector(), EffortSoFar()]):
        ours = gym.make_vec("darkwake/FishingTrip-v0", 4096, chart=chart, observers=observers)
        compare(f"darkwake/FishingTrip-v0 x 4096 with {len(observers)} of the observers", ours, peer, 40, ais_on=True)


if __name__ == "__main__":
    main()
