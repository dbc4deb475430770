"""Compressed inputs and outputs."""

import bz2
import gzip
import hashlib
import io
import lzma
import os
import random
import subprocess
import tarfile
import zipfile
import zlib

import pytest

from support.program import BUILD

ORDER = "--id", "order=id"
ROUNDS = int(os.environ.get("REKEY_ROUNDS", 1))


def zstd(data, *options):
    return subprocess.check_output(["zstd", "-c", *options], input=data)


def zipped(*files, method=zipfile.ZIP_DEFLATED):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", method) as writer:
        for name, content in files:
            writer.writestr(name, content)
    return archive.getvalue()


PACKERS = {
    "gz": lambda data: gzip.compress(data, 1),
    "zst": zstd,
    "bz2": lambda data: bz2.compress(data, 1),
    "xz": lambda data: lzma.compress(data, preset=0),
    "zip": lambda data: zipped(("in.csv", data)),
}
UNPACKERS = {"gz": gzip.decompress, "zst": lambda data: zstd(data, "-d")}


def rows(count):
    chance = random.Random(count)
    return b"id,t\n" + b"".join(b"%d,x%x\n" % (n + 1, chance.getrandbits(64)) for n in range(count))


@pytest.fixture
def translate(rekey):
    rekey("init")

    def run(name, content, *options, code=0, output="out.csv"):
        rekey.write(name, content)
        (rekey.folder / output).unlink(missing_ok=True)
        result = rekey("translate", name, *ORDER, "-o", output, *options, code=code)
        assert (rekey.folder / output).exists() == (result.returncode == 0)
        return result.stderr if result.returncode else rekey.read(output)

    return run


@pytest.mark.parametrize("ending", PACKERS)
def test_an_archive_reads_as_its_text(rekey, translate, ending):
    text = rows(30_000)
    archive = PACKERS[ending](text)
    expected = translate("in.csv", text, "--skip-footer", "1")
    assert translate(f"in.csv.{ending}", archive, "--skip-footer", "1", "--sha256") == expected
    (file,) = rekey.report("out.csv")["files"]
    assert file["input_sha256"] == hashlib.sha256(archive).hexdigest()

    rekey("translate", f"in.csv.{ending}", *ORDER, "--skip-footer", "1", "--out-dir", "new")
    name = f"new/in.csv.{ending}" if ending in UNPACKERS else "new/in.csv"
    assert UNPACKERS.get(ending, bytes)(rekey.read(name)) == expected


@pytest.mark.parametrize("ending", ["gz", "zst", "bz2", "xz"])
def test_joined_archives_are_read_to_the_end(translate, ending):
    text = rows(100)
    first, second = PACKERS[ending](text[:500]), PACKERS[ending](text[500:])
    name = f"in.csv.{ending}"
    assert translate(name, first + second) == translate("in.csv", text)
    for rest in (second[:2], b"X" + second[1:]):
        assert "fetch it again" in translate(name, first + rest, code=1)


@pytest.mark.parametrize("ending", PACKERS)
def test_a_cut_or_damaged_archive_never_gives_a_wrong_result(translate, ending):
    text, name, chance = rows(300), f"in.csv.{ending}", random.Random(1)
    archive, expected = PACKERS[ending](text), translate("in.csv", text)
    for kept in (0, 5, len(archive) - 1, *chance.sample(range(len(archive)), 6 * ROUNDS)):
        assert "fetch it again" in translate(name, archive[:kept], code=1)
    for at in chance.sample(range(len(archive)), 10 * ROUNDS):
        damaged = archive[:at] + bytes([archive[at] ^ 4]) + archive[at + 1:]
        result = translate(name, damaged, code=None)
        assert isinstance(result, str) or result == expected
    assert "not a sound" in translate(name, text, code=1)


def test_zeros_after_a_gzip_member_are_padding(translate):
    text = rows(10)
    padded = gzip.compress(text[:20]) + bytes(3) + gzip.compress(text[20:]) + bytes(200_000)
    assert translate("in.csv.gz", padded) == translate("in.csv", text)
    assert "not a sound gzip" in translate("in.csv.gz", padded + b"junk", code=1)


def test_a_gzip_header_may_straddle_two_reads(translate):
    text = rows(10)
    header = b"\x1f\x8b\x08\x1e\0\0\0\0\0\x03" + b"\x04\0ab\0\0" + b"name\0" + b"note\0"
    header += zlib.crc32(header).to_bytes(4, "little")[:2]
    first, second = gzip.compress(text[:20]), header + gzip.compress(text[20:])[10:]
    expected = translate("in.csv", text)
    for before in (*range(1, len(header) + 2), *range(len(second) - 9, len(second))):
        assert translate("in.csv.gz", first.ljust(65536 - before, b"\0") + second) == expected


def test_a_zip_of_several_files_names_them_and_creates_nothing(rekey, translate):
    archive = zipped(("a.csv", rows(50_000)), ("größe.csv", rows(1)))
    assert "several files (a.csv, größe.csv)" in translate("in.zip", archive, code=1)
    assert len(rekey("export", "-o", "-").stdout.splitlines()) == 1
    assert "holds no file" in translate("in.zip", zipped(("folder/", b"")), code=1)


def test_folders_and_the_litter_of_macos_in_a_zip_do_not_count(translate):
    files = ("d/", b""), ("d/.DS_Store", b"x"), ("d/a.csv", rows(5)), ("__MACOSX/d/._a.csv", b"x")
    archive = zipped(*files, method=zipfile.ZIP_STORED)
    assert translate("in.zip", archive) == translate("in.csv", rows(5))


def test_other_forms_are_named_for_what_they_are(translate):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as writer:
        entry, text = tarfile.TarInfo("a.csv"), b"t,id\na,1\n"
        entry.size = len(text)
        writer.addfile(entry, io.BytesIO(text))
    assert "a tar archive" in translate("in.tar.gz", archive.getvalue(), code=1)
    assert "ends in .bz2" in translate("in.csv", bz2.compress(rows(1)), code=1)
    assert "--long=31" in translate("in.csv.zst", zstd(rows(1), "--long=30"), code=1)
    assert "does not write" in translate("in.csv", rows(1), output="out.csv.xz", code=2)


@pytest.mark.parametrize("ending", UNPACKERS)
@pytest.mark.parametrize("count", [0, 70_000])
def test_an_output_is_one_stream_so_that_any_cut_shows(rekey, translate, ending, count):
    expected = translate("in.csv", rows(count))
    archive = translate("in.csv", rows(count), output=f"out.csv.{ending}")
    assert UNPACKERS[ending](archive) == expected
    if ending == "gz":
        assert zlib.decompress(archive, wbits=31) == expected  # which stops after one member
    else:
        listed = subprocess.check_output(["zstd", "-lv", rekey.folder / "out.csv.zst"], text=True)
        assert "Frames: 1\n" in listed and "XXH64" in listed


def test_a_gzip_output_does_not_depend_on_what_was_in_memory(rekey, translate):
    outputs = set()
    for filling in 0, 1, 127, 254, 255:
        rekey.env["MALLOC_PERTURB_"] = str(filling)
        outputs.add(translate("in.csv", rows(2000), output="out.csv.gz"))
    assert len(outputs) == 1


def test_nobody_pays_for_libraries_that_they_do_not_use():
    def needs(name):
        return subprocess.check_output(["readelf", "-d", BUILD / name], text=True)

    assert "libisal" in needs("rekey") and "libarchive" not in needs("rekey")
    assert "libisal" not in needs("librekey.so") and "libzstd" not in needs("librekey.so")
