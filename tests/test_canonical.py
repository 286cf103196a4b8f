"""Canonical forms against connected components found by brute force, and the data that `Canonical` takes."""

import math
from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from causal_abstractions import Canonical, Crop, Custom, Flip, Permute, Rotate, Shift, Window, compose
from causal_abstractions.invariances.canonical_form import canonical_form

TURNS = Rotate(quarter_turns=True)
OVERRULE = Custom(lambda c, phi: (*c[: phi - 2], c[phi - 1], *c[phi - 1 :]), phi=[2, 3, 4])
COMPLEMENT = Custom(lambda batch, phi: 1 - batch, phi=[None], batched=True)


def blocks(codes):
    found = {}
    for row, code in enumerate(np.asarray(codes)):
        found.setdefault(code.tobytes(), set()).add(row)
    return set(map(frozenset, found.values()))


def assert_exact(invariances, shape, levels):
    domain = torch.tensor(list(product(range(levels), repeat=math.prod(shape)))).reshape(-1, *shape)
    powers = levels ** torch.arange(math.prod(shape)).flip(0)
    graph = nx.empty_graph(len(domain))
    for moved in compose(invariances).generators(domain):
        graph.add_edges_from(enumerate((moved.flatten(1) @ powers).tolist()))
    forms = canonical_form(domain, invariances)
    assert blocks(forms) == set(map(frozenset, nx.connected_components(graph)))
    assert torch.equal(canonical_form(forms, invariances), forms)
    assert torch.equal(canonical_form(domain[5::7], invariances), forms[5::7])


@pytest.mark.parametrize(
    ("invariances", "shape", "levels"),
    [
        ([], (3,), 2),
        ([Permute()], (5,), 3),
        ([Permute(among=[0, 2]), Permute(among=[2, 4])], (5,), 3),
        ([Permute(among=[0, 2]), Shift("wrap")], (6,), 3),
        ([Permute(among=[0, 3]), Shift("wrap")], (6,), 3),
        ([Shift("wrap")], (1,), 7),
        ([Shift("wrap")], (12,), 2),
        ([Shift("wrap", 1)], (6,), 3),
        ([Shift("wrap")], (4, 3), 2),
        ([Permute(axis=1)], (3, 2), 3),
        ([Permute(axis=1), Permute(axis=2)], (3, 4), 2),
        ([Shift("wrap"), Permute(axis=2)], (4, 3), 2),
        ([Window(2)], (4,), 3),
        ([Window(3), Window(3, start=1)], (5,), 3),
        ([Window(4), Permute(among=[1, 2]), Permute(among=[3, 5])], (6,), 3),
        ([Window(2), Permute(axis=2)], (3, 3), 2),
        ([Flip()], (1, 2, 3), 3),
        ([Flip(), Flip("vertical")], (2, 2, 3), 2),
        ([TURNS], (1, 3, 3), 2),
        ([TURNS, Flip(), Permute(axis=1)], (3, 2, 2), 2),
        ([TURNS, Permute(axis=2)], (1, 3, 3), 2),
        ([Flip(), Permute(axis=3, among=[0, 1])], (1, 2, 5), 2),
        ([OVERRULE], (4,), 3),
        ([COMPLEMENT, Shift("wrap")], (8,), 2),
        ([COMPLEMENT, Window(3)], (5,), 2),
        ([COMPLEMENT, Flip()], (1, 2, 3), 2),
    ],
)
def test_forms_are_equal_exactly_within_components(invariances, shape, levels):
    assert_exact(invariances, shape, levels)


@pytest.mark.parametrize("seed", range(25))
def test_random_groups(seed):
    rng = np.random.default_rng(seed)
    shape = [(9,), (4, 2), (3, 3), (2, 4)][seed % 4]
    invariances = [Shift("wrap")] * rng.integers(2)
    for axis in rng.integers(len(shape), size=rng.integers(1, 4)):
        invariances.append(Permute(axis + 1, rng.choice(shape[axis], 2, replace=False)))
    assert_exact(invariances, shape, 2)


def test_huge_groups_are_never_listed():
    batch = torch.rand(20, 2000, generator=torch.Generator().manual_seed(0))
    assert torch.equal(canonical_form(batch, [Permute(among=[0, 1]), Shift("wrap")]), batch.sort().values)
    assert torch.equal(canonical_form(batch, Shift("wrap"))[:, 0], batch.amin(1))


