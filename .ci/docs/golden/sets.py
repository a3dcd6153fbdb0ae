"""The payloads of ThetaSketch, MinHash and MinHashIndex."""

from fields import GOLDEN, MASK, low32, mix_seed, scale, xxh3


def slots_of(hashes, size):
    slots = [MASK] * size
    for h in hashes:
        for i in range(size):
            offer = 2**63 | low32(((h * GOLDEN & MASK) >> 32) * (1 if i == 0 else mix_seed(i) >> 32 | 1))
            slots[i] = min(slots[i], offer, (h * size & MASK) >> 1 if i == scale(h, size) else MASK)
    return slots


def min_hash(fields, _, keys):
    hashes, size = map(fields.hasher(), keys), fields.read("I")
    assert list(fields.read(f"{size}Q")) == slots_of(hashes, size)


def theta(fields, _, keys, inputs=()):
    """`keys` is the set. If it came from set operations, `inputs` has the sets that went into them."""
    hasher, size = fields.hasher(), fields.read("I")
    highest = 2**63 - 1 if size else int(fields.read("d") * 2**63)
    limit, n = fields.read("QI")
    w = max((limit // n).bit_length() - 1, 16)
    low, bitmap = fields.bits(-(-n * w // 8)), fields.bits(-(-(n + (limit - 1 >> w)) // 8))
    ones = [bit for bit in range(bitmap.bit_length()) if bitmap >> bit & 1]
    entries = [bit - i << w | low >> i * w & 2**w - 1 for i, bit in enumerate(ones)]
    ranked = [sorted(hasher(key) >> 1 for key in each) for each in [keys, *inputs]]
    assert limit == min([highest, *(each[size] for each in ranked if 0 < size < len(each))])
    assert len(entries) == n and entries == [entry for entry in ranked[0] if entry < limit]


def index(fields, _, sets):
    hasher = fields.hasher()
    shape, _, size, count = fields.read("QdII")
    assert (shape, count) == (xxh3(b"bytes"), len(sets))
    for _ in range(count):
        keys = sets[fields.key(True)]
        expected = [max(low32(s ^ s >> 32), 1) if keys else 0 for s in slots_of(map(hasher, keys), size)]
        assert list(fields.read(f"{size}I")) == expected
