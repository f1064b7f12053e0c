import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from signals import annotation, pack, sine, tones, write

import muda2
from muda2.deformers import ColoredNoise, PitchShift, TimeStretch
from muda2.training import AugmentedDataset, collate

torch = pytest.importorskip("torch")
DataLoader = torch.utils.data.DataLoader

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
RECIPE = [PitchShift(muda2.Uniform(-2, 2)), TimeStretch(muda2.Uniform(0.8, 1.25)), ColoredNoise()]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return [write(tmp_path_factory.mktemp("corpus"), "tones", tones())[1]] * 4


def epochs(dataset, **options):
    """The audio of two passes, and their chords."""
    loader, batches = DataLoader(dataset, batch_size=2, collate_fn=collate, **options), []
    for epoch in range(2):
        dataset.set_epoch(epoch)
        batches += loader
    chords = [list(jam.annotations[2].data) for batch in batches for jam in batch["jams"]]
    return np.concatenate([batch["audio"] for batch in batches]), chords


@pytest.mark.parametrize(
    ("start", "persistent"), [("fork", False), ("fork", True), ("spawn", True)]
)
def test_seeded_batches_are_equal_for_any_workers_and_differ_by_epoch(corpus, start, persistent):
    dataset = AugmentedDataset(corpus, RECIPE, seed=0, duration=1)
    audio, chords = epochs(dataset)
    by_workers = epochs(
        dataset, num_workers=2, multiprocessing_context=start, persistent_workers=persistent
    )
    assert np.array_equal(by_workers[0], audio) and by_workers[1] == chords
    assert len(np.unique(audio, axis=0)) == 8


def test_unseeded_workers_never_repeat_a_draw(corpus):
    dataset = AugmentedDataset(corpus, RECIPE, duration=1)
    audio = np.concatenate([epochs(dataset, num_workers=2)[0] for _ in range(2)])
    assert len(np.unique(audio, axis=0)) == 16


def output_of(*arguments):
    run = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run


def test_a_second_pass_warns_from_workers(corpus):
    code = """if True:
        import sys, torch, muda2
        dataset = muda2.training.AugmentedDataset(sys.argv[1:], None, seed=0, transform=bool)
        for _ in range(2):
            print("a pass", file=sys.stderr, flush=True)
            list(torch.utils.data.DataLoader(dataset, num_workers=2))
    """
    _, first, second = output_of("-c", code, *corpus).stderr.split("a pass\n")
    assert "set_epoch" not in first and "set_epoch" in second


def test_the_data_loader_example(tmp_path):
    for name in "abcd":
        write(tmp_path, name, pack(sine(440, 3), annotation("note_midi", [(0, 3, 69)])))
    lines = output_of(EXAMPLES / "data_loader.py", tmp_path).stdout.splitlines()
    assert len(lines) == 2
    assert all("audio (4, 32000), notes (4, 200, 128)" in line for line in lines)


def test_all_keys_teaches_the_chord_example_the_keys_that_it_lacks():
    table = output_of(EXAMPLES / "chords_in_all_keys.py", "--epochs", 15).stdout.splitlines()
    plain, augmented = ([float(c.strip(" %")) for c in row.split("|")[2:5]] for row in table[2:])
    assert plain[0] > 80 and plain[1] < 40
    assert min(augmented) > 75
