"""Whole corpora: find recordings and their labels, and augment, replay or validate them all.

`discovery` finds a corpus with the help of ``inputs/``. Each of the ``jobs/`` runs its tasks in
``workers/``, and those that can resume write through ``outputs/``.
"""
