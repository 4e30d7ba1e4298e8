"""A bank that knows nothing of its monitor. Its argument is how many seconds Bob idles."""

import sys
import time
from dataclasses import dataclass


@dataclass
class User:
    name: str
    may_add_accounts: bool = True
    is_logged_in: bool = False
    balance: int = 100
    accounts: int = 0

    def login(self) -> None:
        self.is_logged_in = True

    def logout(self) -> None:
        self.is_logged_in = False

    def transfer(self, amount: int) -> bool:
        if not self.is_logged_in or amount > self.balance:
            return False
        self.balance -= amount
        return True

    def add_account(self) -> None:
        self.accounts += 1


def main(idle_seconds: float) -> None:
    ann, bob = User("ann"), User("bob", may_add_accounts=False)
    guests = [User(f"guest{number}") for number in range(1, 10)]
    for user in [ann, bob, *guests]:
        user.login()
    for guest in guests:
        guest.logout()

    for amount in [10, 500, 500, 500, 500]:
        ann.transfer(amount)
    for _ in range(6):
        ann.add_account()
    ann.logout()

    bob.add_account()
    time.sleep(idle_seconds)
    print("bob paid" if bob.transfer(10) else "bob was logged out")


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 0)
