"""The payloads of the filters."""

import collections

from fields import Fields, GOLDEN, MASK, hash_of, low32, mix_seed, scale, times_multiplier

SALTS = [0x47B6137B, 0x44974D91, 0x8824AD5B, 0xA2B7289D, 0x705495C7, 0x2DF1424B, 0x9EFC4947, 0x5C6BFB31]


def cells_of(kind, h, blocks, rounds):
    for r in range(rounds):
        y = times_multiplier(h, r)
        x = h if r == 0 else y ^ y >> 32
        block, pattern = scale(x, blocks), x + low32(x) * 0xC0357AEA & MASK
        if kind == "BloomFilter":
            yield from (512 * block + 64 * i + (pattern >> 8 * i & 63) for i in range(8))
        elif kind == "SplitBloomFilter":
            yield from (256 * block + 32 * i + (low32(x * salt) >> 27) for i, salt in enumerate(SALTS))
        elif kind == "ClassicBloomFilter":
            yield 64 * block + (pattern & 63)
        else:
            yield from (512 * block + 128 * i + (pattern >> 16 * i & 0x7C) for i in range(4))


def read_blocks(fields, kind):
    capacity, _, blocks, rounds, entries = fields.read("QdIIQ")
    assert fields.bits(24) == 0 and (entries == 0 or kind == "CountingBloomFilter")
    table = fields.bits(blocks * {"ClassicBloomFilter": 8, "SplitBloomFilter": 32}.get(kind, 64))
    return capacity, blocks, rounds, table, [fields.read("QQ") for _ in range(entries)]


def bloom(fields, kind, keys, function=hash_of):
    hasher = fields.hasher(function)
    _, blocks, rounds, table, extras = read_blocks(fields, kind)
    cells = collections.Counter(c for key in keys.elements() for c in cells_of(kind, hasher(key), blocks, rounds))
    assert table == sum(min(count, 15 if kind == "CountingBloomFilter" else 1) << bit for bit, count in cells.items())
    if kind == "CountingBloomFilter":
        assert extras == sorted((bit // 4, count - 14) for bit, count in cells.items() if count >= 15)


def scalable(fields, _, keys):
    hasher = fields.hasher()
    initial, _, _, count, _ = fields.read("QdQIQ")
    layers = [read_blocks(fields, "BloomFilter") for _ in range(count)]
    assert [layer[0] for layer in layers[:2]] == [initial, 2 * initial]
    for key in keys:
        assert any(all(table >> c & 1 for c in cells_of("BloomFilter", hasher(key), b, r)) for _, b, r, table, _ in layers)


def cuckoo(fields, _, keys):
    hasher = fields.hasher()
    _, _, pairs, f = fields.read("QdII")
    table = fields.bits(pairs * f)
    entries = [fields.read("QQQ") for _ in range(fields.read("Q"))]
    assert entries == sorted(entries)
    extras = collections.Counter({(left, fingerprint): count for left, fingerprint, count in entries})
    slots = [table >> i * f & 2**f - 1 for i in range(8 * pairs)]
    for key in keys.elements():
        h = hasher(key)
        fingerprint, left = max(h & 2**f - 1, 1), scale(h, pairs)
        if extras[left, fingerprint]:
            extras[left, fingerprint] -= 1
            continue
        total = low32(fingerprint * fingerprint * 0x9E3779B9) * pairs >> 32
        buckets = 2 * left, 2 * ((total + pairs - left) % pairs) + 1
        slots[next(4 * b + i for b in buckets for i in range(4) if slots[4 * b + i] == fingerprint)] = 0
    assert not any(slots) and not any(extras.values())


def static_filter(fields, _, keys):
    hasher = fields.hasher()
    size, _, table_bytes, columns, steps, narrow = fields.read("QdQIII")
    assert size == len(keys) and fields.bits(20) == 0
    table = Fields(fields.take(table_bytes))
    layers = []
    while steps:
        count = (steps + 3) // 2
        blocks = [[table.read("I") for _ in range(columns + (b >= narrow))] for b in range(count)]
        layers.append((steps, blocks, table.bits(((count + 1) // 2 + 15) // 16 * 4)))
        steps, narrow = table.read("II")
    assert table.data == (bytes(24) if size else b"")
    for key in keys:
        x = hasher(key)
        for steps, blocks, thresholds in layers:
            position = scale(x, 16 * steps)
            if position % 64 >= (0, 8, 24, 64)[thresholds >> 2 * (position // 64) & 3]:
                break
            x = mix_seed(x)
        else:
            raise AssertionError("every layer bumps a key")
        c = ((x ^ low32(x) * 0xFD8AB463) & 0xFFFFFFFFFFFF0000) >> (position & 16)
        for i, (first, second) in enumerate(zip(blocks[position // 32], blocks[position // 32 + 1])):
            assert (c & (first << 32 | second)).bit_count() % 2 != x >> i & 1


def static_filter_builder(fields, _, keys):
    hasher = fields.hasher()
    size, _ = fields.read("Qd")
    assert [fields.read("Q") for _ in range(size)] == sorted(map(hasher, keys))
