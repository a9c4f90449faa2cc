"""Each module lists the cases of one kind of work."""