def test_many_rows_of_a_custom_map_are_split_up():
    batch = torch.randn(12_000, 2, generator=torch.Generator().manual_seed(0))
    negate = Custom(lambda batch, phi: -batch, phi=[None], batched=True)
    assert torch.equal(canonical_form(batch, negate), -batch * batch[:, :1].sign())


def test_the_sign_of_zero_does_not_split_a_block():
    assert len(blocks(Canonical(Permute()).fit_transform(np.array([[0.0, -0.0], [-0.0, 0.0], [0.0, 0.0]])))) == 1


@pytest.mark.parametrize("container", [np.array, pd.DataFrame, list])
def test_close_numbers_stay_apart(container):
    values = [[1_700_000_000.5, 0.1], [1_700_000_001.5, 0.1], [0.1, 1_700_000_000.5]]
    assert Canonical(Permute()).fit_transform(container(values)).tolist() == np.sort(values).tolist()


VOTES = pd.DataFrame(np.random.default_rng(0).integers(2, size=(200, 3)), columns=["a", "b", "c"])
WORDS = VOTES.map("AB".__getitem__)


@pytest.mark.parametrize(
    "table",
    [
        VOTES,
        VOTES.to_numpy(),
        torch.tensor(VOTES.to_numpy()),
        VOTES.astype({"a": bool, "b": float, "c": "Int64"}),
        VOTES.astype("category"),
        VOTES.astype({"a": "category"}),
        WORDS,
        WORDS.to_numpy(str),
        list(map(tuple, WORDS.to_numpy())),
        WORDS.astype({"a": pd.CategoricalDtype(["B", "A"]), "b": "category", "c": "string"}),
    ],
)
def test_every_spelling_of_the_votes_gives_the_sums(table):
    codes = Canonical([Permute()]).fit_transform(table)
    assert codes.shape == (200, 3)
    assert blocks(codes) == blocks(VOTES.to_numpy().sum(1))


def test_later_rows_use_the_stored_encoding():
    original = WORDS.copy()
    sorter = clone(Canonical([Permute(among=[0, 1])])).fit(WORDS)
    rows = WORDS.query("a == b == c == 'B'").index[:1].append(WORDS.index[:3])
    np.testing.assert_array_equal(sorter.transform(WORDS.loc[rows[:1]]), sorter.transform(WORDS)[rows[:1]])
    np.testing.assert_array_equal(sorter.transform(WORDS.loc[rows, ["c", "b", "a"]]), sorter.transform(WORDS)[rows])
    restored = sorter.inverse_transform(sorter.transform(WORDS))
    assert restored.to_numpy().tolist() == [[*sorted([a, b]), c] for a, b, c in WORDS.to_numpy()]
    pd.testing.assert_frame_equal(WORDS, original)
    with pytest.raises(ValueError, match="'C'"):
        sorter.transform(WORDS.replace("B", "C"))
    with pytest.raises(NotFittedError):
        clone(sorter).transform(WORDS)


def test_custom_maps_see_the_users_labels():
    concede = Custom(lambda c, phi: ("A", "A", "B") if c == ("A", "A", "A") else c, phi=[None])
    assert blocks(Canonical([Permute(), concede]).fit_transform(WORDS)) == blocks(VOTES.sum(axis=1).clip(lower=1))
    toggle = Custom(lambda c, phi: (c[0] ^ 1, *c[1:]), phi=[None])
    assert blocks(Canonical(toggle).fit_transform(VOTES.assign(c=WORDS.c))) == blocks(VOTES[["b", "c"]])
    employees = pd.DataFrame(product("AB", repeat=4))
    assert blocks(Canonical(OVERRULE).fit_transform(employees)) == blocks(employees[3] == "A")


def test_sets_of_rows_with_text():
    sets = [[("cat", 2), ("dog", 1)], [("dog", 1), ("cat", 2)], [("cat", 1), ("dog", 2)]]
    sorter = Canonical(Permute(axis=1)).fit(sets)
    assert blocks(sorter.transform(sets)) == {frozenset({0, 1}), frozenset({2})}
    assert sorter.inverse_transform(sorter.transform(sets))[1].tolist() == [["cat", 2], ["dog", 1]]


