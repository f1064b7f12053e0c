format: 1
description: Played from a record.
# After the Audio Degradation Toolbox (Mauch and Ewert 2013).
Pipeline:
  - IRConvolution: {ir_files: vinyl}
  - Crackle: {}
  - Wow: {rpm: 33}
  - ColoredNoise: {color: pink, snr_db: 40}
