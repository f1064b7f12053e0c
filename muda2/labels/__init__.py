"""Effects, and the rules that turn an effect into new annotations."""
