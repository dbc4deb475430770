"""Exports as shops, databases and spreadsheets write them. In an expected output, <1> is a UUID:
the same number is the same UUID, and different numbers differ."""

import csv
import gzip
import io
import random
import re
import resource
from typing import NamedTuple

import pytest

from support.exports import BOM, BOTH, ORDER, UUID_BYTES, is_known, masked, orders, refuse, rows
from support.exports import translate

KIB, MIB = 1 << 10, 1 << 20
REJECTS, LOG = "rekey-work/out.csv.rejects.csv", "rekey-work/out.csv.rejects.log"


@pytest.fixture(autouse=True)
def store(rekey):
    kinds = "order:integer", "customer:integer", "invoice:mixed", "code:text"
    rekey("init", *(f"--kind={kind}" for kind in kinds))


# ---- Small files ----


class Case(NamedTuple):
    given: bytes
    expected: bytes
    options: str = "--id order=id"
    rejected: bytes = b""


TWO, MIXED, TEXT = " ".join(BOTH), "--id invoice=id", "--id code=id"
CASES = {
    "line items share a UUID": Case(b"id,sku\n1,a\n2,b\n1,c\n", b"id,sku\n<1>,a\n<2>,b\n<1>,c\n"),
    "kinds are apart": Case(b"id,cust\n7,7\n", b"id,cust\n<1>,<2>\n", TWO),
    "two columns of one kind": Case(
        b"id,up\n1,\n2,1\n", b"id,up\n<1>,\n<2>,<1>\n", "--id order=id --id order=up"
    ),
    "other cells keep their bytes": Case(
        b'id,zip,ok,n\r\n"1","01001",no, 1.50 \r\n2,"",0,"a\r\nb ""c"""',
        b'id,zip,ok,n\r\n"<1>","01001",no, 1.50 \r\n<2>,"",0,"a\r\nb ""c"""',
    ),
    "padding goes": Case(b'id,t\n 1\t, a\n "1" , b\n', b'id,t\n<1>, a\n"<1>", b\n'),
    "mixed line ends": Case(b"id,t\r1,a\n2,b\r\n3,c\r", b"id,t\r<1>,a\n<2>,b\r\n<3>,c\r"),
    "8-bit text and NUL pass": Case(b"id,\xc4\n1,M\xfc \x84\0\n", b"id,\xc4\n<1>,M\xfc \x84\0\n"),
    "byte-order mark": Case(BOM + b'"id",t\n1,a\n', BOM + b'"id",t\n<1>,a\n'),
    "the mark outlives a title": Case(BOM + b"Orders\nid,t\n1,a\n", BOM + b"id,t\n<1>,a\n"),
    "UTF-16": Case("id\tt\r\n1\té\r\n".encode("utf-16"), BOM + "id\tt\r\n<1>\té\r\n".encode()),
    "a named encoding": Case(
        "Nº;t\n1;€\n".encode("cp1252"),
        "Nº;t\n<1>;€\n".encode(),
        "--id order=nº --encoding windows-1252",
    ),
    "a second byte that is a bar": Case(
        "id|t\n1|ポ\n".encode("sjis"), "id|t\n<1>|ポ\n".encode(), "--id order=id --encoding SJIS"
    ),
    "decimal commas": Case(b"total, net;id\n12,5;1\n", b"total, net;id\n12,5;<1>\n"),
    "a named delimiter": Case(b"id:t\n1:a,b\n", b"id:t\n<1>:a,b\n", "--id order=id --delimiter :"),
    "names as people type them": Case(
        b"t, Order ID \na,1\n", b"t, Order ID \na,<1>\n", "--id order=order_id"
    ),
    "a name over two lines": Case(b'"Order\nID"\n1\n', b'"Order\nID"\n<1>\n', "--id order=orderid"),
    "the exact name wins": Case(b"ID,id\n1,2\n", b"ID,id\n1,<1>\n"),
    "title and blank rows": Case(b"Sales\n\nid,t\n1,a\n,\n\n2,b\n", b"id,t\n<1>,a\n<2>,b\n"),
    "a header in row 100": Case(b"title\n" * 99 + b"id\n1\n", b"id\n<1>\n"),
    "a title with one of the names": Case(b"id,9\nid,cust\n1,2\n", b"id,cust\n<1>,<2>\n", TWO),
    "joined files": Case(
        b"id,t\nA1,a\nid,t\nA2,b\n" + BOM + b'"ID","T"\r\nA1,c\n',
        b"id,t\n<1>,a\n<2>,b\n<1>,c\n",
        TEXT,
    ),
    "footer": Case(
        b"id,t\n801,a\n\n1, record(s)\n,\nThanks\n\n",
        b"id,t\n<1>,a\n",
        "--id order=id --skip-footer 2",
    ),
    "no header": Case(
        b"\nSO1|5\nSO1|9\n", b"<1>|5\n<1>|9\n", "--id code=1 --no-header --delimiter |"
    ),
    "header alone": Case(b"id,t", b"id,t"),
    "# is no comment": Case(b"id,t\n#1001,5\n#1002,6\n", b"id,t\n<1>,5\n<2>,6\n", TEXT),
    "an inch mark is text": Case(b'id,t\n1,27" tv\n2,b"\n', b'id,t\n<1>,27" tv\n<2>,b"\n'),
    "one integer in many spellings": Case(
        b'id\n10\n0000010\n10.0\n\'10\n"=""10"""\n8\n', b'id\n<1>\n<1>\n<1>\n<1>\n"<1>"\n<2>\n'
    ),
    "text is exact": Case(b"id\n010\n10\nab\nAB\n", b"id\n<1>\n<2>\n<3>\n<4>\n", TEXT),
    "a quote within an ID": Case(b'id\na"b\n"a""b"\n"c""d"\n', b'id\n<1>\n"<1>"\n"<2>"\n', TEXT),
    "cancellations among numbers": Case(b"id\n51\nC51\n51.0\n", b"id\n<1>\n<2>\n<1>\n", MIXED),
    "missing customers": Case(
        b"id,cust\n1,\n2,NA\n3,\\N\n4,0\n5,9\n",
        b"id,cust\n<1>,\n<2>,NA\n<3>,\\N\n<4>,0\n<5>,<6>\n",
        TWO,
    ),
    "more ways to write nothing": Case(
        b"id,t\nNull,a\n(null),b\n\\\\N,c\nundefined,d\n-,e\nA1,f\n",
        b"id,t\nNull,a\n(null),b\n\\\\N,c\nundefined,d\n-,e\n<1>,f\n",
        TEXT,
    ),
    "sqlcmd": Case(
        b"id,t\r\n--,-\r\n7001,a\r\n\r\n(1 rows affected)\r\n",
        b"id,t\r\n<1>,a\r\n",
        MIXED + " --skip-footer 1",
    ),
    "SQL*Plus pages": Case(
        b"\n  ID,T\n----,-\n7001,a\n\n  ID,T\n----,-\n7002,b\n", b"  ID,T\n<1>,a\n<2>,b\n"
    ),
    "psql, aligned": Case(b" id | t \n----+---\n 71 | a\n", b" id | t \n<1>| a\n"),
    "a ruler counts in a footer": Case(
        b"id,t\n71,5\n====\nSum,5\n", b"id,t\n<1>,5\n", "--id order=id --skip-footer 2"
    ),
    "a ruler sets no width": Case(
        b"-----\n71,a\n", b"<1>,a\n", "--id order=1 --no-header --delimiter ,"
    ),
    "a dash is no ruler": Case(b"id,t\n-,-5\n-1,-\n", b"id,t\n-,-5\n<1>,-\n", MIXED),
    "a separator after every row": Case(
        b'id,t\n71,a,\n\nid,t\n72,,""\nID,T\n', b'id,t\n<1>,a,\n<2>,,""\n'
    ),
    "a value after that separator": Case(
        b"id,t\n" + b"71,a,\n" * 100 + b"72,b,c\n",
        b"id,t\n" + b"<1>,a,\n" * 100,
        rejected=b"id,t\n72,b,c\n",
    ),
    "a separator after one row": Case(
        b"id,t\n71,a,\n72,b\n", b"id,t\n<1>,b\n", rejected=b"id,t\n71,a,\n"
    ),
    "Idaho is no header": Case(b"id,state\nbob,ID\n,ID\n", b"id,state\n<1>,ID\n,ID\n", TEXT),
    "nor is a note": Case(
        b"order_id,t\n7,Order ID\n", b"order_id,t\n<1>,Order ID\n", "--id order=order_id"
    ),
    "Shift JIS": Case(
        "id,t\n1,C:\\dir~①\n".encode("cp932"),
        "id,t\n<1>,C:\\dir~①\n".encode(),
        "--id order=id --encoding Shift_JIS",
    ),
    "rounded by a spreadsheet": Case(
        b"id,t\n6.97379E+12,a\n5,b\n", b"id,t\n<1>,b\n", TEXT, b"id,t\n6.97379E+12,a\n"
    ),
    "unquoted comma": Case(
        b"id,addr,cust\n1,24, High St,77\n2,Main St,78\n",
        b"id,addr,cust\n<1>,Main St,<2>\n",
        TWO,
        b"id,addr,cust\n1,24, High St,77\n",
    ),
    "text after a quote": Case(
        b'id,t\n1,"a \\"b\\""\n2,c\n', b"id,t\n<1>,c\n", rejected=b'id,t\n1,"a \\"b\\""\n'
    ),
    "rejects keep their bytes": Case(
        b'id;n\n1;"a\nb";x\n2;c\n3', b"id;n\n<1>;c\n", rejected=b'id;n\n1;"a\nb";x\n3'
    ),
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_translates(rekey, case):
    code = 3 if case.rejected else 0
    translate(rekey, case.given, "--max-rejects", "9", ids=case.options.split(), code=code)
    assert masked(rekey.read("out.csv")) == case.expected
    assert not case.rejected or rekey.read(REJECTS) == case.rejected
    read, *fates = rows(rekey)
    assert read == sum(fates)


# What is given, what rekey says, and any options.
REFUSALS = {
    "empty": (b"", "in.csv: the file is empty"),
    "only blanks": (BOM + b"\r\n \r\n", "empty"),
    "no such column": (b"number;total\n1;5\n", 'line 1 has "number", "total"'),
    "a header in row 101": (b"title\n" * 100 + b"id\n1\n", "first 100 rows"),
    "two equal names": (b"id,id\n1,2\n", "matches both column 1"),
    "two like names": (b"ID,Id\n1,2\n", "matches both column 1"),
    "two separators": (b"id,a;id\n1,2;3\n", "choose with --delimiter"),
    "a short row": (b"id,t\n1,a\n2\n", "in.csv:3: expected 2 fields, found 1"),
    "too many bad rows": (b"id,t\n1\n2\n3,a\n", "2 bad rows", "--max-rejects 1"),
    "a row of totals": (b"id,t\n1,5\nTotal,5\n", "--skip-footer 1"),
    "joined files with other columns": (
        b"id,n\n1,5\nn,id\n6,2\n",
        "in.csv:3: this is a second header",
        "--max-rejects 9",
    ),
    "an open quote": (b'id,t\n1,a\n2,"b\n3,c\n', "in.csv:3: a quoted field", "--max-rejects 9"),
    "a broken quote": (b'id,t\n1,"a\n2,b\n3,"c"\n', "in.csv:2: a quoted field", "--max-rejects 9"),
    "UTF-16 with no mark": ("id,t\n1,a\n".encode("utf-16-le"), "--encoding UTF-16LE"),
    "UTF-16 cut off": ("id,t\n1,a\n".encode("utf-16")[:-1], "cut off"),
    "not the named encoding": (b"id,t\n1,a\n2,\xff\n", "in.csv:3: these bytes", "--encoding UTF-8"),
    "an 8-bit ID": (b"id,t\n1,a\n\xfc,b\n", "--encoding windows-1252"),
    "gzip by another name": (gzip.compress(b"id\n1\n", mtime=0), "ends in .gz"),
    "Parquet": (b"PAR1\x15\x04\0\0\nid\n1\n\0PAR1", "this is a Parquet file"),
    "unknown binary": (random.Random(1).randbytes(3000), "this is a binary file"),
    "a header with a name too many": (b"id,a,b\n1,x\n2,y\n", "in.csv:1: the header has 3"),
    "a separator after the header": (b"id,a,\n1,x\n2,y\n", "remove the separator at its end"),
    "a second header, respelt": (b"id,total\n1,5\nAmount,id\n6,2\n", "in.csv:3: this is a sec"),
    "a second header, wider": (b"id,t\n1,5\nid,t,u\n", "in.csv:3: this is a s", "--max-rejects 9"),
    "an escaped quote": (b'id,t\n1,"\\"a\\""\n', "add --backslash"),
    "an escaped last quote": (b'id,t\n1,"a\\"",\\"\n2,"b\\""\n', "add --backslash"),
    "an escaped delimiter": (b"id|t\n1|a\\|b\n", "add --backslash"),
    "an escaped line end": (b"id|t\n0|a\\\nb\n", "add --backslash"),
    "too few rows": (b"id\n1\n2\n", "not the 3 of --expect-rows", "--expect-rows 3"),
    "a workbook": (b"PK\3\4\x14\0\0\0", "save or unpack it as CSV"),
}


@pytest.mark.parametrize("case", REFUSALS.values(), ids=REFUSALS)
def test_refuses(rekey, case):
    given, says, *options = case
    assert says in refuse(rekey, given, *"".join(options).split())
    assert not is_known(rekey, 1)


@pytest.mark.parametrize("options", ["--id order=id", "--id order=1 --no-header --delimiter ,"])
@pytest.mark.parametrize("piped", [False, True])
def test_the_bytes_of_a_binary_file_are_never_shown(rekey, options, piped):
    content = b"\x89SECRET\0\0\0\r\x02\x01,\xff\n" * 50
    rekey.write("in.bin", content)
    arguments = "-" if piped else "in.bin", *options.split(), "-o", "out.csv"
    stderr = rekey("translate", *arguments, stdin=content, code=1).stderr
    assert "binary file" in stderr and "SECRET" not in stderr and "--encoding" not in stderr


# ---- Other ways to quote ----

QUOTINGS = {
    "no quotes": Case(
        b'id\tt\nA"1\t"Best mug\nA2\t27"\n', b'id\tt\n<1>\t"Best mug\n<2>\t27"\n', "--no-quotes"
    ),
    "DSBulk": Case(
        b'id,t\n"A\\"1","{\\"a\\":1,\\"b\\":\\"\\\\\\"}"\n',
        b'id,t\n"<1>","{\\"a\\":1,\\"b\\":\\"\\\\\\"}"\n',
        "--backslash",
    ),
    "MySQL": Case(
        b'id\tt\nA\\\\1\t"ring\\\ntwice\n\\N\ta\\\tb\\\\\nN1\t\\N\n',
        b'id\tt\n<1>\t"ring\\\ntwice\n\\N\ta\\\tb\\\\\n<2>\t\\N\n',
        "--backslash --no-quotes",
    ),
    "Redshift": Case(b"t|id\nred\\|blue|A\\|1\n", b"t|id\nred\\|blue|<1>\n", "--backslash"),
    "matches among escapes": Case(
        b'id,t\n"\\"x\\\\\\"""A1\\"A2\\\\",b\n',
        b'id,t\n"\\"x\\\\\\"""<1>\\"<2>\\\\",b\n',
        r"--backslash --match id=A\d",
    ),
}


@pytest.mark.parametrize("case", QUOTINGS.values(), ids=QUOTINGS)
def test_other_quoting_is_translated_verified_and_reversed(rekey, case):
    options = *TEXT.split(), *case.options.split()
    translate(rekey, case.given, ids=options)
    assert masked(rekey.read("out.csv")) == case.expected
    rekey("verify", "in.csv", "out.csv", *options)
    rekey("translate", "out.csv", *options, "--reverse", "-o", "back.csv")
    assert rekey.read("back.csv") == case.given


def test_an_id_is_the_same_however_it_is_quoted(rekey):
    uuids = set()
    for cell, options in ('"A,""1"', []), ('A\\,\\"1', ["--backslash"]):
        translate(rekey, f"id,t\n{cell},x\n", *options, ids=TEXT.split())
        uuids.update(UUID_BYTES.findall(rekey.read("out.csv")))
    assert len(uuids) == 1
    options = *TEXT.split(), "--reverse", "--no-quotes", "-o", "back.csv"
    assert "cannot write" in rekey("translate", "out.csv", *options, code=1).stderr


def test_escaped_line_ends_count_as_lines_and_stay_in_the_rejects(rekey):
    content = b"id,t\n1,a\\\nb\n2,c\\\r\n3,d\\\r\\\ne\nx,f\\\ng\n"
    result = translate(rekey, content, "--backslash", "--max-rejects", "1", code=3)
    assert "in.csv:8: " in result.stderr and rekey.read(REJECTS) == b"id,t\nx,f\\\ng\n"


def test_verify_counts_the_rows_too(rekey):
    translate(rekey, "id\n1\nx\n\n2\n", "--expect-rows", "3", "--max-rejects", "1", code=3)
    rekey("verify", "in.csv", "out.csv", *ORDER, "--expect-rows", "3")
    result = rekey("verify", "in.csv", "out.csv", *ORDER, "--expect-rows", "4", code=1)
    assert "not the 4 of --expect-rows" in result.stderr


# ---- The same faults where a large file is cut into chunks ----

CHUNK, MANY_THREADS = 64 * KIB, ("--threads", "64")  # so many threads get chunks of that size

# A row, and what is written for it: nothing if it is skipped, None if it is rejected.
AWKWARD_ROWS = {
    "CRLF": (b"7,a\r\n", b"<1>,a\r\n"),
    "CR": (b"7,a\r", b"<1>,a\r"),
    "quoted line ends": (b'"7","a\r\n8,b\n""c"",\r"\r\n', b'"<1>","a\r\n8,b\n""c"",\r"\r\n'),
    "padded quotes": (b' "007" , "a,b" \n', b'"<1>", "a,b" \n'),
    "inch mark": (b'7.0,27" tv\n', b'<1>,27" tv\n'),
    "repeated header": (BOM + b"id,t\r\n", b""),
    "bare separators": (b" ,\r\n", b""),
    "wrong width": (b'8,"a\nb",c\r\n', None),
    "text after a quote": (b'8,"a"b\n', None),
    "bad ID": (b"8E+11,a\n", None),
}


def line_count(content):
    return len(re.findall(rb"\r\n?|\n", content))


@pytest.mark.parametrize("row, written", AWKWARD_ROWS.values(), ids=AWKWARD_ROWS)
def test_a_chunk_may_end_at_any_byte_of_an_awkward_row(rekey, row, written):
    given = expected = b"id,t\n"
    chunk_start, lines = 0, []
    for cut in range(1, len(row) + 1):
        filler = b"x" * (chunk_start + CHUNK - cut - len(given) - len(b"7,\n"))
        given += b"7,%s\n" % filler
        expected += b"<1>,%s\n" % filler + (written or b"")
        chunk_start = len(given)  # the row that was cut opens the next chunk
        lines.append(2 + (cut - 1) * (1 + line_count(row)) + 1)
        given += row

    translate(rekey, given, *MANY_THREADS, "--max-rejects", "99", code=3 * (written is None))
    assert masked(rekey.read("out.csv")) == expected
    if written is None:
        assert rekey.read(REJECTS) == b"id,t\n" + row * len(row)
        assert [int(n) for n in re.findall(rb"in.csv:(\d+): ", rekey.read(LOG))] == lines


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("fault", ["2,a,b", '2,"a', '2,"a\n3,"b"'])
def test_line_numbers_count_quoted_line_ends(rekey, line_end, fault):
    before = "Title\n\nid,t\n" + '1,"a\nb\n\nc"\n' * 20_000
    content = f"{before}{fault}\n4,d\n".replace("\n", line_end)
    assert "in.csv:80004: " in refuse(rekey, content, *MANY_THREADS)
    assert not is_known(rekey, 4)


def test_a_footer_may_span_chunks(rekey):
    translate(rekey, orders(range(1, 10_001)), *MANY_THREADS, "--skip-footer", "19998")
    assert masked(rekey.read("out.csv")) == b"id,cust,note\n" + b"<1>,900002,x\n" * 2


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
def test_wide_characters_survive_every_block_boundary(rekey, encoding):
    content = b"\n".join(b"%d,%s" % (n, "é😀".encode() * (n % 7)) for n in range(1, 20_001))
    translate(rekey, BOM + b"id,t\n" + content)
    expected = rekey.read("out.csv")
    wide = rekey.read("in.csv").decode().encode(encoding)
    translate(rekey, gzip.compress(wide, 1), *MANY_THREADS, name="in.csv.gz")
    assert rekey.read("out.csv") == expected


# ---- gzip ----


def test_an_archive_may_have_several_members(rekey):
    archive = b"".join(map(gzip.compress, [b"id,t\n1", b"", b"2,a\n12,b\n"]))
    translate(rekey, archive, name="IN.CSV.GZ")
    assert masked(rekey.read("out.csv")) == b"id,t\n<1>,a\n<1>,b\n"


@pytest.mark.parametrize("kept", [5, 20_000, -8, -1])
def test_an_archive_that_is_cut_off_fails(rekey, kept):
    archive = gzip.compress(orders(range(1, 20_001)), 1)
    assert "cut off" in refuse(rekey, archive[:kept], name="in.csv.gz")


def test_an_archive_must_be_one_and_match_its_checksum(rekey):
    archive = bytearray(gzip.compress(orders([1])))
    archive[-5] ^= 1
    for content in archive, orders([1]):
        assert "not a sound gzip archive" in refuse(rekey, content, name="in.csv.gz")
    assert not is_known(rekey, 1)


# ---- One export, saved again by other programs ----

TABLE = [
    ["order_id", "customer_id", "item"],
    [1001, 17, 'Café table; 27", oak'],
    [1001, 17, "Lamp\r\nwith shade"],
    [1002, None, "Chair"],
    [1003, 2045, "Rug"],
]


def saved(encoding="utf-8", number="{}", null="", name=str, before="", after="", **dialect):
    def spell(cell):
        return null if cell is None else number.format(cell) if isinstance(cell, int) else cell

    text = io.StringIO()
    header, *body = TABLE
    csv.writer(text, **dialect).writerows([map(name, header), *(map(spell, r) for r in body)])
    return (before + text.getvalue() + after).encode(encoding)


SAVED_BY = {
    "Notepad": saved("utf-8-sig"),
    "Excel": saved("cp1252", after=",,\r\n,,\r\n"),
    "Excel in German": saved("cp1252", "{},00", delimiter=";", before="sep=;\r\n"),
    "Excel as Unicode text": saved("utf-16", delimiter="\t"),
    "Excel on an old Mac": saved("mac-roman", lineterminator="\r"),
    "Excel with text formulas": saved(number='="{}"'),
    "LibreOffice": saved(number="'{}", name=lambda name: name.replace("_", " ").title()),
    "PowerShell": saved("utf-16", before="#TYPE Data.DataRow\r\n", quoting=csv.QUOTE_ALL),
    "MS-DOS": saved("cp850", after="\x1a"),
    "pandas": saved(number="{}.0", null="NaN", lineterminator="\n"),
    "MySQL": saved(null="\\N", delimiter="\t", lineterminator="\n"),
    "SQL Server": saved("utf-8-sig", "{:>11}", "NULL", after="\r\n"),
    "SAP": saved(number="{:010}", null="0000000000", name=str.upper, delimiter="|"),
}


@pytest.mark.parametrize("content", SAVED_BY.values(), ids=SAVED_BY)
def test_an_export_saved_again_gets_the_same_uuids(rekey, content):
    ids = "--id", "order=order_id", "--id", "customer=customer_id"
    translate(rekey, saved(), ids=ids)
    original = UUID_BYTES.findall(rekey.read("out.csv"))
    translate(rekey, content, ids=ids)
    assert UUID_BYTES.findall(rekey.read("out.csv")) == original and len(original) == 7


@pytest.mark.parametrize(
    "content, says",
    [
        (saved(number="{:,}"), "different locales"),
        (saved(number="{:.2E}"), "spreadsheet"),
        (saved(after="(4 rows)\n"), "--skip-footer"),
    ],
    ids=["thousands", "scientific", "psql"],
)
def test_or_a_message_that_names_the_cause(rekey, content, says):
    assert says in refuse(rekey, content, ids=("--id", "order=order_id"))


# ---- Rejects and the report ----


@pytest.mark.parametrize(
    "encoding, options", [("utf-8", []), ("utf-16", []), ("cp1252", ["--encoding", "CP1252"])]
)
def test_mended_rejects_can_be_fed_in_with_the_same_options(rekey, encoding, options):
    content = "Title\nid;t\n1;é\n1;é;oops\n".encode(encoding)
    translate(rekey, content, *options, "--max-rejects", "1", code=3)
    rekey.write(REJECTS, rekey.read(REJECTS).replace(b";oops", b""))
    assert "is an input" in rekey("translate", REJECTS, *ORDER, "-o", "out.csv", code=2).stderr
    rekey("translate", REJECTS, *ORDER, *options, "-o", "mended.csv")
    assert rekey.read("mended.csv").removeprefix(BOM) == rekey.read("out.csv").removeprefix(BOM)


@pytest.mark.parametrize("name", ["in.csv", '27" screens.csv'])
@pytest.mark.parametrize(
    "content",
    ["id,t\n1,a\nSECRET,b\n", "SECRET,SECRET\n", '"a""SECRET",b\n', "SECRET," * 500 + "\n"],
    ids=["bad ID", "no header", "quote", "wide"],
)
def test_the_report_quotes_no_cell(rekey, name, content):
    assert "SECRET" in refuse(rekey, content, name=name)
    assert rekey.report("out.csv")["error"]
    assert b"SECRET" not in rekey.read("rekey-work/out.csv.report.json")


# ---- Limits. Sanitizers cannot run under a cap on memory, so these are for the release build. ----


def cap_memory_and_time():
    resource.setrlimit(resource.RLIMIT_DATA, (256 * MIB, 256 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


@pytest.mark.slow
def test_rows_at_the_limits_are_translated(rekey):
    longest = b"1," + b"x" * (16 * MIB - 2) + b"\r\n"
    translate(rekey, b"id,t\n" + longest * 6, *MANY_THREADS, preexec_fn=cap_memory_and_time)
    assert rows(rekey) == (6, 6, 0, 0)
    others = b",x" * 16_383 + b"\n"
    translate(rekey, b"id" + others + (b"1" + others) * 99, preexec_fn=cap_memory_and_time)
    assert rows(rekey) == (99, 99, 0, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "start, unit, count, says",
    [
        (b"id,t\n1,", b"x", 16 * MIB - 1, "in.csv:2: this row is over the limit of 16 MiB"),
        (b"id,t\n1,a\n2", b",", 16_384, "in.csv:3: this row is over the limit of 16,384 columns"),
        (b"id", b",x", 16_384, "in.csv:1: this row is over the limit of 16,384 columns"),
    ],
    ids=["bytes", "columns", "header"],
)
def test_one_past_a_limit_fails_the_file(rekey, start, unit, count, says):
    content = start + unit * count + b"\n3,b\n"
    assert says in refuse(rekey, content, "--max-rejects", "9", preexec_fn=cap_memory_and_time)


@pytest.mark.slow
@pytest.mark.parametrize(
    "start, unit",
    [(b"", b"\0"), (b"id,t\n1,", b"x"), (b'id,t\n1,"', b"a\n"), (b"id,t\n1,", b'"'), (b"id", b",")],
    ids=["NULs", "no line end", "open quote", "quotes", "commas"],
)
def test_a_row_of_gigabytes_fails_before_it_is_read(rekey, start, unit):
    archive = gzip.compress(start) + gzip.compress(unit * MIB) * 4000
    stderr = refuse(rekey, archive, name="in.csv.gz", preexec_fn=cap_memory_and_time)
    assert ("over the limit of 16 MiB" if start else "binary file") in stderr


@pytest.mark.slow
def test_millions_of_bad_rows_spill_to_the_work_folder(rekey):
    content = b"id,t\n1,a\n" + b"x,\n" * 1_500_000
    translate(rekey, content, "--max-rejects", "100%", code=3, preexec_fn=cap_memory_and_time)
    assert rows(rekey) == (1_500_001, 1, 1_500_000, 0)
    (rekey.folder / LOG).unlink()  # it is larger than the cap
