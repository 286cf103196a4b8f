import pytest
import torch
from torch import nn

from causal_abstractions.representation.networks import default_decoder, default_encoder, mlp
from causal_abstractions.representation.training import AdamW, resolve_device, seeded, train


def test_adamw_takes_the_same_steps_as_torch():
    with seeded(0):
        ours, theirs, x = mlp([3, 4, 1]), mlp([3, 4, 1]), torch.randn(8, 3)
    theirs.load_state_dict(ours.state_dict())
    optimiser = AdamW(ours.parameters(), 0.01, weight_decay=0.1)
    reference = torch.optim.AdamW(theirs.parameters(), 0.01, weight_decay=0.1)
    for _ in range(20):
        optimiser.step(ours(x).square().mean())
        reference.zero_grad()
        theirs(x).square().mean().backward()
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_each_epoch_visits_the_given_rows_once_in_even_batches():
    layer, batches, epochs = nn.Linear(1, 1), [], []

    def loss(rows):
        batches.append(rows)
        return layer.weight.sum()

    rows = torch.arange(100, 229)
    train(
        layer,
        loss,
        rows,
        generator=torch.Generator(),
        learning_rate=0.1,
        epochs=2,
        batch_size=128,
        on_epoch=epochs.append,
    )
    assert [len(batch) for batch in batches] == [65, 64, 65, 64]
    assert torch.equal(torch.cat(batches[:2]).sort().values, rows)
    assert epochs == [0, 1] and not layer.training


@pytest.mark.parametrize(("patience", "epochs"), [(2, 30), (None, 100)])
def test_a_flat_loss_stops_training_unless_patience_is_none(patience, epochs):
    layer = nn.Linear(1, 1)
    settings = dict(generator=torch.Generator(), learning_rate=0.1, epochs=100, patience=patience)
    assert train(layer, lambda rows: 0 * layer.weight.sum(), 5, **settings).epochs[-1] == epochs


def test_an_unknown_device_is_named():
    with pytest.raises(ValueError, match="'gpu' is not a torch device"):
        resolve_device("gpu")


@pytest.mark.parametrize(
    ("structure", "shape"),
    [("image", shape) for shape in [(1, 1, 1), (3, 2, 9), (1, 7, 8), (4, 33, 17), (1, 1, 40)]]
    + [("sequence", (1, 1)), ("sequence", (37, 2)), ("set", (1, 3)), ("vector", (1,))],
)
def test_decoders_return_the_exact_shape(structure, shape):
    network = nn.Sequential(default_encoder(shape, structure, 2), default_decoder(shape, structure, 2))
    assert network(torch.zeros(3, *shape)).shape == (3, *shape)


def test_draws_make_an_epoch_of_full_batches_whatever_the_gradient_mode():
    layer, batches = nn.Linear(1, 1), []

    def loss(rows):
        batches.append(rows)
        return layer.weight.sum()

    before = layer.weight.item()
    settings = dict(generator=torch.Generator(), learning_rate=0.1, epochs=2, batch_size=20, draws=3)
    with torch.no_grad():
        train(layer, loss, torch.tensor([5, 6, 7]), **settings)
    assert [len(batch) for batch in batches] == [20] * 6
    assert set(torch.cat(batches).tolist()) == {5, 6, 7}
    assert layer.weight.item() == pytest.approx(before - 0.6, abs=1e-4)
