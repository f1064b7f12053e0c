format: 1
description: Bhardwaj 2017, noise alone. White, 10 to 20 dB down.
ColoredNoise: {color: white, snr_db: {Uniform: [10, 20]}}
