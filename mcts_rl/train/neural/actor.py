"""Playing board games with a network, and turning them into examples."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from mcts_rl.agents.planner import Planner
from mcts_rl.arena.board_games import BoardEpisode
from mcts_rl.arena.episodes import play_episode
from mcts_rl.compile.jit import Array
from mcts_rl.envs.game_env import GameEnv
from mcts_rl.games.game import Game
from mcts_rl.priors import networks
from mcts_rl.priors.network_file import NetworkPrior
from mcts_rl.priors.networks import Network
from mcts_rl.records.record import GameRecord
from mcts_rl.rng import draw_seed, private_generator
from mcts_rl.train.neural.examples import Examples, packed
from mcts_rl.train.neural.inference_batcher import run_batched
from mcts_rl.train.neural.plane_examples import GameReader

_LAMBDA = 0.8
_GAMES_AT_ONCE = 32
_HOPELESS = -0.9  # the value below which a player resigns
_PLAYED_OUT = 0.15  # the share of games in which nobody resigns
_SAMPLED_SHARE = 0.25  # of a game's most moves: until then, PUCT draws its moves by their visits


def lambda_returns(
    rewards: Sequence[float],
    players: Sequence[int],
    estimates: Sequence[float],
    gamma: float,
    share: float,
) -> Array:
    """Each step's target for its mover (Sutton 1988), where `share` is lambda.

    `players` and `estimates` go on to the state after the last step. Its estimate is 0 at the end.
    """
    targets = np.empty(len(rewards), np.float32)
    later = estimates[-1]
    for step in range(len(rewards) - 1, -1, -1):
        sign = 1 if players[step] == players[step + 1] else -1
        following = share * later + (1 - share) * estimates[step + 1]
        targets[step] = later = rewards[step] + gamma * sign * following
    return targets


class Actor:
    """At each call it plays the games of some seeds. It can be sent to another process."""

    def __init__(self, game: Game, prior: NetworkPrior, agent: str, device: str) -> None:
        self._game = game
        self._prior = prior
        self._agent = agent
        self._device = device

    def __call__(self, seeds: Sequence[int]) -> list[Examples]:
        network = networks.for_game(self._prior, self._game)
        if not network.needs_torch:
            return self._play_games(seeds, network)
        modules = networks.torch_modules()
        module = modules.module_of(self._prior).to(modules.device_named(self._device))
        network.judge = modules.judge_of(module)
        count = min(_GAMES_AT_ONCE, len(seeds))
        shares = [functools.partial(self._play_games, seeds[i::count]) for i in range(count)]
        return [episode for played in run_batched(network, shares) for episode in played]

    def _play_games(self, seeds: Sequence[int], network: Network) -> list[Examples]:
        env = GameEnv(self._game, opponent=None)
        planner = Planner(env, self._agent, prior=network)  # type: ignore[arg-type]
        draws = "puct" in self._agent
        read = network.convolution and GameReader(self._game)
        return [_play_game(env, planner, network, seed, draws, read) for seed in seeds]


def _play_game(
    env: GameEnv, planner: Planner, network: Network, seed: int, draws: bool, read: Any
) -> Examples:
    """One random move, at a random time, shows the network positions that good play avoids.

    With a `GameReader`, most games end once the mover's search has twice found them all but lost.
    """
    generator = private_generator(seed)
    env.reset()
    planner.reset(seed=draw_seed(generator))
    position = env.position
    game = env.position.game
    for _ in range(generator.integers(game.opening_moves + 1)):
        position.play(int(generator.choice(game.opening_actions(position.legal_actions()))))
        if position.over:
            return _play_game(env, planner, network, draw_seed(generator), draws, read)
    inputs, policies, players, values, resigned = [], [], [], [], list[int]()
    episode = BoardEpisode(env)
    stray = generator.integers(game.max_moves)
    strayed = 0
    resigns = read and generator.random() > _PLAYED_OUT

    def choose(player: int) -> Any:
        nonlocal strayed
        plan = planner.plan()
        if not read:
            inputs.append(network.inputs(position.read_bits(network.bits), plan.actions, player))
        policies.append(np.bincount(plan.actions, plan.policy, game.action_count))
        players.append(player)
        values.append(plan.value)
        if resigns and len(values) > 2 and max(values[-3], -values[-2], values[-1]) < _HOPELESS:
            resigned.append(plan.action)
            return None
        if len(position.moves) == stray:
            strayed = len(values)
            return generator.choice(plan.actions)
        is_early = len(position.moves) < _SAMPLED_SHARE * game.max_moves
        return generator.choice(plan.actions, p=plan.policy) if draws and is_early else plan.action

    play_episode(episode, choose)
    rewards = episode.rewards + [-1.0] * len(resigned)
    targets = lambda_returns(rewards, [*players, 0], [*values, 0.0], 1.0, _LAMBDA)
    if strayed:  # what followed says nothing of the positions before it
        before = rewards[: strayed - 1], players[:strayed], values[:strayed]
        targets[:strayed] = *lambda_returns(*before, 1.0, _LAMBDA), values[strayed - 1]
    if read:
        record = GameRecord((*position.moves, *resigned), None)
        return read(dataclasses.replace(record, policy=np.array(policies, "f2"), values=targets))
    return Examples(packed(np.array(inputs)), np.array(policies, np.float16), targets)
