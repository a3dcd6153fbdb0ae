"""The payloads of the distinct counters, plain and coded."""

import bisect
import collections


def coded_tokens(fields):
    left = fields.read("I")
    bits = (byte >> i & 1 for byte in iter(lambda: fields.read("B"), None) for i in range(8))
    number = lambda width: sum(next(bits) << i for i in range(width))
    tokens, top = [], 0
    while left:
        top += 1
        n, token = number(left.bit_length()), top << 26
        k = 26 - n.bit_length()
        for _ in range(n):
            while not next(bits):
                token += 1 << k
            tokens.append(token + number(k))
            token = tokens[-1] + 1
        left -= n
    return tokens


def none_after(load, j):
    power = 2**32 - 256 * (16 + load % 16)
    for _ in range(load // 16 - j):
        power = power**2 >> 32
    return power if load // 16 >= j else 2**32 - 1


def slot_owners(chances, slots):
    """The symbol that has each slot."""
    quarters = [4 * slots * chance >> 32 for chance in chances]
    counts = [max(q + 2 >> 2, min(q, 1)) for q in quarters]
    counts[counts.index(max(counts))] += slots - sum(counts)
    return [symbol for symbol, count in enumerate(counts) for _ in range(count)]


def coder_tables(load, t, d, lowest):
    def split(g, c, v):
        if g < 0:
            return 0 if v else c
        for b in range(4):
            m = c * none_after(load, (4 * g + b >> t) + 1 + t) >> 32
            c = c - m if v >> b & 1 else m
        return c

    heads = [none_after(load, 0)] + 255 * [0]
    heads[240] = 2**22
    for head in range(1, 256 if d else 64):
        g, v = lowest + head // 16, head % 16
        if not d:
            heads[head] = none_after(load, head) - none_after(load, head - 1)
        elif v and 4 * g + 4 < 64 << t:
            heads[head] = split(g, none_after(load, 4 * g + 4 >> t), v)
    return slot_owners(heads, 4096), {
        g: slot_owners([max(split(g, 2**32, v), 0 if g < 0 else 2**22) for v in range(16)], 1024)
        for g in range(lowest - 6, lowest + 15)
    }


def coded_registers(fields, p, t, d):
    load = fields.read("H")
    x = [fields.bits(7) for _ in range(4)]
    words = collections.deque(fields.read("I") for _ in range(fields.read("I")))
    lowest = max(load // 16 - 24, 0) if t else 0
    heads, groups = coder_tables(load, t, d, lowest)

    def take(i, owners, ignored=0):
        symbol = owners[x[i] % len(owners)] >> ignored << ignored
        first, end = bisect.bisect_left(owners, symbol), bisect.bisect_left(owners, symbol + 2**ignored)
        x[i] = (end - first) * (x[i] // len(owners)) + x[i] % len(owners) - first
        return symbol

    def refill(i):
        if x[i] < 2**20:
            x[i] = x[i] << 32 | words.popleft()

    registers = []
    for r in range(2**p):
        head = take(0 if d else r % 4, heads)
        refill(0 if d else r % 4)
        if head == 240:
            registers.append(words.popleft() | (words.popleft() << 32 if d > 32 else 0))
        elif not head or not d:
            registers.append(head)
        else:
            g, seen = lowest + head // 16, head % 16
            b = seen.bit_length() - 1
            for i in range(6):
                seen = seen << 4 | take(1 + i // 2, groups[g - 1 - i], b if i == 5 else 0)
                if i % 2:
                    refill(1 + i // 2)
            u = 4 * g + b + 1
            registers.append(u << d | (seen >> b) % 2**24 << d - 24 | sum(1 << d - j for j in range(25, min(d + 1, u))))
    assert x == 4 * [2**20] and not any(words)
    mean = sum(-(-(register >> d) >> t) for register in registers) << 32 - p
    expected = lambda at: sum(2**32 - none_after(at, j) for j in range(at // 16 + 1))
    assert expected(load - 1) < mean <= expected(load)
    return registers


def distinct(fields, kind, keys):
    hashes = list(map(fields.hasher(), keys))
    t, d, width = {"HyperLogLog": (0, 0, 6), "ExaLogLog": (2, 24, 32), "FlajoletMartin": (0, 58, 64)}[kind]
    p, form = fields.read("BB")
    is_coded, form = divmod(form, 3)
    if form == 0:
        tokens = {65 - (h | 2**26 - 1).bit_length() << 26 | h & 2**26 - 1 for h in hashes}
        saved = coded_tokens(fields) if is_coded else [fields.read("I") for _ in range(fields.read("I"))]
        assert saved == sorted(tokens)
        return
    seen = collections.defaultdict(set)
    for h in hashes:
        seen[h >> t & 2**p - 1].add((64 - (h | 2 ** (p + t) - 1).bit_length() << t) + (h & 2**t - 1) + 1)
    table = 0
    for register, ranks in seen.items():
        u = max(ranks)
        table |= (u << d | sum(1 << d - j for j in range(1, d + 1) if u - j in ranks)) << width * register
    if is_coded:
        assert sum(register << width * r for r, register in enumerate(coded_registers(fields, p, t, d))) == table
    else:
        assert fields.bits(width * 2**p // 8) == table
    most = 3 * min(2**p * -(-width // 8), 2**24) // 16
    known = missing = 0
    for k in range(1, (65 - p - t << t) + 1):
        knowing = [seen[r] for r in range(2**p) if max(seen[r], default=0) <= k + d]
        hit = sum(k in ranks for ranks in knowing)
        known += hit
        missing -= -((2 * len(knowing) - hit) << 16) >> min(t + 1 + (k - 1 >> t), 64 - p) + 1
    goal = most + 1 + (most**2 >> 28)
    assert form == (1 if known >= goal or known << p + 16 >= goal * missing else 2)
