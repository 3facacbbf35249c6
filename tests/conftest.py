import os

# Small matrices gain nothing from BLAS threads, which would compete with the engine's.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["MPLBACKEND"] = "Agg"
