"""Runs `simwatch serve`, and a driver of each client. A driver answers each command with `ok N`.

at TIME NAME VALUE...  an event with that stamp
event NAME [HEX]       an event now, whose value is the text with those UTF-8 bytes
typed                  an event with an integer, a float and a truth value
sample TIME SPEED      a sample
burst THREADS COUNT    so many transactions from each thread
ask COUNT              events with a question; gives the median in nanoseconds
object                 two events of an object, which then goes
fork COUNT             a burst from a child process
sleep SECONDS, flush, unchecked

Users whose names start with `bad` are barred. For `throw` the condition fails, and for `slow` it
takes 0.6 s. The action `kick` prints `kick HEX`, and sends the event `kicked`.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BANK = ROOT / "scenarios/rules/bank.rules"
DOORS = HERE / "doors.rules"
ENVIRONMENT = {name: text for name, text in os.environ.items() if "SIMWATCH" not in name}


def build(simwatch, language, folder, c_flags=("-O2",)):
    """Builds a driver on the source that the command writes, and gives its command line."""

    def run(*words):
        subprocess.run(words, check=True, cwd=folder, stdout=subprocess.DEVNULL)

    run(simwatch, "client", language)
    if language == "c":
        strict = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-pthread", *c_flags]
        run("cc", "-std=c11", *strict, "-c", "simwatch_client.c")
        run("c++", *strict, "-I.", HERE / "driver.cpp", "simwatch_client.o", "-o", "driver")
        return [f"{folder}/driver"]
    if language == "java":
        sources = ["simwatch/Client.java", HERE / "Driver.java"]
        run("javac", "-Xlint:all", "-Werror", "-d", ".", *sources)
        return ["java", "-cp", folder, "Driver"]
    if language == "perl":
        return ["perl", f"-I{folder}", HERE / "driver.pl"]
    return ["env", f"PYTHONPATH={folder}", sys.executable, HERE / "driver.py"]


class Server:
    def __init__(self, simwatch, *arguments, listen="127.0.0.1:0", token=""):
        self.process = subprocess.Popen(
            [simwatch, "serve", *arguments, "--listen", listen, "--format", "json"],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env={**ENVIRONMENT, "SIMWATCH_TOKEN": token},
        )
        first = self.process.stderr.readline()
        assert first.startswith("listening on "), first + self.process.stderr.read()
        self.address = first.split()[-1]
        self.told = []
        self.listener = threading.Thread(target=self.told.extend, args=[self.process.stderr])
        self.listener.start()

    def stop(self):
        self.process.terminate()
        report = json.load(self.process.stdout)
        self.kill()
        return report

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.listener.join()
        self.process.stdout.close()
        self.process.stderr.close()


class Driver:
    def __init__(self, command, address, timeout=20, capacity=64 << 20, token=""):
        self.errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.process = subprocess.Popen(
            [*command, str(timeout), str(capacity)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.errors,
            text=True,
            env={**ENVIRONMENT, "SIMWATCH_ADDRESS": address, "SIMWATCH_TOKEN": token},
        )
        self.kicked = []

    def send(self, *words):
        print(*words, file=self.process.stdin, flush=True)

    def reply(self):
        while (words := self.process.stdout.readline().split())[0] == "kick":
            self.kicked.append(bytes.fromhex(words[1]).decode())
        return int(words[1])

    def do(self, *words):
        self.send(*words)
        return self.reply()

    def event(self, name, text):
        self.do("event", name, text.encode().hex())

    def finish(self):
        """Lets the program end without closing its client. Gives what it wrote as errors."""
        self.process.stdin.close()
        status = self.process.wait(60)
        self.errors.seek(0)
        errors = self.errors.read()
        assert status == 0, errors
        return errors

    def kill(self):
        self.process.kill()
        self.process.wait()
        for file in (self.process.stdin, self.process.stdout, self.errors):
            file.close()
