"""The built site, read from its files by a real browser at a phone's width."""

import base64
import os
import re
import shutil
import subprocess
import sys
import tarfile
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote, urldefrag

import pandas as pd
import pytest
from released.record import examples
from test_packaging import STRAYS, littered_checkout

from agency.studies.data.paper_files import ROOT

PHONE = {"width": 390, "height": 800, "pixelRatio": 1, "touch": True}
CASES = ROOT / "data" / "results" / "three_candidates.csv"
FRONT, ESSAY = "notebooks/00_index.html", ROOT / "notebooks" / "00_index.ipynb"
pytestmark = pytest.mark.skipif(not find_spec("myst_nb"), reason="needs the [site] extra")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    checkout = littered_checkout(folder / "checkout")
    options = ["--quiet", "--fail-on-warning", "-c", "docs/site", "-d", folder / "trees"]
    subprocess.run(
        [sys.executable, "-m", "sphinx", *options, ".", folder / "site"], cwd=checkout, check=True
    )
    return folder / "site"


@contextmanager
def chrome_on(device):
    if not (driver := shutil.which("chromedriver")) and not os.environ.get("CI"):
        pytest.skip("needs chromedriver")
    assert driver, "CI needs chromedriver"
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.add_argument("--headless=new")
    options.add_argument("--no-sandbox")  # Chrome refuses to start as root without it
    options.add_argument("--disable-dev-shm-usage")
    options.add_experimental_option("mobileEmulation", {"deviceMetrics": device})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "localhost,127.0.0.1")
        with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
            chrome.set_network_conditions(offline=True, latency=0, throughput=0)
            yield chrome


@pytest.fixture(scope="module")
def browser():
    with chrome_on(PHONE) as chrome:
        yield chrome


def find(browser, selector):
    return browser.find_element("css selector", selector)


def tap(browser, element, across=0.5):
    box = browser.execute_script(
        "arguments[0].scrollIntoView({block: 'center', behavior: 'instant'});"
        "return arguments[0].getBoundingClientRect().toJSON()",
        element,
    )
    point = {"x": box["left"] + across * box["width"], "y": box["top"] + box["height"] / 2}
    for kind, points in [("touchStart", [point]), ("touchEnd", [])]:
        browser.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


def assert_shows(browser, case, budget):
    table = pd.read_csv(CASES).query("case == @case and budget == @budget")
    assert find(browser, "#candidates output").text == str(budget)
    assert find(browser, "#candidates .about").text == table["about"].iloc[0]
    gains = table.groupby("advice")["score"].agg(lambda path: path.iloc[-1] - path.iloc[0])
    said = f"gains {gains['best plan']:.0f} points" if gains["best plan"] else "No plan gains"
    assert said in find(browser, ".verdict").text
    drawn = []
    for advice, path in table.groupby("advice"):
        row, line = (
            f'li[data-advice="{advice}"]',
            find(browser, f"polyline[data-advice='{advice}']"),
        )
        assert find(browser, f"{row} .score").text == f"{path['score'].iloc[-1]:.0f}"
        assert find(browser, f"{row} .plan").text == path["plan"].iloc[0]
        assert not line.get_dom_attribute("transform")
        points = [point.split(",") for point in line.get_dom_attribute("points").split()]
        to_the_budget = pd.concat([path, path.tail(1).assign(cost=budget)], ignore_index=True)
        drawn.append(to_the_budget.join(pd.DataFrame(points, columns=["x", "y"]).astype(float)))
    drawn = pd.concat(drawn)
    assert drawn["cost"].corr(drawn["x"]) == pytest.approx(1)
    if drawn["score"].nunique() > 1:
        assert drawn["score"].corr(drawn["y"]) == pytest.approx(-1)


def test_the_keyboard_reaches_every_case_and_budget(site, browser):
    from selenium.webdriver import ActionChains, Keys

    browser.get((site / FRONT).as_uri())
    first, *others = pd.read_csv(CASES)["case"].unique()
    assert_shows(browser, first, 24)
    for case in [*others, first]:
        find(browser, "#candidates :checked").send_keys(Keys.ARROW_RIGHT)
        ActionChains(browser).send_keys(Keys.TAB, Keys.HOME).perform()
        for budget in range(6, 49, 6):
            assert_shows(browser, case, budget)
            ActionChains(browser).send_keys(Keys.ARROW_RIGHT).perform()


def test_a_finger_picks_a_case_and_a_budget(site, browser):
    browser.get((site / FRONT).as_uri())
    tap(browser, find(browser, "#candidates fieldset label:last-child"))
    tap(browser, find(browser, "#candidates [type=range]"), across=0.17)
    assert_shows(browser, "No French", 12)


