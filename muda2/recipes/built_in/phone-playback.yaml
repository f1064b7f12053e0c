format: 1
description: Played through a phone's speaker.
# After the Audio Degradation Toolbox (Mauch and Ewert 2013).
Pipeline:
  - IRConvolution: {ir_files: smartphone_speaker}
  - ColoredNoise: {color: pink, snr_db: 40}
