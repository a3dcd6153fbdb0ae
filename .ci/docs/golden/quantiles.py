"""The payloads of the quantile sketches."""

import collections
import itertools
import struct


def tdigest(fields, _, values):
    compression, lowest, highest, count = fields.read("dddI")
    centroids = [fields.read("dd") for _ in range(count)]
    assert (lowest, highest) == (min(values), max(values)) and count <= compression
    assert centroids == sorted(centroids) and sum(abs(weight) for _, weight in centroids) == values.total()
    assert all(values[mean] == weight for mean, weight in centroids if weight > 0)
    assert len(values) > compression or count == len(values)


def histogram(fields, kind, first_scale, max_buckets, values):
    """`values` are pairs of a value and its weight. The buckets come from whole numbers of any size."""
    is_float = kind.endswith("<float>")
    normal, greatest = (2.0**-126, (2 - 2.0**-23) * 2**127) if is_float else (2.0**-1022, (2 - 2.0**-52) * 2**1023)

    def varint():
        byte = fields.read("B")
        return byte if byte < 128 else byte - 128 + (varint() << 7)

    def level(x, s):
        numerator, denominator = x.as_integer_ratio()
        steps = 2 ** max(s, 0)
        index = (numerator**steps - 1).bit_length() - 1 - (denominator.bit_length() - 1) * steps
        return (index >> max(-s, 0)) + 3 * 2 ** (s + 10)

    def key(x, s):
        if x <= 0:
            return -1 - key(-x, s) if x else 0
        return level(x, s) if level(x, s) >= level(normal, s) else level(x, s + 1) - level(normal, s)

    assert (fields.read("b"), varint(), fields.read("B")) == (first_scale, max_buckets, 1 if values else 0)
    if not values:
        return
    s = fields.read("b")
    expected, added = collections.Counter(), 0.0
    for x, weight in values:
        expected[key(x, s)] += weight
        added += x * weight
    assert fields.read("ffd" if is_float else "ddd") == (min(values)[0], max(values)[0], added)
    assert s == first_scale or len(expected) <= max_buckets < len({key(x, s + 1) for x, _ in values})
    total, counts, at = varint(), {}, key(-greatest, s)
    while sum(counts.values()) < total:
        if not (count := varint()):
            at, count = at + varint(), varint()
        counts[at], at = count, at + 1
    assert counts == expected


class Bits:
    """The stream of bits in a KllSketch."""

    def __init__(self, fields):
        self.fields, self.waiting, self.count = fields, 0, 0

    def fixed(self, width):
        while self.count < width:
            self.waiting, self.count = self.waiting | self.fields.read("B") << self.count, self.count + 8
        taken, self.waiting, self.count = self.waiting & 2**width - 1, self.waiting >> width, self.count - width
        return taken

    def number(self):
        width = self.fixed(6)
        return self.fixed(64) if width == 63 else width and 2 ** (width - 1) | self.fixed(width - 1)


def scattered(count):
    return [index * 7919 % count - count // 2 for index in range(count)]


def kll_number(name, steps):
    if name == b"i64<":
        return steps - 2**63
    signed = steps - 0x7FEFFFFFFFFFFFFF
    return struct.unpack("<d", struct.pack("<Q", abs(signed) | (signed < 0) << 63))[0]


def kll(fields, _, expected_name, inserted):
    name = fields.take(fields.read("H"))
    k, _, height = fields.read("HQB")
    bits, unsorted, coarsest = Bits(fields), 1, 0
    if height > 1:
        unsorted, coarsest, _, owing, sides = map(bits.fixed, (8, 16, 64, height - 1, height - 1))
        assert coarsest <= k and not sides & ~owing
    sizes = {level: bits.number() for level in reversed(range(height))}
    if name in (b"i64<", b"f64<"):
        first, span, levels = bits.fixed(64), bits.number(), {}
        ends = [kll_number(name, first), kll_number(name, first + span)]
        for level, size in sizes.items():
            steps = [bits.fixed(max(span.bit_length(), 6)) if level < unsorted else bits.number() for _ in range(size)]
            steps = steps if level < unsorted else itertools.accumulate(steps)
            levels[level] = [kll_number(name, first + step) for step in steps]
    else:
        def item():
            if name == b"string<":
                return bytes(bits.fixed(8) for _ in range(bits.number()))
            return fields.read("q"), fields.key(True)

        ends = [item(), item()]
        levels = {level: [item() for _ in range(size)] for level, size in sizes.items()}
    ordered = sorted(inserted, reverse=name.endswith(b">"))
    assert (name, bits.waiting, ends) == (expected_name, 0, [ordered[0], ordered[-1]])
    assert sum(size << level for level, size in sizes.items()) == len(inserted)
    last_rank = {item: rank + 1 for rank, item in enumerate(ordered)}
    ranks = {level: [last_rank[item] for item in run] for level, run in levels.items()}
    assert all(run == sorted(run) for level, run in ranks.items() if level >= unsorted)
    allowed = 2.296 / coarsest**0.9723 * len(inserted) if coarsest else 0
    for rank in itertools.chain(*ranks.values()):
        assert abs(sum(sum(r <= rank for r in run) << level for level, run in ranks.items()) - rank) <= allowed
