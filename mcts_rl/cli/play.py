"""`mcts-rl play`."""

import os
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from mcts_rl.cli import options as shared
from mcts_rl.cli.output import say, working
from mcts_rl.envs.registry import GAMES
from mcts_rl.errors import SettingError, whole_number

if TYPE_CHECKING:
    from mcts_rl.arena.human_game import HumanGame

_SECONDS, _MOVES_LISTED = 1.0, 20
_HELP = "Type a move, or hint, undo, resign or quit."


def play(
    env: Annotated[
        str, Argument(metavar="ENV", help=f"{', '.join(GAMES)}, skat, or your own game's id.")
    ],
    agent: shared.Agent = "auto",
    simulations: Annotated[int | None, Option(metavar="N", help="Simulations a move.")] = None,
    seconds: Annotated[
        float | None, Option(metavar="S", help="Seconds a move; 1 if there is no budget.")
    ] = None,
    seat: Annotated[
        int, Option(metavar="N", help="0 to move first, 1 second; in skat, 0 to 2.")
    ] = 0,
    save: Annotated[
        str | None,
        Option(metavar="FILE", help="Keep the game here, or go on with the one that is."),
    ] = None,
    set_: shared.Set = None,
    seed: shared.Seed = None,
) -> None:
    """Play a board game, or skat, against an agent."""
    from mcts_rl.arena.episodes import play_episode
    from mcts_rl.arena.human_game import HumanGame
    from mcts_rl.arena.players import player_for
    from mcts_rl.envs.lookup import game_of
    from mcts_rl.envs.rendering import text
    from mcts_rl.records.game_file import stated_options

    seconds = _SECONDS if (simulations, seconds) == (None, None) else seconds
    if env.lower() in ("skat", "mcts_rl/skat-v0"):
        from mcts_rl.cli.skat import play_skat

        if save is not None:
            raise SettingError("a deal of Skat cannot be saved; give --seed to play it again")
        return play_skat(
            player_for(agent, simulations, seconds), seat, shared.env_options(set_), seed
        )
    with working():
        game = game_of(env, options := shared.env_options(set_))
        if save is not None and (stated := stated_options(save, game)):
            game = game_of(env, stated | options)
        player = player_for(agent, simulations, seconds)
        session = HumanGame(game, player, whole_number("seat", seat, 0, 1), save, seed)
    say(f"{game.title}: you are {'XO'[seat]}. {_HELP}")

    def choose(mover: int) -> int | None:
        if mover != seat:
            plan = session.opponent.plan()
            say(f"{'OX'[seat]}: {plan._name(plan.action)}")
            return plan.action
        if session.must_pass:
            say("You have no move, and pass")
            return game.pass_action
        return _ask(session)

    try:
        play_episode(session, choose)
        if session.result is None:
            return
        verdict = {1: "You win", 0: "A draw", -1: "You lose"}[int(session.result) * (1 - 2 * seat)]
        board = text(session.position, marks_last=True).splitlines()[:-1]
        say("", *board, f"{verdict}{f': {session.score}' if session.score else ''}")
    finally:
        if os.path.exists(os.path.expanduser(session.path)):
            again = "; give it as --save to go on" if session.result is None else ""
            say(f"The game is in {session.path}{again}")


def _ask(session: "HumanGame") -> int | None:
    """The person's move, or None if they leave."""
    from mcts_rl.agents.engine import RESIGN
    from mcts_rl.envs.rendering import text

    say("", *text(session.position, marks_last=True).splitlines())
    legal = [session.game.move_name(action) for action in sorted(session.position.legal_actions())]
    listed = " ".join(legal) if len(legal) <= _MOVES_LISTED else f"such as {legal[len(legal) // 2]}"
    while True:
        word = ""
        try:
            word = "".join(input(f"Your move ({listed}): ").lower().split())
            if word in ("quit", "exit", "q"):
                return None
            if word == "hint":
                say(*session.hint()._report(5).lines)
                continue
            if word == "undo":
                session.undo()
                return _ask(session)
            return RESIGN if word == "resign" else session.action_named(word)
        except (SettingError, UnicodeDecodeError) as error:
            say(_HELP if word in ("", "help", "?") else f"{error}. {_HELP}")
        except EOFError:
            say("")
            return None
