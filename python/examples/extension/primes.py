"""Python and Rust in one tree, in workers too.

pip install ./python ./python/examples/extension
python python/examples/extension/primes.py
"""

import multiprocessing

import timertree_example

import timertree


@timertree.timed
def search(limit: int) -> int:
    return timertree_example.count_primes(limit)


if __name__ == "__main__":
    with timertree.start(), multiprocessing.Pool(2) as pool, timertree.wait("results"):
        print(pool.map(search, [100_000] * 8))
