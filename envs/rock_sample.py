"""Hidden state with an exact belief and a heuristic: RockSample (Smith and Simmons 2004).

PYTHONPATH=envs mcts-rl plan rock_sample:RockSample-v0 --agent uct:gamma=0.95,heuristic=true
"""

import gymnasium as gym
import numpy as np

import mcts_rl

GAMMA = 0.95
NORTH, EAST, SOUTH, WEST, SAMPLE, CHECK = range(6)  # CHECK + i checks rock i
LAYOUTS = {  # the standard instances: the rocks by the side of the grid
    7: [(2, 0), (0, 1), (3, 1), (6, 3), (2, 4), (3, 4), (5, 5), (1, 6)],
    11: [(0, 3), (0, 7), (1, 8), (2, 4), (3, 3), (3, 8), (4, 3), (5, 8), (6, 1), (9, 3), (9, 9)],
}
DISCOUNTS = GAMMA ** np.arange(400)


def accuracy(params, x, y, rock):
    return params.accuracies[abs(params.rocks[rock, 0] - x), abs(params.rocks[rock, 1] - y)]


def rock_at(state, params):
    for rock in range(len(params.rocks)):
        if params.rocks[rock, 0] == state.x and params.rocks[rock, 1] == state.y:
            return rock
    return -1


class RockSample(mcts_rl.Rules):
    """A rover gets 10 for sampling a good rock, -10 for a bad one, and 10 for leaving to the east.

    Checking a rock is less accurate from afar. The observation is the rover's place, and 1 for a
    good reading or 2 for a bad one. The state also keeps the odds that follow from the readings.
    """

    def __init__(self, size=7):
        rocks = np.array(LAYOUTS[size])
        accuracies = (1 + 0.5 ** (np.hypot(*np.indices((size, size))) / 20)) / 2
        self.params = {"size": size, "rocks": rocks, "accuracies": accuracies}
        self.state = [("odds", float, len(rocks)), ("is_good", bool, len(rocks))]
        self.state += [("x", np.int8), ("y", np.int8), ("reading", np.int8)]
        self.action_space = gym.spaces.Discrete(CHECK + len(rocks))
        self.observation_space = gym.spaces.MultiDiscrete([size + 1, size, 3])

    def start(state, params, rng):
        state.y = params.size // 2
        for rock in range(len(params.rocks)):
            state.odds[rock], state.is_good[rock] = 0.5, rng.random() < 0.5

    def legal(state, params, mask):
        """It also leaves out checks of rocks that are known, which could tell nothing."""
        mask[NORTH], mask[SOUTH] = state.y < params.size - 1, state.y > 0
        mask[EAST], mask[WEST] = True, state.x > 0
        here = rock_at(state, params)
        mask[SAMPLE] = here >= 0 and state.odds[here] > 0
        for rock in range(len(params.rocks)):
            mask[CHECK + rock] = 0 < state.odds[rock] < 1

    def step(state, params, action, rng, rewards):
        state.reading = 0
        if action >= CHECK:
            rock = action - CHECK
            right, odds = accuracy(params, state.x, state.y, rock), state.odds[rock]
            seems_good = state.is_good[rock] == (rng.random() < right)
            state.reading, if_good = (1, right) if seems_good else (2, 1 - right)
            state.odds[rock] = odds * if_good / (odds * if_good + (1 - odds) * (1 - if_good))
        elif action == SAMPLE:
            rock = rock_at(state, params)
            rewards[0] = 10 if state.is_good[rock] else -10
            state.odds[rock], state.is_good[rock] = 0, False
        else:
            state.x += int(action == EAST) - int(action == WEST)
            state.y += int(action == NORTH) - int(action == SOUTH)
        if state.x == params.size:
            rewards[0] = 10
            return mcts_rl.ENDED
        return 0

    def observe(state, params, player, out):
        out[0], out[1], out[2] = state.x, state.y, state.reading

    def resample_hidden(state, params, player, rng):
        for rock in range(len(params.rocks)):
            state.is_good[rock] = rng.random() < state.odds[rock]

    def heuristic(state, params, values):
        """The best return of a tour that checks each doubtful rock on the spot, and then leaves.

        The tour goes to the nearest promising rock each time, and may stop after any of them.
        """
        x, y, visited, gained, discount = int(state.x), int(state.y), 0, 0.0, 1.0
        while True:
            values[0] = max(values[0], gained + 10 * discount * DISCOUNTS[params.size - 1 - x])
            best, most, steps = -1, 0.0, 0
            for rock in range(len(params.rocks)):
                far = abs(params.rocks[rock, 0] - x) + abs(params.rocks[rock, 1] - y)
                merit = state.odds[rock] / (far + 2 + params.rocks[rock, 0] * 0.5)
                if not visited >> rock & 1 and state.odds[rock] > 0.3 and merit > most:
                    best, most, steps = rock, merit, far
            if best < 0:
                return
            x, y, odds = params.rocks[best, 0], params.rocks[best, 1], state.odds[best]
            visited, discount = visited | 1 << best, discount * DISCOUNTS[steps]
            if odds > 0.95:
                gained, discount = gained + discount * (20 * odds - 10), discount * GAMMA
            else:
                gained += discount * GAMMA * 10 * odds
                discount *= GAMMA * (1 - odds + odds * GAMMA)


gym.register(
    "RockSample-v0",
    lambda size=7, **options: mcts_rl.CompiledEnv(RockSample(size), **options),
    max_episode_steps=100,
)
