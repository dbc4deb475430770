"""rekey report. tests/reports holds reports that release 0.1.0 wrote.

With REKEY_PICTURES naming a folder, the browser tests leave screenshots and PDFs there. The one
called readme.png is docs/report.png."""

import copy
import hashlib
import html.parser
import json
import os
import random
import re
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from support import browser as chromium
from support.program import ROOT

OLD = ROOT / "tests/reports"
HOSTILE = "<img src=x onerror=alert(1)>\"'&amp;</style>%s%n"
ELEMENTS = set(
    """html meta title style main header footer h1 h2 p b i small span code time div a section
    article table thead tbody tr th td ul li dl dt dd details summary figure figcaption svg line
    text path bdi""".split()
)


class Page(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.source, self.text = source, ""
        self.feed(re.sub("<style>.*?</style>", "", source, count=1, flags=re.S))
        self.verdict = html.unescape(re.search("<h1[^>]*>(.*?)</h1>", source)[1])
        self.tone = re.search('<header class="(.*?)"', source)[1]

    def handle_starttag(self, tag, attributes):
        assert tag in ELEMENTS
        for name, value in attributes:
            assert not name.startswith(("on", "src")) and (name != "href" or value[0] == "#")
        self.text += "" if self.text.endswith(" ") else " "

    def handle_data(self, data):
        self.text += data.lstrip() if self.text.endswith(" ") else data

    def bars(self, title):
        """The heights of a plot's bars from left to right, as shares of the highest."""
        plot = re.search(f"<b>{title}</b>.*?</figure>", self.source)[0]
        paths = "".join(re.findall(r'bars" d="(.*?)"', plot))
        corners = re.findall(r"M(\S+) 100V(.+?)H", paths)
        bars = sorted((float(x), 100 - float(y)) for x, y in corners)
        return [round(height / max(h for _, h in bars), 2) for _, height in bars]


def draw(rekey, *names):
    rekey("report", *names, "-o", "page.html")
    return Page(rekey.read("page.html").decode())


def draw_these(rekey, *reports):
    for number, report in enumerate(reports):
        rekey.write(f"reports/{number}.json", json.dumps(report, indent=2))
    return draw(rekey, *(f"reports/{number}.json" for number in range(len(reports))))


def old(name, **changes):
    return json.loads((OLD / f"{name}.json").read_text()) | changes


def rows(read, rejected=0):
    return {"read": read, "written": read - rejected, "rejected": rejected, "skipped": 0}


def file(name, read, rejected=0, **more):
    columns = {"ids": {"order_id": "order", "customer_id": "customer"}}
    return {
        "input": f"s3://exports/legacy/{name}",
        "output": f"out/{name}",
        "status": "rejects" if rejected else "ok",
        "rows": rows(read, rejected),
        "input_bytes": read * 83,
        "output_bytes": read * 141,
        "input_sha256": hashlib.sha256(name.encode()).hexdigest(),
        "output_sha256": hashlib.sha256(name.encode() * 2).hexdigest(),
        "columns": columns | {"dropped": ["email"], "kept": ["invoice_no"]},
    } | more


def night(day, read=1000, rejected=0, minutes=120, **more):
    start = datetime(2026, 11, 20) + timedelta(days=day, minutes=minutes)
    return old(
        "translate",
        version="0.2.0",
        command="translate",
        started_at=f"{start.isoformat()}Z",
        seconds=read / 900,
        status="rejects" if rejected else "ok",
        rows=rows(read, rejected),
        rejects={"wrong number of fields": rejected} if rejected else {},
        ids={
            "order": {"translated": read - rejected, "missing": 0, "created": read // 3},
            "customer": {"translated": read - rejected, "missing": 0, "created": read // 40},
        },
        files=[file(f"orders-{start:%F}.csv", read, rejected)],
    ) | more


def nights(count):
    chance = random.Random(1)
    reports = []
    for day in range(count):
        read = int((90_000 + 900 * day) * (1.4 if day % 7 < 2 else 1) * chance.uniform(0.9, 1.1))
        reports.append(night(day, read, {9: 14, 33: 212}.get(day % 100, 0)))
        if day % 100 == 24:
            failure = {"status": "failed", "exit_code": 75, "error": "the table stayed throttled"}
            reports[-1] = night(day, read // 4, seconds=310, **failure)
    return reports[:17] + reports[18:]


def job():
    chance = random.Random(1)
    timeline = [dict.fromkeys(["seconds", "rows", "requests", "throttled"], 0)]
    for step in range(199):
        slow = 80 < step < 105
        pace = chance.randint(9_000, 11_000) // (3 if slow else 1)
        more = {"seconds": 12, "rows": pace, "requests": pace // 2, "throttled": slow * pace // 9}
        timeline.append({key: timeline[-1][key] + more[key] for key in more})
    loaded = {"output": None, "output_bytes": None, "output_sha256": None, "columns": None}
    return night(
        0,
        1_832_610,
        57,
        command="run",
        exit_code=3,
        seconds=2388,
        timeline=timeline,
        rejects={"wrong number of fields": 41, "not a whole number": 16},
        overruled=["cut-off"],
        table="Orders",
        orders={"created": 301_877, "unchanged": 12, "changed": 0, "rejected": 0},
        dynamodb=old("load-orders")["dynamodb"] | {"requests": timeline[-1]["requests"]},
        files=[
            file("customers.csv", 48_211, step="translate"),
            file("2026/orders.csv.gz", 892_228, 57, step="translate"),
            file("orders.csv", 892_171, step="load orders", input="out/orders.csv", **loaded),
        ],
    )


def hostile(name=HOSTILE):
    columns = {"ids": {name: name}, "dropped": [name], "kept": [name]}
    return night(
        0,
        command=name,
        status="failed",
        error=name,
        store={"location": name},
        ids={name: {"<img>": 1}},
        rejects={name: 1},
        overruled=[name],
        files=[file(name, 1, columns=columns, step=name, status=name, error=name)],
    ) | {name: {name: name}}


@pytest.mark.parametrize(
    "name, tone, verdict",
    [
        ("translate", "clean", "287 rows were translated, with none rejected."),
        ("dry-run", "clean", "287 rows would be translated, with none rejected."),
        ("rejects", "findings", "The translation ended with 1 rejected row."),
        ("failed", "failed", "The translation failed."),
        ("verify", "clean", "The translation matches its source: 287 rows were checked."),
        ("verify-differences", "findings", "The check found 1 missing row."),
        ("verify-store", "clean", "The store is sound: 160 mappings were checked."),
        ("export", "clean", "160 mappings were exported."),
        ("import", "clean", "160 new mappings were imported, with no conflict."),
        ("load-users", "clean", "40 new users were loaded, with none rejected."),
        ("load-orders", "clean", "120 new orders were loaded, with none rejected."),
        ("audit", "clean", "The table is sound, with 40 users and 120 orders."),
        ("stress", "clean", "Workers raced for 20 IDs, and always agreed on the UUID."),
    ],
)
def test_verdicts_on_old_reports(rekey, name, tone, verdict):
    page = draw(rekey, OLD / f"{name}.json")
    assert (page.tone, page.verdict) == (tone, verdict)


@pytest.mark.parametrize(
    "report, tone, words",
    [
        (old("stress", status="violations", violations=2), "failed", "found 2 violations"),
        (old("stress", raced_keys=0), "findings", "proves nothing"),
        (old("translate", status="interrupted"), "failed", "was interrupted"),
        (old("translate", status="unheard of"), "failed", "failed"),
        (old("failed", exit_code=75), "failed", "again later"),
        (old("rejects", dry_run=True), "findings", "would end with 1 rejected row"),
        (old("translate", files=[{"status": "skipped"}]), "clean", "nothing new"),
        (old("translate", overruled=["leak"]), "clean", "1 doubt overruled"),
        (old("audit", status="rejects", audit={"novel": 1}), "findings", "something to look at"),
        (
            old("audit", status="rejects", audit={"wrong_counts": 2, "orders_stored_twice": 1}),
            "findings",
            "found 2 wrong order counts and 1 order stored twice",
        ),
    ],
)
def test_other_verdicts(rekey, report, tone, words):
    page = draw_these(rekey, report)
    assert page.tone == tone and words in page.text


def test_a_real_work_folder(rekey):
    rekey("init")
    rekey.write("a.csv", "order_id,note\n1,x\nSECRET,y\n2,z\n")
    rekey("translate", "a.csv", "--id", "order=order_id", "-o", "b.csv", code=1)
    assert "SECRET" not in draw(rekey, "rekey-work").source
    rekey("translate", "a.csv", "--id", "order=order_id", "-o", "b.csv", "--max-rejects=1", code=3)
    rekey.write("rekey-work/other.json", '{"format": 1}')
    rekey.write("rekey-work/lines.json", "{}\n{}\n")
    page = draw(rekey, "rekey-work")
    assert page.verdict == "The translation ended with 1 rejected row."
    assert "3 rows read 2 written 1 rejected" in page.text and "SECRET" not in page.source


def test_a_dry_run_claims_no_deed(rekey):
    text = draw(rekey, OLD / "dry-run.json").text
    assert not re.search("(?<!ould be )(written|created|translated)", text, re.I)


def test_a_job_shows_all_that_its_report_holds(rekey):
    report = job() | {"novelty": {"odd_things": 1234}}
    page = draw_these(rekey, report)
    entry = report["files"][1]
    for words in [
        "940,439 rows read 940,382 written 57 rejected",  # not the load's rows again
        "wrong number of fields 41 not a whole number 16",
        "--allow cut-off",
        "load orders 892,171",
        "Created 301,877",
        "Novelty Odd things 1,234",
        f"{entry['input']} 74,054,924 bytes SHA-256 {entry['input_sha256']}",
        "order_id as order customer_id as customer Emptied email Kept invoice_no",
        "Version 0.2.0",
        report["store"]["identity"],
    ]:
        assert words in page.text


def test_the_timeline_is_plotted_as_rates(rekey):
    points = [(1, 100, 0), (2, 150, 0), (2, 150, 0), (6, 250, 8)]
    timeline = [{"seconds": s, "rows": r, "requests": r, "throttled": t} for s, r, t in points]
    page = draw_these(rekey, night(0, timeline=timeline))
    assert page.bars("Rows a second") == [1, 0.5, 0.25]
    assert "Throttled requests a second 1.33 on average, 2 at most" in page.text


def test_nights(rekey):
    page = draw_these(
        rekey,
        night(4, 400, 3),
        night(0, 100),
        night(0, 100, minutes=180),
        night(1, 100, status="failed"),
        night(1, 100, command="verify"),
        night(2, 9999, dry_run=True),
        night(3, 300),
    )
    assert page.verdict == (
        "1 of 7 runs failed, 1 left something to look at, and 1 night had no run."
    )
    assert page.bars("Rows read") == [0.5, 0.25, 0.75, 1]
    assert "why nothing ran on 22 Nov 2026." in page.text
    assert "1,000 rows read 3 rejected" in page.text
    marks = re.findall(r'sign (\w+)" x="(\d+)%', page.source)
    assert marks == [("missing", "50"), ("findings", "90"), ("failed", "30")] * 4


@pytest.mark.parametrize(
    "starts", [[(0, -1), (1, 1), (2, -1), (3, 1)], [(0, 60), (7, 60), (14, 60), (-9000, 60)]]
)
def test_no_night_is_missed_around_midnight_or_between_weekly_runs(rekey, starts):
    page = draw_these(rekey, *(night(day, minutes=minutes) for day, minutes in starts))
    assert (page.tone, page.verdict) == ("clean", "All 4 runs were clean.")


def test_a_good_rerun_clears_the_verdict(rekey):
    rekey("init")

    def run(number, text, *options, code):
        rekey.write("a.csv", text)
        report = f"--report=reports/{number}.json"
        rekey("translate", "a.csv", "--id=order=id", "-o", "b.csv", report, *options, code=code)
        os.utime(rekey.folder / f"reports/{number}.json", (number, number))
        page = draw(rekey, "reports")
        return page.tone, page.verdict

    run(1, "id\n1\nx\n2\n", code=1)
    assert run(2, "id\n1\nx\n2\n", "--max-rejects=1", code=3) == (
        "findings",
        "1 of 2 runs left something to look at.",
    )
    assert run(3, "id\n1\n2\n", code=0) == (
        "clean",
        "Reruns made up for 2 of 3 runs, and the rest were clean.",
    )
    assert run(4, "id\nx\n", code=1) == ("failed", "1 of 4 runs failed.")


def attempt(hours, *names, **more):
    """Each file is a name, with ! after it if it failed."""
    entries = [file(n.strip("!"), 5, status="failed" if "!" in n else "ok") for n in names]
    status = "failed" if "!" in "".join(names) else "ok"
    return night(0, minutes=120 + 60 * hours, status=status, files=entries) | more


PIPED = {"input": "-", "output": "-"}
RERUNS = {
    "days later": ("clean", attempt(0, "a!"), attempt(24, "b"), attempt(48, "a")),
    "of only what failed": ("clean", attempt(0, "a", "b!", "c!"), attempt(1, "b"), attempt(2, "c")),
    "of some that failed": ("failed", attempt(0, "a!", "b!"), attempt(1, "a")),
    "of another file": ("failed", attempt(0, "a!"), attempt(1, "b")),
    "by another command": ("failed", attempt(0, "a!"), attempt(1, "a", command="verify")),
    "dry": ("failed", attempt(0, "a!"), attempt(1, "a", dry_run=True)),
    "of a dry run": ("clean", attempt(0, "a!", dry_run=True), attempt(1, "a")),
    "after a failure of the whole": ("clean", attempt(0, "a", status="failed"), attempt(1, "a")),
    "that failed as a whole": ("failed", attempt(0, "a!"), attempt(1, "a", status="failed")),
    "of no file": ("failed", attempt(0, status="failed"), attempt(1)),
    "in the same night": ("clean", attempt(0, "a"), attempt(24, "a!"), attempt(25, "a")),
    "on the next night's export": ("failed", attempt(0, "a"), attempt(24, "a!"), attempt(48, "a")),
    "of a pipe": (
        "failed",
        attempt(0, "a!", files=[PIPED | {"status": "failed"}]),
        attempt(1, files=[PIPED | {"status": "ok"}]),
    ),
}


@pytest.mark.parametrize("case", RERUNS.values(), ids=RERUNS)
def test_which_reruns_make_up_for_a_failure(rekey, case):
    tone, *reports = case
    assert draw_these(rekey, *reports).tone == tone


def test_a_second_store_is_pointed_out(rekey):
    page = draw_these(rekey, night(0), night(1, store={"identity": "another"}))
    assert page.tone == "findings" and "more than one store" in page.verdict


def test_overruled_doubts_are_not_lost_among_clean_runs(rekey):
    page = draw_these(rekey, night(0, overruled=["leak"]), night(1, overruled=["leak"]), night(2))
    summary = page.text.partition("Each run latest first")[0]
    assert "2 runs overruled a doubt" in summary and summary.count("--allow leak") == 1


def test_a_huge_file_is_passed_over_unless_it_is_named(rekey):
    os.truncate(rekey.write("data/huge.json", "["), 1 << 32)
    assert draw(rekey, "data", OLD / "audit.json").tone == "clean"
    assert "too large" in rekey("report", "data/huge.json", "-o", "page.html", code=1).stderr


def test_a_report_counts_once(rekey):
    rekey.write("deep/down/copy.json", (OLD / "translate.json").read_bytes())
    assert "287 rows were" in draw(rekey, "deep", OLD / "translate.json", "deep").verdict


def test_names_stay_text(rekey):
    page = draw_these(rekey, hostile(HOSTILE + "\x1b\u202e"), night(1))
    assert page.text.count(HOSTILE + r"\x1b\xe2\x80\xae") >= 14
    assert not re.search("[\x1b\u202e]", page.source)


def test_any_value_may_be_of_any_type(rekey):
    chance = random.Random(2)
    odd = [None, -1, 0, 1e308, -1e308, 1e-308, "", HOSTILE, [], [[1]], {}, {"a": {"b": []}}, True]

    def spoil(value):
        if chance.random() < 0.1:
            return copy.deepcopy(chance.choice(odd))
        if isinstance(value, dict):
            return {key: spoil(item) for key, item in value.items()}
        return [spoil(item) for item in value[:5]] if isinstance(value, list) else value

    sound = [job(), *nights(30), *(old(path.stem) for path in sorted(OLD.iterdir()))] * 3
    reports = [
        {key: spoil(value) for key, value in report.items()}
        | {"format": 1, "status": report["status"], "seconds": number}
        for number, report in enumerate(sound)
    ]
    assert draw_these(rekey, *reports).source.count("<article") == len(reports)


def test_refusals_leave_every_file_alone(rekey):
    report = (OLD / "translate.json").read_text()
    files = {
        "a.html": report,
        "b.csv": "a,b\n",
        "other/a.json": "[]",
        "cut/a.json": report[:99],
        "empty/a.report.json": "",
        "new/a.json": report.replace('"format": 1', '"format": 2'),
        "page.html": "before",
    }
    for name, content in files.items():
        rekey.write(name, content)
    (rekey.folder / "link.html").symlink_to("a.html")
    for words, code, message in [
        ("a.html -o ./a.html", 2, "would replace the report"),
        ("link.html -o a.html", 2, "would replace the report"),
        ("a.html -o b.csv", 2, "ends in .html"),
        ("a.html", 2, "ends in .html"),
        ("a.html b.csv -o page.html", 1, "b.csv is not a JSON report"),
        ("a.html absent -o page.html", 1, "cannot read absent"),
        ("other -o page.html", 1, "no report in other"),
        ("a.html cut -o page.html", 1, "damaged"),
        ("a.html empty -o page.html", 1, "damaged"),
        ("new -o page.html", 1, "newer rekey"),
    ]:
        assert message in rekey("report", *words.split(), code=code).stderr
    assert files == {name: rekey.read(name).decode() for name in files}


def test_files_that_earlier_runs_did_are_only_counted(rekey):
    files = [file(f"done-{number}.csv", 0, status="skipped") for number in range(30)]
    page = draw_these(rekey, night(0, files=[*files, file("new.csv", 5)]))
    assert "31 files 30 done by earlier runs" in page.text
    assert "new.csv" in page.text and "done-" not in page.text


def test_pipes(rekey):
    done = rekey("report", "-", "-o", "-", stdin=(OLD / "audit.json").read_bytes())
    assert "sound" in Page(done.stdout).verdict and not done.stderr


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium.running(tmp_path_factory.mktemp("chromium")) as running:
        yield running


def many_files():
    files = [file(f"{number}.csv", 10, rejected=number // 9_999) for number in range(10_000)]
    return night(0, 100_000, 1, files=files)


VIEWS = {
    "light": (1100, "light", "screen"),
    "dark": (1100, "dark", "screen"),
    "phone": (360, "light", "screen"),
    "print": (700, "dark", "print"),
}
SCENES = {
    "job": lambda: [job()],
    "nights": lambda: nights(45),
    "steps": lambda: [old(name) for name in ("translate", "verify", "load-orders", "audit")],
    "hostile": lambda: [hostile(HOSTILE + "W" * 300)],
    "thousand": lambda: nights(1001),
    "files": lambda: [many_files()],
}
# Visible text that leaves the window, or has less contrast with the page than WCAG's 4.5.
UNREADABLE = """(() => {
    const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(c => c / 255)
        .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
        .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
    const paper = light(getComputedStyle(document.documentElement).backgroundColor);
    const folded = 'details:not([open]) > :not(summary)';
    const shown = `:not(${folded}, ${folded} *)`;
    return [paper > 0.5, [...document.querySelectorAll('main ' + shown)].filter(element => {
        if (!element.firstChild?.data || element.matches('.legend b')) return false;
        const style = getComputedStyle(element), box = element.getBoundingClientRect();
        const ratio = light(element.matches('text') ? style.fill : style.color) / paper;
        return box.left < 0 || box.right > innerWidth || Math.max(ratio, 1 / ratio) < 4.5;
    }).map(element => element.outerHTML.slice(0, 80))];
})()"""


@pytest.mark.slow
@pytest.mark.parametrize("scene", SCENES)
def test_in_a_browser(rekey, browser, scene):
    for number, report in enumerate(SCENES[scene]()):
        rekey.write(f"reports/{number}.json", json.dumps(report))
    rekey("report", "reports", "-o", "page.html")
    browser.open(rekey.folder / "page.html")
    pictures = os.environ.get("REKEY_PICTURES")
    for view, setting in VIEWS.items():
        browser.emulate(*setting)
        if pictures and view == "print":
            Path(pictures, f"{scene}.pdf").write_bytes(browser.pdf())
        elif pictures:
            Path(pictures, f"{scene}-{view}.png").write_bytes(browser.screenshot(3000))
        if pictures and (scene, view) == ("nights", "light"):
            Path(pictures, "readme.png").write_bytes(browser.screenshot(900))
        assert browser.evaluate(UNREADABLE) == [view != "dark", []], view
        assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), view
        assert browser.evaluate("document.documentElement.scrollHeight") < 15_000, view
    if scene == "files":
        assert browser.evaluate("document.querySelectorAll('li').length") == 10_000
        assert "9999.csv" in browser.evaluate("document.querySelector('li').innerText")
    if scene == "thousand":
        browser.evaluate("document.querySelector('.links a').click()")
        assert browser.evaluate("document.querySelector(':target').checkVisibility()")
