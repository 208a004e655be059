"""iCEM (Pinneri and others 2020) on a compiled twin, as a baseline for a budget of steps."""

import numba
import numpy as np

from mcts_rl.worlds.registry import world_of

ITERATIONS, ELITES, KEPT, DECAY, MOMENTUM, SPREAD = 3, 10, 3, 1.25, 0.1, 0.5


@numba.njit
def returns_of(simulator, sequences):
    totals = np.zeros(len(sequences))
    steps = 0
    for index in range(len(sequences)):
        simulator.restore(0)
        for row in sequences[index]:
            reward, ended = simulator.act(row)
            totals[index] += reward
            steps += 1
            if ended:
                break
    return totals, steps


class ICem:
    """`colour` is the exponent of the noise's spectrum."""

    def __init__(self, env, steps, horizon, colour, seed):
        self.world, self.rng = world_of(env), np.random.default_rng(seed)
        self.world.allocate(1)
        self.simulator, self.steps, self.colour = self.world.factored(False), steps, colour
        self.mean = np.zeros((horizon, len(self.simulator.parts.sizes)))
        self.elites, self.length = np.zeros((0, *self.mean.shape)), horizon

    def noise(self, count):
        horizon, parts = self.mean.shape
        scales = np.fft.rfftfreq(horizon).clip(1 / horizon)[:, None] ** (-self.colour / 2)
        waves = self.rng.normal(size=(count, len(scales), parts, 2)) @ [1, 1j]
        noise = np.fft.irfft(scales * waves, horizon, axis=1)
        return noise / noise.std()

    def act(self, _):
        with self.world.visit(None, None):
            self.world.store_root()
        spread, left, shares = SPREAD, self.steps, DECAY ** -np.arange(ITERATIONS)
        for iteration in range(ITERATIONS):
            count = int(left * shares[iteration] / shares[iteration:].sum() / self.length)
            drawn = self.mean + spread * self.noise(max(count - KEPT - 1, ELITES))
            tried = np.concatenate([drawn.clip(-1, 1), self.elites[:KEPT], self.mean[None]])
            totals, steps = returns_of(self.simulator, tried)
            left, self.length = left - steps, steps / len(tried)
            self.elites = tried[np.argsort(-totals)[:ELITES]]
            self.mean = MOMENTUM * self.mean + (1 - MOMENTUM) * self.elites.mean(axis=0)
            spread = MOMENTUM * spread + (1 - MOMENTUM) * self.elites.std(axis=0)
        action = self.world.action(self.elites[0, 0])
        self.mean = np.concatenate([self.mean[1:], self.mean[-1:]])
        last = (self.mean[-1] + SPREAD * self.noise(ELITES)[:, :1]).clip(-1, 1)
        self.elites = np.concatenate([self.elites[:, 1:], last], axis=1)
        return action
