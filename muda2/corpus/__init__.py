"""Whole corpora: find recordings and their labels, and augment, replay or validate them all."""
