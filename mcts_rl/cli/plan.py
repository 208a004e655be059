"""`mcts-rl plan` and `mcts-rl check`."""

import dataclasses
import statistics
from typing import Annotated, Any

from typer import Option

from mcts_rl.cli import options as shared
from mcts_rl.cli.output import say, say_json, say_report, working
from mcts_rl.errors import SettingError


def plan(
    env: shared.Env,
    agent: Annotated[str | None, Option(metavar="SPEC", help=f"{shared.AGENTS}.")] = None,
    simulations: shared.Simulations = None,
    seconds: shared.Seconds = None,
    episodes: Annotated[int | None, Option(metavar="N", help="Play this many episodes.")] = None,
    moves: Annotated[
        str | None, Option(metavar="TEXT", help='Analyse the state after these, as in "f5 d6".')
    ] = None,
    board: Annotated[
        str | None,
        Option(metavar="TEXT", help="Start from these cells, each X, O or -, then the mover."),
    ] = None,
    sgf: Annotated[
        str | None, Option(metavar="FILE", help="Start from the end of this game of Go or Hex.")
    ] = None,
    at: Annotated[int | None, Option(metavar="N", help="Take only its first N moves.")] = None,
    heatmap: Annotated[
        str | None, Option(metavar="FILE", help="Draw the prior and visits to .png, .svg or .pdf.")
    ] = None,
    tree: Annotated[
        str | None,
        Option(metavar="FILE", help="Explore the tree in .html, or draw it to .png, .svg or .pdf."),
    ] = None,
    cluster: shared.Cluster = None,
    set_: shared.Set = None,
    seed: shared.Seed = None,
    json: shared.Json = False,
    watch: Annotated[
        str | None, Option(metavar="FILE", help="Play an episode, and write it as a page: .html.")
    ] = None,
) -> None:
    """Play episodes, or analyse one state.

    By default it analyses a board game's opening, and plays one episode of any other environment.
    The agent is auto. For episodes with no agent and no budget given, it is auto:settle=true.
    """
    from mcts_rl.agents.specs import GTP, parse
    from mcts_rl.arena.analysis import analyse
    from mcts_rl.arena.episodes import play_episodes
    from mcts_rl.arena.hidden_state import hidden_state_remark, sees_hidden
    from mcts_rl.arena.players import player_for
    from mcts_rl.envs import rendering
    from mcts_rl.envs.registry import opened
    from mcts_rl.worlds.registry import rules_of

    options = shared.env_options(set_)
    if sgf is not None and board is not None:
        raise SettingError("--sgf and --board both give the position; leave one out")
    if sgf is not None:
        options, board, moves = _from_sgf(env, options, sgf, at, moves)
    elif at is not None:
        raise SettingError("--at counts the moves of a recorded game; add --sgf FILE")
    page = tree if str(tree).lower().endswith((".html", ".htm")) else None
    tree = None if page else tree
    if pages := [x for x in (("tree", page), ("watch", watch)) if x[1] is not None]:
        from mcts_rl.viewer import explorer, watching
        from mcts_rl.viewer.pages import claim_page

        for option, path in pages:
            claim_page(option, path or "")
    if pictures := [x for x in (("heatmap", heatmap), ("tree", tree)) if x[1] is not None]:
        from mcts_rl import charts
        from mcts_rl.plots import heat_map, trees

        for option, path in pictures:
            charts.claim_picture(option, path or "")
    has_state = bool(pictures or page) or (moves, board) != (None, None)
    if watch is not None and (has_state or episodes not in (None, 1)):
        raise SettingError(
            "--watch plays one episode from the start; "
            "leave out --episodes, --moves, --board, --sgf, --heatmap and --tree"
        )
    if episodes is not None and has_state:
        raise SettingError("--episodes plays from the start; leave it out to analyse one state")
    with working(), opened(env, options) as made:
        if heatmap is not None and not rules_of(made):
            raise SettingError("only a board game has a heat map; leave out --heatmap")
        plays = (episodes, watch) != (None, None) or not (has_state or rules_of(made))
        unset = plays and watch is None and (agent, simulations, seconds) == (None, None, None)
        spec = "auto:settle=true" if unset else "auto" if agent is None else agent
        player = player_for(spec, simulations, seconds)
        if cluster is not None:
            if parse(spec).name == GTP:
                raise SettingError("a gtp: engine runs its own search; leave out --cluster")
            player.arguments["cluster"] = cluster
        if watch is not None:
            shown: Any = watching.episode_page(made, player, seed)
            returns = shown.returns[:1]
        elif plays:
            returns = play_episodes(made, player, 1 if episodes is None else episodes, seed)
        else:
            found, position, planner, view = analyse(made, player, moves, board, seed)
            if page:
                shown = explorer.tree_page(planner, found, *view)
        sees = sees_hidden(made, [player])
        remark = [] if rules_of(made) else [hidden_state_remark(sees, [spec])]

    if plays and json:
        say_json({"returns": returns, "sees_hidden": sees})
    elif plays:
        say(*(f"Episode {number}: return {total:g}" for number, total in enumerate(returns, 1)))
        if len(returns) > 1:
            say(f"Mean return: {statistics.fmean(returns):g}")
    elif json:
        say_json(
            dataclasses.asdict(found) | {"move": found._name(found.action), "sees_hidden": sees}
        )
    else:
        say(*(rendering.text(position).splitlines() if position else ()), *found._report().lines)
    if remark and not json:
        say(*remark)
    if pages:
        shown.save(watch or page or "")
    if heatmap is not None and position:
        charts.save(heat_map.draw(position, found), heatmap)
    if tree is not None:
        charts.save(trees.draw(env, found, planner), tree)


def _from_sgf(
    env: str, options: dict[str, Any], path: str, at: int | None, more: str | None
) -> tuple[dict[str, Any], str | None, str]:
    """The environment's options, the board and the moves. `--set` overrules the file's komi."""
    from mcts_rl.envs.lookup import game_of
    from mcts_rl.records.sgf_positions import recorded_position
    from mcts_rl.records.transcripts import write_moves

    stated, record = recorded_position(game_of(env).name, path, at)
    if options.get("size", stated["size"]) != stated["size"]:
        raise SettingError(f"{path} has size {stated['size']}; leave out --set size")
    moves = write_moves(game_of(env, stated), record)
    return stated | options, record.board, f"{moves} {more or ''}"


def check(
    env: shared.Env, set_: shared.Set = None, seed: shared.Seed = None, json: shared.Json = False
) -> None:
    """Say whether and how an environment can be searched."""
    from mcts_rl.arena import checking

    with working():
        found = checking.check(env, seed=seed, options=shared.env_options(set_))
    say_report(found, json)
