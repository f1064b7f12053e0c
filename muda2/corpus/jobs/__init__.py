"""What the commands do to a corpus: augment, replay, validate, convert, and the demo."""
