"""Drives the HTML reports in Chromium: `python tests/browser.py`, after `cargo build`.

SIMWATCH_COMMAND names another build. With no `chromium` on the path the tests are skipped, unless
SIMWATCH_REQUIRE_BROWSER is set.
"""

import math
import os
import re
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path
from xml.etree import ElementTree

from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parent.parent
COMMAND = os.environ.get("SIMWATCH_COMMAND", ROOT / "target/debug/simwatch")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
LUNCH = ROOT / "scenarios/elevator/lunch.pass"
HOSTILE = "</script><img src=x onerror=alert(1)><!--"
PHONE = {"width": 390, "height": 800}

expect.set_options(timeout=20_000)


@unittest.skipUnless(CHROMIUM or "SIMWATCH_REQUIRE_BROWSER" in os.environ, "no Chromium")
class Reports(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        assert CHROMIUM, "chromium is not on the path"
        playwright = cls.enterClassContext(sync_playwright())
        cls.browser = playwright.chromium.launch(executable_path=CHROMIUM)
        cls.addClassCleanup(cls.browser.close)

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.report = self.folder / "report.html"
        self.page = self.browser.new_page(viewport={"width": 1366, "height": 900})
        self.addCleanup(self.page.close)
        self.problems = []
        self.page.on("console", lambda it: it.type == "error" and self.problems.append(it.text))
        self.page.on("pageerror", lambda error: self.problems.append(error.stack))
        self.page.on("dialog", lambda dialog: self.problems.append(dialog.dismiss() or "a dialog"))
        self.page.on("request", self.note_request)

    def tearDown(self):
        self.assertEqual(self.problems, [])

    def note_request(self, request):
        if not request.url.startswith((self.report.as_uri(), "blob:", "data:")):
            self.problems.append(f"a request for {request.url}")

    def write(self, status, *arguments):
        command = [COMMAND, *arguments, "--html", self.report]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)

    def open(self, status, *arguments):
        self.write(status, *arguments)
        self.page.goto(self.report.as_uri())

    def plot(self, name):
        return self.page.locator(
            ".plot", has=self.page.get_by_role("heading", name=name, exact=True)
        )

    def drawn(self, name):
        """A plot's chart, once it is on the screen."""
        chart = self.plot(name).locator(".chart")
        chart.scroll_into_view_if_needed()
        chart.locator(".main-svg").first.wait_for()
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        return chart

    def time_range(self, name):
        return self.drawn(name).evaluate("(chart) => chart.layout.xaxis.range")

    def coordinates(self, name, trace, axis):
        traces = self.drawn(name).evaluate("(chart) => chart.data")
        values = (value for it in traces if it.get("name") == trace for value in it[axis])
        return [value for value in values if value is not None]

    def clock(self):
        return float(self.page.locator(".clock").inner_text().split()[0])

    def assert_fits_a_phone(self):
        self.page.set_viewport_size(PHONE)
        self.assertLessEqual(self.page.evaluate("document.body.scrollWidth"), PHONE["width"])

    def test_a_click_on_a_warning_zooms_to_it_and_shows_what_led_there(self):
        self.open(1, "run", LUNCH, "--defect", "door-always-nudges")
        for text in ["violated", "R-T10 at", "Never exercised", "--defect door-always-nudges"]:
            expect(self.page.locator("header")).to_contain_text(text)
        start, end = self.time_range("car_position.position")

        warning = self.page.locator(".warnings > li").nth(2)
        moment = float(re.search(r"([\d.]+) s", warning.locator(".where").inner_text())[1])
        warning.get_by_role("button").click()
        self.assertEqual(self.clock(), moment)
        expect(warning.locator(".history")).to_be_visible()
        expect(warning.locator(".history")).to_contain_text("command=Nudge")
        expect(self.page.locator(".status")).to_contain_text("door open")
        top = self.page.locator(".plot h3").first.inner_text()
        expect(self.plot(top)).to_contain_text("✕ violated")
        low, high = self.time_range(top)
        self.assertTrue(low < moment < high and high - low <= (end - start) / 3, (low, high))
        self.assertEqual(self.time_range("car_position.position"), [low, high])
        self.assert_fits_a_phone()

    def test_the_replay_works_by_keyboard(self):
        self.open(1, "run", LUNCH, "--defect", "door-always-nudges")
        press, car = self.page.keyboard.press, self.page.locator(".car")

        def tab_to(name):
            focused = "document.activeElement.ariaLabel ?? document.activeElement.textContent"
            self.assertTrue(
                any(press("Tab") or self.page.evaluate(focused) == name for _ in range(20))
            )

        at_first = car.get_attribute("transform")
        tab_to("Play")
        press("Enter")
        expect(self.page.locator(".clock")).not_to_have_text("0.000 s")
        press("Enter")
        tab_to("Time")
        press("End")
        expect(self.page.locator("aside")).to_contain_text("0 waiting, 0 riding, 9 delivered")
        press("Home")
        self.assertEqual((self.clock(), car.get_attribute("transform")), (0, at_first))
        places, crowds = set(), set()
        for _ in range(9):
            press("PageUp")
            places.add(car.get_attribute("transform"))
            waiting = int(re.search(r"(\d+) waiting", self.page.locator("aside").inner_text())[1])
            self.assertEqual(self.page.locator(".person:visible").count(), waiting)
            crowds.add(waiting)
        self.assertGreater(min(len(places), len(crowds)), 1)
        tab_to("Next warning")
        press("Enter")
        expect(self.page.locator("[aria-current]")).to_contain_text(f"{self.clock():.3f} s")

    def test_a_suite_opens_into_the_run_that_failed(self):
        self.open(1, "test", LUNCH, "--seeds", "3", "--defect", "door-always-nudges")
        scores = self.page.get_by_role("img", name="delivery_score")
        scores.scroll_into_view_if_needed()
        expect(scores.locator(".point")).to_have_count(3)
        expect(scores).to_contain_text("±")
        self.assert_fits_a_phone()
        self.page.get_by_role("link", name=re.compile("R-T10: violated")).click()
        expect(self.page.locator("header")).to_contain_text("seed 1")
        expect(self.page.locator(".car")).to_be_attached()
        self.page.go_back()
        expect(self.page.locator("header")).to_contain_text("3 of 3 runs failed")

    def test_the_defect_table_says_what_caught_what(self):
        self.open(1, "test", LUNCH, "--defects", "--no-monitors", "--monitor", "R-T10")
        expect(
            self.page.get_by_role("cell", name="door-always-nudges, R-T10: caught")
        ).to_be_visible()
        expect(self.page.get_by_role("cell", name="missed").first).to_be_visible()

    def test_a_folder_of_logs_opens_into_plots_with_bounds(self):
        self.open(1, "analyze", ROOT / "scenarios/lola/actuator/flight.map")
        expect(self.page.locator("header")).to_contain_text("at 101.200s: states out of order")
        expect(self.page.locator("header")).to_contain_text("whose unit is not known")
        self.page.get_by_role("link", name=re.compile("left.csv, travel: ok")).click()
        expect(self.plot("demand")).to_contain_text("✓ healthy")
        self.assertEqual(self.coordinates("demand", "violations", "x"), [])
        self.page.get_by_role("link", name="Overview").click()
        self.page.get_by_role("link", name=re.compile("right.csv, travel: violated")).click()
        expect(self.plot("demand")).to_contain_text("✕ violated")
        self.assertEqual(set(self.coordinates("demand", "bound", "y")), {-30, 20})
        self.assertTrue(self.coordinates("demand", "violations", "x"))

    def test_a_pass_shows_how_little_it_checked(self):
        (self.folder / "log.csv").write_text("time_s,x\n0,1\n1,2\n2,3\n3,9\n")
        self.open(0, "check", "-f", "G[0,1](x < 5)", "-t", "log.csv")
        expect(self.plot("robustness of formula")).to_contain_text("counts only from 0.000 s to 1")
        self.assertEqual(set(self.coordinates("robustness of formula", "outside", "x")), {1, 3})
        self.open(0, "check", "-f", "G(x > 9 -> x < 0)", "-t", "log.csv")
        expect(self.page.locator("h1")).to_contain_text("○ not exercised")

    def test_an_exploration_has_heat_maps_and_opens_into_its_worst_cases(self):
        self.open(0, "explore", ROOT / "scenarios/vehicle/flap.ron", "--budget", "300")
        expect(self.page.locator("h1")).to_contain_text("• done")
        cells = self.page.get_by_role("img", name="mean liveness")
        cells.scroll_into_view_if_needed()
        expect(cells.locator(".heatmap-label")).to_have_count(36)
        self.assert_fits_a_phone()
        self.page.get_by_role("link", name="stability").click()
        expect(self.page.locator("h1")).to_contain_text("the worst stability")
        self.assertTrue(self.coordinates("flap.position", "signal", "y"))

    def test_a_chosen_suite_shows_each_output(self):
        self.open(0, "suite", ROOT / "scenarios/search/clutch.ron", "-n", "3", "--mutants")
        expect(self.page.get_by_role("img", name=re.compile("test-"))).to_have_count(3)
        expect(self.page.locator("main")).to_contain_text("revealed by test-")

    def test_names_and_messages_stay_text_and_plots_save_as_svg(self):
        log = self.folder / f"{HOSTILE}.csv".lstrip("/")
        log.parent.mkdir()
        log.write_text(
            f"time_s,{HOSTILE},state\n0,1,<b>on</b>\n1,9,{HOSTILE}\n2,nan,off\n3,1,off\n"
        )
        (self.folder / "spec.stl").write_text(
            f'require it "{HOSTILE}": G(`{HOSTILE}` < 5 && state != "{HOSTILE}")'
        )
        self.open(1, "check", "--spec", "spec.stl", "-t", log.relative_to(self.folder))
        for place in ["h1", ".about", ".warnings"]:
            expect(self.page.locator(place)).to_contain_text(HOSTILE)
        expect(self.drawn("state")).to_contain_text("<b>on</b>")
        self.assertEqual(set(self.coordinates(HOSTILE, "gaps", "x")), {2, 3})
        expect(self.page.locator("img")).to_have_count(0)
        with self.page.expect_download() as saved:
            self.plot(HOSTILE).get_by_role("button", name="as SVG").click()
        self.assertIn(HOSTILE, "".join(ElementTree.parse(saved.value.path()).getroot().itertext()))

    def test_ten_million_samples_open_fast_and_keep_each_spike(self):
        spikes = {1_234_567: 7.5, 5_000_003: -2.5, 9_876_543: 9.25}
        wave = [f"{math.sin(step * math.tau / 9973):.3f}" for step in range(9973)]
        with open(self.folder / "long.csv", "w") as log:
            log.write("time_ms,x\n")
            log.writelines(f"{row},{spikes.get(row) or wave[row % 9973]}\n" for row in range(10**7))
        self.write(1, "check", "-f", "G(x < 5)", "-t", "long.csv")
        size = self.report.stat().st_size
        self.assertLess(size, 10e6)

        tools = self.page.context.new_cdp_session(self.page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        began = time.monotonic()
        self.page.goto(self.report.as_uri())
        self.drawn("robustness of formula")
        waited = time.monotonic() - began
        metrics = {
            it["name"]: it["value"] for it in tools.send("Performance.getMetrics")["metrics"]
        }
        worked = metrics["TaskDuration"]
        print(f"{size / 1e6:.2f} MB, drawn after {waited:.2f} s with {worked:.2f} s of work")

        self.assertLessEqual(set(spikes.values()), set(self.coordinates("x", "signal", "y")))
        self.assertEqual(set(self.coordinates("x", "violations", "x")), {1234.567, 9876.543})
        self.page.locator(".warnings button").last.click()
        near = self.coordinates("x", "signal", "x")
        self.assertLessEqual({9876.542, 9876.543, 9876.544}, set(near))
        self.assertLess(near[-1] - near[0], 1)


if __name__ == "__main__":
    unittest.main()
