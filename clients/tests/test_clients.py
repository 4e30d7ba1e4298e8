"""The same tests for each client, against the command that SIMWATCH names."""

import os
import random
import signal
import tempfile
import time
import unittest

from harness import BANK, DOORS, ROOT, Driver, Server, build

SIMWATCH = os.environ.get("SIMWATCH", ROOT / "target/debug/simwatch")


def findings(report):
    return sorted((f["time"], f["message"]) for m in report["monitors"] for f in m["findings"])


def bank_log(seed, count):
    """Events as (milliseconds, name, user, ok), and the times at which the bank's rules warn."""
    draw, now, events, warnings = random.Random(seed), 0, [], []
    failures, deadlines = {}, {}
    for _ in range(count):
        now += draw.randrange(1, 20_000)
        for user in [user for user, deadline in deadlines.items() if deadline <= now]:
            warnings.append(deadlines.pop(user))
        user, ok = f"u{draw.randrange(14)}", draw.random() < 0.4
        if user not in failures:
            name, failures[user] = "login", 0
            warnings += [now] * (len(failures) > 10)
        elif draw.random() < 0.15:
            name = "logout"
            del failures[user]
        else:
            name = "transaction"
            failures[user] += not ok
            warnings += [now] * (not ok and failures[user] > 3)
        deadlines[user] = now + 300_000
        if name == "logout":
            del deadlines[user]
        events.append((now, name, user, ok))
    return events, sorted(warnings)


