"""Emulate analog VLSI chips that learn on-chip."""
