"""Random numbers from explicit state, for Python and for compiled code."""

import numpy as np

from mcts_rl.compile.bits import ONE, Bits, count_bits, deposit
from mcts_rl.compile.jit import Array, Record, inlined
from mcts_rl.errors import whole_number

RNG = np.dtype([("state", np.uint64)])

# `default_rng(0)` is the same stream as `env.reset(seed=0)`. Under a private spawn key, a planner
# that shares its seed with the environment still cannot see the environment's future.
_PRIVATE_KEY = 0x6D637473


def private_generator(seed: int | None, *stream: int) -> np.random.Generator:
    """A generator unrelated to any that others derive from `seed`, and to other `stream`s."""
    entropy = None if seed is None else whole_number("seed", seed, 0)
    return np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=(_PRIVATE_KEY, *stream)))


def draw_seed(generator: np.random.Generator) -> int:
    return int(generator.integers(2**63))


def seed_or_any(seed: int | None) -> int:
    """A seed for an environment, which may hand it to a generator that takes only 32 bits."""
    if seed is None:
        return int(private_generator(None).integers(2**31))
    return whole_number("seed", seed, 0)


@inlined
def random_bits(rng: Record) -> np.uint64:
    """The next 64 bits of SplitMix64 (Steele, Lea and Flood 2014)."""
    rng.state += np.uint64(0x9E3779B97F4A7C15)
    bits = rng.state
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> 31)


@inlined
def random_below(rng: Record, limit: int) -> int:
    """A uniform integer in [0, limit), with a bias under limit / 2**32."""
    return int(np.int64(((random_bits(rng) >> 32) * np.uint64(limit)) >> 32))


@inlined
def random_fraction(rng: Record) -> float:
    """A uniform float in [0, 1)."""
    return float(np.int64(random_bits(rng) >> 11)) * 2.0**-53


@inlined
def random_bit(bits: Bits, rng: Record) -> Bits:
    """One of the set bits, chosen uniformly."""
    return deposit(ONE << random_below(rng, count_bits(bits)), bits)


@inlined
def random_index(rng: Record, weights: Array, count: int, total: float) -> int:
    """One of the first `count` indices, in proportion to `weights`, which sum to `total`."""
    mark, passed, index = random_fraction(rng) * total, 0.0, 0
    for earlier in range(count - 1):
        passed += weights[earlier]
        index += passed <= mark
    return index
