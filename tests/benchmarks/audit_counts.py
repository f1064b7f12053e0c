"""Count the audit's false errors on right labels, and its catches of moved ones.

    python tests/benchmarks/audit_counts.py DATA_FOLDER [--rendered development|held-out]

Prints the tables of docs/benchmarks.md. On the real recordings it exits 1 on a false error, or if
fewer than 95% of the moved files are caught.
"""

import argparse
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

import jams
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from audit_pieces import annotation, audit, moved
from rendered_pieces import SEEDS, pieces

import muda2
from muda2.deformers import (
    BackgroundNoise,
    DynamicRangeCompression,
    IRConvolution,
    PitchShift,
    SyntheticReverb,
    TimeStretch,
)
from muda2.validation.spectra import Spectra

MOVES = {
    "offset_s": [sign * s for s in (0.06, 0.1, 0.25, 0.5, 1.0) for sign in (1, -1)],
    "semitones": [sign * steps for steps in (1, 2, 5, 12) for sign in (1, -1)],
}
REQUIRED_SHARE = 0.95
RENDERED_FILES_A_MOVED_ONE = 7  # shares no factor with the counts of ensembles and of rooms


def recordings(folder):
    """(corpus, JAMS with audio) for each annotated recording."""
    take = next((folder / "guitarset").glob("*.jams"))
    yield "GuitarSet", muda2.load_jam_audio(take, next(take.parent.glob("*.flac")))

    voice = folder / "vocadito"
    f0 = np.loadtxt(voice / "vocadito_1_f0.csv", delimiter=",").tolist()
    labels = [annotation("pitch_hz", [(time_s, 0.0, hz) for time_s, hz in f0])]
    for path in sorted(voice.glob("*notes*.csv")):
        labels.append(annotation("note_hz", np.loadtxt(path, delimiter=",")[:, [0, 2, 1]].tolist()))
    yield "vocadito", muda2.load_jam_audio(jams.JAMS(labels), voice / "vocadito_1.flac")

    for song in sorted((folder / "mdb").iterdir()):
        labels = [
            annotation(name, [(t, 0.0, None) for t in np.loadtxt(song / file, usecols=0).tolist()])
            for name, file in (("beat", "beats.txt"), ("onset", "drum_onsets.txt"))
        ]
        yield "MedleyDB", muda2.load_jam_audio(jams.JAMS(labels), next(song.glob("*mix.*")))


def versions(jam, data):
    """The recording itself, and 18 outputs."""
    yield jam
    for deformer in (
        PitchShift([-3, -0.5, 1.5, 4]),
        TimeStretch([0.75, 1.3]),
        *(BackgroundNoise(1, noise, 0.4, 0.4) for noise in sorted((data / "noise").glob("*.ogg"))),
        DynamicRangeCompression(["radio", "film standard", "music standard"]),
        IRConvolution(sorted((data / "ir").glob("*.wav"))),
    ):
        yield from deformer.transform(jam, seed=0)


def rooms(jam, data):
    """The piece itself, and in seven rooms."""
    yield jam
    responses = ["classroom", "hall", "church", *sorted((data / "ir").glob("*.wav"))]
    for deformer in IRConvolution(responses), SyntheticReverb(2.5, -6):
        yield from deformer.transform(jam, seed=0)


def catches(annotations, spectra, quantity, amount):
    """(namespace, whether caught) for each annotation that the move makes wrong."""
    move = {"seconds" if quantity == "offset_s" else "semitones": amount}
    audits = audit([moved(each, **move) for each in annotations], spectra)
    return [
        (each.namespace, found.verdict == "displaced")
        for each, both in zip(annotations, audits, strict=True)
        if (found := getattr(both, quantity))
        and not (each.namespace == "chord" and amount % 12 == 0)
    ]


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print()


def share(results):
    return f"{sum(results):,} of {len(results):,} ({np.mean(results):.1%})" if results else ""


def main(data, rendered):
    if rendered:
        sources, outputs, stride = pieces(rendered), rooms, RENDERED_FILES_A_MOVED_ONE
    else:
        sources, outputs, stride = recordings(data / "annotated"), versions, 1
    files = ((corpus, jam) for corpus, source in sources for jam in outputs(source, data))
    right, by_move, by_label = defaultdict(Counter), defaultdict(list), defaultdict(list)
    audio_s = spent_s = 0
    for index, (corpus, jam) in enumerate(files):
        started = time.process_time()
        findings = muda2.validate(jam, against_audio=True)
        spent_s += time.process_time() - started
        audio_s += jam.file_metadata.duration
        measured = [f.measured for f in findings if f.confidence is not None]
        right[corpus].update(files=1, errors=len(findings.errors), measures=len(measured))
        right[corpus].update(unsure=measured.count(None), failed=int(not findings.ok))
        for error in findings.errors:
            print(f"false error: {corpus}, file {index}: {error.message}", file=sys.stderr)
        if index % stride:
            continue
        spectra = Spectra(*muda2.get_audio(jam))
        for quantity, amounts in MOVES.items():
            for amount in amounts:
                results = catches(jam.annotations, spectra, quantity, amount)
                for namespace, caught in results:
                    name = f"`{namespace}`" if rendered else f"{corpus} `{namespace}`"
                    by_label[name, quantity].append(caught)
                if results:
                    by_move[quantity, abs(amount)].append([caught for _, caught in results])

    columns = ("files", "measures", "unsure", "errors", "failed")
    print_table(
        ["Right labels", "Files", "Measurements", "Cannot tell", "False errors", "In files"],
        [[corpus, *(counts[key] for key in columns)] for corpus, counts in right.items()],
    )
    by_name = {
        f"±{size * 1000:g} ms" if quantity == "offset_s" else f"±{size} st": files
        for (quantity, size), files in by_move.items()
    }
    by_name["All"] = [file for files in by_move.values() for file in files]
    print_table(
        ["Labels moved by", "Files with an error", "Annotations with an error"],
        [
            [name, share(list(map(any, files))), share([each for file in files for each in file])]
            for name, files in by_name.items()
        ],
    )
    print_table(
        ["Annotations", "Moved in time", "Moved in pitch"],
        [
            [name, *(share(by_label[name, quantity]) for quantity in MOVES)]
            for name in dict.fromkeys(name for name, _ in by_label)
        ],
    )
    print(f"validate(against_audio=True) ran at {audio_s / spent_s:.0f}x real time")
    has_false_errors = any(counts["errors"] for counts in right.values())
    misses_too_many = np.mean(list(map(any, by_name["All"]))) < REQUIRED_SHARE
    return int(not rendered and (has_false_errors or misses_too_many))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--rendered", choices=SEEDS, help="these pieces, not the real recordings")
    sys.exit(main(**vars(parser.parse_args())))
