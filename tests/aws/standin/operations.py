"""The operations that mutations start, which end some time after the call was answered."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from standin.errors import HandlerError

CLIENT_TOKEN_SECONDS = 36 * 3600
STATUS_SECONDS = 7 * 24 * 3600


@dataclass
class Operation:
    request_token: str
    # This is CREATE, UPDATE or DELETE.
    kind: str
    type_name: str
    identifier: str | None
    # The call's input, which a replay has to repeat.
    parameters: dict[str, Any]
    # This changes the objects. For a create it returns the new identifier.
    handler: Callable[[], str | None]
    # These two are times on the account's clock.
    started: float
    due: float
    polls_left: float
    injected_error: HandlerError | None = None
    acts_before_error: bool = False
    status: str = "IN_PROGRESS"
    error: HandlerError | None = None
    event_time: float = field(default_factory=time.time)

    @property
    def running(self) -> bool:
        return self.status in ("IN_PROGRESS", "CANCEL_IN_PROGRESS")

    def poll(self) -> None:
        if self.polls_left <= 0:
            self.finish()
        self.polls_left -= 1

    def finish(self) -> None:
        if self.status == "CANCEL_IN_PROGRESS":
            self.status = "CANCEL_COMPLETE"
        if not self.running:
            return
        self.error = self.injected_error
        if self.injected_error is None or self.acts_before_error:
            try:
                self.identifier = self.handler() or self.identifier
            except HandlerError as error:
                self.error = error
        self.status = "FAILED" if self.error else "SUCCESS"

    def progress_event(self, retry_after: float | None) -> dict[str, Any]:
        """Times are real ones, because the client does not see the account's clock move."""
        event: dict[str, Any] = {
            "TypeName": self.type_name,
            "RequestToken": self.request_token,
            "Operation": self.kind,
            "OperationStatus": self.status,
            "EventTime": round(self.event_time, 3),
        }
        if self.identifier is not None:
            event["Identifier"] = self.identifier
        if self.error is not None:
            event |= {"ErrorCode": self.error.code, "StatusMessage": self.error.message}
        if self.running and retry_after is not None:
            event["RetryAfter"] = round(time.time() + retry_after, 3)
        return event
