format: 1
description: McFee et al. 2015, P. A semitone down and up, and the original.
Pipeline:
  - name: pitch
    Bypass:
      transformer:
        PitchShift: {n_semitones: [-1, 1]}
