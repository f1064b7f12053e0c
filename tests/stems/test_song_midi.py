"""A song's MIDI files come out with their stems, remixed ones too."""

import pretty_midi
import pytest
import song_trees

import muda2
from muda2.deformers import PitchShift, Remix, TimeStretch


def test_slakh_exports_each_stems_midi_under_its_own_name(tmp_path, caplog):
    for number in range(2):
        song_trees.slakh(tmp_path / "in" / f"Track0000{number}", transpose=3 * number)
    recipe, out = [Remix(stems="Guitar"), PitchShift(1), TimeStretch(0.8)], tmp_path / "out"
    muda2.augment_corpus(tmp_path / "in", recipe, out, stems=True, export="same", workers=0)
    assert "all_src.mid" not in caplog.text
    keys = {}
    for path in out.glob("Track00000/000/*.mid"):
        ((note,),) = (part.notes for part in pretty_midi.PrettyMIDI(str(path)).instruments)
        assert (note.start, note.end) == pytest.approx((0.3125, 0.9375), abs=1e-3)
        keys[path.name.split(".")[1]] = note.pitch
    assert keys == {"S00": 61, "S01": 38, "S02": 68, "S03": 70, "S10": 82}
