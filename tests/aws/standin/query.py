"""The two calls of other services that a client of Cloud Control needs. They take a form and answer in XML."""

import json
from xml.sax.saxutils import escape

from standin.account import Account
from standin.errors import ApiError
from standin.registry import PRIVATE_TYPES, find_type

# Each action has a service, a version and an XML namespace.
ACTIONS = {
    "DescribeType": ("cloudformation", "2010-05-15", "http://cloudformation.amazonaws.com/doc/2010-05-15/"),
    "GetCallerIdentity": ("sts", "2011-06-15", "https://sts.amazonaws.com/doc/2011-06-15/"),
}
# These services have other names for some errors than Cloud Control has.
ERRORS = {
    "IncompleteSignatureException": ("IncompleteSignature", 400),
    "InvalidSignatureException": ("SignatureDoesNotMatch", 403),
    "MissingAuthenticationTokenException": ("MissingAuthenticationToken", 403),
    "ThrottlingException": ("Throttling", 400),
    "TypeNotFoundException": ("TypeNotFoundException", 404),
}


def answer(account: Account, region: str, form: dict[str, str]) -> str:
    action = form["Action"]
    _, version, namespace = ACTIONS[action]
    if form.get("Version") != version:
        raise ApiError("InvalidAction", f"Could not find operation {action} for version {form.get('Version')}")
    if action == "DescribeType":
        result = _describe_type(account, region, form)
    else:
        result = {"Arn": account.user, "UserId": f"AIDA{account.id}", "Account": account.id}
    body = f"<{action}Result>{_elements(result)}</{action}Result>"
    return f'<{action}Response xmlns="{namespace}">{body}</{action}Response>'


def _describe_type(account: Account, region: str, form: dict[str, str]) -> dict[str, str]:
    if denial := account.denial(["cloudformation:DescribeType"]):
        raise ApiError("AccessDenied", denial, 403)
    if form.get("Type") != "RESOURCE" or "TypeName" not in form:
        raise ApiError("ValidationError", "Both Type and TypeName must be specified.")
    resource_type = find_type(form["TypeName"])
    provisioning = "NON_PROVISIONABLE"
    if resource_type.provisionable:
        provisioning = "FULLY_MUTABLE" if "update" in resource_type.handlers else "IMMUTABLE"
    private = resource_type.name in PRIVATE_TYPES
    owner = account.id if private else ""
    return {
        "Arn": f"arn:aws:cloudformation:{region}:{owner}:type/resource/{resource_type.name.replace('::', '-')}",
        "Type": "RESOURCE",
        "TypeName": resource_type.name,
        "Schema": json.dumps(resource_type.schema, indent=2),
        "ProvisioningType": provisioning,
        "DeprecatedStatus": "LIVE",
        "Visibility": "PRIVATE" if private else "PUBLIC",
    }


def format_error(error: ApiError) -> tuple[int, str]:
    code, status = ERRORS.get(error.code, (error.code, error.status))
    fields = {"Type": "Sender" if status < 500 else "Receiver", "Code": code, "Message": error.message}
    return status, f"<ErrorResponse><Error>{_elements(fields)}</Error></ErrorResponse>"


def _elements(fields: dict[str, str]) -> str:
    return "".join(f"<{name}>{escape(text, {chr(34): '&quot;'})}</{name}>" for name, text in fields.items())
