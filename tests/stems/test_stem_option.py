"""The layout option ``stem=NAME`` gives a file's labels to a stem."""

import pytest
import song_trees as trees

import muda2
from muda2.errors import ParameterError


@pytest.mark.parametrize(
    ("layout", "stem", "time"),
    [
        ("onsets:stem=drums", "drums", 500),
        ("onsets: STEM = Drum Set ,unit=ms", "Drum Set", 0.5),
        ("onset:time:unit=ms,stem=a%2Cb%3A", "a,b:", 0.5),
        ("onset:time:stem=midi:unit=cs", "midi", 5),
    ],
)
def test_text_labels_take_the_stem_and_are_written_back(tmp_path, layout, stem, time):
    (tmp_path / "a.txt").write_text("500\n")
    jam = muda2.import_labels(tmp_path / "a.txt", layout)
    (onsets,) = jam.annotations
    assert (onsets.sandbox.muda["stem"], onsets.data[0].time) == (stem, time)
    assert float(muda2.export_labels(jam, "same")[".txt"]) == 500


def test_midi_labels_take_the_stem_and_exports_name_it(tmp_path):
    trees.one_note(tmp_path / "a.mid", 60)
    jam = muda2.import_labels(tmp_path / "a.mid", "midi:pedal=off,stem=../fx 2")
    assert jam.annotations[0].sandbox.muda["stem"] == "../fx 2"
    exported = [name for kind in ("same", "midi", "lab") for name in muda2.export_labels(jam, kind)]
    assert exported == [".mid", ".mid", ".___fx_2.note_midi.lab"]


@pytest.mark.parametrize("layout", ["onsets:stem=", "onsets:stem=a,stem=b", "onsets:stem"])
def test_a_layout_names_one_stem(tmp_path, layout):
    with pytest.raises(ParameterError, match="stem="):
        muda2.import_labels(tmp_path / "a.txt", layout)
