"""Everything that belongs to one access key."""

import contextlib
import threading
import time
import zlib
from collections.abc import Callable
from random import Random
from typing import Any

from standin.errors import ApiError
from standin.faults import Fault, Settings
from standin.models import Minter
from standin.objects import Objects
from standin.operations import Operation


class Region:
    def __init__(self, account_id: str, name: str) -> None:
        self.name = name
        # The seed makes a test's ids and shuffles the same in every run that makes the same calls.
        self.random = Random(f"{account_id} {name}")
        self.minter = Minter(account_id, name, self.random)
        self.objects = Objects(self.minter)
        self.by_request_token: dict[str, Operation] = {}
        self.by_client_token: dict[str, Operation] = {}
        self.running: list[Operation] = []


class Account:
    """Whoever reads or changes an account holds its `lock`."""

    def __init__(self, key: str) -> None:
        self.id = f"{100_000_000_000 + zlib.crc32(key.encode())}"
        self.user = f"arn:aws:iam::{self.id}:user/{key}"
        self.lock = threading.Condition()
        self.settings = Settings()
        self.faults: list[Fault] = []
        self.calls: list[dict[str, Any]] = []
        self.regions: dict[str, Region] = {}
        self.last_region = "us-east-1"
        self.clock_offset = 0.0
        # These calls are still on their way. Each has the time at which it arrives.
        self.late_calls: list[tuple[float, Callable[[], object]]] = []
        self.hanging = 0
        self.releases = 0

    def now(self) -> float:
        return time.monotonic() + self.clock_offset

    def region(self, name: str) -> Region:
        if name not in self.regions:
            self.regions[name] = Region(self.id, name)
        return self.regions[name]

    def take_fault(self, operation: str, type_name: str | None) -> Fault | None:
        for fault in self.faults:
            if fault.strikes(operation, type_name):
                return fault
        return None

    def catch_up(self, until: float) -> None:
        """Does what was due by that time. Nothing runs between calls, so every call begins with this."""
        arrived = [call for due, call in self.late_calls if due <= until]
        self.late_calls = [(due, call) for due, call in self.late_calls if due > until]
        for call in arrived:
            # The client has gone, so nobody hears a refusal.
            with contextlib.suppress(ApiError):
                call()
        for region in self.regions.values():
            for operation in region.running:
                if operation.due <= until:
                    operation.finish()
            region.running = [operation for operation in region.running if operation.running]

    def hang(self) -> None:
        """Blocks this call, but no other, until the next release."""
        releases = self.releases
        self.hanging += 1
        self.lock.notify_all()
        self.lock.wait_for(lambda: self.releases > releases)

    def release_hanging_calls(self) -> None:
        self.releases += 1
        self.hanging = 0
        self.lock.notify_all()

    def denial(self, actions: list[str]) -> str | None:
        """Returns IAM's message for the first of the actions that the account may not take."""
        for action in actions:
            if not self.settings.permits(action):
                reason = f"because no identity-based policy allows the {action} action"
                return f"User: {self.user} is not authorized to perform: {action} {reason}"
        return None
