"""Move features with their Bradley-Terry strengths."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from mcts_rl.compile.jit import Array, inlined
from mcts_rl.errors import FileError, PriorError
from mcts_rl.files import PathLike, shipped_folder
from mcts_rl.games.game import FeatureGroup
from mcts_rl.games.rings import is_tree
from mcts_rl.games.shaped import ShapedGame
from mcts_rl.priors import bradley_terry, prior_file
from mcts_rl.priors.bradley_terry import Batch, Contests, GroupFit
from mcts_rl.priors.reading import Hooks, Reading

_STRONGEST = 1e12  # keeps every team's product finite and above zero


class Featured(Protocol):
    """Whatever supplies features: a game, or the bins of an environment's observations."""

    @property
    def name(self) -> str: ...
    @property
    def options(self) -> dict[str, Any]: ...
    @property
    def title(self) -> str: ...
    @property
    def feature_version(self) -> int: ...
    @property
    def feature_groups(self) -> Sequence[FeatureGroup]: ...


F = TypeVar("F", bound=Featured)


class LearnedGroup(NamedTuple):
    """The features of one group that training met. Any other has strength 1."""

    features: Array  # int32
    strengths: Array  # float32
    seen: Array  # uint32, how many legal moves had the feature
    played: Array  # uint32, how many of those were played


class Weights(NamedTuple):
    """Every strength in one array, for compiled code."""

    strengths: Array  # float32
    offsets: Array  # int32 [G], where each group starts


@dataclass(frozen=True, eq=False)
class PatternPrior:
    """Move probabilities for one game. `training` says how they were learned."""

    env: str
    options: dict[str, Any]
    training: dict[str, Any]
    feature_version: int = field(repr=False)
    groups: dict[str, LearnedGroup] = field(repr=False)
    observations: dict[str, Any] | None = field(default=None, repr=False)  # their bins, if no game
    source: str = field(default="the prior", repr=False)  # its name in error messages
    shapes: Array | None = field(default=None, repr=False)  # keys, as in `games.rings`
    reading: dict[str, Any] | None = field(default=None, repr=False)  # beyond the board games
    tables: dict[str, Array] = field(default_factory=dict, repr=False)  # of values
    hooks: Hooks = field(default=Hooks(), repr=False)  # a user's functions, which are not saved

    def save(self, path: PathLike) -> None:
        """Write one safetensors file, atomically."""
        header = {
            "model": "patterns",
            "env": self.env,
            "options": self.options,
            "feature_set": list(self.groups),
            "feature_version": self.feature_version,
            "training": self.training,
        }
        if self.observations is not None:
            header["observations"] = self.observations
        if self.reading is not None:
            header |= {"reading": self.reading, "tables": list(self.tables)}
        tensors = {
            f"{name}/{part}": array
            for name, group in self.groups.items()
            for part, array in group._asdict().items()
        }
        if self.shapes is not None:
            tensors["shapes"] = self.shapes
        prior_file.write(path, header, tensors | self.tables)


def all_groups(game: Featured) -> list[FeatureGroup]:
    return [*game.feature_groups, *(game.rollout_groups if isinstance(game, ShapedGame) else ())]


def with_shapes_of(prior: PatternPrior | None, game: F) -> F:
    """The game whose features are the ones that `prior` weighs."""
    if isinstance(game, ShapedGame) and prior is not None and prior.shapes is not None:
        return game.with_shapes(prior.shapes)
    return game


def from_fit(
    game: Featured,
    fits: Sequence[GroupFit],
    training: dict[str, Any],
    earlier: PatternPrior | None = None,
) -> PatternPrior:
    groups = {}
    for group, fit in zip(all_groups(game), fits, strict=True):
        if earlier is not None and (known := earlier.groups.get(group.name)):
            fit.seen[known.features] += known.seen
            fit.wins[known.features] += known.played
        met = np.flatnonzero(fit.seen).astype(np.int32)
        counts = (np.minimum(c[met], 2**32 - 1).astype(np.uint32) for c in (fit.seen, fit.wins))
        strengths = fit.strengths[met].clip(2 / _STRONGEST, _STRONGEST / 2).astype(np.float32)
        groups[group.name] = LearnedGroup(met, strengths, *counts)
    shapes = game.shapes if isinstance(game, ShapedGame) else None
    return PatternPrior(
        game.name, game.options, training, game.feature_version, groups, shapes=shapes
    )


def _load_patterns(path: PathLike) -> PatternPrior:
    return prior_file.load(path, {"patterns": from_file})


