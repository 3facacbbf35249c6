"""`python -m vlsi_sim` is `vlsi-sim`."""

from vlsi_sim.cli import main

main()
