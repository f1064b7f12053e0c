format: 1
description: McFee et al. 2015, PT. P, each also at the rates 2^-0.5 and 2^0.5.
Pipeline:
  - name: pitch
    Bypass:
      transformer:
        PitchShift: {n_semitones: [-1, 1]}
  - name: time
    Bypass:
      transformer:
        LogspaceTimeStretch: {n_samples: 2, lower: -0.5, upper: 0.5}
