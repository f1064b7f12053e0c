import numpy as np
import pytest
import scipy.signal
import signals
from signals import SR, annotation, only, pack, rows, samples, sine

import muda2
from muda2 import deformers as d


def test_speed_moves_tempo_times_and_pitch():
    labels = annotation("tempo", [(0, 1, 60)]), annotation("chord", [(0.5, 0.5, "A")])
    out = only(d.Speed(1.5), pack(sine(440, 1), *labels))
    assert len(samples(out)) == 14700 and signals.heard_hz(
        samples(out), SR, 0.1, 0.6
    ) == pytest.approx(660, abs=0.5)
    assert rows(out, "tempo")[0][2] == pytest.approx(90) and rows(out, "chord")[0][2] == "E"


def test_under_wow_f0_follows_the_instant_and_a_note_its_mean():
    f0 = annotation("pitch_hz", [(time, 0, 1000.0) for time in np.arange(0.2, 2.8, 0.01)])
    out = only(
        d.Wow(3, 40, 1, 6),
        pack(sine(1000, 3), f0, annotation("note_hz", [(0.5, 0.6, 1000.0)])),
        seed=0,
    )
    heard = (
        np.diff(
            np.unwrap(
                np.angle(
                    scipy.signal.hilbert(
                        samples(out) * scipy.signal.get_window(("tukey", 0.1), 3 * SR)
                    )
                )
            )
        )
        * SR
        / (2 * np.pi)
    )
    times, _, hz = np.array(rows(out, "pitch_hz")).T
    assert len(samples(out)) == 3 * SR and np.ptp(hz) > 60
    assert np.abs(heard[np.round(times * SR).astype(int)] - hz).max() < 2
    ((time, duration, hz),) = rows(out, "note_hz")
    assert heard[round(time * SR) : round((time + duration) * SR)].mean() == pytest.approx(
        hz, abs=0.5
    )


def test_rubato_keeps_the_length_and_moves_the_clicks():
    out = only(d.TimeWarp(0.5, 1), signals.clicks(), seed=0)
    signals.assert_clicks_are_labelled(out)
    assert len(samples(out)) == 3 * SR
    assert np.abs(np.subtract([row[0] for row in rows(out)], signals.CLICK_TIMES)).max() > 0.05


def test_anchors_are_met():
    out = only(d.TimeWarp(anchors=[(0.95, 1.5), (2.05, 2.2)]), signals.clicks())
    signals.assert_clicks_are_labelled(out)
    assert [row[0] for row in rows(out)][1::2] == pytest.approx([1.5, 2.2])
    assert out.file_metadata.duration == pytest.approx(3.15, abs=1e-4)
    with pytest.raises(muda2.ParameterError, match="must rise"):
        d.TimeWarp(anchors=[(1, 2), (2, 1)])
