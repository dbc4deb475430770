"""The Debian package, unpacked into a scratch prefix and used as a newcomer would use it."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.program import BUILD, ROOT, UUID4

pytestmark = pytest.mark.slow


def shell(command, folder, env=None, **more):
    env = {"PATH": os.environ["PATH"]} | (env or {})
    done = subprocess.run(
        ["bash", "-ec", command], cwd=folder, env=env, capture_output=True, text=True, **more
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def home():
    """Unlike pytest's own folders, one that another user can enter."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        yield Path(name)


def test_the_package_serves_a_user_and_a_programmer(home, rekey):
    shell(f"cpack -G DEB --config {BUILD}/CPackConfig.cmake -B . && dpkg -x *.deb root", home)
    depends = shell("dpkg -f *.deb Depends", home)
    assert all(name in depends for name in ("libcsv3", "libcurl4", "ca-certificates"))
    prefix = home / "root/usr"
    [library] = prefix.glob("lib/**/librekey.so.0")
    env = rekey.env | {
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "HOME": str(home),
        "PKG_CONFIG_PATH": str(library.parent / "pkgconfig"),
        "LD_LIBRARY_PATH": str(library.parent),
    }
    for page in ("man/man1/rekey.1.gz", "bash-completion/completions/rekey", "doc/rekey/docs"):
        assert (prefix / "share" / page).exists()

    declared = re.findall(r"\b(rekey_\w+)\(", (prefix / "include/rekey/rekey.h").read_text())
    assert set(shell(f"nm -D --defined-only -j {library}", home).split()) == set(declared)

    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.S))
    (home / "example.c").write_text(blocks["c"])
    (home / "CMakeLists.txt").write_text(blocks["cmake"])
    shutil.copytree(ROOT / "data", home / "data")
    job = f"""{blocks["sh"]}
        cmake -G Ninja -B built -DCMAKE_PREFIX_PATH={prefix} >&2 && cmake --build built >&2
        built/example ./ids 10001
        rekey init --store ./ids --kind invoice:integer --scoped invoice >&2
        rekey run data/job.yml --store ./ids"""
    not_root = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
    _, by_pkg_config, by_cmake = shell(job, home, env, **not_root).split()
    assert UUID4.fullmatch(by_pkg_config)
    assert (home / "out/orders.csv").read_text().splitlines()[1].startswith(by_cmake + ",")


def completions(*words):
    script = f"""source {BUILD}/rekey.bash; COMP_WORDS=(rekey {" ".join(map(repr, words))})
        COMP_CWORD={len(words)}; _rekey; echo "${{COMPREPLY[@]}}" """
    return set(shell(script, BUILD).split())


def test_the_page_of_options_is_up_to_date():
    assert shell("./describe markdown", BUILD) == (ROOT / "docs/options.md").read_text()


def test_every_link_in_the_manual_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
            anchors = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
            assert anchor in anchors, f"{page.name}: {name}#{anchor}"


def test_help_manual_and_completion_agree(rekey):
    listing = rekey("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    commands = [line[2:15].split() for line in listing.splitlines()]
    assert completions("") == {words[0] for words in commands} | {"--help", "--version"}
    assert completions("load", "") == {"users", "orders"}
    assert completions("translate", "") == set()

    assert shell("zcat rekey.1.gz | groff -man -ww -z 2>&1", BUILD) == ""
    manual = shell("zcat rekey.1.gz | groff -man -Tascii -P-cbou", BUILD)
    for words in commands:
        options = re.findall(r"^  (?:-\w, )?(--[\w-]+)", rekey(*words, "--help").stdout, re.M)
        section = re.split(r"\n {0,3}\S", manual.split(f"\n   rekey {' '.join(words)}\n")[1])[0]
        assert options and all(option in section for option in options)
        assert completions(*words, "--") == set(options)
