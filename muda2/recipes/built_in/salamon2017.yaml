format: 1
description: Salamon and Bello 2017. Four rates, eight shifts, four compressors and four backgrounds, each on its own.
Union:
  - TimeStretch: {rate: [0.81, 0.93, 1.07, 1.23]}
  - PitchShift: {n_semitones: [-3.5, -2.5, -2, -1, 1, 2, 2.5, 3.5]}
  - DynamicRangeCompression: {preset: [music standard, film standard, speech, radio]}
  - BackgroundNoise: {n_samples: 4, files: $noise, weight_min: 0.1, weight_max: 0.5}