class Cases:
    @classmethod
    def setUpClass(cls):
        folder = cls.enterClassContext(tempfile.TemporaryDirectory())
        checked = ["-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
        cls.command = build(SIMWATCH, cls.language, folder, checked)

    def setUp(self):
        self.folder = self.enterContext(tempfile.TemporaryDirectory())
        # Nothing else can take this address while its server is down.
        self.socket = f"unix:{self.folder}/monitor"
        self.saved = ["--state", f"{self.folder}/state", "--save-every", "50ms"]

    def serve(self, *arguments, **options):
        server = Server(SIMWATCH, *arguments, **options)
        self.addCleanup(server.kill)
        return server

    def drive(self, address, **options):
        driver = Driver(self.command, address, **options)
        self.addCleanup(driver.kill)
        driver.do("unchecked")
        return driver

    def test_a_burst_from_threads_through_a_small_buffer_is_all_delivered_by_exit(self):
        server = self.serve(DOORS, *self.saved, token='a "token"')
        driver = self.drive(server.address, capacity=200_000, token='a "token"')
        driver.do("burst", 4, 10_000)
        self.assertEqual(driver.finish(), "")
        report = server.stop()
        self.assertEqual((report["notes"], report["verdict"]), ([], "satisfied"))
        self.assertEqual(report["metrics"]["events"], 40_000)

    def test_values_arrive_unchanged_and_with_no_flush(self):
        server = self.serve(DOORS, "-f", "G (speed < 5)")
        driver = self.drive(server.address)
        driver.do("sample", 0.1, 4)
        driver.do("sample", 0.3, 5.5)
        driver.do("typed")
        deadline = time.monotonic() + 20
        while "9007199254740993" not in "".join(server.told):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)
        (when, _), (_, typed) = findings(server.stop())
        self.assertEqual((when, typed), (0.3, "-9007199254740993 0.30000000000000004 false"))

    def test_questions_and_actions_come_before_the_event_returns(self):
        server = self.serve(DOORS, "--answer-within", "20s")
        driver = self.drive(server.address)
        odd = 'bad ",] \\ \n\t\x01 é 😀'
        driver.event("open", "good")
        driver.event("open", odd)
        self.assertEqual(driver.kicked, [odd])
        driver.do("object")
        self.assertEqual(driver.kicked[1:], ["bad object"] * 2)
        self.assertEqual(driver.finish(), "")
        report = server.stop()
        self.assertEqual((report["warnings"], report["metrics"]["events"]), (3, 7))
        self.assertEqual(report["monitors"][0]["summary"]["live_instances"], 2)
        self.assertEqual(report["notes"], [])

    def test_a_timer_acts_on_a_silent_program(self):
        server = self.serve(DOORS, "--lateness", "50ms")
        driver = self.drive(server.address)
        driver.event("doze", "u1")
        for _ in range(200):
            driver.do("sleep", 0.05 * (not driver.kicked))
        self.assertEqual(driver.kicked, ["u1"])

    def test_a_condition_that_fails_or_is_slow_is_unanswered(self):
        server = self.serve(DOORS, "--answer-within", "300ms")
        driver = self.drive(server.address)
        for user in ("throw", "slow"):
            driver.event("open", user)
        driver.finish()
        report = server.stop()
        self.assertEqual(report["verdict"], "inconclusive")
        self.assertEqual((report["metrics"]["unanswered"], report["metrics"]["events"]), (2, 2))

    def test_with_no_monitor_the_program_runs_and_says_what_went_unchecked(self):
        driver = self.drive(self.socket, capacity=10_000)
        driver.do("burst", 1, 5000)
        driver.event("open", "bad")
        self.assertEqual((driver.do("flush"), driver.do("unchecked")), (0, 5001))
        self.assertIn("5001 events could not be checked", driver.finish())

    def test_a_monitor_that_comes_late_gets_what_was_kept_and_the_count_of_the_rest(self):
        driver = self.drive(self.socket, capacity=10_000)
        driver.do("burst", 1, 5000)
        server = self.serve(DOORS, listen=self.socket)
        errors = driver.finish()
        report = server.stop()
        events, dropped = report["metrics"]["events"], report["metrics"]["dropped"]
        self.assertEqual((report["verdict"], events + dropped), ("inconclusive", 5000))
        self.assertGreater(events, 100)
        self.assertIn(f"{dropped} events could not be checked", errors)

    def test_a_hung_monitor_costs_one_timeout_and_a_killed_one_nothing(self):
        server = self.serve(DOORS, listen=self.socket)
        driver = self.drive(server.address, timeout=1, capacity=100_000)
        server.process.send_signal(signal.SIGSTOP)
        os.waitpid(server.process.pid, os.WUNTRACED)
        started = time.monotonic()
        for _ in range(20):
            driver.event("open", "u1")
            driver.do("burst", 1, 1000)
        self.assertLess(time.monotonic() - started, 10)
        server.kill()
        driver.do("burst", 1, 1000)
        self.assertIn("21020 events could not be checked", driver.finish())

    def test_a_wrong_token_is_explained(self):
        server = self.serve(DOORS, token="right")
        driver = self.drive(server.address, token="wrong")
        driver.do("typed")
        self.assertIn("the token is missing or wrong", driver.finish())
        self.assertEqual(server.stop()["metrics"]["events"], 0)

    def test_kills_at_random_moments_lose_nothing_and_count_nothing_twice(self):
        events, warnings = bank_log(seed=len(self.language), count=6000)
        arguments = [BANK, *self.saved, "--all-findings", "--clock", "stamps"]
        server = self.serve(*arguments, listen=self.socket)
        driver, draw = self.drive(self.socket), random.Random(1)
        for start in range(0, len(events), 500):
            for millis, name, user, ok in events[start : start + 500]:
                driver.send("at", millis / 1000, name, user, *[ok] * (name == "transaction"))
            time.sleep(draw.random() * 0.2)
            server.kill()
            server = self.serve(*arguments, listen=self.socket)
            [driver.reply() for _ in range(500)]
        self.assertEqual(driver.finish(), "")
        report = server.stop()
        self.assertEqual(report["metrics"]["events"], len(events))
        self.assertEqual([round(when * 1000) for when, _ in findings(report)], warnings)

    def test_a_resend_keeps_its_answers_and_repeats_no_action(self):
        arguments = [DOORS, *self.saved[:3], "1h", "--lateness", "50ms"]
        server = self.serve(*arguments, listen=self.socket)
        driver = self.drive(self.socket)
        for name, user in [("open", "bad"), ("open", "good"), ("doze", "u1")]:
            driver.event(name, user)
        while len(driver.kicked) < 2:
            driver.do("sleep", 0.05)
        server.kill()
        server = self.serve(*arguments, listen=self.socket)
        while not driver.do("flush"):
            driver.do("sleep", 0.05)
        driver.event("open", "bad again")
        self.assertEqual(driver.kicked, ["bad", "u1", "bad again"])
        driver.finish()
        report = server.stop()
        self.assertEqual((report["warnings"], report["metrics"]["events"]), (2, 7))
        self.assertEqual(report["notes"], [])


class Forks:
    def test_a_child_process_has_a_stream_of_its_own(self):
        server = self.serve(DOORS)
        driver = self.drive(server.address)
        for command in ("burst 1 100", "fork 1000", "burst 1 10"):
            driver.do(command)
        driver.finish()
        report = server.stop()
        self.assertEqual(report["metrics"], {"clients": 2, "events": 1110, "samples": 0})


class C(Cases, Forks, unittest.TestCase):
    language = "c"


class Java(Cases, unittest.TestCase):
    language = "java"


class Perl(Cases, Forks, unittest.TestCase):
    language = "perl"


class Python(Cases, Forks, unittest.TestCase):
    language = "python"
