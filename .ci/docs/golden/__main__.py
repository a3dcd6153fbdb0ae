"""Reads every golden image as docs/format.md and docs/format-composed.md describe it, without the library.

Where the order of keys does not matter, the table is built again from the sample's keys and must be the same.
Elsewhere each key is looked up. The samples are those of tests/support/samples.hpp and composed_samples.hpp.
"""

import collections
import pathlib
import struct

from distinct_counters import distinct
from fields import Fast, Fields, GOLDEN, MASK, Maybe, OneOf, Sequence, Wide, fast_hash, items, xxh3
from filters import bloom, cuckoo, scalable, static_filter, static_filter_builder
from frequencies import count_min, folded_count_min, top_k, top_k_of_rows, window
from quantiles import histogram, kll, scattered, tdigest
from sets import index, min_hash, theta

DECAY = 0.6875
ROW_ID = "(bytes?,<empty|integer|bytes>,duration,time,duration:float*1/60)"
ROWS = collections.Counter({
    (Maybe(b"%d" % i if i % 2 else None), [OneOf(0), OneOf(1, -i), OneOf(2, b"x" * i)][i % 3],
     Wide((i - 3) * 10**6), Wide((i - 3) * 2**40 * 10**9), i / 4): i + 1 for i in range(7)})

SAMPLES = {
    "bloom_of_rows": (ROW_ID, bloom, ROWS),
    "top_k_of_rows": (ROW_ID, top_k_of_rows, ROWS),
    "bloom_fast_hash": ("fast-integer", bloom, collections.Counter(map(Fast, range(-10, 20)))),
    "bloom": ("bytes", bloom, items(100, text=True)),
    "bloom_of_tuples": ("(bytes,[integer],float)", bloom, collections.Counter([(b"a", Sequence((-1, 2)), 0.5)])),
    "split_bloom": ("fast-integer", bloom, items(60), fast_hash),
    "count_min_folded": ("integer", folded_count_min, items(100), 23),
    "classic_bloom": ("integer", bloom, items(60)),
    "counting_bloom": ("integer", bloom, items(30)),
    "cuckoo": ("integer", cuckoo, items(96)),
    "cuckoo_wide": ("integer", cuckoo, items(30)),
    "counting_bloom_extra": ("integer", bloom, collections.Counter(8 * list(items(10).elements()))),
    "cuckoo_extra": ("integer", cuckoo, collections.Counter(8 * list(items(10).elements()))),
    "static_filter": ("integer", static_filter, range(1000)),
    "static_filter_empty": ("integer", static_filter, range(0)),
    "static_filter_low_rate": ("integer", static_filter, range(300)),
    "static_filter_large": ("integer", static_filter, range(70_000)),
    "static_filter_builder": ("integer", static_filter_builder, range(20)),
    "hyperloglog_sparse": ("integer", distinct, items(20)),
    "hyperloglog": ("integer", distinct, items(2000)),
    "hyperloglog_floor": ("integer", distinct, items(25)),
    "exaloglog": ("integer", distinct, items(2000)),
    "flajolet_martin": ("integer", distinct, items(2000)),
    "compact_sparse": ("integer", distinct, range(60)),
    "compact_hyperloglog": ("integer", distinct, range(30_000)),
    "compact_floor": ("integer", distinct, range(97)),
    "compact_exaloglog": ("integer", distinct, range(100_000)),
    "compact_exaloglog_low": ("integer", distinct, range(600)),
    "compact_flajolet_martin": ("integer", distinct, range(30_000)),
    "theta_exact": ("integer", theta, range(20)),
    "theta": ("integer", theta, range(2000)),
    "theta_share": ("integer", theta, range(2000)),
    "theta_expression": ("integer", theta, [*range(8000, 8200), *range(10_900, 13_200)],
                         [range(9000), range(8000, 10_900), range(8200, 13_200)]),
    "min_hash": ("integer", min_hash, items(15)),
    "count_min": ("integer", count_min, items(100)),
    "count_min_narrow": ("integer", count_min, items(1000)),
    "count_min_decayed": ("integer", count_min, items(100), DECAY),
    "top_k_exact": ("bytes", top_k, items(5, text=True)),
    "top_k": ("bytes", top_k, items(100, text=True)),
    "top_k_decayed": ("integer", top_k, items(100), DECAY),
    "histogram": ("", histogram, 6, 0, [
        *((struct.unpack("<d", struct.pack("<Q", 2**62 + ((i * GOLDEN & MASK) >> 11)))[0], 1) for i in range(300)),
        (0.0, 3), (-0.1875, 1_000_000_007), (93 * 5e-324, 1), (2.0**20, 1)]),
    "histogram_float": ("", histogram, 12, 10, [(float(i), 1) for i in range(-20, 100)]),
    "histogram_empty": ("", histogram, -3, 160, []),
    "count_min_narrow_decayed": ("integer", count_min, items(10), DECAY),
    "count_min_slowly_decayed": ("integer", count_min, items(100), 1 - 2**-20),
    "top_k_weighted": ("integer", top_k, items(100), 100_000),
    "top_k_joined": ("pairs", top_k, items(4), 1, lambda key: key // 2),
    "tdigest": ("", tdigest, items(15)),
    "tdigest_float": ("", tdigest, items(6)),
    "tdigest_lossy": ("", tdigest, items(3000)),
    "kll_exact": ("", kll, b"i64<", scattered(20)),
    "kll": ("", kll, b"i64<", scattered(1000)),
    "kll_sampled": ("", kll, b"f64<", [n / 8 for n in scattered(40_001)]),
    "kll_merged": ("", kll, b"f64<", [n / 8 for n in scattered(300_000) + scattered(5000)] + 1000 * [0.5]),
    "kll_strings": ("", kll, b"string<", [b"%d" % n for n in scattered(2000)]),
    "kll_pairs": ("", kll, b"(i32,bytes)>", [(int(n / 10), b"%d" % n) for n in scattered(100)]),
    "scalable_bloom": ("integer", scalable, items(200)),
    "sliding_window": ("integer", window, [items(20), items(16), items(12)]),
    "sliding_window_period": ("integer", window, [items(0), items(20), items(16)], 0x1_0203_0406),
    "min_hash_index": ("integer", index, {b"": [], b"twin": range(30), b"other twin": range(30), b"near": range(3, 33)}),
}

for path in sorted(pathlib.Path("tests/golden").glob("*.sketch")):
    print(path)
    image = path.read_bytes()
    hasher_id, check, *sample = SAMPLES.pop(path.stem)
    magic, version, kind_field, id_field, names, length = struct.unpack_from("<4sH22s12sQQ", image)
    kind_name = kind_field.rstrip(b"\0")
    kind_name = b"ExponentialHistogram<float>" if kind_name == b"ExponentialHistogram<f" else kind_name
    assert (magic, length) == (b"RGLY", len(image) - 64) and version in (1, 2)
    assert id_field.rstrip(b"\0") == hasher_id[:12].encode() and names == xxh3(hasher_id.encode(), xxh3(kind_name))
    assert int.from_bytes(image[-8:], "little") == xxh3(image[:-8])
    payload = Fields(image[56:-8])
    check(payload, kind_name.decode(), *sample)
    assert not payload.data
assert not SAMPLES
