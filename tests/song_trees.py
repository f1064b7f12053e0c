"""Small copies of the layouts of data sets, written without muda2."""

import json

import av
import mido
import numpy as np
import signals
import soundfile
import yaml

SR = signals.SR
STREAMS = ("mixture", "drums", "bass", "other", "vocals")


def tone(path, hz=220.0, seconds=1.0):
    """Write a sine, and return it as the file holds it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, signals.sine(hz, seconds, level=0.1), SR)
    return soundfile.read(path, dtype="float32")[0]


def tones(folder, *names, hz=220.0):
    return {name: tone(folder / name, hz + 31 * index) for index, name in enumerate(names)}


def musdb(folder, hz=220.0):
    stems = tones(folder, *(f"{name}.wav" for name in STREAMS[1:]), hz=hz)
    soundfile.write(folder / "mixture.wav", sum(stems.values()), SR)
    return folder


def stem_mp4(path, seconds=2.0, hz=220.0, names=STREAMS, pns=False):
    """Write interleaved stereo AAC streams; the tone of stream n is at (n + 1) * `hz`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(0).normal(0, 0.01, round(seconds * SR)).astype(np.float32)
    stems = [signals.sine(hz * (n + 2), seconds, level=0.1) + noise for n in range(4)]
    with av.open(path, "w", format="mp4") as file:
        options = {"aac_pns": str(int(pns))}
        streams = [file.add_stream("aac", SR, options, layout="stereo") for _ in names]
        for start in range(0, len(noise), 1024):
            for stream, y in zip(streams, [sum(stems), *stems], strict=False):
                block = np.tile(y[start : start + 1024], (2, 1)).astype(np.float32)
                frame = av.AudioFrame.from_ndarray(block, "fltp", "stereo")
                frame.sample_rate, frame.pts = SR, start
                file.mux(stream.encode(frame))
        for stream in streams:
            file.mux(stream.encode(None))
    return path


def one_note(path, key, channel=0):
    """Write a MIDI file whose note sounds from 0.25 s to 0.75 s."""
    path.parent.mkdir(parents=True, exist_ok=True)
    notes = [
        mido.Message("note_on", channel=channel, note=key, velocity=90, time=240),
        mido.Message("note_off", channel=channel, note=key, time=480),
    ]
    mido.MidiFile(tracks=[mido.MidiTrack(notes)], ticks_per_beat=480).save(path)


# The class and the MIDI note of each. S04 is listed and was never rendered.
SLAKH_STEMS = {
    "S00": ("Guitar", 57),
    "S01": ("Drums", 38),
    "S02": ("Guitar", 64),
    "S03": ("Strings (continued)", 69),
    "S04": ("Sound Effects", 60),
    "S10": ("Chromatic Percussion", 81),
}


def slakh(folder, transpose=0, uuid=None):
    listed, heard = {}, []
    for key, (name, note) in SLAKH_STEMS.items():
        is_drum, is_rendered = name == "Drums", key != "S04"
        listed[key] = {"audio_rendered": is_rendered, "inst_class": name, "is_drum": is_drum}
        one_note(folder / "MIDI" / f"{key}.mid", note + transpose * (not is_drum), 9 * is_drum)
        if is_rendered:
            hz = 440 * 2 ** ((note + transpose - 69) / 12)
            heard.append(tone(folder / "stems" / f"{key}.flac", hz))
    soundfile.write(folder / "mix.flac", sum(heard), SR)
    one_note(folder / "all_src.mid", 1)
    track = {"UUID": uuid or f"a{transpose}", "audio_dir": "stems", "stems": listed}
    (folder / "metadata.yaml").write_text(yaml.safe_dump(track))
    return folder


def medleydb(folder, instruments=("drum set", "male singer", "male singer"), metadata_in=None):
    title, listed = folder.name, {}
    for number, instrument in enumerate(instruments, 1):
        name = f"{title}_STEM_{number:02}.wav"
        listed[f"S{number:02}"] = {"filename": name, "instrument": instrument}
        tone(folder / f"{title}_STEMS" / name, 200 * number)
        tone(folder / f"{title}_RAW" / f"{title}_RAW_{number:02}_01.wav")
    tone(folder / f"{title}_MIX.wav")
    path = (metadata_in or folder) / f"{title}_METADATA.yaml"
    path.parent.mkdir(exist_ok=True)
    path.write_text(yaml.safe_dump({"stem_dir": f"{title}_STEMS", "stems": listed}))
    return folder


def moisesdb(folder):
    tracks = {
        "vocals": {"b2": "lead_male_singer", "a1": "background_vocals"},
        "other_keys": {"c3": "synth_pad"},
        "percussion": {
            "d4": "a-tonal_percussion_(claps,_shakers,_congas,_cowbell_etc)",
            "e5": "pitched_percussion_(mallets,_glockenspiel,_...)",
        },
    }
    stems = []
    for name, kinds in tracks.items():
        tones(folder / name, *(f"{key}.wav" for key in kinds))
        listed = [{"id": key, "extension": "wav", "trackType": kind} for key, kind in kinds.items()]
        stems.append({"stemName": name, "tracks": listed})
    (folder / "data.json").write_text(json.dumps({"song": "x", "stems": stems}, indent=1))
    return folder
