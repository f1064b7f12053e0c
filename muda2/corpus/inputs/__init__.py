"""Find a corpus's recordings, their labels and their splits, for `discovery.find_sources`."""
