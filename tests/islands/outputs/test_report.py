import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import islands
from islands.archipelago.topology import ACADEMY, PROMISING, RANDOM, SUPERSTAR
from islands.outputs.directory import load
from islands.outputs.formulas.formula import Formula
from islands.outputs.report import search, typeset, write_report
from islands.outputs.report.drawing import BLUE, RED, house_style
from tests.support import COMMAND, noisy_table, running, wait_until, write_csv

RUN = Path("run")
OF_THE_SEARCH = {"Loss against size", "Loss and mean size over time"}
OF_A_FORMULA = {"The formula as a tree", "The fit over the data", "Residuals"} | OF_THE_SEARCH


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=offline)


@pytest.fixture
def opened(browser):
    """Opens a report, and checks that it fetches nothing, runs nothing and fits the window."""
    page = browser.new_page(viewport={"width": 1000, "height": 800})
    events = []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))

    def open_report(path):
        events.clear()
        page.goto(address := path.absolute().as_uri())
        assert events == [address]
        assert "http" not in path.read_text().replace("http-equiv", "")
        assert page.locator("script, img, iframe").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 1000
        return page

    yield open_report
    page.close()


def figures(page):
    drawn = "all => all.filter(e => e.getBBox().height > 0).map(e => e.ariaLabel)"
    return set(page.eval_on_selector_all("figure > svg", drawn))


def test_a_formulas_report_shows_the_run_and_keeps_headings_as_text(opened):
    a, b, y = noisy_table().values()
    heading, target = "<script>alert(1)</script> $x$", '=1+1 "><img src=x> 温度'
    result = islands.run({heading: a, "b": b, target: y}, seed=1, epochs=15, islands=8, out=RUN)
    page = opened(write_report(RUN))
    assert figures(page) == OF_A_FORMULA | {
        "The fit of some record holders",
        "Migration between the pools",
        "The routes between troops",
    }
    assert page.inner_text("#program") == result.best.program
    assert page.inner_text("#command") == result.command
    assert heading in page.inner_text("body")
    assert f"{target}, as given" in page.locator("svg text").all_text_contents()
    assert page.locator("#front tr").count() == len(result.front) + 1
    assert page.locator("#records tr").count() == len(load(RUN).checkpoint.state.holders) + 1
    assert "topology = ring" in page.inner_text(".settings")

    page = opened(write_report(RUN, size=result.front[0].size))
    assert page.inner_text("#program") == result.front[0].program

    flows = search.migration(load(RUN))
    assert flows[RANDOM, PROMISING] and not (flows[SUPERSTAR, ACADEMY] or flows[ACADEMY, RANDOM])


def test_a_live_run_is_reported_by_the_command(opened, command):
    x = np.linspace(1e-19, 5e-19, 50)
    table = write_csv("t.csv", {"x": x, "y": 1e61 * x**2 + 1e22 * noisy_table(50)["y"]})
    arguments = [COMMAND, "run", table, "--time", "55s", "--workers", 1, "--out", RUN]
    with running(arguments, stderr=subprocess.DEVNULL):
        wait_until((RUN / "result.json").exists)
        page = opened(Path(command("report", RUN).stdout.strip()))
    assert page.inner_text("h1 + p").startswith("Running")
    assert figures(page) >= OF_A_FORMULA | {"The curve of each record holder"}
    assert page.locator(".equation svg path").count() > 1


@pytest.mark.parametrize("recipe", ["pools", "classic", "random"])
def test_a_constant_found_in_one_epoch(opened, recipe):
    islands.run({"x": [1, 2, 3], "y": [2, 2, 2]}, recipe=recipe, seed=1, epochs=1, out=RUN)
    assert figures(opened(write_report(RUN))) >= OF_A_FORMULA


def test_machine_code_is_shown_with_its_picture_at_each_record(opened):
    result = islands.run("star", seed=1, epochs=6, out=RUN)
    page = opened(write_report(RUN))
    assert page.inner_text("#program") == result.best.program
    assert figures(page) >= OF_THE_SEARCH
    assert page.locator(".gallery svg").count() == len(load(RUN).checkpoint.state.holders)
    picture = page.locator(".picture").first
    inked = [picture.locator(f'[fill="{fill}"]').get_attribute("d") for fill in (BLUE, RED)]
    assert "".join(inked).count("M") == np.count_nonzero(result.best.memory) > 0


def test_other_memory_is_a_dump(opened):
    islands.run("one", seed=1, epochs=1, guess="MOV R0,#1\nSTRB R0,[0]", out=RUN)
    assert "0: 01 00" in opened(write_report(RUN, out=Path("one.html"))).inner_text("body")
    with pytest.raises(islands.InputError, match="cannot write nowhere"):
        write_report(RUN, out=Path("nowhere/one.html"))


@pytest.mark.parametrize(
    ("program", "terms"),
    [
        ("x**2 - sin(x - 1)/(x + 2) + abs(x)", 3),
        ("sin(" * 11 + "x" + ")" * 11, 1),
        ("1/(1 + " * 11 + "x" + ")" * 11, 1),
        ("sin(" * 150 + "x" + ")" * 150, 0),
    ],
    ids=["sum", "calls", "fractions", "too deep"],
)
def test_typesetting_breaks_between_terms_and_has_a_limit(program, terms):
    formula = Formula(program, {"x": "x"})
    with house_style():
        assert len(typeset.equation(formula)) == terms
        assert typeset.tree(formula).count(">x</text>") == program.count("x")
