format: 1
description: McFee et al. 2015, PTBC. PTB, each also under two compressors.
Pipeline:
  - name: pitch
    Bypass:
      transformer:
        PitchShift: {n_semitones: [-1, 1]}
  - name: time
    Bypass:
      transformer:
        LogspaceTimeStretch: {n_samples: 2, lower: -0.5, upper: 0.5}
  - name: noise
    Bypass:
      transformer:
        BackgroundNoise: {n_samples: 3, files: $noise, weight_min: 0.1, weight_max: 0.4}
  - name: compression
    Bypass:
      transformer:
        DynamicRangeCompression: {preset: [speech, music standard]}
