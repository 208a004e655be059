"""A person against agents in any world with listed actions. They see only what their seat may."""

import os
from typing import Any

from mcts_rl.agents.planner import Planner
from mcts_rl.agents.specs import parse
from mcts_rl.arena import human_game
from mcts_rl.arena.episodes import play_episode, seats_in
from mcts_rl.arena.hidden_state import at_start
from mcts_rl.arena.players import Player, player_for
from mcts_rl.arena.recording import Step, record_of, step_of
from mcts_rl.arena.replaying import Script, steps_repeated
from mcts_rl.drivers.plan import Plan
from mcts_rl.errors import EnvError, FileError, SettingError, whole_number
from mcts_rl.files import PathLike, claim_output
from mcts_rl.records import episodes
from mcts_rl.records.episode_sources import nth_episode
from mcts_rl.records.record import EpisodeRecord
from mcts_rl.rng import seed_or_any
from mcts_rl.search.protocols import ENDED
from mcts_rl.worlds import showing
from mcts_rl.worlds.episode import Episode
from mcts_rl.worlds.facts import facts_of, spaces_of
from mcts_rl.worlds.registry import start_episode


class HumanEpisode(Episode):
    """If `path` holds an unfinished episode, play goes on from there. Use it in `guarding_files`.

    To take a move back, it plays the episode again from its seed.
    """

    def __init__(
        self,
        env: Any,
        player: Player,
        seat: int,
        path: PathLike | None,
        seed: int | None,
        as_text: bool,
    ) -> None:
        self.env = env
        self.path = path
        self._as_text = as_text
        facts = facts_of(env)
        self.title = facts.name
        self._actions = facts.actions
        if self._actions.sampled:
            raise EnvError(
                f"a person can play only where actions can be listed, and those of {self.title} "
                "cannot; use mcts-rl plan to let an agent play"
            )
        self.players = seats_in(env)[0]
        self.seat = whole_number("seat", seat, 0, self.players - 1)
        self._search_sees_hidden, hides = at_start(
            env, 0, lambda x: (x.sees_hidden() is not False, x.traits.hidden), twins=False
        )
        self.has_secrets = self._search_sees_hidden or hides
        self._render = showing.Renderer(as_text)
        self._player = player
        self._seed = seed_or_any(seed)
        self._replay([])
        if path is not None:
            if not str(path).lower().endswith(".npz"):
                raise FileError(
                    f"cannot write {path}: an episode is saved as .npz; end its name in .npz"
                )
            claim_output("save", path, resumes=True)
            exists = os.path.exists(os.path.expanduser(path))
            if exists and (self.load(path) or self.player == ENDED):
                raise FileError(f"{path} is not one unfinished episode; save to another file")

    def load(self, path: PathLike) -> bool:
        """Go on from the first episode of a file. Return whether it has more."""
        recorded = nth_episode(self.title, path, spaces_of(self.env), 1)
        before = self._taken
        if recorded.seed is None:
            raise FileError(f"{recorded.place} has no seed; give one that play or self_play saved")
        try:
            if steps_repeated(self.env, Script(recorded, recorded.seed)) < len(recorded.actions):
                remedy = "give the --set options that it was played with"
                raise FileError(f"cannot repeat {recorded.place}; {remedy}")
            self._seed = recorded.seed
            before = recorded.actions
        finally:
            self._replay(before)
        return recorded.has_more

    @property
    def _taken(self) -> list[Any]:
        return [step.action for step in self._steps]

    def _replay(self, actions: list[Any], watcher: Any = None) -> None:
        """Start again and take `actions`. `watcher` is called with the mover before each."""
        self._episode = start_episode(self.env, self._seed)
        left = iter(actions)
        self.subject = self._episode.subject
        self._steps: list[Step] = []
        self.log: list[str] = []
        self._planners = dict[int, Planner]()
        self._hint: Plan | None = None
        self._note_view()

        def choose(mover: int) -> Any:
            if (action := next(left, None)) is not None and watcher:
                watcher(mover)
            return action

        self._saves = False
        play_episode(self, choose)
        self._saves = True

    @property
    def player(self) -> int:  # type: ignore[override]
        mover = self._episode.player
        return mover if self.players > 1 or mover == ENDED else 0

    def returns_of(self, players: int) -> list[float]:
        return list(self._episode.returns_of(players)) or [0.0] * players

    def _note_view(self) -> None:
        """Keep the person's latest observation, for `look` to fall back on."""
        if self.player == self.seat or (self.players == 1 and self._episode.view[0] is not None):
            if showing.own_text(self.subject, self.seat) is not None:
                seen: Any = ""  # `look` shows that text instead
            elif self.player == ENDED:
                seen = self._episode.view[0]
            else:
                seen = self._episode.shown()[0]
            self._own_look = showing.observation_look(seen, self._as_text)
        elif not self._steps:
            self._own_look = ""

    def look(self) -> showing.Look:
        """What the person sees. The world's rendering is used only where nothing is hidden."""
        own = (
            showing.own_text(self.subject, self.seat)
            if self.has_secrets
            else self._render(self.subject)
        )
        return self._own_look if own is None else own

    def earlier_looks(self) -> list[showing.Look]:
        """What the person saw before each step."""
        looks = list[showing.Look]()
        self._replay(self._taken, lambda _: looks.append(self.look()))
        return looks

    def choices(self) -> dict[str, Any]:
        """The person's legal actions, by name."""
        if self.player != self.seat:
            return {}
        legal = self._actions.legal(self._episode.shown()[1])
        listed = [self._actions.value(index, legal) for index in legal]
        names = [showing.action_name(self.subject, self.seat, action) for action in listed]
        return {
            name if names.count(name) == 1 else f"{name} ({index})": action
            for name, index, action in zip(names, legal, listed, strict=True)
        }

    def play(self, action: Any) -> None:
        mover = self.player
        name = showing.action_name(self.subject, self.player, action)
        if mover != self.seat and self.has_secrets:
            name = showing.public_name(self.subject, action) or "moves"
        self._steps.append(step_of(self._actions, *self._episode.shown(), mover, action))
        self._episode.play(action)
        self.log.append(f"{'You' if mover == self.seat else f'Player {mover}'}: {name}")
        self._hint = None
        self._note_view()
        self.save()

    def undo(self) -> None:
        if not (own := [n for n, step in enumerate(self._steps) if step.mover == self.seat]):
            raise SettingError("you have made no move to take back")
        self._replay(self._taken[: own[-1]])
        self.save()

    def set_opponent(self, player: Player) -> None:
        self._player = player
        self._planners = {}

    def _planner(self, player: Player, seat: int) -> Any:
        """A new planner. If it plans from a belief, it is first shown the episode so far."""
        planner: Any = player.planner(self.subject, self._seed + seat)

        def show(mover: int) -> None:
            if mover == seat:
                planner._plan_briefly(0, *self._episode.view, **self._episode.told())

        if parse(player.agent).believes and self.subject is self.env:
            others = self._planners
            self._replay(self._taken, show)
            self._planners = others
        return planner

    def reply(self) -> Any:
        if (mover := self.player) not in self._planners:
            self._planners[mover] = self._planner(self._player, mover)
        return self._planners[mover].plan(*self._episode.view, **self._episode.told()).action

    @property
    def fair_agent(self) -> str:
        """The spec that sees no more than the person."""
        return "auto:belief=true" if self._search_sees_hidden else "auto"

    def hint(self) -> Plan:
        if self._hint is None:
            adviser = self._planner(
                player_for(self.fair_agent, None, human_game.HINT_SECONDS), self.seat
            )
            plan = adviser.plan(*self._episode.view, **self._episode.told())
            names = {str(action): name for name, action in self.choices().items()}
            line = showing.line_names(self.subject, self.seat, plan)
            later = (lambda _, name=name: name for name in line[1:])
            self._hint = plan._named([lambda action: names.get(str(action), str(action)), *later])
        return self._hint

    @property
    def verdict(self) -> str:
        if self.player != ENDED:
            return ""
        returns = self.returns_of(self.players)
        others = [f"player {n}'s is {x:g}" for n, x in enumerate(returns) if n != self.seat]
        return ", ".join([f"It is over. Your return is {returns[self.seat]:g}", *others])

    @property
    def record(self) -> EpisodeRecord:
        if not self._steps:
            raise SettingError("nothing has been played yet")
        return record_of(self._episode, self._actions, self._steps, self.players, self._seed)

    def save(self) -> None:
        if self.path is None or not self._saves:
            return
        if self._steps:
            episodes.save(self.path, [self.record])
        elif os.path.exists(path := os.path.expanduser(self.path)):
            os.remove(path)
