"""Numbers that General MIDI fixes: of controllers, parameters and drums."""

BEND_PER_SEMITONE = 4096  # At the usual range of two semitones.
# Controllers 101 and 100 choose a registered parameter, 99 and 98 another; 6 and 38 then set it.
PARAMETER_NUMBER, OTHER_PARAMETER_NUMBER, PARAMETER_VALUE = (101, 100), (99, 98), (6, 38)
BEND_RANGE, FINE_TUNING, COARSE_TUNING, NO_PARAMETER = (0, 0), (0, 1), (0, 2), (127, 127)

# Drum hits are read as onsets with these names, so that no pitch shift moves them.
DRUM_CHANNEL = 9
_FIRST_NOTE = 35
_NAMES = (
    *("acoustic bass drum", "bass drum 1", "side stick", "acoustic snare", "hand clap"),
    *("electric snare", "low floor tom", "closed hi-hat", "high floor tom", "pedal hi-hat"),
    *("low tom", "open hi-hat", "low-mid tom", "hi-mid tom", "crash cymbal 1", "high tom"),
    *("ride cymbal 1", "chinese cymbal", "ride bell", "tambourine", "splash cymbal", "cowbell"),
    *("crash cymbal 2", "vibraslap", "ride cymbal 2", "hi bongo", "low bongo", "mute hi conga"),
    *("open hi conga", "low conga", "high timbale", "low timbale", "high agogo", "low agogo"),
    *("cabasa", "maracas", "short whistle", "long whistle", "short guiro", "long guiro", "claves"),
    *("hi wood block", "low wood block", "mute cuica", "open cuica", "mute triangle"),
    "open triangle",
)
# Outside General MIDI, as Roland's kits and the Groove MIDI data set use them.
_ROLAND_NAMES = {22: "closed hi-hat edge", 26: "open hi-hat edge"}

DRUM_NAMES = (
    {note: f"drum {note}" for note in range(128)}
    | _ROLAND_NAMES
    | dict(enumerate(_NAMES, _FIRST_NOTE))
)
DRUM_NOTES = {name: note for note, name in DRUM_NAMES.items()}
