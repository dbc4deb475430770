"""`verify` names each planted fault once, and nothing else."""

import gzip
import random
import re
import uuid

import pytest

IDS = "--id", "order=o", "--id", "customer=c"
HEADER = "o,c,item,price,note\n"


def source_rows(count):
    return [f"{n // 2 + 1},{n % 7 + 1},item-{n},{n}.50,x{n}\n" for n in range(count)]


def translation(rekey, source, *options):
    rekey("init")
    rekey.write("in.csv", source)
    rekey("translate", "in.csv", *IDS, "-o", "out.csv", *options, code=None)
    return rekey.read("out.csv").decode().splitlines(keepends=True)


@pytest.fixture
def lines(rekey):
    return translation(rekey, HEADER + "".join(source_rows(20)))


def findings(rekey, lines, *options):
    """Verifies these lines, and gives what was found as (file, line, label)."""
    rekey.write("out.csv", "".join(lines))
    rekey("verify", "in.csv", "out.csv", *IDS, *options, code=3)
    log = rekey.read("rekey-work/out.csv.verify.log").decode()
    found = re.findall(r"^(in|out)\.csv:(\d+): ([^:]+):", log, re.MULTILINE)
    assert len(found) == sum(rekey.report("out.csv.verify")["differences"].values())
    return [(file, int(line), label) for file, line, label in found]


def with_cell(line, column, text):
    cells = line.split(",")
    cells[column] = text
    return ",".join(cells)


def test_a_true_translation_passes_and_keeps_its_own_report(rekey):
    source = '\ufeffTitle\r\no;c;secret\r\n"007";;a\r\n\r\nbad;1;b\r\n8; 2 ;"c\r\nd"\r\nTotal'
    options = "--drop", "secret", "--skip-footer", "1"
    translation(rekey, source, *options, "--max-rejects", "1")
    before = rekey.report("out.csv"), rekey.read("store/mappings")
    rekey("verify", "in.csv", "out.csv", *IDS, *options)
    assert rekey.report("out.csv.verify")["rows"] == before[0]["rows"]
    assert before[0]["rows"]["rejected"] == 1
    assert (rekey.report("out.csv"), rekey.read("store/mappings")) == before


def test_either_file_may_be_piped_or_packed(rekey, lines):
    rekey.write("out.csv.gz", gzip.compress(rekey.read("out.csv")))
    rekey("verify", "-", "out.csv.gz", *IDS, stdin=rekey.read("in.csv"))
    rekey("verify", "in.csv", "-", *IDS, stdin=rekey.read("out.csv"))
    rekey("verify", "-", "-", *IDS, code=2)
    rekey("verify", "in.csv", "out.csv", *IDS, "--report", "out.csv", code=2)
    assert "absent.csv" in rekey("verify", "in.csv", "absent.csv", *IDS, code=1).stderr


@pytest.mark.parametrize(
    "at, damage, expected",
    [
        (4, lambda line: with_cell(line, 1, str(uuid.UUID(int=0))), ("out", 5, "wrong UUID")),
        (4, lambda line: with_cell(line, 0, "2"), ("out", 5, "wrong UUID")),
        (4, lambda line: with_cell(line, 2, "other"), ("out", 5, "changed")),
        (4, lambda line: f'"{line[:36]}"{line[36:]}', ("out", 5, "changed")),
        (4, lambda line: line.replace("\n", "\r\n"), ("out", 5, "changed")),
        (4, lambda line: line.replace("\n", ",more\n"), ("out", 5, "changed")),
        (0, lambda line: "\ufeff" + line, ("out", 1, "changed")),
        (0, lambda line: line.replace("item", "thing"), ("out", 1, "changed")),
        (4, lambda line: "", ("in", 5, "missing row")),
        (20, lambda line: "", ("in", 21, "missing row")),
        (4, lambda line: line * 2, ("out", 6, "extra row")),
        (20, lambda line: line + "\n", ("out", 22, "extra row")),
    ],
)
def test_one_fault_is_one_finding(rekey, lines, at, damage, expected):
    lines[at] = damage(lines[at])
    assert findings(rekey, lines) == [expected]


def test_swapped_uuids_are_two_wrong_ones(rekey, lines):
    lines[2], lines[3] = lines[3][:36] + lines[2][36:], lines[2][:36] + lines[3][36:]
    assert findings(rekey, lines) == [("out", 3, "wrong UUID"), ("out", 4, "wrong UUID")]


def test_an_id_that_the_store_lacks_is_named_and_not_created(rekey, lines):
    rekey.write("in.csv", rekey.read("in.csv").replace(b"2,3,item-2", b"999,3,item-2"))
    assert findings(rekey, lines) == [("in", 4, "unknown ID")]
    rekey("lookup", "order", "999", code=3)


def test_a_file_cut_off_in_quotes_is_a_finding_and_a_clean_run_removes_the_log(rekey, lines):
    rekey.write("cut.csv", "".join(lines[:20]) + '"\x1b')
    assert "never closes" in rekey("verify", "in.csv", "cut.csv", *IDS, code=3).stderr
    rekey.write("cut.csv", "".join(lines))
    rekey("verify", "in.csv", "cut.csv", *IDS)
    assert not (rekey.folder / "rekey-work/cut.csv.verify.log").exists()


def test_cells_are_escaped_and_stay_out_of_the_report(rekey, lines):
    lines[3] = with_cell(lines[3], 2, "\x1b[2Jsecret")
    rekey.write("out.csv", "".join(lines))
    assert "\\x1b[2Jsecret" in rekey("verify", "in.csv", "out.csv", *IDS, code=3).stderr
    assert "secret" not in str(rekey.report("out.csv.verify"))


@pytest.mark.parametrize("count", [300, pytest.param(100_000, marks=pytest.mark.slow)])
def test_random_faults_are_found_exactly(rekey, count):
    lines = translation(rekey, HEADER + "".join(source_rows(count)))
    chance = random.Random(count)
    damaged, expected = lines[:1], []
    for number, line in enumerate(lines[1:], 2):
        fault = chance.randrange(12) if number % 3 == 0 else None
        if fault == 0:
            expected.append(("in", number, "missing row"))
            continue
        if fault == 1:
            damaged.append("a,b,c,d,e\n")
            expected.append(("out", len(damaged), "extra row"))
        if fault in (2, 3):
            line = with_cell(line, 0 if fault == 2 else 3, str(uuid.UUID(int=number)))
            expected.append(("out", len(damaged) + 1, "wrong UUID" if fault == 2 else "changed"))
        damaged.append(line)
    assert findings(rekey, damaged, "--threads", "3") == expected


@pytest.mark.parametrize("count", [50, pytest.param(80_000, marks=pytest.mark.slow)])
def test_a_missing_row_is_found_even_if_every_row_differs(rekey, count):
    lines = translation(rekey, HEADER + "".join(source_rows(count)))
    lines[1:] = [with_cell(line, 0, "wrong") for line in lines[1:]]
    del lines[10]
    found = findings(rekey, lines)
    assert [each for each in found if each[2] != "wrong UUID"] == [("in", 11, "missing row")]
    assert len(found) == count
