"""Seeded dumps of a system with several shops, as a folder of CSV files and its job file."""

import csv
import io
import json
import random

INIT = "init", "--kind", "order:mixed", "--kind", "customer:integer", "--scoped", "order"

JOB = r"""
input: dump
out-dir: out
tables:
  - files: customers.csv
    id: customer=customer_id
  - files: "**/orders*.csv"
    id: [order=order_id, customer=customer_id]
    scope: order=shop
    no-create: customer
  - files: "**/events.csv"
    id: order=payload
    scope: order=shop
    match: 'payload=/orders/([^"?]+)'
"""


def spell(dice, rows):
    text = io.StringIO()
    quoting = dice.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    end = dice.choice(["\n", "\r\n"])
    csv.writer(text, delimiter=dice.choice(",;\t|"), quoting=quoting, lineterminator=end).writerows(
        rows
    )
    return text.getvalue()


def make_dump(seed):
    """Gives each file's text by its path. The shops' order numbers overlap."""
    dice = random.Random(seed)
    customers = dice.sample(range(500_000, 501_000), 30)
    files = {"customers.csv": [("customer_id", "name"), *((id, "Ann, B") for id in customers)]}
    for shop in "de", "uk", "0":
        ids = [dice.choice(["", "", "SO-", "a,b;", "é "]) + str(n) for n in range(70_001, 70_041)]
        for month in range(dice.randint(1, 3)):
            orders, events = [("shop", "order_id", "customer_id", "note")], [("payload", "shop")]
            for id in dice.choices(ids, k=dice.randint(1, 60)):
                note = dice.choice(["", 'a "b"', "two\nlines"])
                orders += [(shop, id, dice.choice([*customers, ""]), note)] * dice.randint(1, 3)
                urls = [f"/orders/{id}?p=2" for id in dice.sample(ids, dice.randint(0, 3))]
                events.append((json.dumps({"urls": urls}, ensure_ascii=False), shop))
            files[f"{shop}/{month}/orders.csv"] = orders
            files[f"{shop}/{month}/events.csv"] = events
    return {path: spell(dice, rows) for path, rows in files.items()}


def read_table(folder, pattern):
    """The rows of all its files, each with its place."""
    for path in sorted(folder.glob(pattern)):
        text = path.read_bytes().decode()
        delimiter = next(c for c in text if c in ",;\t|")
        rows = csv.DictReader(io.StringIO(text, newline=""), delimiter=delimiter)
        for number, row in enumerate(rows):
            yield (str(path.relative_to(folder)), number), row
