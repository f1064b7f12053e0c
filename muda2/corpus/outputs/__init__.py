"""The output folder: its settings, the writing of each track, its receipts, and resuming."""
