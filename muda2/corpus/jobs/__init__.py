"""What the commands do to a corpus: augment, replay, validate and convert."""
