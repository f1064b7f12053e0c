format: 1
description: A broadcast, compressed and 2% faster.
# After the Audio Degradation Toolbox (Mauch and Ewert 2013).
Pipeline:
  - DynamicRangeCompression: {preset: radio}
  - Speed: {rate: 1.02}
