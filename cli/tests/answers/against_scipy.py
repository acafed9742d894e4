"""Checks every statistic of `timertree diff --json` against NumPy and SciPy."""

import json
import subprocess
import sys

import numpy as np
from scipy import stats

rng = np.random.default_rng(1)


def write_runs(side, runs, paths):
    """Returns the files, and each path's seconds in each run."""
    noise = rng.uniform(0.001, 0.3, paths)
    times = (np.arange(1, paths + 1) * rng.lognormal(0, noise, (runs, paths))).round(9)
    files = [f"{side}{run}.json" for run in range(runs)]
    for file, row in zip(files, times):
        children = {str(path): {"total": time, "count": 1} for path, time in enumerate(row)}
        with open(file, "w") as out:
            json.dump({"total": round(row.sum() + 1, 9), "count": 1, "children": children}, out)
    return files, times


checked = 0
for m, n, paths in [(7, 7, 200), (2, 2, 5), (3, 12, 50), (30, 30, 20), (1, 5, 20), (4, 1, 20), (2, 3, 5000)]:
    (before_files, before), (after_files, after) = write_runs("a", m, paths), write_runs("b", n, paths)
    command = [sys.argv[1], "diff", "--json", "--before", *before_files, "--after", *after_files]
    report = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    assert report["paths_compared"] == paths + 1

    test = stats.ttest_ind(after, before, equal_var=1 in (m, n))
    low, high = test.confidence_interval(1 - 0.05 / (paths + 1))
    for row in report["main"]["paths"]:
        if not row["path"]:
            continue
        at, got = int(row["path"][0]), row["self"]
        for side, runs in [("before", before[:, at]), ("after", after[:, at])]:
            want = [runs.mean(), np.median(runs), np.percentile(runs, 95)]
            np.testing.assert_allclose([got[side][key] for key in ("mean", "median", "p95")], want, rtol=1e-12)
        np.testing.assert_allclose(got["interval"], [low[at], high[at]], rtol=0, atol=1e-6 * (high[at] - low[at]))
        assert got["beyond_noise"] == (test.pvalue[at] < 0.05 / (paths + 1))
        checked += 1

assert checked == 5315
