"""Changes to a sound file that keep enough of its structure to get past the first checks.

Each function takes bytes and a `random.Random`, and gives bytes.
"""

import gzip
import io
import json
import re
import zipfile
from math import inf, nan

NUMBERS = [0, 1, 2, 3, 4, 7, 8, 31, 32, 33, 64, 127, 128, 255, 256, 4096, 65535, 65536]
NUMBERS += [2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**40, 2**60, 2**62, 2**63 - 1, 2**63, 2**64 - 1]
FLOATS = [nan, inf, -inf, 1e308, -1e308, 5e-324, -0.0, 0.5]
TEXTS = ["", " ", ".", "..", "-", "\0", "\n", "\\", '"', "é🍄", "a" * 300, "(" * 3000, "%s{}", "0-"]
WORD = re.compile(rb"[A-Za-z_][\w ]*")


def number(rng, near=0):
    return rng.choice([rng.choice(NUMBERS), rng.choice(NUMBERS), -rng.choice(NUMBERS), *_by(near)])


def _by(near):
    return near + 1, near - 1, near * 2, near // 2


def in_list(items, rng):
    """Drops, repeats or swaps items."""
    items, at, other = [*items], rng.randrange(len(items)), rng.randrange(len(items))
    match rng.randrange(5):
        case 0:
            del items[at]
        case 1:
            items.insert(other, items[at])
        case 2:
            items[at], items[other] = items[other], items[at]
        case 3:
            items[at:at] = [items[at]] * rng.choice([2, 33, 300])
        case _:
            del items[at:]
    return items


def in_bytes(data, rng):
    # Headers are where the sizes lie.
    at = rng.randrange(min(len(data), rng.choice([16, 128, len(data), len(data)])) + 1)
    width = rng.choice([1, 2, 4, 8])
    match rng.randrange(7):
        case 0 | 1:
            order = rng.choice(["little", "big"])
            value = number(rng, int.from_bytes(data[at : at + width], order)) % 256**width
            new = value.to_bytes(width, order)
        case 2:
            new = bytes(byte ^ 1 << rng.randrange(8) for byte in data[at : at + width])
        case 3:
            new = rng.randbytes(rng.randrange(2 * width))
        case 4:
            start = rng.randrange(len(data) + 1)
            new = data[start : start + rng.randrange(64)]
        case 5:
            new = b""
        case _:
            return data[:at]
    return data[:at] + new + data[at + width :]


def in_text(data, rng):
    """Changes a number, a word or the lines."""
    tokens = [*re.finditer(rb"\d+|[A-Za-z_]+|[^\w\s]", data)]
    if not tokens or rng.random() < 0.15:
        return b"".join(in_list(data.splitlines(keepends=True) or [b"\n"], rng))
    numeric = [token for token in tokens if token[0].isdigit()]
    token = rng.choice(numeric if numeric and rng.random() < 0.5 else tokens)
    if token[0].isdigit():
        new = str(rng.choice([number(rng, int(token[0][:30]))] * 4 + [rng.choice(FLOATS)])).encode()
    else:
        new = rng.choice([rng.choice(tokens)[0], rng.choice(TEXTS).encode(), token[0] * 40])
    return data[: token.start()] + new + data[token.end() :]


def in_json(data, rng):
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return in_text(data, rng)
    if rng.random() < 0.1:
        return in_text(data, rng)
    words = [word.decode() for word in WORD.findall(data)] or TEXTS
    text = json.dumps(_in_value(value, rng, words))
    depth = rng.choice([20, 120, 900, 20_000])
    return text.replace('"<nest>"', "[" * depth + "]" * depth).encode()


def _in_value(value, rng, words):
    if isinstance(value, dict) and value and rng.random() < 0.95:
        if rng.random() < 0.15:
            return dict(in_list(value.items(), rng))
        key = rng.choice([*value])
        if rng.random() < 0.1:
            return {rng.choice(words + TEXTS) if k == key else k: v for k, v in value.items()}
        return value | {key: _in_value(value[key], rng, words)}
    if isinstance(value, list) and value and rng.random() < 0.9:
        if rng.random() < 0.3:
            return in_list(value, rng)
        at = rng.randrange(len(value))
        return [*value[:at], _in_value(value[at], rng, words), *value[at + 1 :]]
    if isinstance(value, int) and rng.random() < 0.8:
        return number(rng, value)
    if isinstance(value, str) and rng.random() < 0.8:
        changed = in_text(value.encode(errors="replace"), rng).decode(errors="replace")
        return rng.choice([changed, changed, rng.choice(words), rng.choice(TEXTS)])
    others = None, True, [], {}, [value], "<nest>", "\ud800", number(rng), rng.choice(FLOATS)
    return rng.choice(others)


