import choix
import numpy as np
import pytest

from mcts_rl.priors.bradley_terry import Contests, fit


def contests(log_strengths, count, generator):
    """Contests of 2 to 6 random teams, each won with the model's probability."""
    counts = generator.integers(2, 7, count)
    teams = np.stack([generator.integers(len(g), size=counts.sum()) for g in log_strengths], axis=1)
    luck = sum(g[teams[:, i]] for i, g in enumerate(log_strengths)) + generator.gumbel(
        size=len(teams)
    )
    starts = np.cumsum(counts) - counts
    winners = starts + [luck[s : s + n].argmax() for s, n in zip(starts, counts, strict=True)]
    return teams, counts, winners


def test_one_feature_teams_agree_with_choix():
    generator, size = np.random.default_rng(0), 8
    truth = generator.normal(size=size)
    lineups = np.array([generator.permutation(size)[:3] for _ in range(300)])
    ranks = (truth[lineups] + generator.gumbel(size=lineups.shape)).argmax(axis=1)
    batch = Contests(lineups.reshape(-1, 1), np.full(300, 3), 3 * np.arange(300) + ranks, [size])
    ours = np.log(fit([batch], [size], tolerance=0, sweeps=3000)[0].strengths)

    # Our prior is one win and one loss against an extra item of strength 1.
    data = [(row[rank], np.delete(row, rank)) for row, rank in zip(lineups, ranks, strict=True)]
    data += [pair for item in range(size) for pair in ((item, [size]), (size, [item]))]
    theirs = choix.ilsr_top1(size + 1, data, tol=1e-10, max_iter=1000)
    assert ours == pytest.approx(theirs[:size] - theirs[size], abs=1e-3)


def test_known_strengths_are_recovered_from_teams():
    generator, sizes = np.random.default_rng(1), [4, 12, 300]
    truth = [generator.normal(size=size) for size in sizes]
    batches = [Contests(*contests(truth, 30_000, generator), sizes) for _ in range(3)]
    for real, group, slack in zip(truth, fit(batches, sizes), (0.03, 0.05, 0.15), strict=True):
        assert np.std(np.log(group.strengths) - real) < slack


def test_the_prior_tames_features_that_always_or_never_win():
    batch = Contests(np.array([[0], [1]]), np.array([2]), np.array([0]), [3])
    won, lost, unseen = fit([batch], [3], tolerance=1e-9)[0].strengths
    assert 1 < won < 3
    assert (won * lost, unseen) == pytest.approx((1, 1), abs=1e-2)
