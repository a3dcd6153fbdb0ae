"""Runs our index and datasketch's MinHashLSH on the same signatures: compare.py PROGRAM ENTRIES"""

import gc
import os
import subprocess
import sys
import tempfile
import time

import datasketch
import numpy

SIZE = 128
CHUNK = 250


def time_each(signatures, use):
    """The mean nanoseconds of use(number, minhash). The MinHashes are made off the clock."""
    spent = 0
    for first in range(0, len(signatures), CHUNK):
        sets = [datasketch.LeanMinHash(seed=1, hashvalues=row) for row in signatures[first : first + CHUNK]]
        start = time.perf_counter_ns()
        for number, minhash in enumerate(sets, first):
            use(number, minhash)
        spent += time.perf_counter_ns() - start
    return spent / len(signatures)


def measure(entries, queries, **options):
    index = datasketch.MinHashLSH(threshold=0.8, num_perm=SIZE, **options)
    found = []
    insert = time_each(entries, index.insert)
    query = time_each(queries, lambda _, minhash: found.append(len(index.query(minhash))))
    name = f"datasketch {datasketch.__version__}, {index.b} bands of {index.r}"
    return name, insert, query, sum(found) / len(queries)


def main(program, count):
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "signatures")
        output = subprocess.run([program, str(count), path], check=True, stdout=subprocess.PIPE).stdout
        signatures = numpy.fromfile(path, dtype=numpy.uint64).reshape(-1, SIZE)
    our_insert, our_query, our_bytes, our_found = map(float, output.split())

    print(f"{count:,} signatures of size {SIZE} at threshold 0.8; ours take {our_bytes:.0f} bytes each.\n")
    print("| Index | Insert, ns | Query, ns | Pairs at 0.9 found | Insert, times ours | Query, times ours |")
    print("|---|---|---|---|---|---|")
    print(f"| roughly, 16 bands of 8 | {our_insert:,.0f} | {our_query:,.0f} | {our_found:.1%} | | |")
    gc.disable()  # Its passes over the growing index would be charged to datasketch.
    for options in ({}, {"params": (16, 8)}):
        name, insert, query, found = measure(signatures[:count], signatures[count:], **options)
        ratios = f"{insert / our_insert:.1f} | {query / our_query:.1f}"
        print(f"| {name} | {insert:,.0f} | {query:,.0f} | {found:.1%} | {ratios} |")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