def from_file(path: PathLike, header: dict[str, Any], tensors: dict[str, Array]) -> PatternPrior:
    groups = {
        name: _checked(LearnedGroup(*(tensors[f"{name}/{p}"] for p in LearnedGroup._fields)))
        for name in header["feature_set"]
    }
    details = dict(header["options"]), dict(header["training"]), int(header["feature_version"])
    bins = dict(header["observations"]) if "observations" in header else None
    if (shapes := tensors.get("shapes")) is not None and not is_tree(shapes):
        raise ValueError("its shapes do not form a tree")
    reading = Reading(header["reading"]).details if "reading" in header else None
    tables = {name: tensors[name] for name in header.get("tables", ())}
    if not all(np.isfinite(table).all() for table in tables.values()):
        raise ValueError("a value is not finite")
    return PatternPrior(
        str(header["env"]), *details, groups, bins, str(path), shapes, reading, tables
    )


def _checked(group: LearnedGroup) -> LearnedGroup:
    if any(array.shape != (group.features.size,) for array in group):
        raise ValueError("its tensors differ in length")
    if group.features.dtype != np.int32 or (group.features < 0).any():
        raise ValueError("a feature's number is not a whole number from 0")
    if not ((group.strengths >= 1 / _STRONGEST) & (group.strengths <= _STRONGEST)).all():
        raise ValueError(f"a strength is not from {1 / _STRONGEST:g} to {_STRONGEST:g}")
    return group


def shipped_prior(game: Featured) -> PatternPrior | None:
    """The prior that comes with the package for this game, if there is one."""
    return _shipped(shipped_stem(game))


def shipped_stem(game: Featured) -> str:
    """How the names of this game's files in `models` begin."""
    if isinstance(game, ShapedGame):
        return f"{game.name}-{min(game.shipped_sizes, key=lambda size: abs(size - game.size))}"
    return "-".join([game.name, *map(str, game.options.values())])


@functools.cache
def _shipped(stem: str) -> PatternPrior | None:
    path = shipped_folder("models") / f"{stem}.safetensors"
    return _load_patterns(path) if path.is_file() else None


def resolve(prior: PathLike | PatternPrior, game: Featured) -> PatternPrior:
    """The prior that a user names for `game`: a path, `default`, or one already loaded."""
    if isinstance(prior, PatternPrior):
        loaded = prior
    elif hasattr(prior, "training"):
        raise PriorError(f"{prior.source} is a network; give a pattern prior")  # type: ignore[union-attr]
    elif prior != "default":
        loaded = _load_patterns(prior)
    elif shipped := shipped_prior(game):
        loaded = shipped
    else:
        raise PriorError(f"no prior ships for {game.title}; {prior_file.how_to_train()}")
    check_fits(loaded, game)
    return loaded


def check_fits(prior: PatternPrior, game: Featured) -> None:
    """Go's and Hex's features mean the same under any options."""
    options_fit = prior.options == game.options or isinstance(game, ShapedGame)
    if prior.env != game.name or not options_fit:
        raise prior_file.for_another_game(prior, game.title)
    sizes = {group.name: group.size for group in all_groups(with_shapes_of(prior, game))}
    feature_sets = list(sizes), list(sizes)[: getattr(game, "first_groups", None)]
    if prior.feature_version != game.feature_version or list(prior.groups) not in feature_sets:
        raise PriorError(
            f"{prior.source} uses another feature set (version {prior.feature_version}) than "
            f"{game.title} has here (version {game.feature_version}); upgrade mcts-rl or retrain"
        )
    for name, group in prior.groups.items():
        if (group.features >= sizes[name]).any():
            raise prior_file.damaged(prior.source, f"{name} has a feature past {sizes[name]}")


def weights_of(prior: PatternPrior | None, groups: Sequence[FeatureGroup]) -> Weights:
    """Lay out some of a prior's groups. Without a prior, every move has strength 1."""
    if prior is None:
        return Weights(np.ones(0, np.float32), np.zeros(0, np.int32))
    offsets = np.cumsum([0, *(group.size for group in groups)], dtype=np.int32)
    strengths = np.ones(offsets[-1], np.float32)
    for offset, group in zip(offsets, groups, strict=False):
        if learned := prior.groups.get(group.name):
            strengths[offset + learned.features] = learned.strengths
    return Weights(strengths, offsets[:-1])


@inlined
def team_strength(weights: Weights, team: Array) -> float:
    strength = 1.0
    for group in range(len(weights.offsets)):
        strength *= weights.strengths[np.uint32(weights.offsets[group] + team[group])]
    return strength


def fit_groups(
    groups: Sequence[FeatureGroup],
    examples: Iterable[Batch],
    earlier: PatternPrior | None = None,
    sweeps: int = 200,
) -> list[GroupFit]:
    sizes = [group.size for group in groups]
    if not (stored := [Contests(*batch[:3], sizes, batch.shares) for batch in examples]):
        raise FileError(
            "nobody had a choice of move in these games; a prior learns only from positions that "
            "have several legal moves"
        )
    strengths, offsets = weights_of(earlier, groups)
    return bradley_terry.fit(
        stored, sizes, sweeps=sweeps, earlier=np.split(strengths, offsets[1:]) if earlier else ()
    )
