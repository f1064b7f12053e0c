"""Draw the README's picture: python docs/images/make_picture.py"""

import io
from pathlib import Path

from PIL import Image

import muda2
from muda2.corpus.demo import demo_piece
from muda2.deformers import ColoredNoise, PitchShift, TimeStretch

source = demo_piece()
recipe = muda2.Pipeline([PitchShift(-2), TimeStretch(1.25), ColoredNoise(color="pink", snr_db=25)])
titles = {
    "Source": source,
    "Down 2 semitones, 25% faster, with pink noise": recipe.sample(source, seed=0),
}

halves = []
for title, jam in titles.items():
    figure = muda2.plot(jam)
    for axes in figure.axes:
        axes.set_xlim(0, source.file_metadata.duration)
    figure.axes[-1].set_title(title, loc="left", fontsize=11, fontweight="bold")
    file = io.BytesIO()
    figure.savefig(file, dpi=120, bbox_inches="tight")
    halves.append(Image.open(file))

width, height = halves[0].size
both = Image.new("RGB", (2 * width, height), "white")
for index, half in enumerate(halves):
    both.paste(half, (index * width, 0))
palette = both.quantize(256, Image.Quantize.FASTOCTREE)
palette.save(Path(__file__).with_name("labels-follow.png"), optimize=True)
