"""Exchanges HLL sketches with Spark SQL in local mode."""

import tempfile
import unittest

from pyspark.sql import SparkSession

from tool import hll_contents, roughly

# Around each change of mode at Spark's default precision, in Spark and here.
COUNTS = [1, 7, 8, 100, 384, 385, 768, 769, 20_000]
# An expression in `id`, and the same in Python. The string is empty for one row.
COLUMNS = {
    "hll-int64": ("id - 3", lambda row: row - 3),
    "hll-int32": ("cast(id - 3 as int)", lambda row: row - 3),
    "hll-string": ("if(id = 2, '', concat('é', id))", lambda row: "" if row == 2 else f"é{row}"),
}


def literal(image):
    return f"X'{image.hex()}'"


def ours(rows):
    return roughly("hll-int64", rows, size=12).image


class Spark(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = cls.enterClassContext(tempfile.TemporaryDirectory())
        cls.spark = SparkSession.builder.master("local[1]").config(map={
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "ERROR",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.local.dir": folder,
            "spark.sql.warehouse.dir": folder,
            "spark.sql.shuffle.partitions": "1",
        }).getOrCreate()
        cls.addClassCleanup(cls.stop)

    @classmethod
    def stop(cls):
        """The JVM outlives the session, until its standard input closes."""
        gateway = cls.spark.sparkContext._gateway
        cls.spark.stop()
        gateway.shutdown()
        gateway.proc.stdin.close()
        gateway.proc.wait(60)

    def sketches_of(self, expression, counts):
        """Spark's sketch of the first `count` rows, for each count."""
        columns = ", ".join(f"hll_sketch_agg({expression}) filter (where id < {count})" for count in counts)
        return [bytes(image) for image in self.spark.sql(f"select {columns} from range({max(counts)})").first()]

    def test_sparks_sketches_are_read_and_equal_ours(self):
        for form, (expression, value_of) in COLUMNS.items():
            for count, image in zip(COUNTS, self.sketches_of(expression, COUNTS), strict=True):
                with self.subTest(form, count=count):
                    keys = [value_of(row) for row in range(count)]
                    read = roughly(form, start=image)
                    self.assertEqual(hll_contents(read.image), hll_contents(roughly(form, keys, size=12).image))
                    self.assertEqual(roughly(form, keys, start=image), read)
                    distinct = len(set(keys) - {""})
                    self.assertAlmostEqual(read.answers[0], distinct, delta=distinct * (0.05 if count > 384 else 1e-4))

    def test_spark_estimates_our_sketches_and_small_ones_exactly(self):
        counts = [0, *COUNTS]
        rows = ", ".join(f"({count}, {literal(ours(range(count)))})" for count in counts)
        results = self.spark.sql(f"select n, hll_sketch_estimate(s) from values {rows} as t(n, s)").collect()
        self.assertEqual(sorted(count for count, _ in results), counts)
        for count, estimate in results:
            self.assertAlmostEqual(estimate, count, delta=count * (0.05 if count > 768 else 0))

    def test_spark_unions_our_sketches_with_its_own(self):
        halves = self.sketches_of("id", [count // 2 + 1 for count in COUNTS])
        rows = ", ".join(
            f"({count}, {literal(image)})"
            for count, half in zip(COUNTS, halves, strict=True)
            for image in (half, ours(range(count // 3, count)), ours([])))
        results = self.spark.sql(f"""
            select n, whole, hll_sketch_estimate(whole)
            from (select n, hll_union_agg(s) as whole from values {rows} as t(n, s) group by n)""").collect()
        self.assertEqual(sorted(row[0] for row in results), COUNTS)
        for count, whole, estimate in results:
            with self.subTest(count=count):
                read = roughly("hll-int64", start=bytes(whole)).image
                self.assertEqual(hll_contents(read), hll_contents(ours(range(count))))
                self.assertAlmostEqual(estimate, count, delta=count * (0.05 if count > 384 else 0))
