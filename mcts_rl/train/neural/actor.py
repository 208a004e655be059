"""Playing episodes with a network, and turning them into examples."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.agents.planner import Planner
from mcts_rl.arena.board_games import BoardEpisode
from mcts_rl.arena.episodes import MAX_STEPS, play_episode
from mcts_rl.compile.jit import Array
from mcts_rl.envs.game_env import GameEnv
from mcts_rl.games.game import Game
from mcts_rl.priors import networks
from mcts_rl.priors.network_file import NetworkPrior
from mcts_rl.priors.networks import Network
from mcts_rl.rng import draw_seed, private_generator
from mcts_rl.train.choices import index_table, listed_actions, movers_rewards
from mcts_rl.train.neural.examples import Examples, joined, packed
from mcts_rl.train.neural.inference_batcher import run_batched
from mcts_rl.worlds.episode import GymEpisode
from mcts_rl.worlds.masks import find_mask, has_mask_method
from mcts_rl.worlds.registry import known_players

_LAMBDA, _LAMBDA_ALONE = 0.8, 0.96  # episodes are longer than games
_GAMES_AT_ONCE = 32
_SAMPLED_SHARE = 0.25  # of a game's most moves: until then, PUCT draws its moves by their visits


class Experience(NamedTuple):
    examples: Examples
    returns: Array  # discounted, from each step to the end
    total: float


def lambda_returns(
    rewards: Sequence[float],
    players: Sequence[int],
    estimates: Sequence[float],
    gamma: float,
    share: float,
) -> Array:
    """Each step's target for its mover (Sutton 1988), where `share` is lambda.

    `players` and `estimates` go on to the state after the last step. Its estimate is 0 if the
    episode terminated, and the network's value if it was only truncated.
    """
    targets, later = np.empty(len(rewards), np.float32), estimates[-1]
    for step in range(len(rewards) - 1, -1, -1):
        sign = 1 if players[step] == players[step + 1] else -1
        following = share * later + (1 - share) * estimates[step + 1]
        targets[step] = later = rewards[step] + gamma * sign * following
    return targets


class Actor:
    """At each call it plays the episodes of some seeds. It can be sent to another process."""

    def __init__(
        self,
        game: Game | None,
        make_env: Callable[[], Any],
        prior: NetworkPrior,
        agent: str,
        device: str,
    ) -> None:
        self._game, self._make_env, self._prior = game, make_env, prior
        self._agent, self._device = agent, device

    def __call__(self, seeds: Sequence[int]) -> list[Experience]:
        if self._game is None:
            with contextlib.closing(self._make_env()) as env:
                planner = Planner(env, self._agent, prior=self._prior)
                network = Network(self._prior)
                return [_play_episode(env, planner, network, seed) for seed in seeds]
        network = networks.for_game(self._prior, self._game)
        if network.fast is not None:
            return self._play_games(seeds, network)
        modules = networks.torch_modules()
        module = modules.module_of(self._prior).to(modules.device_named(self._device))
        network.judge, count = modules.judge_of(module), min(_GAMES_AT_ONCE, len(seeds))
        shares = [functools.partial(self._play_games, seeds[i::count]) for i in range(count)]
        return [episode for played in run_batched(network, shares) for episode in played]

    def _play_games(self, seeds: Sequence[int], network: Network) -> list[Experience]:
        assert self._game is not None
        env = GameEnv(self._game, opponent=None)
        planner = Planner(env, self._agent, prior=network)  # type: ignore[arg-type]
        return [_play_game(env, planner, network, seed, "puct" in self._agent) for seed in seeds]


def _play_game(
    env: GameEnv, planner: Planner, network: Network, seed: int, draws: bool
) -> Experience:
    """One random move, at a random time, shows the network positions that good play avoids."""
    generator, _ = private_generator(seed), env.reset()
    planner.reset(seed=draw_seed(generator))
    position, game = env.position, env.position.game
    for _ in range(generator.integers(game.opening_moves + 1)):
        position.play(int(generator.choice(game.opening_actions(position.legal_actions()))))
        if position.over:
            return _play_game(env, planner, network, draw_seed(generator), draws)
    inputs, policies, players, values = [], [], [], []
    episode, stray, strayed = BoardEpisode(env), generator.integers(game.max_moves), 0

    def choose(player: int) -> Any:
        nonlocal strayed
        plan = planner.plan()
        inputs.append(network.inputs(position.read_bits(network.bits), plan.actions, player))
        policies.append(np.bincount(plan.actions, plan.policy, game.action_count))
        players.append(player)
        values.append(plan.value)
        if len(position.moves) == stray:
            strayed = len(inputs)
            return generator.choice(plan.actions)
        is_early = len(position.moves) < _SAMPLED_SHARE * game.max_moves
        return generator.choice(plan.actions, p=plan.policy) if draws and is_early else plan.action

    play_episode(episode, choose)
    rewards = episode.rewards
    targets = lambda_returns(rewards, [*players, 0], [*values, 0.0], 1.0, _LAMBDA)
    if strayed:  # what followed says nothing of the positions before it
        before = rewards[: strayed - 1], players[:strayed], values[:strayed]
        targets[:strayed] = *lambda_returns(*before, 1.0, _LAMBDA), values[strayed - 1]
    examples = Examples(packed(np.array(inputs)), np.array(policies, np.float16), targets)
    return Experience(examples, targets, 0.0)


def _play_episode(env: Any, planner: Planner, network: Network, seed: int) -> Experience:
    actions, shape = listed_actions(env), network.architecture
    indices, has_masks = index_table(actions), has_mask_method(env)
    episode, inputs, policies = GymEpisode(env, seed), list[Array](), []
    planner.reset(seed=seed)

    def read() -> Array:
        legal = actions.legal(find_mask(*episode.view, env if has_masks else None))
        return network.inputs(episode.view[0], legal, mover())

    def mover() -> int:
        return episode.view[1]["to_play"] if shape.players > 1 else 0

    def choose(_: int) -> Any:
        if len(inputs) == MAX_STEPS:
            return None
        inputs.append(read())
        plan = planner.plan(*episode.view)
        listed = [indices[tuple(np.ravel(action).tolist())] for action in plan.actions]
        policies.append(np.bincount(listed, plan.policy, shape.actions))
        return plan.action

    play_episode(episode, choose)
    (players, rewards), terminated = movers_rewards(episode), episode.terminated
    # The network's own values, as those of search foresee the time limit.
    values = network.checked(np.array([*inputs, inputs[-1] if terminated else read()]))[1].tolist()
    values[-1], players = 0.0 if terminated else values[-1], [*players, mover()]
    targets = lambda_returns(rewards, players, values, shape.gamma, _LAMBDA_ALONE)
    returns = lambda_returns(rewards, players, [0.0] * len(values), shape.gamma, 1.0)
    if not known_players(env)[1]:  # search takes only its priors
        targets[:] = returns[:] = np.nan
    examples = Examples(np.array(inputs), np.array(policies, np.float16), targets)
    return Experience(examples, returns, sum(rewards))


def examples_of(episodes: Sequence[Experience]) -> Examples:
    return joined([episode.examples for episode in episodes])
