"""Read and write audio files. A new format is declared in formats.py."""
