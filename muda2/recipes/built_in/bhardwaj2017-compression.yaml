format: 1
description: Bhardwaj 2017, compression alone. Three degrees.
DynamicRangeCompression: {preset: [degree 1, degree 2, degree 3]}
