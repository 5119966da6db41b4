from tests.wildspeed.movement.plain_walk import plain_track
from wildspeed.movement import Inactive, StepLaw, Walk, Weights, compare, fit_walk, simulate


def test_diffusion_is_farthest_from_an_animal_with_a_den():
    table = compare(fit_walk(plain_track([(3, 1.5, 2)], 3_000, headings="sectors")), runs=4).table()
    assert len(table) == 8
    assert (table.diffusion > table.full).all()
    assert "diffusion" not in set(table.closest)


def test_a_model_that_cannot_be_fitted_is_left_out_with_its_reason():
    comparison = compare(fit_walk(plain_track([(3, 1.5, 2)], 50)), runs=2)
    assert "too few moves" in comparison.left_out["inhomogeneous"]
    assert comparison.table().inhomogeneous.isna().all()
    assert comparison.plot().axes[0].get_legend_handles_labels()[1] == ["Full", "Diffusion", "Real"]


def test_the_same_seed_gives_the_same_verdicts():
    quiet = Inactive(range(12), [Weights(0, 8, 1)], StepLaw(2, 0.7))
    fit = fit_walk(simulate(Walk([Weights(2, 1, 1)], inactive=quiet), steps=400)[0])
    assert compare(fit, 2, seed=3).rows() == compare(fit, 2, seed=3).rows()
