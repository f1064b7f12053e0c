"""A corpus of IRMAS's shape through `bhardwaj2017`: stereo clips of 3 s, cut from real music.

    python tests/benchmarks/corpus.py DATA CLIPS WORKERS...

IRMAS has 6,705 clips, whose outputs take 45 GB in the temporary folder.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import soundfile
import soxr

SR, CLIP_S = 44100, 3
CLASSES = ["cel", "cla", "flu", "gac", "gel", "org", "pia", "sax", "tru", "vio", "voi"]


def write_clips(folder, music, count):
    pieces = []
    for path in sorted(music.iterdir()):
        y, sr = soundfile.read(path, dtype="float32", always_2d=True)
        pieces += [soxr.resample(y[:, [0, -1]], sr, SR)] if len(y) > CLIP_S * sr else []
    rng = np.random.default_rng(0)
    for index in range(count):
        piece, name = pieces[index % len(pieces)], CLASSES[index % len(CLASSES)]
        start = rng.integers(len(piece) - CLIP_S * SR)
        (folder / name).mkdir(parents=True, exist_ok=True)
        soundfile.write(
            folder / name / f"[{name}][cla]{index:04}__1.wav", piece[start:][: CLIP_S * SR], SR
        )


def run(corpus, out, workers):
    """The seconds taken, and the largest worker's megabytes at each second."""
    command = [sys.executable, "-m", "muda2", "augment", corpus, "--tags", "irmas"]
    command += ["--recipe", "bhardwaj2017", "--out", out, "--seed", "0", "--workers", workers]
    start, sizes = time.perf_counter(), []
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while True:
        try:
            assert process.wait(1) == 0
            return time.perf_counter() - start, sizes
        except psutil.TimeoutExpired:
            children = [
                child.as_dict(["memory_info"])["memory_info"] for child in process.children()
            ]
            sizes.append(max((info.rss for info in children if info), default=0) / 2**20)


def main(data, count, *worker_counts):
    with tempfile.TemporaryDirectory() as folder:
        corpus, out = Path(folder, "corpus"), Path(folder, "out")
        write_clips(corpus, Path(data, "music"), int(count))
        for workers in worker_counts:
            seconds, sizes = run(corpus, out, workers)
            outputs = len((out / "manifest.csv").read_text().splitlines()) - 1
            early, late = max(sizes[: len(sizes) // 4]), max(sizes)
            print(
                f"{workers} workers: {outputs} outputs in {seconds:.1f} s; "
                f"a worker peaks at {early:.0f} MB in the first quarter, and {late:.0f} MB in all"
            )
            shutil.rmtree(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
