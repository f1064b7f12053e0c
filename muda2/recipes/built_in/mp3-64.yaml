format: 1
description: Through MP3 at 64 kbit/s.
# After the Audio Degradation Toolbox (Mauch and Ewert 2013).
Mp3Compression: {bitrate_kbps: 64}
