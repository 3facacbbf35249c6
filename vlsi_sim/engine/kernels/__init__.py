"""The model, as compiled functions that fill the arrays of one die. Each effect is here once."""
