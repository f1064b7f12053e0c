"""The benchmark's recordings: a band's mix, looped to length, with synthetic labels."""

from typing import NamedTuple

import numpy as np


class Case(NamedTuple):
    seconds: int
    sr: int
    channels: int
    rows: int = 10

    def __str__(self):
        layout = "mono" if self.channels == 1 else "stereo"
        return f"{self.seconds}s-{layout}-{self.sr // 1000}k-{self.rows}"


FORMATS = [(16000, 1), (48000, 2)]
CASES = [Case(seconds, *format) for seconds in (1, 30, 600) for format in FORMATS]
CASES += [Case(30, 16000, 1, 100_000), Case(600, 48000, 2, 100_000)]
# Ten times smaller than the last two in audio or in rows, to see how the time grows.
CASES += [Case(60, 48000, 2), Case(30, 16000, 1, 10_000)]


def write_all(folder, data):
    import soundfile
    import soxr

    from muda2.jams_io.documents import to_document
    from muda2.jams_io.writer import encode_document

    music, native = soundfile.read(data / "annotated/mdb/Rockabilly/rawmix.ogg", always_2d=True)
    for case in CASES:
        mono = soxr.resample(music.mean(axis=1), native, case.sr)
        y = np.resize(mono * 0.5 / np.abs(mono).max(), case.seconds * case.sr)
        y = y if case.channels == 1 else np.stack([y, 0.8 * np.roll(y, 40)], axis=1)
        soundfile.write(folder / f"{case}.wav", y, case.sr)
        jam = _labels(case)
        (folder / f"{case}.jams").write_bytes(encode_document(to_document(jam)))
        notes = [f"{t:.6f}\t{t + d:.6f}\t{v}\n" for t, d, v, _ in jam.annotations[0].data]
        (folder / f"{case}.lab").write_text("".join(notes))
    noise, native = soundfile.read(data / "noise/city.ogg", always_2d=True)
    room, room_sr = soundfile.read(data / "ir/st_andrews_church.wav", always_2d=True)
    for sr, _ in FORMATS:  # At each rate, so that no library's cache of resampled files matters.
        soundfile.write(
            folder / f"noise{sr}.wav",
            np.resize(soxr.resample(noise[:, 0], native, sr), 40 * sr),
            sr,
        )
        soundfile.write(
            folder / f"event{sr}.wav", soxr.resample(noise[:, 0], native, sr)[: sr // 4], sr
        )
        soundfile.write(
            folder / f"room{sr}.wav", soxr.resample(room[:, 0], room_sr, sr), sr, "FLOAT"
        )


def _labels(case):
    """Notes, and as many f0 points."""
    import jams

    jam = jams.JAMS(file_metadata={"duration": case.seconds})
    hop = case.seconds / (case.rows // 2)
    for namespace, duration, lowest in ("note_midi", hop, 40), ("pitch_hz", 0, 110.0):
        jam.annotations.append(jams.Annotation(namespace, time=0, duration=case.seconds))
        for row in range(case.rows // 2):
            jam.annotations[-1].append(time=row * hop, duration=duration, value=lowest + row % 40)
    return jam
