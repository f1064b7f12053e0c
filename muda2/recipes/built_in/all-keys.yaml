format: 1
description: All twelve keys, the original among them.
PitchShift: {n_semitones: [-5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6]}
