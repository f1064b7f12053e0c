format: 1
description: Recorded with a phone.
# After the Audio Degradation Toolbox (Mauch and Ewert 2013).
Pipeline:
  - IRConvolution: {ir_files: smartphone_mic}
  - DynamicRangeCompression: {preset: music light}
  - Clipping: {fraction: 0.003}
  - ColoredNoise: {color: pink, snr_db: 35}
