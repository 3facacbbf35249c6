"""The model, as compiled functions that fill the arrays of one die. Each effect is here once.

Small dies may lie side by side: each element of an array is then there once for each die, and what
a die has one of is a short array. A kernel that works element by element need not know. One that
does is given the number of `dies`, and must round in the same way for any number of them.
"""
