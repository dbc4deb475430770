"""The commands on each page of the manual work as they stand, on the files in data/."""

import re
import subprocess

import pytest

from support.program import PATIENCE, ROOT

FILES = f"""cp -r '{ROOT}/data' .; ln -s '{ROOT}/scripts' .; mkdir history
    cp data/orders.csv .; cp orders.csv history; cp data/invoices/de/*.csv de.csv"""
TUESDAY = """export REKEY_STORE=./ids; rekey init; cp orders.csv tuesday.csv
    rekey translate tuesday.csv --id order=order_id --id customer=customer_id -o tuesday.new.csv"""

# What each page takes for granted.
PAGES = {
    "README.md": "",
    "docs/translate.md": "",
    "docs/ids.md": "",
    "docs/jobs.md": "",
    "docs/files.md": "rekey init",
    "docs/backfill.md": "rekey init",
    "docs/backup.md": TUESDAY,
    "docs/reports.md": TUESDAY,
}


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
def test_the_commands_that_need_no_server(rekey, page):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.S)
    commands = "".join(blocks).replace("\\\n", "").splitlines()
    local = [line for line in commands if not re.search(r"://|^scripts/(demo|test)", line)]
    assert any(line.startswith("rekey ") for line in local)
    script = "\n".join([FILES, PAGES[page], *local])
    subprocess.run(
        ["bash", "-euxc", script], cwd=rekey.folder, env=rekey.env, check=True, timeout=PATIENCE
    )
