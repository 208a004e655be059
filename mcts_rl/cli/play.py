"""`mcts-rl play`."""

import contextlib
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from mcts_rl.cli import options as shared
from mcts_rl.cli.output import COLOUR, printable, say, working
from mcts_rl.errors import SettingError, whole_number

if TYPE_CHECKING:
    from mcts_rl.arena.human_episode import HumanEpisode
    from mcts_rl.arena.human_game import HumanGame

_SECONDS = 1.0
_MOVES_LISTED = 20
_HELP = "Type a move, or hint, undo, resign or quit."


def play(
    env: shared.Env,
    agent: shared.Agent = "auto",
    simulations: Annotated[int | None, Option(metavar="N", help="Simulations a move.")] = None,
    seconds: Annotated[
        float | None, Option(metavar="S", help="Seconds a move; 1 if there is no budget.")
    ] = None,
    seat: Annotated[int, Option(metavar="N", help="Your place in the order of play, from 0.")] = 0,
    save: Annotated[
        str | None,
        Option(metavar="FILE", help="Keep the game here, or go on with the one that is."),
    ] = None,
    set_: shared.Set = None,
    seed: shared.Seed = None,
    browser: Annotated[bool, Option("--browser", help="Play in a web browser.")] = False,
    port: Annotated[int, Option(metavar="N", help="The browser's port; 0 for any free one.")] = 0,
) -> None:
    """Play a board game, or any environment with listed actions, against an agent."""
    from mcts_rl.arena.human_seats import PlaySettings
    from mcts_rl.arena.players import player_for

    seconds = _SECONDS if (simulations, seconds) == (None, None) else seconds
    player = player_for(agent, simulations, seconds)
    options = shared.env_options(set_)
    settings = PlaySettings(env, options, player, seat, save, seed)
    if browser:
        from mcts_rl.viewer.server import serve

        return serve(settings, whole_number("port", port, 0, 65535), say)
    if port:
        raise SettingError("--port is for --browser; give both, or neither")
    if env.lower() in ("skat", "mcts_rl/skat-v0") and save is None:
        from mcts_rl.cli.skat import play_skat

        return play_skat(player, seat, options, seed)
    with working():
        session: Any = settings.start(as_text=True)
    try:
        (_play_board if hasattr(session, "position") else _play_any)(session)
    finally:
        if session.path and os.path.exists(os.path.expanduser(session.path)):
            again = "" if session.verdict else "; give it as --save to go on"
            say(f"The game is in {session.path}{again}")


def _play_board(session: "HumanGame") -> None:
    from mcts_rl.agents.engine import RESIGN
    from mcts_rl.arena.episodes import play_episode
    from mcts_rl.envs.rendering import text

    game = session.game
    seat = session.seat
    say(f"{game.title}: you are {'XO'[seat]}. {_HELP}")

    def show() -> str:
        say("", *text(session.position, marks_last=True).splitlines())
        return _listed([game.move_name(x) for x in sorted(session.position.legal_actions())])

    def choose(mover: int) -> int | None:
        if mover != seat:
            action = session.reply()
            say(f"{'OX'[seat]}: {'resign' if action == RESIGN else game.move_name(action)}")
            return action
        if session.must_pass:
            say("You have no move, and pass")
            return game.pass_action
        return _ask(
            session, show, lambda x: RESIGN if x == "resign" else session.action_named(x), _HELP
        )

    play_episode(session, choose)
    if session.verdict:
        say("", *text(session.position, marks_last=True).splitlines()[:-1], session.verdict)


def _play_any(session: "HumanEpisode") -> None:
    from mcts_rl.arena.episodes import play_episode

    usage = "Type a move, or hint, undo or quit."
    told = len(session.log)
    say(f"{session.title}: {f'you are player {session.seat}. ' * (session.players > 1)}{usage}")

    def show() -> str:
        nonlocal told
        news = session.log[told:]
        told = len(session.log)
        with contextlib.redirect_stdout(sys.stderr):
            lines = COLOUR.sub("", str(session.look())).splitlines()
        say(*(line for line in news if not line.startswith("You")), "", *lines)
        say(f"Your return so far: {session.returns_of(session.players)[session.seat]:g}")
        return _listed(list(session.choices()))

    def action_named(word: str) -> Any:
        choices = session.choices()
        words = {_squeezed(str(action)): action for action in choices.values()}
        words |= {_squeezed(name): action for name, action in choices.items()}
        if word not in words:
            raise SettingError(f"{word!r} is not among the legal actions: {', '.join(choices)}")
        return words[word]

    def choose(mover: int) -> Any:
        return (
            _ask(session, show, action_named, usage) if mover == session.seat else session.reply()
        )

    play_episode(session, choose)
    if session.verdict:
        show()
        say(session.verdict)


def _listed(names: list[str]) -> str:
    gap = ", " if any(" " in name for name in names) else " "
    return gap.join(names) if len(names) <= _MOVES_LISTED else f"such as {names[len(names) // 2]}"


def _squeezed(text: str) -> str:
    return "".join(text.lower().split())


def _ask(
    session: Any, show: Callable[[], str], action_named: Callable[[str], Any], usage: str
) -> Any:
    """The person's move, or None if they leave. `show` prints the state, and lists the moves."""
    listed = show()
    while True:
        word = ""
        try:
            word = _squeezed(input(f"Your move ({printable(listed)}): "))
            if word in ("quit", "exit", "q"):
                return None
            if word == "hint":
                say(*session.hint()._report(5).lines)
            elif word == "undo":
                session.undo()
                listed = show()
            else:
                return action_named(word)
        except (SettingError, UnicodeDecodeError) as error:
            say(usage if word in ("", "help", "?") else f"{error}. {usage}")
        except EOFError:
            say("")
            return None
