"""Seeded mutations. FUZZ_TIMES=50 makes each fuzz test fifty times as long."""

import math
import os
import random
import shutil
import struct
from collections import defaultdict
from pathlib import Path

STORED = sorted(Path(__file__).parent.glob("stored/*/*"))
INTEGERS = [0, 1, -1, 2, 7, 255, 256, 5000, 2**31, 2**48, 2**62, 2**63 - 1, -(2**63)]
FLOATS = [0.0, -0.0, -1.0, 0.5, 2.0, 5e-324, 1e308, -1e308, math.inf, -math.inf, math.nan]
OTHERS = [None, True, "", "x", "a b", "\0", b"", b"\1" * 8, [], [[]], {}, {"x": 1}, 2**64 - 1]


def seeds(count):
    """Each case has a generator of its own, so that one can be repeated alone."""
    for seed in range(int(count * float(os.environ.get("FUZZ_TIMES", 1)))):
        yield seed, random.Random(seed)


def copy_of(stored):
    shutil.rmtree("run", ignore_errors=True)
    return Path(shutil.copytree(stored, "run"))


def damage(stored, rng):
    """Cut short, with a bit flipped, or with a stretch of zeros, as failing disks leave files."""
    at = rng.randrange(len(stored))
    at = rng.choice([at, at % 200, len(stored) - 1 - at % 200])  # headers are at the ends
    middle = rng.choice([None, bytes([stored[at] ^ 1 << rng.randrange(8)]), bytes(64)])
    return stored[:at] + (middle + stored[at + len(middle) :] if middle else b"")


def mutate_text(text, pieces, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randint(0, len(text))
        stop = min(start + rng.choice([0, 0, 1, 3, 10]), len(text))
        middle = rng.choice(["", text[start:stop] * 2, *rng.choices(pieces, k=4)])
        text = text[:start] + middle + text[stop:]
    return text


def mutate_values(plain, rng):
    """Changes one place in nested lists and maps, and says how. Each field is as likely as any."""
    places = defaultdict(list)

    def collect(holder, path):
        for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
            here = f"{path}.{key}" if isinstance(key, str) else f"{path}[]"
            places[here].append((holder, key))
            if isinstance(value, dict | list):
                collect(value, here)

    collect(plain, "")
    # Packed programs have many fields in one.
    packed = [p for p, found in places.items() if any(_is_packed(h[k]) for h, k in found)]
    path = rng.choice(rng.choice([packed, list(places)]))
    holder, key = rng.choice([(h, k) for h, k in places[path] if h[k] != b""] or places[path])
    if rng.random() < 0.05:
        del holder[key]
        return f"{path} removed"
    holder[key] = _changed(holder[key], rng)
    return f"{path} = {holder[key]!r:.60}"


def _is_packed(value):
    return isinstance(value, bytes) and len(value) >= 8


def _changed(value, rng):
    if rng.random() < 0.1:
        return rng.choice(INTEGERS + FLOATS + OTHERS)
    if _is_packed(value):
        at = 8 * rng.randrange(len(value) // 8)
        flipped = int.from_bytes(value[at : at + 8], "little") ^ 1 << rng.randrange(64)
        words = [("<Q", flipped), ("<q", rng.choice(INTEGERS)), ("<d", rng.choice(FLOATS))]
        return value[:at] + struct.pack(*rng.choice(words)) + value[at + 8 :]
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return rng.choice([*INTEGERS, value // 2, value ^ 1])
    if isinstance(value, float):
        return rng.choice(FLOATS)
    if isinstance(value, list):
        return rng.choice([[], value[1:], value * 2, value[::-1]])
    return rng.choice(OTHERS)
