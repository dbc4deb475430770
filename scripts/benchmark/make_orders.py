#!/usr/bin/env python3
"""Print a synthetic export of order lines; the same arguments give the same bytes."""

import argparse
import hashlib
import random
import sys
from collections.abc import Callable
from typing import TextIO

HEADER = (
    "order_id,line,customer_id,created_at,status,sku,product,quantity,unit_price,currency,"
    "ship_to,note\n"
)
STATUSES = ["paid", "shipped", "delivered", "delivered", "delivered", "refunded", "cancelled"]
THINGS = [
    "Desk lamp",
    "Wool socks",
    '"Mug, large"',
    "Notebook",
    '"Monitor 27"" IPS"',
    "Café crème",
    "USB-C cable",
]
TOWNS = [
    "Kraków",
    "Leeds",
    "São Paulo",
    '"Portland, OR"',
    "Malmö",
    "Osaka",
    "Nairobi",
    '"Austin, TX"',
]
NOTES = (
    [""] * 40
    + ["leave at the door"] * 6
    + ['"gift, no invoice"'] * 3
    + ['"ring twice\nback entrance"']
)
SPELLINGS: dict[str, Callable[[int], str]] = {
    "dense": str,
    "hashed": lambda number: hashlib.md5(b"%d" % number).hexdigest(),
    "sparse": lambda number: str(10**12 + number * 40_009 + number * number % 40_009),
    "prefixed": lambda number: f"SO{number}",
    "scoped": lambda number: f"{('de', 'fr', 'uk')[number % 3]}/{number // 3 + 1}",
    # Dense in the end, in stretches of about a million, but in no order within each.
    "shuffled": lambda number: str(number - number % 2**20 + number * 648_391 % 2**20 + 1),
}


def main(output: TextIO) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int)
    parser.add_argument("--first", type=int, default=1_000_000, help="first order number")
    parser.add_argument("--customers", type=int, default=500_000)
    parser.add_argument("--ids", choices=SPELLINGS, default="dense", help="how IDs are spelt")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    spell = SPELLINGS[args.ids]
    rng = random.Random(args.seed)
    items = [
        f"SKU-{rng.randrange(10**6):06},{rng.choice(THINGS)},{rng.randint(1, 5)},"
        f"{rng.uniform(1, 400):.2f},EUR,{rng.choice(TOWNS)},{rng.choice(NOTES)}\n"
        for _ in range(1 << 16)
    ]
    write = output.write
    write(HEADER)
    order, left = args.first, args.rows
    while left:
        bits = rng.getrandbits(64)
        order_id = spell(order)
        customer_id = spell(1 + int(args.customers * rng.random() ** 2))
        day = f"20{15 + bits % 10}-{1 + bits % 12:02}-{1 + bits % 28:02}"
        stamp = f"{day}T{bits % 23:02}:{bits % 59:02}:{bits % 53:02}Z"
        status = STATUSES[(bits >> 30) % 7]
        lines = min(left, 1 + (bits >> 20) % 4)
        for line in range(1, lines + 1):
            item = items[rng.getrandbits(16)]
            write(f"{order_id},{line},{customer_id},{stamp},{status},{item}")
        left -= lines
        order += 1 + ((bits >> 40) % 16 == 0)


if __name__ == "__main__":
    with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="") as standard_output:
        main(standard_output)
