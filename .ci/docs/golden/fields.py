"""The hashes of docs/format.md, the keys of the samples, and the fields of a payload."""

import collections
import ctypes
import struct

MASK = 2**64 - 1
GOLDEN = 0x9E3779B97F4A7C15

_xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
_xxh3.argtypes, _xxh3.restype = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64], ctypes.c_uint64


def xxh3(data, seed=0):
    return _xxh3(data, len(data), seed)


def mix(x):
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & MASK
    x = (x ^ x >> 27) * 0x94D049BB133111EB & MASK
    return x ^ x >> 31


def mix_seed(x):
    return mix(x + GOLDEN & MASK)


def times_multiplier(h, i):
    return h * (mix_seed(i) | 1) & MASK


def scale(x, n):
    return x * n >> 64


def low32(x):
    return x & 0xFFFFFFFF


class Sequence(tuple):
    """A vector within a key."""


class Wide(int):
    """A 128-bit integer within a key, or a time in nanoseconds."""


class Maybe(collections.namedtuple("Maybe", "value optionals", defaults=[None, 1])):
    """An optional within a key, and the number of question marks in its id."""


class OneOf(collections.namedtuple("OneOf", "position value", defaults=[None])):
    """A variant within a key."""


class Fast(int):
    """A key of FastHash, in a structure that mixes its result again."""


def fast_hash(word, s):
    x = word & MASK ^ s
    x = (x + (x >> 29)) * 0xBF58476D1CE4E5B9 & MASK
    x = (x << 32 | x >> 32) & MASK
    return x * x + word & MASK


def hash_of(key, s):
    if isinstance(key, Fast):
        return mix(fast_hash(key, s) ^ s)
    if isinstance(key, Maybe):
        return mix(mix_seed(s) + key.optionals & MASK) if key.value is None else hash_of(key.value, s)
    if isinstance(key, OneOf):
        s = hash_of(key.position, s)
        return s if key.value is None else hash_of(key.value, s)
    if isinstance(key, Wide):
        excess = (key >> 64) + (key >> 63 & 1) & MASK
        key = key & MASK ^ (mix(excess ^ s ^ MASK) if excess else 0)
    if isinstance(key, bytes):
        return xxh3(key, s)
    if isinstance(key, float):
        key = int.from_bytes(struct.pack("<d", key), "little")
    if isinstance(key, int):
        return mix(key & MASK ^ s)
    for part in [*key, len(key)] if isinstance(key, Sequence) else key:
        s = hash_of(part, s)
    return s


def items(count, text=False):
    """A sample's keys and how often each comes."""
    return collections.Counter({b"k" * (i % 20) + b"%d" % i if text else i: 2 if i % 3 == 0 else 1 for i in range(count)})


class Fields:
    def __init__(self, data):
        self.data = data

    def take(self, size):
        assert size <= len(self.data)
        taken, self.data = self.data[:size], self.data[size:]
        return taken

    def read(self, layout):
        values = struct.unpack("<" + layout, self.take(struct.calcsize("<" + layout)))
        return values if len(layout) > 1 else values[0]

    def bits(self, size):
        return int.from_bytes(self.take(size), "little")

    def key(self, text):
        return self.take(self.read("Q")) if text else self.read("Q")

    def hasher(self, function=hash_of):
        seed, fingerprint = self.read("QQ")
        assert fingerprint == 0
        return lambda key: function(key, mix_seed(seed))
