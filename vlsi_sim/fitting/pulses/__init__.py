"""Fits a pulsed synapse to measured traces."""
