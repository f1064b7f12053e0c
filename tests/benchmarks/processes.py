"""Whole processes: the command line, the first run, and how time and memory grow."""

import os
import shutil
import subprocess
import sys

from inputs import Case

MUDA2 = [sys.executable, "-m", "muda2"]
SHORT = Case(1, 16000, 1)


# A child starts with its parent's peak memory, so a small process stands between.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def measured(*command, **environment):
    """The seconds and the peak megabytes of a command."""
    command = [sys.executable, "-c", _MEASURE, *map(str, command)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return tuple(map(float, done.stdout.split()))


def augmented(folder, source, recipe, *options, **environment):
    shutil.rmtree(folder / "run", ignore_errors=True)
    (folder / "recipe.yaml").write_text(recipe)
    command = (
        "augment",
        source,
        "--recipe",
        folder / "recipe.yaml",
        "--out",
        folder / "run",
        "--seed",
        0,
    )
    return measured(*MUDA2, *command, *options, **environment)


def command_line(folder, cases, every_deformer):
    print(
        "| Command, seconds | "
        + " | ".join(map(str, cases))
        + " |\n|---"
        + "|---" * len(cases)
        + "|"
    )
    rows = {}
    for case in cases:
        audio, run, new = folder / f"{case}.wav", folder / "run", folder / "new"
        shutil.rmtree(new, ignore_errors=True)
        times = {
            "augment, every deformer once": augmented(folder, audio, every_deformer),
            "augment, one shift": augmented(folder, audio, "PitchShift: {n_semitones: 2}"),
            "replay": measured(*MUDA2, "replay", run, "--source", audio, "--out", new / "again"),
            "validate": measured(*MUDA2, "validate", run),
            "import": measured(
                *MUDA2,
                "import",
                audio.with_suffix(".lab"),
                "--as",
                "note_midi:start,end,value",
                "--out",
                new / "a.jams",
            ),
            "export": measured(*MUDA2, "export", run, "--as", "csv", "--out", new / "labels"),
        }
        for name, (seconds, _) in times.items():
            rows.setdefault(name, []).append(f"{seconds:.2f}")
    print(*(f"| {name} | {' | '.join(cells)} |" for name, cells in rows.items()), "", sep="\n")


def start_up(folder):
    def best(run):
        return min(run()[0] for _ in range(3))

    short, recipe = (
        folder / f"{SHORT}.wav",
        "[PitchShift, TimeStretch, ColoredNoise, DynamicRangeCompression]",
    )
    times = {
        "`muda2 --help`": best(lambda: measured(*MUDA2, "--help")),
        '`python -c "import jams"`': best(lambda: measured(sys.executable, "-c", "import jams")),
        "One short file through four steps": best(lambda: augmented(folder, short, recipe)),
        "The same on the first run, compiling": augmented(
            folder, short, recipe, NUMBA_CACHE_DIR=str(folder / "cache")
        )[0],
    }
    print(
        "| Start-up | Seconds |\n|---|---|",
        *(f"| {k} | {v:.2f} |" for k, v in times.items()),
        "",
        sep="\n",
    )


def growth(folder):
    def tracks(count):
        corpus = folder / f"corpus{count}"
        corpus.mkdir()
        for index in range(count):
            for suffix in ".wav", ".jams":
                os.link(folder / f"{SHORT}{suffix}", corpus / f"{index}{suffix}")
        return augmented(folder, corpus, "PitchShift: {}", "--workers", 1)

    def steps(count):
        return augmented(
            folder, folder / f"{Case(30, 16000, 1)}.wav", "- Equalizer: {gain_db: 0.01}\n" * count
        )

    def outputs(count):
        return augmented(
            folder, folder / f"{Case(30, 16000, 1)}.wav", f"ColoredNoise: {{n_samples: {count}}}"
        )

    print("| Ten times the | Seconds | Peak MB |\n|---|---|---|")
    for run, count in (tracks, 300), (steps, 300), (outputs, 100):
        (short_s, short_mb), (long_s, long_mb) = run(count), run(10 * count)
        print(
            f"| {run.__name__}, from {count} | {short_s:.1f} to {long_s:.1f} "
            f"| {short_mb:.0f} to {long_mb:.0f} |"
        )