def test_images_in_any_container():
    pixels = np.random.default_rng(0).integers(256, size=(5, 6, 6, 3), dtype=np.uint8)
    moved = np.rot90(pixels, axes=(1, 2))[:, ::-1]
    codes = Canonical([Flip(), TURNS]).fit_transform(pixels)
    assert codes.shape == (5, 108) and len(blocks(codes)) == 5
    for images in (moved, moved.transpose(0, 3, 1, 2), [Image.fromarray(image) for image in moved]):
        np.testing.assert_array_equal(Canonical([Flip(), TURNS]).fit_transform(images), codes)


@pytest.mark.parametrize("n", [5, 20, 100, 3000])
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.choice(4, (n, 6), p=[0.6, 0.37, 0.029, 0.001]),
        lambda rng, n: rng.integers(6, size=(n, 3)),
        lambda rng, n: rng.normal([0, 50, -3], size=(n, 3)),
        lambda rng, n: rng.poisson(2, (n, 4)),
        lambda rng, n: rng.random((n, 3)) < [0.5, 0.0001, 0.9],
        lambda rng, n: np.stack([rng.integers(2, size=n), rng.choice(3, n, p=[0.5, 0.48, 0.02])], axis=1),
    ],
)
def test_one_domain_is_accepted(draw, n):
    for seed in range(5):
        values = draw(np.random.default_rng(seed), n)
        np.testing.assert_array_equal(Canonical(Permute()).fit_transform(values), np.sort(values))


@pytest.mark.parametrize(
    "table",
    [
        VOTES.assign(c=np.arange(200) % 3),
        VOTES.assign(c=VOTES.c + 1),
        VOTES.assign(c=np.linspace(18, 90, 200)),
        VOTES.assign(c=WORDS.c),
        WORDS.assign(c=WORDS.c.str.lower()),
        WORDS.assign(c=WORDS.c.str.lower()).astype("category"),
        pd.DataFrame({"a": [0, 1, 0, 1], "b": [5, 6, 7, 5]}).sample(40, replace=True, random_state=0),
        pd.DataFrame({"a": pd.Categorical(list("xyxy")), "b": pd.Categorical(list("uvvu"))}),
    ],
)
def test_different_domains_are_refused(table):
    with pytest.raises(ValueError, match="domains differ"):
        Canonical(Permute()).fit(table)


def test_a_declared_domain_is_believed():
    table = VOTES.assign(c=np.arange(200) % 3).astype(pd.CategoricalDtype([0, 1, 2]))
    assert blocks(Canonical(Permute()).fit_transform(table)) == blocks(np.sort(table.to_numpy(int)))


@pytest.mark.parametrize(
    ("invariances", "values", "message"),
    [
        (Crop(), np.zeros((3, 8, 8)), "Contrastive"),
        (Rotate(), np.zeros((3, 8, 8)), "quarter_turns=True"),
        (lambda batch: batch, VOTES, "phi="),
        (Shift("pad"), VOTES, r'Shift\("wrap"\)'),
        ([Shift("pad"), COMPLEMENT], VOTES, r'Shift\("wrap"\)'),
        ([Window(2), Permute()], VOTES, "all values would be merged"),
        (Permute(), np.zeros((3, 4, 2)), "axis=1"),
        (Flip(), VOTES, "needs images"),
        (Permute(), VOTES.assign(b=np.nan), "'b' has 200 missing"),
        (Permute(), np.zeros((0, 3)), "empty"),
        (Permute(), np.array([[2**53, 0], [2**53 + 1, 0]]), "as text"),
        ([Permute(axis=1), Permute(axis=2)], np.zeros((1, 8, 8)), "5,040"),
        (Custom(lambda c, phi: (c[0] + 1,), phi=[0]), np.zeros((9, 1)), "reaches over"),
        ([Permute(), COMPLEMENT], np.arange(40.0).reshape(2, 20), "reaches over"),
        (Custom(lambda c, phi: (phi,) if c == (0,) else c, phi=[1, 2]), np.zeros((1, 1)), "never meet again"),
        (Custom(lambda c, phi: ("C", *c[1:]), phi=[0]), WORDS, "outside the domain"),
    ],
)
def test_refusals(invariances, values, message):
    with pytest.raises(ValueError, match=message):
        Canonical(invariances).fit_transform(values)
