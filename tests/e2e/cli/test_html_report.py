"""The HTML report, in Chromium. The pages are files, and the browser fetches nothing."""
import csv
import io
import json
import os
import shutil

import pytest

from support.documents import stream
from support.teams import DIALECTS, HELP, REGO, exemption, gatekeeper, namespace, replicas, stored
from support.webhook import wait_until

webdriver = pytest.importorskip("selenium.webdriver", reason="python3-selenium is not installed")

HOSTILE = ['</script><img src=x onerror="document.title=1">', "=HYPERLINK(1)", " +1", "\t@a", 'a,"b"\r\n=c', "é" * 300]


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(tmp_path_factory, downloads):
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not program or not driver:
        pytest.skip("chromium and chromedriver are not on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
                 "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--no-proxy-server",
                 "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1", "--window-size=1280,900",
                 f"--user-data-dir={tmp_path_factory.mktemp('profile')}", *(["--no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(flag)
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    options.ignore_local_proxy_environment_variables()
    with webdriver.Chrome(service=webdriver.chrome.service.Service(driver), options=options) as opened:
        yield opened


class Page:
    def __init__(self, browser, downloads):
        self.browser, self.downloads = browser, downloads

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)", selector)

    def choose(self, menu, value):
        self.find(f'#{menu} option[value="{value}"]').click()

    def totals(self):
        return dict(zip(self.texts("#totals small"), self.texts("#totals strong")))

    def export(self):
        path = self.downloads / "portcullis-findings.csv"
        self.find("#export").click()
        wait_until(lambda: list(self.downloads.iterdir()) == [path] and path.stat().st_size, "the download")
        text = path.read_bytes().decode("utf-8-sig")
        path.unlink()
        return list(csv.DictReader(io.StringIO(text, newline="")))


@pytest.fixture
def audit(portcullis, write, tmp_path):
    def run(documents, *arguments):
        write("cluster.yaml", stream(*documents))
        return portcullis("audit", "-f", "cluster.yaml", *arguments, cwd=tmp_path).stdout

    return run


@pytest.fixture
def show(browser, downloads, audit, write):
    def open_report(documents, *arguments, fragment=""):
        browser.get(write("report.html", audit(documents, "-o", "html", *arguments)).as_uri() + fragment)
        return Page(browser, downloads)

    yield open_report
    assert browser.get_log("browser") == []  # Neither a script's error nor a breach of the security policy.


def test_a_team_finds_its_findings_among_26000_reloads_and_exports_them(show, audit, browser):
    rego = 'package host\nviolation[{"msg": sprintf("fault %d", [n]), "details": {"n": n}}] { n := numbers.range(1, 13)[_] }'
    documents = [*gatekeeper(rego=rego), *(namespace(f"ns{n}", team=f"team-{n % 20}") for n in range(100)),
                 *(pod for n in range(500) for pod in replicas(f"app{n}", "5d9", 4, f"ns{n % 100}"))]
    page = show(documents, "--group-by", "team")
    assert (page.find("#range").text, page.totals()["workloads"]) == ("1 to 50 of 26,000", "500")

    page.choose("group", "team-7")
    page.find('th[data-field="message"] button').click()
    page.find('th[data-field="message"] button').click()
    page.find("#next").click()
    page.find("#next").click()
    before = (page.totals(), page.texts("#findings tbody tr"), page.export())
    assert (before[0]["findings"], before[0]["deny"], before[0]["workloads"]) == ("1,300", "1,300", "25")
    assert page.texts("#findings .message") == ["fault 12"] * 50

    address = browser.current_url
    assert address.endswith("#group=team-7&sort=-message&page=3")
    browser.get("about:blank")
    browser.get(address)
    assert page.find("#group").get_property("value") == "team-7"
    assert (page.totals(), page.texts("#findings tbody tr"), page.export()) == before

    exported = before[2]
    assert [row["message"] for row in exported] == [f"fault {n}" for n in range(13, 0, -1) for _ in range(100)]
    written = csv.DictReader(io.StringIO(audit(documents, "--group-by", "team", "-o", "csv")))
    assert (sorted(list(row.values()) for row in exported) ==
            sorted([row[column] for column in exported[0]] for row in written if row["group"] == "team-7"))


@pytest.fixture
def varied(show, audit, write):
    policies = gatekeeper({"portcullis/help": HELP, "description": "Keeps Pods out of the node's namespaces."})
    known = [*replicas("web", "5d9", hostPID=True), namespace("shop", team="store"), namespace("lab")]
    write("old.json", audit([*policies, *known, stored("Pod", "gone", hostPID=True)], "-o", "json"))
    today = [*policies, *known, stored("Pod", "fresh-" + "x" * 60, hostIPC=True), stored("Pod", "agent", "lab", hostPID=True),
             exemption(namespaces=["lab"])]
    return show(today, "--baseline", "old.json", "--group-by", "team")


def test_it_shows_what_is_new_fixed_and_exempt(varied):
    assert varied.totals() == {"findings": "4", "workloads": "3", "deny": "3", "warn": "0", "dryrun": "0", "error": "0",
                               "exempt": "1", "new": "1", "fixed": "1"}
    for since, name in (("new", "fresh-" + "x" * 60), ("fixed", "gone")):
        varied.choose("since", since)
        assert [row["name"] for row in varied.export()] == [name]
    varied.find("#clear").click()
    varied.choose("result", "exempt")
    varied.find("#findings summary").click()
    row = varied.find("#findings tbody tr").text
    assert all(each in row for each in ("Exempt by grace (ops@example.com) until 2999-01-01T00:00:00Z", "the fix ships soon",
                                        "Keeps Pods out", '{"field":"hostPID"}', "(none)"))
    assert varied.find("#findings a").get_property("href") == HELP


def test_a_bar_narrows_to_its_workload_and_back(varied):
    varied.find("#by-workload .bar").click()
    assert (varied.totals()["findings"], varied.find("#workload").text) == ("2", "Deployment shop/web ×")
    varied.find("#workload").click()
    assert varied.totals()["findings"] == "4"


def test_nothing_scrolls_sideways_on_a_phone(varied, browser):
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                            {"width": 390, "height": 844, "deviceScaleFactor": 1, "mobile": True})
    varied.find("#findings summary").click()
    widths = browser.execute_script("""return [document.documentElement, ...document.querySelectorAll("section")]
        .map((each) => [each.clientWidth, each.scrollWidth])""")
    message = varied.find("#findings .message").size["width"]
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert widths[0] == [390, 390] and all(shown == whole for shown, whole in widths) and message > 300


def test_the_search_reads_only_what_its_box_says(show):
    page = show([*DIALECTS["kyverno"], *replicas("web", "5d9", hostPID=True), stored("Pod", "alone", hostIPC=True)])
    assert page.texts("#rule option") == ["Any rule", "host/hostipc", "host/hostpid"]
    for words, count in (("cluster", "0"), ("deployment shop/WEB", "2"), ("hostipc alone", "1")):
        page.find("#clear").click()
        page.find("#search").send_keys(words)
        assert page.totals()["findings"] == count


def test_a_link_to_a_team_with_no_findings_shows_none(show):
    page = show([*gatekeeper(), stored("Pod", "a", hostPID=True)], "--group-by", "team",
                fragment="#group=%3Cb%3Egone&sort=__proto__&page=x")
    assert (page.find("#range").text, page.find("#group").get_property("value")) == ("None", "<b>gone")


def test_users_text_stays_text_on_the_page_and_in_a_spreadsheet(show, browser):
    rego = REGO + f'violation[{{"msg": msg, "details": {{"says": msg}}}}] {{ msg := {json.dumps(HOSTILE)}[_] }}'
    broken = {**gatekeeper(name="broken")[1], "kind": "Missing"}
    page = show([*gatekeeper({"description": HOSTILE[0]}, rego), broken, stored("Pod", "=web<b>", labels={"team": "@<i>"})],
                "--group-by", "team")
    assert sorted(page.texts("#findings .message")) == sorted(HOSTILE) and page.find("#incomplete").is_displayed()
    assert browser.title == "Portcullis audit" and page.texts("img, b, i") == []
    exported = page.export()
    rows = [row for row in exported if row["result"] != "gap"]
    assert len(exported) - len(rows) == len(page.texts("#gaps li")) > 0
    assert {(row["name"], row["group"]) for row in rows} == {("'=web<b>", "'@<i>")}
    assert {row["message"] for row in rows} == {HOSTILE[0], "'=HYPERLINK(1)", "' +1", "'\\t@a", 'a,"b"\\r\\n=c', HOSTILE[5]}
