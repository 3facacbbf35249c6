"""The user's questions, one to a file. Each is a function of a study that returns a result."""
