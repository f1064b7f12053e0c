"""Each job in each library that does it. `python jobs.py LIBRARY FOLDER CASE [JOB...]` times them.

It runs in the peers' own environments too, so a library is imported only where it is timed. Each
function gives its library's jobs by name, as callables.
"""

import json
import subprocess
import sys
import time
import warnings
from functools import partial

import numpy as np
import soundfile

SPEECH = "0.1,0.3 -90,-90,-70,-55,-50,-35,-31,-31,-21,-21,0,-20 0 0 0.1"
LEAST_S, LONG_S, MOST_RUNS = 0.06, 2, 200

NEED_STEMS = ("DropStem", "Remix", "SumStems")


class Input:
    def __init__(self, folder, case):
        self.audio, self.jams, self.lab = (
            f"{folder}/{case}.{end}" for end in ("wav", "jams", "lab")
        )
        y, self.sr = soundfile.read(self.audio, dtype="float32")
        self.y, self.seconds = np.ascontiguousarray(y.T), len(y) / self.sr
        self.noise, self.event, self.room = (
            f"{folder}/{name}{self.sr}.wav" for name in ("noise", "event", "room")
        )
        self.out = f"{folder}/out.wav", f"{folder}/out.jams"


def muda2_jobs(x):
    import muda2
    from muda2.core.schemas import built_in_deformers
    from muda2.files.label_files import import_labels

    d, jam = muda2.deformers, muda2.load_jam_audio(x.jams, x.audio)
    arguments = {
        "AddEvents": {"files": x.event, "n_events": max(1, round(x.seconds / 5))},
        "Aliasing": {"sr": 6000},
        "BackgroundNoise": {"files": x.noise, "snr_db": 15},
        "ColoredNoise": {"snr_db": 15},
        "Crop": {"start": x.seconds / 4, "duration": x.seconds / 2},
        "DynamicRangeCompression": {"preset": "speech"},
        "FixLength": {"duration": 1.5 * x.seconds},
        "IRConvolution": {"ir_files": x.room},
        "LinearPitchShift": {"n_samples": 2},
        "LogspaceTimeStretch": {"n_samples": 2},
        "Mix": {"files": x.audio},
        "Mp3Compression": {"bitrate_kbps": 64},
        "Pad": {"before": 0.5, "after": 0.5},
        "PitchShift": {"n_semitones": 2},
        "Resample": {"sr": 22050},
        "Speed": {"rate": 1.1},
    }
    jobs = {
        name: partial(cls(**arguments.get(name, {})).sample, jam, 0)
        for name, cls in built_in_deformers().items()
        if name not in NEED_STEMS
    }
    chain = muda2.Pipeline(
        [d.PitchShift(muda2.Uniform(-2, 2)), d.TimeStretch(1.1), d.ColoredNoise()]
    )
    speck = d.Crop(0, 1e-6).sample(jam)
    published = f"{x.jams}.published.jams"
    muda2.save(x.out[0], published, d.PitchShift(2).sample(jam))
    return jobs | {
        "load": lambda: muda2.load_jam_audio(x.jams, x.audio),
        "save": lambda: muda2.save(*x.out, jam),
        "validate": partial(muda2.validate, muda2.load_jam_audio(x.jams, None)),
        "validate against audio": lambda: muda2.validate(jam, against_audio=True),
        "replay": lambda: muda2.replay(published, jam),
        "import": lambda: import_labels(x.lab, "note_midi:start,end,value"),
        "sample": lambda: chain.sample(jam, 0),
        "100 steps on one sample": partial(muda2.Pipeline([d.Gain()] * 100).sample, speck),
        "to_frames": lambda: muda2.to_frames(jam, "note_midi", frame_rate=100),
    }


def audiomentations_jobs(x):
    import audiomentations as a

    steep = {"min_rolloff": 24, "max_rolloff": 24, "zero_phase": True}
    stretch = partial(a.TimeStretch, 1.2, 1.2, leave_length_unchanged=False)
    transforms = {
        **{
            name: getattr(a, name)
            for name in [
                "AirAbsorption",
                "BitCrush",
                "Gain",
                "GainTransition",
                "HighShelfFilter",
                "Limiter",
                "LoudnessNormalization",
                "LowShelfFilter",
                "Normalize",
                "PolarityInversion",
                "RepeatPart",
                "Reverse",
                "SevenBandParametricEQ",
                "Shift",
                "TanhDistortion",
                "TimeMask",
            ]
        },
        **{
            f"{kind}Filter": partial(getattr(a, f"{kind}Filter"), **steep)
            for kind in ("LowPass", "HighPass", "BandPass", "BandStop")
        },
        "AddEvents": partial(a.AddShortNoises, x.event),
        "Aliasing": partial(a.Aliasing, 6000, 6000),
        "BackgroundNoise": partial(a.AddBackgroundNoise, x.noise),
        "Clipping": partial(a.Clip, -0.4, 0.4),
        "ColoredNoise": a.AddGaussianSNR,
        "Equalizer": a.PeakingFilter,
        "FixLength": partial(a.AdjustDuration, duration_seconds=1.5 * x.seconds),
        "IRConvolution": partial(a.ApplyImpulseResponse, x.room),
        "Mp3Compression": partial(a.Mp3Compression, 64, 64),
        "PitchShift": partial(a.PitchShift, 2, 2),
        "Resample": partial(a.Resample, 22050, 22050),
        "TimeStretch": stretch,
        "TrimSilence": a.Trim,
        "sample": lambda p: a.Compose(
            [a.PitchShift(-2, 2, p=p), stretch(p=p), a.AddGaussianSNR(p=p)]
        ),
    }
    if x.y.ndim > 1:
        del transforms["AddEvents"], transforms["BackgroundNoise"]  # They take only mono.
    return {name: partial(make(p=1), x.y, x.sr) for name, make in transforms.items()}


