"""The payloads of CountMinSketch and TopK, and of a window of the first."""

import collections
import struct

from fields import Maybe, OneOf, Wide, scale, times_multiplier


def count_min(fields, _, keys, factor=1):
    hasher = fields.hasher()
    _, _, width, depth, conservative, size, total, fraction, loss = fields.read("ddIIBBQBQ")
    rows = [[fields.bits(size) for _ in range(width)] for _ in range(depth)]
    assert (total / 2**fraction, loss) == (keys.total() * factor, 0)
    for r, row in enumerate(rows):
        columns = collections.Counter(scale(times_multiplier(hasher(key), r), width) for key in keys.elements())
        for column, counter in enumerate(row):
            assert 0 < counter <= columns[column] if conservative else counter / 2**fraction == columns[column] * factor


def folded_count_min(fields, _, keys, old_width):
    hasher = fields.hasher()
    _, _, width, depth, rule, effective, size, total, fraction, loss = fields.read("ddIIBIBQBQ")
    assert (rule, total, fraction, loss) == (2, keys.total(), 0, 0) and 1 <= effective <= width
    for r in range(depth):
        old = collections.Counter(scale(times_multiplier(hasher(key), r), old_width) for key in keys.elements())
        for c in range(width):
            assert fields.bits(size) == sum(old[o] for o in range(c * old_width // width, -(-(c + 1) * old_width // width)))


def window(fields, kind, keys_by_age, period=None):
    assert (kind, fields.read("I")) == ("Window<CountMinSketch>", len(keys_by_age) + (0 if period is None else 2**31))
    assert period is None or fields.read("Q") == period
    for keys in keys_by_age:
        count_min(fields, kind, keys)


def top_k(fields, _, keys, factor=1, name_of=lambda key: key):
    hasher = fields.hasher()
    _, capacity, total, fraction, loss, count_field = fields.read("IIQBQI")
    has_step, count = divmod(count_field, 2**31)
    text = isinstance(next(iter(keys)), bytes)
    keys = collections.Counter(map(name_of, keys.elements()))
    bounds = {name_of(key): pair for pair, key in ((fields.read("QQ"), fields.key(text)) for _ in range(count))}
    assert (total / 2**fraction, loss) == (keys.total() * factor, 0) and bounds.keys() <= keys.keys()
    guards = [0]
    if count == capacity or has_step:
        step = fields.read("Q") if has_step else 1
        base, floor, _ = fields.read("QQI")
        guards = [floor if cell == 65535 else min(base + cell * step, floor) for cell in fields.read(f"{24 * capacity}H")]
    for key, copies in keys.items():
        lower, upper = bounds.get(key, (0, guards[(hasher(key) >> 32) * len(guards) >> 32]))
        assert lower <= copies * factor * 2**fraction <= upper


def saved_key(key):
    if isinstance(key, Maybe):
        return b"\0" if key.value is None else b"\1" + saved_key(key.value)
    if isinstance(key, OneOf):
        return struct.pack("<I", key.position) + (b"" if key.value is None else saved_key(key.value))
    if isinstance(key, bytes):
        return struct.pack("<Q", len(key)) + key
    if isinstance(key, int):
        return key.to_bytes(16 if isinstance(key, Wide) else 8, "little", signed=True)
    return struct.pack("<d", key) if isinstance(key, float) else b"".join(map(saved_key, key))


def top_k_of_rows(fields, _, keys):
    """A TopK that is still exact, with keys of any shape."""
    fields.hasher()
    _, _, total, fraction, loss, count = fields.read("IIQBQI")
    assert (total, fraction, loss, count) == (keys.total(), 0, 0, len(keys))
    left = {saved_key(key): copies for key, copies in keys.items()}
    for _ in range(count):
        lower, upper = fields.read("QQ")
        (saved,) = (saved for saved in left if bytes(fields.data[: len(saved)]) == saved)
        assert lower == upper == left.pop(fields.take(len(saved)))
