"""The command's start-up, and reading a large export."""

import subprocess
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from common import row, table
from timing import timed

import warpcluster as wc


def command(*arguments):
    def run():
        subprocess.run([sys.executable, "-m", "warpcluster", *arguments], check=True, capture_output=True)

    run()
    return timed(run, 6)[1]


def files(archive, peers):
    table("From a file", "Job", "Seconds", "Times Polars' read_csv with dates")
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder) / "small.csv", Path(folder) / "large.csv"
        np.savetxt(small, wc.make_shapes(200, random_state=0)[0], delimiter=",")
        row("--help", command("--help"), "")
        row("fit of 200 series, with its report", command("fit", small, "-o", folder), "")
        start = datetime(2026, 1, 1)
        stamps = (
            pl.datetime_range(start, start + timedelta(minutes=15 * 19_999), "15m", eager=True).alias("time").to_frame()
        )
        frame = pl.DataFrame({"meter": [f"m{at}" for at in range(500)]}).join(stamps, how="cross")
        frame = frame.with_columns(kWh=np.random.default_rng(0).random(len(frame)).round(3))
        for title, rows in {"by meter": frame, "by time": frame.sort("time", maintain_order=True)}.items():
            rows.write_csv(large, datetime_format="%Y-%m-%d %H:%M:%S")
            theirs = timed(lambda: pl.read_csv(large, try_parse_dates=True), 4)[1]
            ours = timed(lambda: wc.Split("day").transform(wc.read(large)), 6)[1]
            row(f"10 million rows sorted {title}, read and split by day", ours, ours / theirs)
