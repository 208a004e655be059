"""Deals for an OpenSpiel game that cannot redraw its own, found from what one player has seen.

The real history is read only for that player's views and actions, so nothing else can sway a plan.
A local search over chance's moves and the others' finds a history that gives the same views.
Metropolis steps then vary it, with the odds of a game in which the others move at random.
"""

import collections
import itertools
import math
import random
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

_RECENT = 4  # some changes are made only among this many of the last steps
_PATIENCE = 100  # changes with no gain, for each step of the history, before a restart
_LEAST_FREEDOM = 0.01  # added to each step's weight, so that any step may be changed
_MEMORY = 0.7  # the decay of the moving average in `_freedom`
_IF_PLAYED = 0.05  # scales the weight of a dealt card that has since been played


class _Step(NamedTuple):
    """A state of a history, with what led to it."""

    state: Any
    action: int
    views: int  # the index of the player's view here
    moves: int  # how many moves the player has made
    log_odds: float


class _Attempt(NamedTuple):
    steps: list[_Step]
    distance: float  # from the next view, if it is stuck; or 0
    unplayed: list[int]  # the actions that would have followed

    @property
    def merit(self) -> tuple[int, float]:
        return self.steps[-1].views + self.steps[-1].moves, -self.distance


class Histories:
    """The histories that fit one player's views, kept from turn to turn.

    `game` is turn-based. If it wraps a simultaneous game, `inner` unwraps one of its states.
    """

    def __init__(self, game: Any, player: int, inner: Any) -> None:
        self._game, self._player, self._inner = game, player, inner
        kind = inner(game.new_initial_state()).get_game().get_type()
        self._text = (
            "information_state" if kind.provides_information_state_string else "observation"
        )
        self._tensor = "information_state" if kind.provides_information_state_tensor else ""
        self._tensor = "observation" if kind.provides_observation_tensor else self._tensor
        self._has_text = kind.provides_information_state_string or kind.provides_observation_string
        self._views: list[Any] = []
        self._own: list[tuple[int, int]] = []  # each of the player's actions, after which view
        self._freedom: dict[int, float] = {}  # by step, the share of recent changes that stood

    def _view(self, state: Any) -> Any:
        """What the player sees, and their legal actions if it is their turn."""
        inner = self._inner(state)
        player = self._player
        legal = state.legal_actions() if state.current_player() == player else None
        if self._has_text:
            return getattr(inner, f"{self._text}_string")(player), legal
        return getattr(inner, f"{self._tensor}_tensor")(player), legal

    def _features(self, state: Any) -> Any:
        """The player's view in a form that `_distance` can compare."""
        if self._tensor:
            return np.array(getattr(self._inner(state), f"{self._tensor}_tensor")(self._player))
        lines = self._view(state)[0].splitlines()
        return collections.Counter(
            (number, *pair) for number, x in enumerate(lines) for pair in itertools.pairwise(x)
        )

    def _distance(self, state: Any, view: int) -> float:
        if view not in self._targets:
            self._targets[view] = self._features(self._shown[view])
        own, wanted = self._features(state), self._targets[view]
        if self._tensor:
            return 1 + float(abs(own - wanted).sum())
        return 1 + (own - wanted).total() + (wanted - own).total()

    def look(self, states: Iterator[tuple[Any, int | None]]) -> None:
        """Take in the real history: each state, and the action that was played there."""
        views = list[Any]()
        own = list[Any]()
        self._shown = list[Any]()
        has_moved = True
        self._targets: dict[int, Any] = {}  # the features of some views
        for state, action in states:
            view = self._view(state)
            if has_moved or view != views[-1]:
                views.append(view)
                self._shown.append(state.clone())
            if has_moved := (view[1] is not None and action is not None):
                own.append((len(views) - 1, action))
        is_continued = (
            views[: len(self._views)] == self._views and own[: len(self._own)] == self._own
        )
        if not (self._views and is_continued):
            self._attempt = _Attempt([_Step(self._game.new_initial_state(), 0, 0, 0, 0.0)], 0, [])
            self._freedom = {}
        self._views, self._own = views, own

    def start_from(self, script: list[int]) -> None:
        """Drop the history so far for one that nearly fits."""
        self._attempt = _Attempt(self._attempt.steps[:1], 0, script)

    def particles(
        self, chooser: random.Random, finding: float, varying: float, deadline: float
    ) -> list[Any]:
        """States that agree with the views, or none.

        It may take `finding` steps to find one history, and then `varying` steps to vary it.
        """
        self._chooser, self._effort, self._deadline = chooser, finding, deadline
        self._attempt = self._repaired(self._follow(self._attempt.steps, self._attempt.unplayed))
        if self._attempt.distance:
            return []
        self._effort = varying
        steps = self._attempt.steps
        drawn = [steps[-1].state]
        while self._has_time() and (change := self._changed(steps, [], is_symmetric=True)):
            other = self._replayed(*change[:2])
            if other and chooser.random() < math.exp(
                min(0, other[-1].log_odds - steps[-1].log_odds)
            ):
                steps = other
            drawn.append(steps[-1].state)
        self._attempt = _Attempt(steps, 0, [])
        return list(map(self._inner, drawn[len(drawn) // 5 :]))

    def _has_time(self) -> bool:
        self._effort -= 1
        return self._effort > 0 and time.perf_counter() < self._deadline

    # Playing a history.

    def _options(self, state: Any) -> dict[int, float]:
        if state.is_chance_node():
            return {action: odds for action, odds in state.chance_outcomes() if odds > 0}
        return dict.fromkeys(legal := state.legal_actions(), 1 / max(1, len(legal)))

    def _is_own(self, step: _Step) -> bool:
        return self._views[step.views][1] is not None

    def _is_present(self, step: _Step) -> bool:
        return step.views == len(self._views) - 1

    def _after(self, step: _Step, action: int, odds: float) -> tuple[_Step | None, Any]:
        """The next step if the player's views allow it, and its state either way."""
        state = step.state.child(action)
        is_own = self._is_own(step)
        view = None if state.is_terminal() else self._view(state)
        self._effort -= 1
        is_new = view == self._views[step.views + 1]
        if not is_new and (is_own or view != self._views[step.views]):
            return None, state
        log_odds = step.log_odds + math.log(odds)
        return _Step(state, action, step.views + is_new, step.moves + is_own, log_odds), state

    def _replayed(self, steps: list[_Step], script: Sequence[int]) -> list[_Step] | None:
        """`steps` extended by exactly these actions, or None if they miss the present view."""
        for action in script:
            if self._is_present(step := steps[-1]):
                return None
            is_own = self._is_own(step)
            options = {self._own[step.moves][1]: 1.0} if is_own else self._options(step.state)
            after = self._after(step, action, options[action])[0] if action in options else None
            if after is None:
                return None
            steps.append(after)
        return steps if self._is_present(steps[-1]) else None

    def _follow(self, start: list[_Step], script: Sequence[int]) -> _Attempt:
        """Play on as far as the views allow, with the actions of `script` where they fit."""
        steps, left = list(start), list(script)
        while not self._is_present(step := steps[-1]):
            wish = left[:1]
            missed = []
            after = None
            for action, odds in self._candidates(step, wish):
                after, state = self._after(step, action, odds)
                if after:
                    break
                missed.append(state)
            if after is None or len(steps) > 20 * len(self._views) + 200:
                near = [x for x in missed[:32] if not x.is_terminal()]
                self._effort -= len(near)
                distance = min((self._distance(x, step.views + 1) for x in near), default=math.inf)
                return _Attempt(steps, distance, left)
            steps.append(after)
            del left[:1]
        return _Attempt(steps, 0, [])

    def _candidates(self, step: _Step, wish: list[int]) -> Iterator[tuple[int, float]]:
        """The wished action, and then the others in a random order that follows their odds."""
        if self._is_own(step):
            yield self._own[step.moves][1], 1.0
            return
        options = self._options(step.state)
        draw = self._chooser.expovariate
        yield from ((action, options.pop(action)) for action in wish if action in options)
        self._effort -= len(options) // 16
        yield from sorted(options.items(), key=lambda option: draw(option[1]))

    # Changing a history.

    def _changed(
        self, steps: list[_Step], unplayed: list[int], is_symmetric: bool
    ) -> tuple[list[_Step], list[int], set[int]] | None:
        """Its start, the actions from there with one replaced or two exchanged, and their places.

        It favours steps that have been free to change. Many games number a card alike when it is
        dealt and played, so it also favours unplayed cards, and those of the player who is stuck.
        """
        chooser = self._chooser
        script = [step.action for step in steps[1:]] + unplayed
        movers = {
            x: y.state.current_player() for x, y in enumerate(steps[:-1]) if not self._is_own(y)
        }
        if not movers:
            return None
        weights = {place: self._freedom.get(place, 1) + _LEAST_FREEDOM for place in movers}
        if not is_symmetric:
            played = {
                x for place, x in enumerate(script[: len(steps) - 1]) if movers.get(place, 0) >= 0
            }
            weights |= {
                x: _IF_PLAYED * weights[x] for x in movers if movers[x] < 0 and script[x] in played
            }

        def drawn(places: list[int]) -> int:
            return chooser.choices(places, [weights[place] for place in places])[0]

        stuck = steps[-1].state
        in_hand = () if is_symmetric or stuck.is_chance_node() else stuck.legal_actions()
        suspects = [x for x in movers if movers[x] < 0 and script[x] in in_hand]

        is_recent = not is_symmetric and chooser.random() < 0.2
        is_suspect = bool(suspects) and chooser.random() < 0.6
        first = second = drawn(suspects if is_suspect else list(movers)[-_RECENT * is_recent :])
        if is_suspect or chooser.random() < 0.5:
            second = drawn([place for place in movers if movers[place] == movers[first]])
            script[first], script[second] = script[second], script[first]
        else:
            script[first] = chooser.choice(steps[first].state.legal_actions())
        start = min(first, second)
        return steps[: start + 1], script[start:], {first, second}

    def _repaired(self, attempt: _Attempt) -> _Attempt:
        """Keep each change that fits no worse. After many with no gain, replay part at random."""
        idle = 0
        while attempt.distance and self._has_time():
            if (change := self._changed(attempt.steps, attempt.unplayed, False)) is None:
                break
            start, script, places = change
            idle += 1
            if idle > _PATIENCE * len(attempt.steps):
                attempt, idle = self._follow(start, []), 0
                continue
            if script[0] == attempt.steps[len(start)].action:
                continue
            odds = self._options(start[-1].state).get(script[0])
            fits = odds and self._after(start[-1], script[0], odds)[0]
            other = self._follow(start, script) if fits else None
            stands = other is not None and other.merit >= attempt.merit
            for place in places if fits else [len(start) - 1]:
                own = self._freedom.get(place, 1)
                self._freedom[place] = _MEMORY * own + (1 - _MEMORY) * stands
            if other and stands:
                attempt, idle = other, idle * (other.merit == attempt.merit)
        return attempt
