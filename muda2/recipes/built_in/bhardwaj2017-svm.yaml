format: 1
description: Bhardwaj 2017, section 3.4. Six deformations, each drawn at random.
Union:
  - ColoredNoise: {color: white, snr_db: {Uniform: [10, 20]}}
  - IRConvolution: {ir_files: [smartphone_mic, classroom], wet: {Uniform: [0.1, 0.5]}}
  # Frequency ratios from 0.7 to 1.3.
  - PitchShift: {n_semitones: {Uniform: [-6.174878, 4.542139]}}
  # Duration ratios from 0.7 to 1.3.
  - TimeStretch: {rate: {LogUniform: [0.7692307692307692, 1.4285714285714286]}}
  - OneOf:
      - DynamicRangeCompression: {preset: degree 1}
      - DynamicRangeCompression: {preset: degree 2}
      - DynamicRangeCompression: {preset: degree 3}
