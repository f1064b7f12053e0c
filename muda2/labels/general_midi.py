"""Numbers that MIDI and General MIDI fix: of messages, controllers, parameters and drums."""

import re

# A message's first byte. Those of a channel have its number in their low four bits.
NOTE_OFF, NOTE_ON, KEY_PRESSURE, CONTROL, PROGRAM, PRESSURE, BEND = range(0x80, 0xF0, 0x10)
SYSEX, SYSEX_END, META = 0xF0, 0xF7, 0xFF
# A meta event's second byte.
TEXT, COPYRIGHT, TRACK_NAME, INSTRUMENT_NAME, LYRIC, MARKER, CUE = range(1, 8)
DEVICE_NAME, PORT, END_OF_TRACK, TEMPO, METRE, KEY = 0x09, 0x21, 0x2F, 0x51, 0x58, 0x59
USUAL_TEMPO = 500_000  # Microseconds for each beat.
USUAL_METRE = bytes([META, METRE, 4, 2, 24, 8])
# The system exclusive messages that reset a General MIDI, GS or XG synthesizer.
RESET = re.compile(
    rb"\xf0(\x7e.\x09[\x01\x03]|\x41.\x42\x12[\x40\0]\0\x7f[\0\x01]|\x43.\x4c\0\0[\x7e\x7f]\0)",
    re.DOTALL,
)
FOR_ONE_CHANNEL = re.compile(rb"\xf0(\x41.\x42\x12\x40[\x10-\x4f]|\x43.\x4c\x08)", re.DOTALL)

BANK, SUSTAIN_PEDAL, ALL_SOUND_OFF, RESET_CONTROLLERS = (0, 32), 64, 120, 121
ALL_NOTES_OFF = range(123, 128)  # A change of mode releases the keys too.
HOLDING_PEDALS, PEDAL_DOWN_FROM = (SUSTAIN_PEDAL, 66, 69), 64
USUAL_BEND_RANGE, BEND_CENTRE = 2, 8192
BEND_PER_SEMITONE = 4096  # At the usual range of two semitones.
# Controllers 101 and 100 choose a registered parameter, 99 and 98 another; 6 and 38 then set it.
PARAMETER_NUMBER, OTHER_PARAMETER_NUMBER, PARAMETER_VALUE = (101, 100), (99, 98), (6, 38)
BEND_RANGE, FINE_TUNING, COARSE_TUNING, NO_PARAMETER = (0, 0), (0, 1), (0, 2), (127, 127)
# What a channel starts with. Other controllers start at 0.
USUAL_PARAMETERS = {BEND_RANGE: (USUAL_BEND_RANGE, 0), FINE_TUNING: (64, 0), COARSE_TUNING: (64, 0)}
USUAL_CONTROLS = (
    {7: 100, 11: 127, 91: 40}
    | dict.fromkeys((8, 10, *range(70, 80)), 64)
    | dict.fromkeys(PARAMETER_NUMBER + OTHER_PARAMETER_NUMBER, 127)
)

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
