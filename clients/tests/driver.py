"""Does with the Python client what each line of its input says; harness.py lists the commands."""

import gc
import multiprocessing
import os
import sys
import threading
import time

from simwatch_client import Client

client = Client(timeout=float(sys.argv[1]), capacity=int(sys.argv[2]))


class User:
    name = "bad object"


def barred(user):
    name = getattr(user, "name", user)
    if name == "throw":
        raise ValueError
    if name == "slow":
        time.sleep(0.6)
    return name.startswith("bad")


def kick(user):
    os.write(1, f"kick {getattr(user, 'name', user).encode().hex()}\n".encode())
    client.event("kicked")


def burst(count):
    users = [f"u{number}" for number in range(10000)]
    for number in range(count):
        client.event("transaction", users[number % 10000], True)


def obey(command, *words):
    if command == "at":
        client.event(*words[1:], time=float(words[0]))
    elif command == "event":
        client.event(words[0], *(bytes.fromhex(word).decode() for word in words[1:]))
    elif command == "typed":
        client.declare("typed", "whole", "real", "truth")
        client.event("typed", -(2**53) - 1, 0.1 + 0.2, False)
    elif command == "sample":
        client.sample({"speed": float(words[1])}, time=float(words[0]))
    elif command == "burst":
        threads = [
            threading.Thread(target=burst, args=[int(words[1])]) for _ in range(int(words[0]))
        ]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
    elif command == "ask":
        took = []
        for _ in range(int(words[0])):
            start = time.perf_counter_ns()
            client.event("open", "u1")
            took.append(time.perf_counter_ns() - start)
        return sorted(took)[len(took) // 2]
    elif command == "object":
        user = User()
        client.event("open", client.id_of(user))
        client.event("open", client.id_of(user))
        del user
        gc.collect()
    elif command == "fork":
        for count in (0, int(words[0])):
            child = multiprocessing.get_context("fork").Process(target=burst, args=[count])
            child.start()
            child.join()
    elif command == "sleep":
        time.sleep(float(words[0]))
    elif command == "flush":
        return int(client.flush())
    elif command == "unchecked":
        return client.unchecked()
    return 0


client.condition("barred", barred)
client.action("kick", kick)
for line in sys.stdin:
    os.write(1, f"ok {obey(*line.split())}\n".encode())
