"""`mcts-rl play skat`: a person and two agents at a table."""

from typing import Any

from mcts_rl.arena.episodes import play_episode
from mcts_rl.arena.players import Player, player_for
from mcts_rl.cli.output import say, working
from mcts_rl.envs.registry import make
from mcts_rl.errors import whole_number
from mcts_rl.games.skat import cards, rules, views
from mcts_rl.rng import seed_or_any
from mcts_rl.search.protocols import ENDED
from mcts_rl.worlds.registry import start_episode
from mcts_rl.worlds.showing import public_name

_HELP = "Type one card such as CJ or h10, a word that is offered, a higher bid, hint or quit."
_CARDS = {views.card_name(card).lower(): card for card in range(32)}


def play_skat(player: Player, seat: int, options: dict[str, Any], seed: int | None) -> None:
    whole_number("seat", seat, 0, 2)
    with working():
        env = make("skat", options)
        episode = start_episode(env, seed_or_any(seed))
        agent = player.planner(env, seed)
        adviser = player_for("auto", None, 1.0).planner(env, seed)
    state = env.unwrapped.state
    typed: list[int] = []
    say(f"Skat: you are {views.SEATS[seat].lower()}. {_HELP}")

    def choose(mover: int) -> int | None:
        if state.phase == rules.PLAYING and state.trick[0] < 0 and state.played[mover]:
            say(f"{views.SEATS[mover]} takes the trick")
        if mover == seat:
            typed.extend([] if typed else _ask(state, seat, episode.view, adviser))
            return typed.pop(0) if typed else None
        action = agent.plan(*episode.view, **episode.told()).action
        if action != cards.JUMP:
            say(f"{views.SEATS[mover]}: {public_name(env, action)}")
        return action

    play_episode(episode, choose)
    if episode.player == ENDED:
        scores = zip(views.SEATS, episode.returns_of(3), strict=True)
        say("", *views.text(state, seat).splitlines())
        if state.declarer != rules.NOBODY and not env.unwrapped.params.simplified:
            value = rules.score(state)
            say(f"The game is {'won' if value > 0 else 'lost'}, and counts {value:+}")
        say(", ".join(f"{name} {score:+.4g}" for name, score in scores))


def _ask(state: Any, seat: int, view: tuple[Any, Any], adviser: Any) -> list[int]:
    """The person's actions, several for a jump in the bidding, or an empty list if they leave."""
    legal = view[1]["action_mask"].nonzero()[0].tolist()
    moves = {views.action_name(state, x).lower(): [x] for x in legal}
    offered = " ".join(name.upper() if own[0] < cards.PASS else name for name, own in moves.items())
    higher = cards.BIDS[state.next_bid :].tolist() if cards.JUMP in legal else []
    moves |= {str(bid): [*[cards.JUMP] * jumps, cards.BID] for jumps, bid in enumerate(higher)}
    verb = "Discard" if state.phase == rules.DISCARDING else "Your move"
    say("", *views.text(state, seat).splitlines())
    while True:
        try:
            word = "".join(input(f"{verb} ({offered}): ").lower().split())
        except UnicodeDecodeError:
            word = ""
        except EOFError:
            say("")
            break
        if word in ("quit", "exit", "q"):
            break
        card = word.replace("10", "t")
        card = card[::-1] if card[::-1] in _CARDS else card
        if own := moves.get(word) or moves.get(card):
            return own
        if word == "hint":
            say(*adviser.plan(*view)._report(5).lines[:-1])
        else:
            cause = _cause(state, card if card in _CARDS else word)
            say(_HELP if word in ("", "help", "?") else f"{word!r} is not legal here. {cause}")
    return []


def _cause(state: Any, word: str) -> str:
    if word in _CARDS and state.phase in (rules.DISCARDING, rules.PLAYING):
        is_held = state.hands[state.player] >> _CARDS[word] & 1
        led = "trumps" if cards.TRUMPS[state.game] >> max(state.trick[0], 0) & 1 else "suit"
        return f"You must follow {led}" if is_held else "You do not hold it"
    if word.isdigit() and state.phase == rules.BIDDING and state.listener != rules.NOBODY:
        bids = " ".join(map(str, cards.BIDS[state.next_bid :][:12]))
        return f"A bid is the value of some game: {bids}, and so on up to {cards.BIDS[-1]}"
    if word == "null" and state.phase == rules.DECLARING:
        return f"No null game is worth your bid of {state.bid}"
    return _HELP
