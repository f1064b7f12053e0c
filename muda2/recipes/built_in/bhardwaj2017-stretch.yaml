format: 1
description: Bhardwaj 2017, time alone. Three durations.
# The duration ratios 0.7, 1.3 and 1.5, of which a rate is the inverse.
TimeStretch: {rate: [1.4285714285714286, 0.7692307692307692, 0.6666666666666666]}
