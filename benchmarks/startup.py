"""How long a user waits, from the command line: python -m benchmarks.startup"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DEMO = str(Path(__file__).parent.parent / "examples" / "noisy_readout.toml")
PROGRAM = [sys.executable, "-m", "vlsi_sim"]


def seconds(environment, *arguments):
    start = time.perf_counter()
    subprocess.run([*PROGRAM, *arguments], env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


def seconds_to_stop(environment, activity):
    """From Ctrl-C, pressed once the command has announced the activity, to its exit."""
    command = [*PROGRAM, "simulate", DEMO, "--set", "run.steps=1e12"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith(activity))
        time.sleep(2)
        start = time.perf_counter()
        process.send_signal(signal.SIGINT)
        process.wait()
    return time.perf_counter() - start


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        fresh = os.environ | {"NUMBA_CACHE_DIR": cache}
        print(f"Ctrl-C while compiling   {seconds_to_stop(fresh, 'Compiling'):5.2f} s")
        print(f"demo, with compilation   {seconds(fresh, 'evaluate', DEMO):5.2f} s")
        print(f"demo                     {seconds(fresh, 'evaluate', DEMO):5.2f} s")
        print(f"predict                  {seconds(fresh, 'predict', DEMO):5.2f} s")
        print(f"Ctrl-C while training    {seconds_to_stop(fresh, 'Training'):5.2f} s")