def test_the_figure_and_its_controls_agree_after_going_back(site, browser):
    browser.get((site / FRONT).as_uri())
    tap(browser, find(browser, "#candidates fieldset label:last-child"))
    tap(browser, find(browser, "#candidates [type=range]"), across=0.17)
    browser.get((site / "README.html").as_uri())
    browser.back()
    case, budget = (
        find(browser, f"#candidates {control}").get_property("value")
        for control in (":checked", "[type=range]")
    )
    assert (case, budget) == ("No French", "12")
    assert_shows(browser, case, 12)


def test_the_figure_fits_one_screen_of_a_phone(site, browser):
    browser.get((site / FRONT).as_uri())
    for case in browser.find_elements("css selector", "#candidates fieldset label"):
        tap(browser, case)
        assert find(browser, "#candidates .live").size["height"] < 0.85 * PHONE["height"]


def test_the_example_report_prints_whole(site, browser):
    def sheets(page):
        browser.get((site / page).as_uri())
        printed = browser.execute_cdp_cmd("Page.printToPDF", {"preferCSSPageSize": True})
        return len(re.findall(rb"/Type /Page\b", base64.b64decode(printed["data"])))

    assert sheets("docs/site/example_report.html") >= sheets("figures/audit_report.html") > 3


def wait_for(browser, condition):
    from selenium.webdriver.support.wait import WebDriverWait

    return WebDriverWait(browser, 20).until(lambda _: condition())


def search(site, browser, query):
    """The links that a search gives, best first."""
    browser.get(f"{(site / 'search.html').as_uri()}?q={query}")
    wait_for(browser, lambda: find(browser, ".search-summary").text)
    return [a.get_property("href") for a in browser.find_elements("css selector", "ul.search a")]


def in_view(browser, selector):
    script = """
        return [...document.querySelectorAll(arguments[0])].some((mark) => {
          const top = mark.getBoundingClientRect().top;
          return 0 < top && top < innerHeight;
        })
    """
    return browser.execute_script(script, f".bd-article {selector}")


@pytest.mark.parametrize(
    ("query", "page"), [("when", "modelling"), ("up_to", "modelling"), ("Wilson", "reference")]
)
def test_a_search_result_opens_at_the_marked_word(site, browser, query, page):
    first, *_ = search(site, browser, query)
    assert page in first
    browser.get(first)
    wait_for(browser, lambda: in_view(browser, ":is(.highlighted, :target)"))


def test_each_result_marks_its_own_words_whatever_was_opened_or_searched_since(site, browser):
    links = [link for link in search(site, browser, "the+forest") if "#" not in link][:3]
    assert len(links) == 3
    search(site, browser, "model")
    for link in links:
        browser.get(link)
        wait_for(browser, lambda: in_view(browser, ".highlighted"))
        marks = browser.find_elements("css selector", ".bd-article .highlighted")
        assert {mark.get_property("textContent").lower() for mark in marks} == {"forest"}


@pytest.mark.parametrize("query", ["tries", "when", "budget", "constructor"])
def test_a_search_raises_no_script_error(site, browser, query):
    browser.get_log("browser")
    for link in search(site, browser, query)[:3]:
        browser.get(link)
    assert [line for line in browser.get_log("browser") if line["source"] == "javascript"] == []


def test_the_essay_leads_to_notebook_1_and_the_manual_follows_the_notebooks(site):
    def next_of(page):
        text = (site / page).read_text(encoding="utf-8")
        return re.search(r'<link rel="next" [^>]*href="([^"]+)"', text)[1]

    assert next_of(FRONT) == "01_framework.html"
    assert next_of("notebooks/18_real_rule.html") == "../README.html"


def test_the_tally_is_on_a_phones_first_screen_and_links_to_the_table(site, browser):
    browser.get((site / FRONT).as_uri())
    tally = find(browser, '.bd-article p a[href="#the-verdicts"]')
    assert "reproduce" in tally.text and tally.rect["y"] + tally.rect["height"] < PHONE["height"]


def test_each_of_the_essays_figures_links_to_its_table(site):
    page, essay = (path.read_text(encoding="utf-8") for path in (site / FRONT, ESSAY))
    names = re.findall(r"figures/(\w+)\.png", essay)
    assert len(names) > 3 and all(f'href="../data/results/{name}.csv"' in page for name in names)


def test_no_fold_follows_another(site, browser):
    browser.get((site / "notebooks/15_outlast.html").as_uri())
    folds = [fold.rect["y"] for fold in browser.find_elements("css selector", "details.hide")]
    assert len(folds) > 3 and pd.Series(folds).diff().min() > 100


def test_a_wide_screen_shows_tables_and_no_cards(site):
    with chrome_on(PHONE | {"width": 1280, "touch": False}) as laptop:
        laptop.get((site / "docs/auditing.html").as_uri())
        cards = laptop.find_elements("css selector", ".row-card")
        assert cards and not any(card.is_displayed() for card in cards)
        assert find(laptop, ".bd-article table").is_displayed()


