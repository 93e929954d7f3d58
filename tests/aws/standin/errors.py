"""The two ways in which Cloud Control says no."""


class ApiError(Exception):
    """The call is refused at once, with an HTTP error."""

    def __init__(self, code: str, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.status = status


class HandlerError(Exception):
    """The call was accepted, and its operation ends as a FAILED event."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
