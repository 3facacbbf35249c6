"""Fits a variation to Monte Carlo or bench samples."""