@pytest.mark.parametrize(
    ("command", "on", "off"),
    [
        ("Emulation.setEmulatedMedia", {"media": "print"}, {"media": ""}),
        ("Emulation.setScriptExecutionDisabled", {"value": True}, {"value": False}),
    ],
)
def test_a_picture_stands_in_for_the_figure(site, browser, command, on, off):
    browser.execute_cdp_cmd(command, on)
    browser.get((site / FRONT).as_uri())
    parts = [find(browser, f"#candidates .{part}") for part in ("still", "live")]
    shown = [part.get_property("offsetHeight") > 0 for part in parts]
    browser.execute_cdp_cmd(command, off)
    assert shown == [True, False]


def test_nothing_that_only_lies_in_the_checkout_is_published(site):
    assert not {path.stem for path in site.rglob("*")} & {Path(name).stem for name in STRAYS}


def test_the_reference_shows_no_private_name(site):
    page = (site / "docs/site/reference.html").read_text(encoding="utf-8")
    text = re.sub("<[^>]*>", " ", page[page.index("<article") : page.index("</article>")])
    assert re.findall(r"(?<!\w)_\w+", text) == []


def test_the_reference_shows_only_what_a_user_may_call(site):
    page = (site / "docs/site/reference.html").read_text(encoding="utf-8")
    shown = set(re.findall(r'id="agency\.[\w.]*?([A-Z]\w*\.\w+)"', page))
    assert shown == {"Report.findings", "Report.save", "DQN.train", "Greedy.predicted_changes"}
    assert not re.search("factory|banned|layout<", page)


def test_the_reference_shows_parameters_as_a_list(site):
    page = (site / "docs/site/reference.html").read_text(encoding="utf-8")
    assert "<strong>reach</strong> (<em>float</em>" in page
    assert not re.search(r"-{5}|\w : ", re.sub(r"(?s)<(pre|script|style).*?</\1>", "", page))


def test_the_figure_is_small(site):
    page = (site / FRONT).read_text(encoding="utf-8")
    figure = page[page.index('id="candidates"') :].partition("</script>")[0]
    assert len(figure.encode()) + (site / "_static/candidates.js").stat().st_size < 150_000


def test_a_phone_gets_the_sections_and_never_scrolls_sideways(site, browser):
    for page in [FRONT, "notebooks/12_cardholders.html", "figures/audit_report.html"]:
        browser.get((site / page).as_uri())
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 390
        assert "audit" in page or find(browser, "details.sections").is_displayed()


def test_the_report_breaks_no_word_on_a_phone(site, browser):
    browser.get((site / "figures/audit_report.html").as_uri())
    broken = browser.execute_script(
        """
        const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), broken = [];
        while (texts.nextNode())
          for (const word of texts.currentNode.data.matchAll(/\\w+/g)) {
            const range = new Range();
            range.setStart(texts.currentNode, word.index);
            range.setEnd(texts.currentNode, word.index + word[0].length);
            if (range.getClientRects().length > 1) broken.push(word[0]);
          }
        return broken;
        """
    )
    assert broken == []


def test_every_link_leads_to_a_file_and_an_anchor(site):
    pages = {path: path.read_text(encoding="utf-8") for path in site.glob("[!_]*/**/*.html")}
    for page, text in pages.items():
        for link in re.findall(r'<a [^>]*href="(?!\w+:)([^"]+)"', text):
            name, anchor = urldefrag(link)
            target = (page.parent / unquote(name)).resolve() if name else page
            assert target.exists(), (page, link)
            assert not anchor or f'id="{anchor}"' in pages[target], (page, link)


def test_each_figure_links_to_its_table_and_each_notebook_to_its_file(site):
    pages = {path.stem: path.read_text(encoding="utf-8") for path in site.glob("notebooks/*.html")}
    for name, text in pages.items():
        assert f'href="{name}.ipynb"' in text and "Next:" not in text
    for figure in (ROOT / "figures").glob("*.png"):
        [text] = [text for text in pages.values() if f'id="figure-{figure.stem}"' in text]
        assert f'href="../data/results/{figure.stem}.csv"' in text


def test_the_archive_runs_the_install_pages_example(site, tmp_path):
    [archive] = site.glob("*.tar.gz")
    with tarfile.open(archive) as source:
        source.extractall(tmp_path, filter="data")
    folder, page = tmp_path / archive.name.removesuffix(".tar.gz"), ROOT / "docs/site/install.md"
    assert all((folder / name).exists() for name in ("Makefile", "constraints.txt", "notebooks"))
    assert not [*folder.glob(".venv*"), *folder.glob("site"), *folder.rglob("compas-scores*")]
    printed = subprocess.check_output(
        [sys.executable, "-c", *examples(page)], cwd=folder, text=True
    )
    assert f'It prints "{printed.strip()}"' in page.read_text(encoding="utf-8")
