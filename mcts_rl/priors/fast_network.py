"""The fast network in compiled code: two hidden layers, then a logit for each action and a value.

Most inputs and hidden units are 0, so a layer adds up only the rows of those that are not.
"""

import math
from typing import NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, inlined, kernel, outlined, padded_zeros
from mcts_rl.compile.pinning import loader
from mcts_rl.errors import PriorError
from mcts_rl.priors.workspace import workspace_at


class FastNetwork(NamedTuple):
    """A layer is float32 [inputs + 1, outputs], and its last row is the bias."""

    first: Array
    second: Array
    third: Array  # the values are its last outputs
    squashes: bool  # the value, to between -1 and 1
    bits: Array  # int32 [2, D]: a game's `observed_bits`, flattened for each mover
    # Working space.
    rows: Array  # int32, of a layer's inputs that are not 0
    amounts: Array  # float32, those inputs
    sums: Array  # float32, a layer's outputs


def lay_out(layers: list[Array], squashes: bool, bits: Array) -> FastNetwork:
    first, second, third = (np.ascontiguousarray(layer, np.float32) for layer in layers)
    room = max(max(layer.shape) for layer in layers) + 4
    spaces = (padded_zeros(room, kind) for kind in (np.int32, np.float32, np.float32))
    return FastNetwork(first, second, third, squashes, bits, *spaces)


def with_own_space(network: FastNetwork) -> FastNetwork:
    """The same weights, for another thread."""
    return lay_out([network.first, network.second, network.third], network.squashes, network.bits)


def _no_network() -> FastNetwork:
    return lay_out([np.zeros((0, 0))] * 3, False, np.zeros((2, 0), np.int32))


@outlined
def _apply(layer: Array, rows: Array, amounts: Array, count: int, sums: Array) -> None:
    """Four rows at a time, which saves loads and stores."""
    for spare in range(count, count + 4):
        rows[spare], amounts[spare] = len(layer) - 1, spare == count
    for unit in range(layer.shape[1]):
        sums[unit] = 0
    for at in range(0, count + 1, 4):
        a, b, c, d = layer[rows[at]], layer[rows[at + 1]], layer[rows[at + 2]], layer[rows[at + 3]]
        p, q, r, s = amounts[at], amounts[at + 1], amounts[at + 2], amounts[at + 3]
        for unit in range(layer.shape[1]):
            sums[unit] += (p * a[unit] + q * b[unit]) + (r * c[unit] + s * d[unit])


@inlined
def _finish(network: FastNetwork, count: int) -> float:
    """Go on from `count` listed inputs. Leave the logits in `sums`, and return the value."""
    rows, amounts, sums = network.rows, network.amounts, network.sums
    _apply(network.first, rows, amounts, count, sums)
    for layer in (network.second, network.third):
        count = 0
        for unit in range(len(layer) - 1):
            rows[count], amounts[count] = unit, sums[unit]
            count += sums[unit] > 0
        _apply(layer, rows, amounts, count, sums)
    value = float(sums[network.third.shape[1] - 1])
    return math.tanh(value) if network.squashes else value


@inlined
def list_inputs(
    bits: Array, memory: Array, player: int, legal: Array, count: int, size: int, rows: Array
) -> int:
    """Write which of a board's `size` inputs are 1, and return how many."""
    listed, observed = 0, bits.shape[1]
    for index in range(observed):
        rows[listed] = index
        listed += memory[bits[player, index] >> 3] >> (bits[player, index] & 7) & 1
    for index in range(count):
        rows[listed + index] = observed + legal[index]
    rows[listed + count] = size - 1
    return listed + count + player


_network_at = loader(_no_network())


@kernel
def judge_board(
    address: int, memory: Array, player: int, legal: Array, count: int, logits: Array
) -> float:
    """The mover's value, by the pinned network at `address`. Its `sums` are the `logits`."""
    network = _network_at(address)
    size = len(network.first) - 1
    listed = list_inputs(network.bits, memory, player, legal, count, size, network.rows)
    for index in range(listed):
        network.amounts[index] = 1
    return _finish(network, listed)


@kernel
def ask_network(model: int, workspace: int, player: int) -> None:
    """`judge_board` for an observation of any numbers."""
    network, space = _network_at(model), workspace_at(workspace)
    numbers, legal, count = space.numbers, space.allowed, space.length[0]
    rows, amounts, listed = network.rows, network.amounts, 0
    for index in range(len(numbers)):
        rows[listed], amounts[listed] = index, numbers[index]
        listed += numbers[index] != 0
    for index in range(count):
        rows[listed + index], amounts[listed + index] = len(numbers) + legal[index], 1
    rows[listed + count], amounts[listed + count] = len(network.first) - 2, player
    total = _finish(network, listed + count + 1)
    for index in range(len(numbers)):
        total += numbers[index]
    if not math.isfinite(total):
        raise PriorError("a network gave a NaN or an infinity; check that observations are finite")
    for index in range(count):
        space.logits[legal[index]] = network.sums[legal[index]]
    for each in range(len(space.values)):
        space.values[each] = network.sums[len(space.logits) + each]


@kernel
def judge_inputs(network: FastNetwork, inputs: Array, logits: Array, values: Array) -> None:
    for row in range(len(inputs)):
        count = 0
        for index in range(inputs.shape[1]):
            network.rows[count], network.amounts[count] = index, inputs[row, index]
            count += inputs[row, index] != 0
        values[row] = _finish(network, count)
        for action in range(logits.shape[1]):
            logits[row, action] = network.sums[action]
