"""Run benchmarks and print their tables in Markdown. docs/benchmarks.md gives the method."""

import argparse
import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as for the peers, and before NumPy loads

import corners
import dissimilarities
import distances
import files
import fits
import growth
import large
import width
from common import Archive, Peers

PARTS = [
    *(distances.distances, distances.single, distances.threads, distances.compiling, distances.neighbours),
    *(fits.medoids, fits.fits, fits.euclidean, fits.fit_threads, fits.quality),
    *(dissimilarities.default, dissimilarities.alscal, files.files),
    *(large.dba, large.million, large.routes, large.crop, large.long, large.workers),
    *(growth.growth, width.width, corners.corners),
]

if __name__ == "__main__":
    parts = {part.__name__: part for part in PARTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", nargs="*", help=f"by default all of: {', '.join(parts)}; fits:DBA,PAM picks rows")
    parser.add_argument("--data", default="../shared/data", help=Archive.__doc__)
    arguments = parser.parse_args()
    if unknown := {name.partition(":")[0] for name in arguments.what} - set(parts):
        parser.error(f"no benchmark named {', '.join(unknown)}")
    archive, peers = Archive(arguments.data), Peers()
    for name in arguments.what or parts:
        part, _, rows = name.partition(":")
        parts[part](archive, peers, *([rows.split(",")] if rows else []))
