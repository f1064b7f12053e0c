"""Run one function over many items: in this process, in worker processes or on a cluster."""
