"""Takes the Bloom filters out of files that pyarrow wrote, and compares them with ours."""

import io
import random
import unittest

import pyarrow as pa
import pyarrow.parquet as pq

from tool import roughly, texts

NOISE = random.Random(1)
SPECIAL = [-0.0, float("inf"), float("nan"), 1e-40]
COLUMNS = {
    "int8": (pa.int8(), list(range(-128, 100))),
    "uint16": (pa.uint16(), list(range(60_000, 65_536))),
    "int32": (pa.int32(), [NOISE.randrange(-(2**31), 2**31) for _ in range(5_000)]),
    "int64": (pa.int64(), [NOISE.randrange(-(2**63), 2**63) for _ in range(5_000)]),
    "float": (pa.float32(), SPECIAL + [NOISE.gauss(0, 1) for _ in range(5_000)]),
    "double": (pa.float64(), SPECIAL + [NOISE.gauss(0, 1) for _ in range(5_000)]),
    "string": (pa.string(), ["", *texts(5_000)]),
}


def filter_in_file(column_type, values):
    file = io.BytesIO()
    table = pa.table({"column": pa.array([*values, None], column_type)})
    pq.write_table(table, file, bloom_filter_options={"column": {"ndv": len(values), "fpp": 0.01}})
    chunk = pq.read_metadata(file).row_group(0).column(0)
    return file.getvalue()[chunk.bloom_filter_offset :][: chunk.bloom_filter_length]


class Parquet(unittest.TestCase):
    def test_a_files_filter_holds_its_column_and_equals_ours(self):
        for name, (column_type, values) in COLUMNS.items():
            with self.subTest(name):
                theirs = filter_in_file(column_type, values)
                self.assertEqual(roughly(f"parquet-{name}", values, start=theirs), (theirs, [len(values)]))
                bitset_bytes = len(theirs) // 32 * 32
                self.assertEqual(roughly(f"parquet-{name}", values, size=bitset_bytes).image, theirs)
