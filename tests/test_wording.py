"""The command line says what happened."""

import subprocess
import uuid

import pytest

from support.exports import ORDER, orders, translate


@pytest.fixture(autouse=True)
def store(rekey):
    rekey("init")


def test_a_dry_run_says_would(rekey):
    said = translate(rekey, orders([1, 2]), "--dry-run").stderr
    assert "nothing was changed" in said
    assert "4 would be written" in said and "2 would be created" in said


def test_a_clean_check_says_so_and_claims_no_writing(rekey):
    translate(rekey, orders([1, 2]))
    said = rekey("verify", "in.csv", "out.csv", *ORDER).stderr
    assert "the files match" in said and "written" not in said and "created" not in said
    assert "the store is sound" in rekey("verify").stderr
    rekey.write("in.csv", orders([1]))
    assert "match" not in rekey("verify", "in.csv", "out.csv", *ORDER, code=3).stderr


def test_lookup_names_what_it_cannot_find_and_points_the_way_back(rekey):
    translate(rekey, orders([1]))
    known, unknown = rekey("lookup", "order", 1).stdout.strip(), uuid.uuid4()
    assert 'no order "2"' in rekey("lookup", "order", 1, 2, code=3).stderr
    assert f"rekey lookup --reverse {known}" in rekey("lookup", known, code=2).stderr
    assert "add --reverse" in rekey("lookup", "order", known, code=3).stderr
    assert f"has no {unknown}" in rekey("lookup", "--reverse", unknown, code=3).stderr
    assert "of the kind order" in rekey("lookup", "--reverse", "customer", known, code=3).stderr


def test_the_command_that_an_export_prints_is_safe_to_show_and_works(rekey):
    rekey("init", "--null", "order=a\x1b[2J'\u202e$x")
    rekey("export")
    command = rekey.report("stdout.export")["init_command"]
    assert command.isprintable()
    env = rekey.env | {"REKEY_STORE": "copy"}
    subprocess.run(["bash", "-c", command], cwd=rekey.folder, env=env, check=True)
    kinds = [rekey("init", "--store", name).stderr.split("kinds")[1] for name in ("store", "copy")]
    assert kinds[0] == kinds[1]
