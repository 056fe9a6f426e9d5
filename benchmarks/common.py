"""What the benchmarks share: data sets, tables, and the process in which the peers run."""

import os
import pickle
import select
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np

import warpcluster as wc
from warpcluster.data.arrays import as_collection
from warpcluster.data.scaling import z_normalised

HERE = Path(__file__).parent
PEERS = ["aeon==1.6.0", "tslearn==0.11.0", "dtaidistance==2.5.1", "tsdistances==0.1.9"]
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "RAYON_NUM_THREADS"], "1")


class Archive:
    """A folder with ucr/, uea/, published/ and core.txt."""

    def __init__(self, folder):
        self.folder = Path(folder)

    @property
    def core(self):
        return (self.folder / "core.txt").read_text().split()

    def load(self, name, parts=("TRAIN", "TEST"), normalise=True):
        """The series as an array or a list, and their classes."""
        files = [path for part in parts for path in self.folder.glob(f"u*/{name}/{name}_{part}.*")]
        read = [wc.read(path) for path in files]
        series = as_collection([one for part in read for one in part])
        return (z_normalised(series) if normalise else series).arrays(), np.concatenate([part.labels for part in read])


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(list(values)))))


def row(*cells):
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def table(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


class Peers:
    """Calls the functions of peers.py on one thread, in an environment of their own."""

    def __init__(self):
        self._process = None

    def __call__(self, function, *arguments, limit=600):
        """The function's result, or None if it takes more than `limit` seconds."""
        if self._process is None:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            self._process = subprocess.Popen([_peer_python(), HERE / "peers.py"], env=os.environ | ONE_THREAD, **pipes)
        pickle.dump((function, arguments), self._process.stdin)
        self._process.stdin.flush()
        if select.select([self._process.stdout], [], [], limit)[0]:
            return pickle.load(self._process.stdout)
        self._process.kill()
        self._process.wait()
        self._process = None
        return None


@cache
def _peer_python():
    """aeon pins an older Numba, and tsdistances needs Python 3.12."""
    home = HERE.parent / ".peers"
    python = home / "bin" / "python"
    if not python.exists():
        found = [sys.executable] if sys.version_info >= (3, 12) else []
        found += [shutil.which(f"python3.{minor}") for minor in (12, 13)]
        found += Path(sys.base_prefix).parent.glob("3.1[23]*/bin/python")
        working = [one for one in found if one and subprocess.run([one, "-V"], capture_output=True).returncode == 0]
        if not working:
            sys.exit("the peers need python3.12 or python3.13 on the PATH")
        subprocess.run([working[0], "-m", "venv", home], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *PEERS], check=True, capture_output=True)
    return python
