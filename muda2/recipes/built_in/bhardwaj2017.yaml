format: 1
description: Bhardwaj 2017, section 3.5. Noise, two responses, and three each of pitch, time and compression.
Union:
  - ColoredNoise: {color: white, snr_db: {Uniform: [10, 20]}}
  - IRConvolution: {ir_files: [smartphone_mic, classroom], wet: {Uniform: [0.1, 0.5]}}
  # The frequency ratios 0.7, 1.3 and 1.5.
  - PitchShift: {n_semitones: [-6.174878, 4.542139, 7.019550]}
  # The duration ratios 0.7, 1.3 and 1.5, of which a rate is the inverse.
  - TimeStretch: {rate: [1.4285714285714286, 0.7692307692307692, 0.6666666666666666]}
  - DynamicRangeCompression: {preset: [degree 1, degree 2, degree 3]}
