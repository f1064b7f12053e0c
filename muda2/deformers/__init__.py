"""The built-in deformers."""
