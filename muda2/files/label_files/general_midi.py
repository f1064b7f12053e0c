"""The General MIDI drum names. Drum hits are onsets with these names, so no shift moves them."""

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
