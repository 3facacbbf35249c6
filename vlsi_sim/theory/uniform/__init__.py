"""A quicker solver for node perturbation and gradient descent, where all weights are alike."""
