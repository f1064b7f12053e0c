import itertools
import re

import jams
import mir_eval
import pytest

from muda2.labels.spelling import format_note, is_chord, key_identity, parse_key, parse_note


def test_a_chord_is_what_jams_accepts():
    pattern = jams.schema.namespace("chord")["properties"]["value"]["pattern"]
    roots = ["N", "X", "C", "Bb", "F##", "Cb#", "H", "c", ""]
    stems = ["", "maj", "min", "dim", "hdim", "aug", "sus", "minmaj", "m"]
    qualities = [f":{stem}{number}" for stem in stems for number in ["", *range(15)]]
    degrees = ["", "()", "(9)", "(*b3,#11)", "(14)", "(3,)"]
    for parts in itertools.product(roots, ["", "m", *qualities], degrees, ["", "/b3", "/E", "/0"]):
        text = "".join(parts)
        assert is_chord(text) == bool(re.fullmatch(pattern, text)), text


def test_spellings_of_a_key_are_one_key():
    assert len(set(map(key_identity, ["A#:major", "Bb major", "Bb", "B flat", "Cbb:major"]))) == 1
    assert len(set(map(key_identity, ["Bb", "Bbm", "B", "Bb:dorian", "N", "other"]))) == 6
    for tonic in map("".join, itertools.product("ABCDEFG", ["", "#", "b"])):
        assert key_identity(tonic) == (mir_eval.chord.pitch_class_to_semitone(tonic), "major")


@pytest.mark.parametrize(("text", "cause"), [("H dur", "not a key"), ("d", "add the mode")])
def test_what_is_no_key_is_refused_with_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_key(text)


def test_note_names_have_sharps_and_parse_back():
    assert " ".join(map(format_note, range(59, 71))) == "B3 C4 C#4 D4 D#4 E4 F4 F#4 G4 G#4 A4 A#4"
    assert [parse_note(format_note(n + 0.25)) for n in range(128)] == [n + 0.25 for n in range(128)]
