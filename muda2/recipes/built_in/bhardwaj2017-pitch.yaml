format: 1
description: Bhardwaj 2017, pitch alone. From four semitones down to four up.
PitchShift: {n_semitones: [-4, -3, -2, -1, 1, 2, 3, 4]}
