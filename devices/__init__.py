"""The catalogue of chip designs: data only."""
