"""Run a deformer on bare samples."""

import jams
from measuring import SR

import muda2


def outputs(deformer, y, sr=SR, seed=0):
    return list(
        deformer.transform(muda2.jam_pack(jams.JAMS(), _audio={"y": y, "sr": sr}), seed=seed)
    )


def deformed(deformer, y, sr=SR, seed=0):
    """The samples of the only output."""
    (jam,) = outputs(deformer, y, sr, seed)
    return muda2.get_audio(jam)[0]


def state_of(jam):
    return jam.sandbox.muda.history[-1]["state"]