def pedalboard_jobs(x):
    import pedalboard as p

    plugins = {
        "BitCrush": p.Bitcrush(8),
        "Clipping": p.Clipping(-8),
        "DynamicRangeCompression": p.Compressor(-21, 4),
        "Equalizer": p.PeakFilter(1000, 6),
        "Gain": p.Gain(-6),
        "HighShelfFilter": p.HighShelfFilter(3000, 6),
        "IRConvolution": p.Convolution(x.room),
        "Limiter": p.Limiter(),
        "LowShelfFilter": p.LowShelfFilter(200, 6),
        "PitchShift": p.PitchShift(2),
        "PolarityInversion": p.Invert(),
        "SyntheticReverb": p.Reverb(),
        "TanhDistortion": p.Distortion(12),
    }
    return {name: partial(plugin, x.y, x.sr) for name, plugin in plugins.items()}


def sox_jobs(x):
    """As a Python program would call it: raw samples through pipes."""
    effects = {
        "ChannelSwap": "swap",
        "Crop": f"trim {x.seconds / 4} {x.seconds / 2}",
        "Downmix": "remix -",
        "DynamicRangeCompression": f"compand {SPEECH}",
        "Equalizer": "equalizer 1000 300h 6",
        "Fade": f"fade t 0.1 {x.seconds} 0.1",
        "HighPassFilter": "highpass 100 highpass 100",
        "HighShelfFilter": "treble 6",
        "LowPassFilter": "lowpass 3000 lowpass 3000",
        "LowShelfFilter": "bass 6",
        "Pad": "pad 0.5 0.5",
        "PitchShift": "pitch 200",
        "Repeat": "repeat 1",
        "Resample": "rate 22050",
        "Reverse": "reverse",
        "Speed": f"speed 1.1 rate {x.sr}",
        "SyntheticReverb": "reverb",
        "TimeStretch": "tempo -m 1.2",
    }
    raw = ["-t", "f32", "-r", str(x.sr), "-c", str(x.y.ndim), "-"]

    def run(effect):
        done = subprocess.run(
            ["sox", *raw, "-t", "f32", "-", *effect.split()],
            input=x.y.T.tobytes(),
            capture_output=True,
            check=True,
        )
        return np.frombuffer(done.stdout, np.float32)

    return {name: partial(run, effect) for name, effect in effects.items()}


def jams_jobs(x):
    import jams

    jam = jams.load(x.jams, validate=False)
    times = np.arange(round(100 * x.seconds)) / 100
    return {
        "load": lambda: (jams.load(x.jams), soundfile.read(x.audio, dtype="float32")),
        "save": lambda: (jam.save(x.out[1]), soundfile.write(x.out[0], x.y.T, x.sr)),
        "validate": jam.validate,
        "import": lambda: jams.util.import_lab("note_midi", x.lab),
        "to_frames": lambda: jam.annotations[0].to_samples(times),
    }


def muda_jobs(x):
    import jams
    import muda

    if x.y.ndim > 1:
        return {}
    d, jam = (
        muda.deformers,
        muda.jam_pack(jams.load(x.jams, validate=False), _audio={"y": x.y, "sr": x.sr}),
    )
    deformers = {
        "ColoredNoise": d.ColoredNoise(1, ["white"]),
        "DynamicRangeCompression": d.DynamicRangeCompression("speech"),
        "IRConvolution": d.IRConvolution(x.room),
        "PitchShift": d.PitchShift(2),
        "TimeStretch": d.TimeStretch(1.2),
        **({"BackgroundNoise": d.BackgroundNoise(1, [x.noise])} if x.seconds < 40 else {}),
    }
    jobs = {
        name: partial(lambda each: next(each.transform(jam)), each)
        for name, each in deformers.items()
    }
    shifted = jobs["PitchShift"]()
    return jobs | {"replay": lambda: muda.replay(shifted, jam)}


def seconds_of(job):
    """The median of three runs or more, or of fewer long ones."""
    job()  # not timed, as ours and the peers' may both compile
    runs = []
    while len(runs) < MOST_RUNS and sum(runs) < (LONG_S if len(runs) < 3 else LEAST_S):
        start = time.perf_counter()
        job()
        runs.append(time.perf_counter() - start)
    return float(np.median(runs))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    library, folder, case, *wanted = sys.argv[1:]
    jobs = globals()[f"{library}_jobs"](Input(folder, case))
    times = {}
    for name in [name for name in jobs if name in (wanted or jobs)]:
        try:
            times[name] = seconds_of(jobs[name])
        except Exception as error:
            if library == "muda2":
                raise
            print(f"{library} fails at {name} on {case}: {error!r:.80}", file=sys.stderr)
    print(json.dumps(dict(sorted(times.items()))))
