format: 1
description: A live recording in a hall.
# After the Audio Degradation Toolbox (Mauch and Ewert 2013).
Pipeline:
  - IRConvolution: {ir_files: hall}
  - ColoredNoise: {color: pink, snr_db: 40}
