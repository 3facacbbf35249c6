"""Text, plots and HTML. Each kind of result has a module with its `describe` and `draw`."""
