format: 1
description: Bhardwaj 2017, convolution alone. A phone's microphone and a classroom.
IRConvolution: {ir_files: [smartphone_mic, classroom], wet: {Uniform: [0.1, 0.5]}}
