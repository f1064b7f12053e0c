import copy

import pytest
from study_corpora import class_folders, medleydb

from muda2.deformers import Gain
from muda2.errors import ParameterError
from muda2.study import build_model, read_corpus, run_study

torch = pytest.importorskip("torch")
nn = torch.nn


@pytest.fixture(scope="module")
def tones(tmp_path_factory):
    return read_corpus(class_folders(tmp_path_factory.mktemp("tones")), "folders")


def held_out(study, metric):
    return study.scores.query("test == 'held-out' and metric == @metric").groupby("recipe").score


@pytest.mark.parametrize(
    ("name", "n_classes", "shape", "count"),
    [
        ("timbre-single", 11, (96, 128), 78_667),
        ("timbre-multi", 11, (96, 128), 742_315),
        ("mcfee2015", 15, (216, 44), 1_735_887),
    ],
)
def test_published_parameter_counts(name, n_classes, shape, count):
    network = build_model(name, n_classes=n_classes)
    assert sum(parameter.numel() for parameter in network.parameters()) == count
    assert network(torch.zeros(2, 1, *shape)).shape == (2, n_classes)


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("training", [False, True])
def test_pooled_filters_equal_the_plain_layers(training, monkeypatch):
    from muda2.study import networks

    monkeypatch.setattr(networks, "STATISTICS_STRIDE", (1, 1))
    torch.manual_seed(0)
    fast = networks.PooledFilters(6, (10, 3), (12, 8)).train(training)
    nn.init.normal_(fast.norm.weight)  # Where it is negative, the peak is the least response.
    nn.init.normal_(fast.norm.running_mean)
    patches, weights = torch.randn(8, 24, 32), [fast.conv.weight, fast.norm.weight]
    maps = nn.functional.conv2d(patches[:, None], fast.conv.weight, fast.conv.bias, padding="same")
    norm = copy.deepcopy(fast.norm)
    norm.weight = fast.norm.weight
    outputs = nn.MaxPool2d((12, 8))(nn.ELU()(norm(maps))), fast(patches)
    plain, ours = ([y, *torch.autograd.grad(y.square().mean(), weights)] for y in outputs)
    torch.testing.assert_close(ours, plain, rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize("name", ["timbre-single", "timbre-multi"])
def test_timbre_networks_learn_tones(name, tones, tmp_path):
    study = run_study(tones, name, [], tmp_path, width=0.06, updates=50, splits=1, workers=0)
    assert held_out(study, "micro_f1").last()["none"] == 1


def test_mcfee2015_learns_when_each_tone_plays(tmp_path):
    corpus = read_corpus(medleydb(tmp_path / "corpus"), "medleydb")
    study = run_study(corpus, "mcfee2015", [], tmp_path, width=0.2, updates=40, splits=1, workers=0)
    assert held_out(study, "ranking_precision").first()["none"] > 0.95
    assert held_out(study, "ranking_precision").first()["chance"] < 0.8


def test_a_users_module_gets_equal_updates_and_is_left_alone(tones, tmp_path):
    module, modes = nn.Sequential(nn.AvgPool2d((1, 128)), nn.Flatten(), nn.Linear(96, 3)), []
    module.register_forward_hook(lambda layer, *_: modes.append(layer.training))
    before = module[2].weight.clone()
    settings = {"updates": 30, "splits": 1, "workers": 0}
    study = run_study(tones, module, Gain([-3, -6]), tmp_path, **settings)
    assert held_out(study, "micro_f1").last()[["none", "Gain"]].tolist() == [1, 1]
    assert sum(modes) == 2 * 30
    assert torch.equal(module[2].weight, before)
    run_study(tones, module, Gain([-3, -6]), tmp_path, **settings)
    assert sum(modes) == 2 * 30
    with pytest.raises(ParameterError, match="one logit for each class"):
        run_study(tones, module.append(nn.Linear(3, 4)), [], tmp_path, **settings)
