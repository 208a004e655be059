"""The episode loop, and playing whole episodes in any environment."""

import functools
import hashlib
import itertools
import math
import pickle
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from mcts_rl.agents.factory import AnyPlanner
from mcts_rl.agents.planner import Planner
from mcts_rl.arena.hidden_state import sees_hidden
from mcts_rl.arena.players import Clock, Player
from mcts_rl.errors import EnvError, option, whole_number
from mcts_rl.progress import track
from mcts_rl.rng import seed_or_any
from mcts_rl.search.protocols import ENDED
from mcts_rl.worlds.episode import Episode
from mcts_rl.worlds.registry import rules_of, start_episode

MAX_STEPS = 100_000
_SAMPLE_GAMES = 12
_SAMPLE_STEPS = 2000  # in all of those games


def play_episode(episode: Episode, choose: Callable[[int], Any], label: str = "") -> None:
    """Play on to the end. `choose` is told who moves, and returns an action, or None to stop."""
    steps = track(itertools.count(), label, episode.limit) if label else itertools.count()
    while episode.player != ENDED and (action := choose(episode.player)) is not None:
        if (step := next(steps)) == (episode.limit or MAX_STEPS):
            raise EnvError(
                f"an episode has not ended after {step:,} steps; give the environment a time "
                f"limit with {option('max_episode_steps')}"
            )
        episode.play(action)


class Finished(NamedTuple):
    returns: Sequence[float]  # by seat
    clocks: list[Clock]
    fingerprint: bytes  # of its observations and actions


class EpisodeRunner:
    """Plays in one environment, and keeps each player's planners from episode to episode."""

    def __init__(self, make_env: Callable[[], Any], players: Sequence[Player]) -> None:
        self._make_env = make_env
        self._players = players
        self._planners: dict[tuple[int, int], AnyPlanner] = {}  # by player and seat
        self._subject: Any = None
        # The last episode with a baseline in every seat, which the agent's seats all share.
        self._baselines_task: Any = None
        self._baselines_episode: Any = None

    @functools.cached_property
    def _env(self) -> Any:
        return self._make_env()

    def close(self) -> None:
        self._planners = {}

    def __call__(self, task: tuple[int, list[list[int]]]) -> list[Finished]:
        """Play an episode from the seed for each seating, which lists the player in each seat."""
        seed, seatings = task
        if len(seatings[0]) > 1 and not self._planners:
            sees_hidden(self._env, self._players)  # planners reuse this trial, so it is not timed
        if len(seatings) == 1:
            return [self.play(seed, seatings[0])]
        if self._baselines_task != (seed, seatings[1]):
            self._baselines_episode = self.play(seed, seatings[1])
            self._baselines_task = seed, seatings[1]
        return [self.play(seed, seatings[0]), self._baselines_episode]

    def play(
        self, seed: int, seating: Sequence[int], label: str = "", most_steps: float = math.inf
    ) -> Finished:
        """If `seating` has only one player, that one makes every move."""
        episode = start_episode(self._env, seed)
        digest = hashlib.blake2b()
        if episode.subject is not self._subject:
            self._subject = episode.subject
            self._planners = {}
        for seat, player in enumerate(seating):
            if (player, seat) not in self._planners:
                self._planners[player, seat] = self._players[player].planner(episode.subject)
            self._planners[player, seat].reset(seed=seed + seat)
        clocks = [Clock() for _ in seating]

        predictions: list[Any] = []

        def check_prediction() -> None:
            if predictions and (prediction := predictions.pop()):
                prediction.check(episode)

        def choose(mover: int) -> Any:
            if (seat := mover if len(seating) > 1 else 0) >= len(seating):
                raise _too_many_players(mover + 1, len(seating))
            check_prediction()
            if sum(clock.moves for clock in clocks) >= most_steps:
                return None
            planner = self._planners[seating[seat], seat]
            action = clocks[seat].ask(planner, *episode.view, **episode.told()).action
            predictions.append(planner._foresee() if isinstance(planner, Planner) else None)
            digest.update(pickle.dumps((episode.mark(), action)))
            return action

        play_episode(episode, choose, label)
        check_prediction()
        if len(seating) > 1 and episode.players > len(seating):
            raise _too_many_players(episode.players, len(seating))
        return Finished(episode.returns_of(len(seating)), clocks, digest.digest())


def _too_many_players(players: int, seats: int) -> EnvError:
    return EnvError(
        f"an episode has {players} players, where random play showed {seats}; give "
        'info["rewards"], with a number for each of them, at every step'
    )


def seats_in(env: Any) -> tuple[int, bool]:
    """The number of players, and whether their returns have a constant sum, by random play."""
    count = 1
    totals: set[float] = set()
    left = iter(range(_SAMPLE_STEPS))
    for seed in range(_SAMPLE_GAMES):
        if not (episode := start_episode(env, seed)).takes_turns:
            break
        planner = Planner(episode.subject, "random", seed=seed)

        def choose(_: int, planner: Planner = planner, episode: Episode = episode) -> Any:
            if next(left, None) is None:
                return None
            return planner.plan(*episode.view, **episode.told()).action

        play_episode(episode, choose)
        count = max(count, episode.players)
        if episode.player == ENDED:
            totals.add(round(sum(episode.returns_of(count)), 6))
    return count, len(totals) <= 1


def play_episodes(env: Any, player: Player, count: int, seed: int | None) -> list[float]:
    """The first player's returns in the episodes with the seeds `seed`, `seed` + 1 and so on.

    Any others move at random. In a board game without an opponent, the player takes both sides.
    """
    first = seed_or_any(seed)
    count = whole_number("episodes", count, 1)
    runner = EpisodeRunner(lambda: env, [player, Player("random", {})])
    seating = [0] + [1] * (0 if rules_of(env) else seats_in(env)[0] - 1)
    labels = (f"Episode {number} of {count}, step" for number in range(1, count + 1))
    return [runner.play(own, seating, label).returns[0] for own, label in enumerate(labels, first)]
