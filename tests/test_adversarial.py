"""The adversarial trainers: the model's structure, what they learn, and what they refuse."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.decomposition import PCA

import causal_abstractions as ca
from causal_abstractions.ncm.adversarial import Critic, Keeper
from causal_abstractions.representation.training import seeded

# Far fewer steps than the paper's, at higher rates.
QUICK = ca.WGAN(epochs=700, steps=1, batch_size=256, learning_rate=2e-3, critic_rate=4e-3, clip=0.1, averaged=0.5)
SMALL = ca.WGANGP(epochs=3, batch_size=32, width=8, critic_width=8)
BRIEF = [ca.WGAN(epochs=1), SMALL, ca.WGAN(epochs=1).as_printed(), SMALL.as_printed()]
MIXED = "I -> C -> Y; I -> Y; X -> Y; I <-> X; X <-> C; K"


def mixed_data(n=200):
    rng = np.random.default_rng(0)
    return {
        "I": rng.normal(size=(n, 6)),
        "C": pd.DataFrame(
            {"count": rng.poisson(20, n), "kind": rng.choice(list("abc"), n), "flag": rng.random(n) < 0.5}
        ),
        "X": rng.choice(["no", "yes"], n),
        "Y": rng.exponential(size=n) * 1e6,
        "K": np.ones(n, int),
    }


def fit_mixed(trainer, seed=0):
    return ca.RNCM(MIXED, abstractions={"I": PCA(3)}, trainer=trainer, random_state=seed).fit(mixed_data())


@pytest.mark.parametrize("trainer", BRIEF)
def test_every_kind_is_sampled_within_its_domain(trainer):
    data, model = mixed_data(), fit_mixed(trainer)
    drawn = model.sample(100)
    assert drawn["I"].shape == (100, 6)
    for name in "XYK":
        assert set(drawn[name]) <= set(data[name])
    for column in data["C"]:
        assert set(drawn["C"][column]) <= set(data["C"][column])


def test_an_indexed_root_takes_only_training_values():
    model = fit_mixed(replace(SMALL, index_rows=20))
    drawn, real = (model.transform({"I": each["I"]})["I"] for each in (model.sample(300, "I"), mixed_data()))
    assert abs(drawn[:, None] - real).max(2).min(1).max() < 1e-6
    assert 1 < len(np.unique(drawn.round(4), axis=0)) <= 20


@pytest.mark.parametrize("trainer", BRIEF[:2])
def test_a_seed_fixes_the_fit_and_global_state_is_untouched(trainer, tmp_path):
    state = torch.get_rng_state()
    with torch.no_grad():
        first = fit_mixed(trainer)
    first.save(tmp_path / "model")
    same, loaded, other = fit_mixed(trainer), ca.load(tmp_path / "model"), fit_mixed(trainer, seed=1)
    drawn = [model.sample(50, "Y", random_state=0)["Y"].tolist() for model in (first, same, loaded, other)]
    assert drawn[0] == drawn[1] == drawn[2] != drawn[3]
    assert torch.equal(state, torch.get_rng_state())


def test_only_the_diagram_links_nodes_whatever_the_weights():
    """X and Y each share noise with Z and none with each other, and W comes before them all."""
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 4)), columns=list("WXZY"))
    model = ca.RNCM("W -> Z; X <-> Z; Z <-> Y", trainer=ca.WGAN(epochs=1, shared_noise=2), random_state=0).fit(data)
    linked = pd.DataFrame(model.sample(20_000)).corr().abs()
    assert max(linked.X.Y, linked.W.X, linked.W.Y) < 0.03 < min(linked.X.Z, linked.Y.Z, linked.W.Z)


def test_a_continuous_effect_is_learned_and_continuous_evidence_is_weighed():
    z, noise, error = np.random.default_rng(0).normal(size=(3, 4000))
    x = (z + noise > 0).astype(int)
    data = {"Z": z, "X": x, "Y": 2 * x + z + 0.5 * error}
    model = ca.RNCM("Z -> X -> Y; Z -> Y", trainer=QUICK, random_state=0).fit(data)
    effect = model.estimate("E[Y | do(X=1)] - E[Y | do(X=0)]")
    assert effect.method == "model" and np.isnan(effect.low)
    assert effect.value == pytest.approx(2, abs=0.4) and effect.naive > 2.7
    conditional = model.estimate("E[Y | do(X=1), Z]", at={"Z": [-1.0, 1.0]}).value
    assert conditional == pytest.approx([1, 3], abs=0.45)
    assert model.estimate("P(X=1 | Z)", at={"Z": [-1.0, 1.0]}).value == pytest.approx([0.16, 0.84], abs=0.12)


def test_an_experiment_teaches_what_observation_cannot():
    scm = ca.FiniteSCM(
        noise={"U": {0: 0.5, 1: 0.5}} | {name: {0: 0.9, 1: 0.1} for name in ("NX", "NY")},
        domains={"X": [0, 1], "Y": [0, 1]},
        mechanisms={"X": lambda U, NX: U ^ NX, "Y": lambda X, U, NY: (X & U) ^ NY},
    )
    trial = {"X": 1}, scm.do({"X": 1}).sample(4000, random_state=1)
    model = ca.RNCM(scm.diagram, trainer=QUICK, random_state=0).fit(scm.sample(4000, random_state=0), [trial])
    for query in "P(Y=1 | do(X=1))", "P(Y=1 | X=1)":  # 0.5 and 0.82
        assert model.estimate(query).value == pytest.approx(scm.evaluate(query), abs=0.1)


def test_the_supervised_updates_fit_conditional_probabilities():
    rng = np.random.default_rng(0)
    x = rng.integers(3, size=5000)
    data = {"X": x, "Y": (rng.random(5000) < np.array([0.1, 0.8, 0.4])[x]).astype(int)}
    model = ca.RNCM("X -> Y", trainer=replace(SMALL, epochs=80, batch_size=256, supervised_rate=0.02), random_state=0)
    result = model.fit(data).estimate("P(Y=1 | do(X))", at={"X": [0, 1, 2]})
    assert result.value == pytest.approx([0.1, 0.8, 0.4], abs=0.05)
    assert not any("supervised" in caveat for caveat in result.caveats)


def test_the_critic_keeps_its_constraint():
    generator = torch.Generator().manual_seed(0)
    real, fake = torch.randn(2, 64, 3, generator=generator)
    with seeded(0):
        clipped, normed = Critic(3, ca.WGAN(), generator), Critic(3, SMALL, generator)
    for critic in [clipped, normed] * 10:
        critic.update(real, fake)
    for layer in clipped.network[::3]:
        assert layer.weight.abs().max() <= 0.01
    for layer in normed.network[::2]:
        assert torch.linalg.matrix_norm(layer.weight, 2).item() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(("target", "kept"), [(3.5, 3.5), (1, 1)])
def test_weights_are_averaged_unless_earlier_ones_were_clearly_better(target, kept):
    layer = torch.nn.Linear(1, 1, bias=False)
    keeper = Keeper(layer, lambda: (layer.weight - target).abs().sum())
    for epoch in range(1, 5):
        layer.weight.data.fill_(epoch)
        keeper.see(epoch - 2)
    keeper.settle()
    assert layer.weight.item() == kept


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epochs": 0}, "epochs"),
        ({"width": 2.5}, "width"),
        ({"learning_rate": float("nan")}, "learning_rate"),
        ({"penalty": -1}, "penalty"),
        ({"batch_size": "all"}, "batch_size"),
        ({"held_out": 0.9}, "held_out"),
        ({"clip": 0}, "Lipschitz"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        ca.WGAN(**settings)


def test_a_bad_trainer_and_a_failed_fit_raise():
    with pytest.raises(ValueError, match="wgan-gp"):
        fit_mixed("wgangp")
    with pytest.raises(TypeError, match="settings such as"):
        fit_mixed(ca.WGAN)
    with pytest.raises(FloatingPointError):
        fit_mixed(replace(SMALL, learning_rate=1e30))


def test_a_counterfactual_through_the_front_door_shares_the_noise_between_worlds():
    scm = ca.FiniteSCM(
        noise={"U": {0: 0.5, 1: 0.5}} | {name: {0: 0.8, 1: 0.2} for name in ("NX", "NM", "NY")},
        domains={name: [0, 1] for name in "XMY"},
        mechanisms={"X": lambda U, NX: U ^ NX, "M": lambda X, NM: X ^ NM, "Y": lambda M, U, NY: (M | U) ^ NY},
    )
    trainer = replace(QUICK, epochs=1000, batch_size=512)
    model = ca.RNCM(scm.diagram, trainer=trainer, random_state=0).fit(scm.sample(20_000, random_state=0))
    queries = "E[Y[X=0] | X=1]", "E[Y | do(X=0)]", "E[Y | X=0]"  # 0.70, 0.56 and 0.42
    values = [model.estimate(query).value for query in queries]
    assert values == pytest.approx([scm.evaluate(query) for query in queries], abs=0.07)
