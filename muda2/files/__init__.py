"""Reading and writing audio, JAMS, label tables, MIDI and assets."""
