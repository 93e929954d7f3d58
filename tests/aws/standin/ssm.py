"""One call of Systems Manager. It lets the live suite see a write-only value, which Cloud Control never shows."""

from typing import Any

from standin.errors import ApiError
from standin.objects import Objects
from standin.registry import find_type


def describe_parameters(objects: Objects, request: dict[str, Any]) -> dict[str, Any]:
    match request:
        case {"ParameterFilters": [{"Key": "Name", "Option": "Equals", "Values": names}]}:
            stored = objects.of_type(find_type("AWS::SSM::Parameter"))
            shown = ("Name", "Type", "Description")
            found = [stored[name] for name in names if name in stored]
            return {"Parameters": [{key: value for key, value in one.items() if key in shown} for one in found]}
    raise ApiError("InvalidFilterKey", "The stand-in finds parameters only by their exact names.")