def _varint(value):
    value %= 2**64
    return bytes([value & 127 | 128]) + _varint(value >> 7) if value > 127 else bytes([value])


def _read_varint(stream):
    value = 0
    for shift in range(0, 70, 7):
        (byte,) = stream.read(1)
        value |= (byte & 127) << shift
        if byte < 128:
            return value
    raise ValueError


def varints(data):
    stream, found = io.BytesIO(data), []
    while stream.tell() < len(data):
        found.append(_read_varint(stream))
    return found


def fields(data):
    """A protobuf message's keys, each with a number or bytes. `ValueError` if it is none."""
    stream, found = io.BytesIO(data), []
    while stream.tell() < len(data):
        key = _read_varint(stream)
        if key < 8 or key & 7 not in (0, 2):
            raise ValueError
        value = _read_varint(stream)
        if key & 7 and value > len(data) - stream.tell():
            raise ValueError
        found.append((key, stream.read(value) if key & 7 else value))
    return found


def message(pairs):
    return b"".join(
        _varint(key) + (_varint(len(value)) + value if key & 7 else _varint(value))
        for key, value in pairs
    )


def in_protobuf(data, rng, words=()):
    """Needs no schema. A name is replaced by another of `words`, or of the message's own."""
    words = words or WORD.findall(data) or [b""]
    try:
        pairs = fields(data)
    except ValueError:
        pairs = []
    if not pairs:
        return _in_leaf(data, rng, words)
    if rng.random() < 0.12:
        return message(in_list(pairs, rng))
    # Longer fields have more to go wrong.
    weights = [len(value) ** 0.7 + 3 if key & 7 else 3 for key, value in pairs]
    (at,) = rng.choices(range(len(pairs)), weights)
    key, value = pairs[at]
    if not key & 7:
        pairs[at] = key, number(rng, value)
    elif rng.random() < 0.002:
        for _ in range(300):
            value = message([(key, value)])
        pairs[at] = key, value
    else:
        change = _in_leaf if WORD.fullmatch(value) else in_protobuf
        pairs[at] = key, change(value, rng, words)
    return message(pairs)


def _in_leaf(data, rng, words):
    if WORD.fullmatch(data):
        return rng.choice([rng.choice(words)] * 4 + [rng.choice(TEXTS).encode()])
    if data.startswith(b"{"):
        return in_json(data, rng)
    try:
        packed = varints(data) or [0]
    except ValueError:
        return in_bytes(data, rng)
    if rng.random() < 0.3:
        packed = in_list(packed, rng)
    else:
        at = rng.randrange(len(packed))
        # Signed numbers are stored doubled.
        packed[at] = rng.choice([1, 2]) * number(rng, packed[at] // 2)
    return b"".join(map(_varint, packed))


def after_length(change, start=0, width=8):
    """Applies `change` to the part whose length stands at `start`, and corrects the length."""

    def mutate(data, rng):
        body = start + width
        end = body + int.from_bytes(data[start:body], "little")
        part = change(data[body:end], rng)[: 256**width - 1]
        return data[:start] + len(part).to_bytes(width, "little") + part + data[end:]

    return mutate


def gzipped(change):
    return lambda data, rng: gzip.compress(change(data, rng), 1, mtime=0)


def in_zip(change):
    """Applies `change` to a member, so that its checksum is right."""

    def mutate(data, rng):
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                members = [(name, archive.read(name)) for name in archive.namelist()]
            at = rng.randrange(len(members))
        except Exception:  # An earlier change has damaged it.
            return in_bytes(data, rng)
        name, contents = members[at]
        renamed = in_text(name.encode(), rng)[:9000].decode(errors="replace") or name
        members[at] = (renamed, contents) if rng.random() < 0.2 else (name, change(contents, rng))
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for name, contents in members:
                archive.writestr(zipfile.ZipInfo(name), contents)
        return packed.getvalue()

    return mutate


def mutated(data, rng, *changes):
    """After one or a few of `changes`, and at times one that knows no structure."""
    for _ in range(rng.choice([1, 1, 1, 2, 2, 4])):
        data = rng.choice(changes)(data, rng) if rng.random() < 0.85 else in_bytes(data, rng)
        if len(data) > 1 << 20:  # Changing it again could use up the trial's own memory.
            break
    return data
