"""What a test can change about an account: its settings, and the faults that its calls meet."""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase

EFFECTS = (
    "drop_after",
    "drop_before",
    "error",
    "error_after",
    "fail",
    "hang_after",
    "hang_before",
    "late",
    "slow",
    "throttle",
)


@dataclass
class Settings:
    # An operation ends when it has answered IN_PROGRESS to this many polls, or after this many seconds.
    polls: int = 0
    seconds: float = 2
    retry_after: float | None = 0.05
    # This many reads after each write still see what was there before.
    lag: int = 0
    page_size: int = 5
    region: str | None = None
    # These are patterns of IAM actions.
    allow: list[str] = field(default_factory=lambda: ["*"])
    deny: list[str] = field(default_factory=list)

    def permits(self, action: str) -> bool:
        def listed(patterns: list[str]) -> bool:
            return any(fnmatchcase(action.lower(), pattern.lower()) for pattern in patterns)

        return listed(self.allow) and not listed(self.deny)


@dataclass
class Fault:
    effect: str
    # The fault lets `skip` matching calls pass, and then strikes `times` of them, or all if that is None.
    operation: str | None = None
    type: str | None = None
    skip: int = 0
    times: int | None = 1
    code: str | None = None
    message: str = "The test asked for this fault."
    status: int = 500
    leave: bool = False
    polls: int | None = None
    seconds: float | None = None

    def __post_init__(self) -> None:
        if self.effect not in EFFECTS:
            raise ValueError(f"no effect is called {self.effect}; choose from {', '.join(EFFECTS)}")

    def strikes(self, operation: str, type_name: str | None) -> bool:
        """Counts a call, and tells whether it meets this fault."""
        if self.operation not in (None, operation) or self.type not in (None, type_name) or self.times == 0:
            return False
        if self.effect in ("fail", "slow") and operation not in ("CreateResource", "UpdateResource", "DeleteResource"):
            return False
        if self.skip > 0:
            self.skip -= 1
            return False
        if self.times is not None:
            self.times -= 1
        return True
