"""Set-ups of variables and profiles, each with the identity that signs in it.

In any text, @URL@ is the mock, @PORT@ its port and @HOME@ the home folder. Unless a case says
otherwise, AWS_ENDPOINT_URL is the mock and AWS_DEFAULT_REGION is eu-west-1.
"""

import hashlib
import json
from dataclasses import dataclass, field

from logins_mock import secret_of

REFUSED = "refused"
PAST, FUTURE = "2020-01-01T00:00:00Z", "2100-01-01T00:00:00Z"
START_URL = "https://example.test/start"
Variables = dict[str, str | None]


@dataclass
class Case:
    name: str
    # The identity, as the mock describes it. A refusal is "refused: " and a part of Caisson's error.
    outcome: str
    # A value of None unsets the variable.
    variables: Variables = field(default_factory=dict)
    config: str = ""
    credentials: str = ""
    files: dict[str, str | bytes] = field(default_factory=dict)
    entry: dict[str, object] = field(default_factory=dict)
    allow_exec: bool = False
    # Where Caisson differs on purpose, these are botocore's outcome and the reason.
    difference: tuple[str, str] | None = None


def keys(user: str) -> str:
    return f"aws_access_key_id = {user}\naws_secret_access_key = {secret_of(user)}\n"


def arn(name: str) -> str:
    return f"arn:aws:iam::123456789012:role/{name}"


def role(name: str, source: str = "") -> str:
    return f"role_arn = {arn(name)}\n" + (f"source_profile = {source}\n" if source else "")


def sso_token(cached_under: str, token: str, expires: str, refresh_token: str = "") -> dict[str, str | bytes]:
    fields = {"startUrl": START_URL, "region": "us-east-2", "accessToken": token, "expiresAt": expires}
    if refresh_token:
        fields |= {"clientId": "id", "clientSecret": "client-secret", "registrationExpiresAt": FUTURE}
        fields["refreshToken"] = refresh_token
    return {f".aws/sso/cache/{hashlib.sha1(cached_under.encode()).hexdigest()}.json": json.dumps(fields)}


def printed_keys(**changes: object) -> dict[str, str | bytes]:
    fields = {"Version": 1, "AccessKeyId": "TOOL", "SecretAccessKey": secret_of("TOOL"), **changes}
    return {"my keys.json": json.dumps(fields)}


USERS = f"[default]\n{keys('DEFAULT')}[a]\n{keys('A')}[b]\n{keys('B')}"
ENV: Variables = {"AWS_ACCESS_KEY_ID": "ENV", "AWS_SECRET_ACCESS_KEY": secret_of("ENV")}
TEMPORARY: Variables = {"AWS_ACCESS_KEY_ID": "ASIA1", "AWS_SECRET_ACCESS_KEY": secret_of("ASIA1")}
P: Variables = {"AWS_PROFILE": "p"}
WEB: Variables = {"AWS_WEB_IDENTITY_TOKEN_FILE": "@HOME@/jwt", "AWS_ROLE_ARN": arn("ci")}
JWT: dict[str, str | bytes] = {"jwt": "header.claims.proof\n"}
BY_WEB = "web(header.claims.proof)"
CONTAINER: Variables = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": "@URL@/container"}
INSTANCE: Variables = {"AWS_EC2_METADATA_DISABLED": None, "CAISSON_ALLOW_METADATA": "1"}
PROCESS = 'credential_process = cat "@HOME@/my keys.json"\n'
SSO_ROLE = "sso_account_id = 111122223333\nsso_role_name = Admin\n"
SSO_PORTAL = f"sso_start_url = {START_URL}\nsso_region = us-east-2\n"
SSO = f"[sso-session corp]\n{SSO_PORTAL}[profile p]\nsso_session = corp\n{SSO_ROLE}"
BY_SSO = "sso(cached-token) > 111122223333/Admin"
CACHED = sso_token("corp", "cached-token", FUTURE)
SSO_ADVICE = "refused: run `aws sso login --profile p`"
NO_ENDPOINT: Variables = {"AWS_ENDPOINT_URL": None}
SERVICES = (
    "[default]\nendpoint_url = @URL@/at/profile\nservices = mine\n"
    "[services mine]\ns3 =\n  endpoint_url = @URL@/at/section\n"
)

KEYS_AND_PROFILES = [
    Case("nothing at all", "refused: no AWS keys"),
    Case("the default profile", "DEFAULT", credentials=USERS),
    Case("keys in variables", "ENV", ENV, credentials=USERS),
    Case("a token's older name", "ASIA1(old)", TEMPORARY | {"AWS_SECURITY_TOKEN": "old"}),
    Case(
        "a missing AWS_DEFAULT_PROFILE", "refused: which AWS_DEFAULT_PROFILE", {"AWS_DEFAULT_PROFILE": "p"}, "", USERS
    ),
    Case("a key id alone in a file", "refused: half of a key", CONTAINER, "", "[default]\naws_access_key_id = A\n"),
    Case("a blank role and no keys", "refused: exactly one of", CONTAINER, "[default]\nrole_arn =\n"),
    Case("a session token", "ENV(one)", ENV | {"AWS_SESSION_TOKEN": "one"}),
    Case("a key id alone", "refused: given together", {"AWS_ACCESS_KEY_ID": "ENV"}, credentials=USERS),
    Case("empty keys", "DEFAULT", {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, credentials=USERS),
    Case("AWS_PROFILE", "A", {"AWS_PROFILE": "a"}, credentials=USERS),
    Case("AWS_DEFAULT_PROFILE", "B", {"AWS_DEFAULT_PROFILE": "b"}, credentials=USERS),
    Case("keys and AWS_PROFILE", "ENV", ENV | {"AWS_PROFILE": "a"}, credentials=USERS),
    Case("keys and the stack's profile", "A", ENV | {"AWS_PROFILE": "b"}, "", USERS, entry={"profile": "a"}),
    Case("a missing profile", "refused: which AWS_PROFILE names", P, credentials=USERS),
    Case("a missing profile, with keys", "refused: no AWS profile `p`", ENV | P, credentials=USERS),
    Case("a profile with no keys", "refused: no AWS keys", P, "[profile p]\noutput = json\n", USERS),
    Case("keys in the config file", "CONFIG", P, f"[profile p]\n{keys('CONFIG')}"),
    Case("keys in both files", "DEFAULT", {}, f"[default]\n{keys('CONFIG')}aws_session_token = stale\n", USERS),
    Case(
        "moved files",
        "A",
        {"AWS_SHARED_CREDENTIALS_FILE": "~/$DIR/k", "DIR": "d"},
        "",
        USERS,
        {"d/k": f"[default]\n{keys('A')}"},
    ),
    Case("boto's file", "BOTO", CONTAINER, files={".boto": f"[Credentials]\n{keys('BOTO')}"}),
    Case(
        "the profile's region",
        "A in sa-east-1",
        {"AWS_DEFAULT_REGION": None},
        f"[default]\nregion = sa-east-1\n{keys('A')}",
    ),
    Case("login_session", "refused: `login_session`", CONTAINER, "[default]\nlogin_session = someone\n"),
]

FILE_SYNTAX = [
    Case("a title with no `profile`", "refused: no AWS profile `p`", P, f"[p]\n{keys('A')}", USERS),
    Case("`profile` in the credentials file", "refused: no AWS profile `p`", P, "", f"[profile p]\n{keys('A')}"),
    Case("a quoted name", "A", {"AWS_PROFILE": "my team"}, f'[profile "my team"]\n{keys("A")}'),
    Case("two titles for the default", "B", config=f"[profile default]\n{keys('A')}[default]\n{keys('B')}"),
    Case(
        "colons and capitals",
        "A",
        config=f"[default] ; mine\n  AWS_ACCESS_KEY_ID: A\n  Aws_Secret_Access_Key:{secret_of('A')}",
    ),
    Case("Windows line ends", "DEFAULT", credentials=USERS.replace("\n", " \r\n")),
    Case("a shared section", "A > r", P, f"[DEFAULT]\nsource_profile = a\n[profile p]\n{role('r')}", USERS),
    Case("a # in a value", "A > r(x #1)", P, f"[profile p]\n{role('r', 'a')}external_id = x #1\n", USERS),
]

ROLES = [
    Case("a role", "A > r", P, f"[profile p]\n{role('r', 'a')}", USERS),
    Case("a role in the credentials file", "A > r", P, "", f"{USERS}[p]\n{role('r', 'a')}"),
    Case(
        "a role's options",
        "A > r(me, a&b=c, 1800)",
        P,
        f"[profile p]\n{role('r', 'a')}external_id = a&b=c\nduration_seconds = 1800\nrole_session_name = me\n",
        USERS,
    ),
    Case("a chain", "A > q > r", P, f"[profile p]\n{role('r', 'q')}[profile q]\n{role('q', 'a')}", USERS),
    Case("a role beside keys", "B > r", {"AWS_PROFILE": "a"}, f"[profile a]\n{role('r', 'b')}", USERS),
    Case(
        "a source with keys and a role",
        "A > r",
        P,
        f"[profile p]\n{role('r', 'a')}[profile a]\n{role('q', 'b')}",
        USERS,
    ),
    Case("its own source", "A > r", {"AWS_PROFILE": "a"}, f"[profile a]\n{role('r', 'a')}", USERS),
    Case("its own source, with no keys", "refused: form a circle", P, f"[profile p]\n{role('r', 'p')}", USERS),
    Case("a circle", "refused: `p -> q -> p`", P, f"[profile p]\n{role('r', 'q')}[profile q]\n{role('q', 'p')}", USERS),
    Case("a missing source", "refused: the `source_profile` of `p`", P, f"[profile p]\n{role('r', 'z')}", USERS),
    Case(
        "an empty source", "refused: has no keys", P | CONTAINER, f"[profile p]\n{role('r', 'q')}[profile q]\n", USERS
    ),
    Case("no source", "refused: exactly one of", {}, f"[default]\n{role('r')}", USERS),
    Case(
        "two sources",
        "refused: exactly one of",
        P,
        f"[profile p]\n{role('r', 'a')}credential_source = Environment\n",
        USERS,
    ),
    Case("keys and a role in AWS_PROFILE", "ENV", ENV | P, f"[profile p]\n{role('r', 'a')}", USERS),
    Case(
        "a role from variables",
        "ENV > r",
        ENV,
        f"[profile p]\n{role('r')}credential_source = Environment\n",
        entry={"profile": "p"},
    ),
    Case(
        "a role from no variables",
        "refused: is not set",
        P,
        f"[profile p]\n{role('r')}credential_source = Environment\n",
        USERS,
    ),
    Case(
        "a role from the container",
        "container() > r",
        P | CONTAINER,
        f"[profile p]\n{role('r')}credential_source = EcsContainer\n",
    ),
    Case(
        "a role from the instance",
        "instance > r",
        P | INSTANCE,
        f"[profile p]\n{role('r')}credential_source = Ec2InstanceMetadata\n",
    ),
    Case(
        "a refused role",
        "refused: AccessDenied: Not for you",
        P | CONTAINER,
        f"[profile p]\n{role('forbidden', 'a')}",
        USERS,
    ),
    Case("mfa_serial", "refused: export-credentials", P, f"[profile p]\n{role('r', 'a')}mfa_serial = device\n", USERS),
]

WEB_IDENTITY = [
    Case("web identity", f"{BY_WEB} > ci", WEB, "", USERS, JWT),
    Case("web identity with a name", f"{BY_WEB} > ci(job)", WEB | {"AWS_ROLE_SESSION_NAME": "job"}, files=JWT),
    Case("web identity and keys", "ENV", WEB | ENV, files=JWT),
    Case("web identity and AWS_PROFILE", f"{BY_WEB} > ci", WEB | {"AWS_PROFILE": "a"}, "", USERS, JWT),
    Case("web identity and the stack's profile", "A", WEB, "", USERS, JWT, {"profile": "a"}),
    Case("web identity and a role", "A > r", WEB | P, f"[profile p]\n{role('r', 'a')}", USERS, JWT),
    Case("web identity with no role", "refused: set AWS_ROLE_ARN", WEB | {"AWS_ROLE_ARN": None}, "", USERS, JWT),
    Case("web identity with no file", "refused: No such file", WEB, "", USERS),
    Case("an empty web identity token", "refused: the file is empty", WEB, "", USERS, {"jwt": ""}),
    Case("AWS_ROLE_ARN alone", "DEFAULT", {"AWS_ROLE_ARN": arn("ci")}, credentials=USERS),
    Case(
        "web identity as a source",
        f"{BY_WEB} > q > r",
        P | WEB,
        f"[profile p]\n{role('r', 'q')}[profile q]\n{role('q')}web_identity_token_file = @HOME@/jwt\n",
        files=JWT,
    ),
]

SINGLE_SIGN_ON = [
    Case("an sso-session", BY_SSO, P, SSO, f"[p]\n{keys('A')}", CACHED),
    Case(
        "the older form",
        BY_SSO,
        P,
        f"[profile p]\n{SSO_PORTAL}{SSO_ROLE}",
        "",
        sso_token(START_URL, "cached-token", FUTURE),
    ),
    Case(
        "a token to refresh",
        BY_SSO.replace("cached", "refreshed"),
        P,
        SSO,
        "",
        sso_token("corp", "x", PAST, "good-refresh-token"),
    ),
    Case("a refused refresh", SSO_ADVICE, P | CONTAINER, SSO, USERS, sso_token("corp", "x", PAST, "bad-refresh-token")),
    Case("an expired token", SSO_ADVICE, P | CONTAINER, SSO, USERS, sso_token("corp", "x", PAST)),
    Case(
        "an expired older token",
        SSO_ADVICE,
        P,
        f"[profile p]\n{SSO_PORTAL}{SSO_ROLE}",
        "",
        sso_token(START_URL, "x", PAST),
    ),
    *(
        Case(
            f"an expiry that ends in {zone}",
            BY_SSO,
            P,
            f"[profile p]\n{SSO_PORTAL}{SSO_ROLE}",
            files=sso_token(START_URL, "cached-token", FUTURE.replace("Z", zone)),
        )
        for zone in ("UTC", "+01:00")
    ),
    Case("a past expiry in UTC", SSO_ADVICE, P, SSO, files=sso_token("corp", "x", PAST.replace("Z", "UTC"))),
    Case("a revoked token in UTC", SSO_ADVICE, P, SSO, files=sso_token("corp", "revoked-token", FUTURE[:-1] + "UTC")),
    Case("a revoked token", SSO_ADVICE, P, SSO, USERS, sso_token("corp", "revoked-token", FUTURE)),
    Case("no token", SSO_ADVICE, P, SSO, USERS),
    Case(
        "a missing sso-session",
        "refused: `[sso-session corp]`",
        P,
        f"[profile p]\nsso_session = corp\n{SSO_ROLE}",
        "",
        CACHED,
    ),
    Case("two sso regions", "refused: differ in `sso_region`", P, SSO + "sso_region = eu-west-3\n", "", CACHED),
    Case("single sign-on as a source", f"{BY_SSO} > r", {}, f"{SSO}[default]\n{role('r', 'p')}", "", CACHED),
]

PROGRAMS_AND_MACHINES = [
    Case(
        "a program",
        "TOOL(one)",
        {},
        f"[default]\n{PROCESS}{keys('CONFIG')}",
        "",
        printed_keys(SessionToken="one"),
        allow_exec=True,
    ),
    Case("a program and stored keys", "DEFAULT", {}, f"[default]\n{PROCESS}", USERS, printed_keys()),
    Case(
        "a program as a source",
        "TOOL > r",
        P,
        f"[default]\n{PROCESS}[profile p]\n{role('r', 'default')}",
        "",
        printed_keys(),
        allow_exec=True,
    ),
    Case(
        "a failing program",
        "refused: `cat` failed",
        CONTAINER,
        f"[default]\n{PROCESS}{keys('CONFIG')}",
        allow_exec=True,
    ),
    Case(
        "a container",
        "container(plain-token)",
        CONTAINER | INSTANCE | {"AWS_CONTAINER_AUTHORIZATION_TOKEN": "plain-token"},
    ),
    Case(
        "a container's token file",
        "container(file-token)",
        CONTAINER
        | {"AWS_CONTAINER_AUTHORIZATION_TOKEN": "other", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": "@HOME@/token"},
        files={"token": "file-token"},
    ),
    Case(
        "a container on localhost",
        "container()",
        {"AWS_CONTAINER_CREDENTIALS_FULL_URI": "http://localhost:@PORT@/container"},
    ),
    Case(
        "a container's missing token",
        "refused: TOKEN_FILE names",
        CONTAINER | {"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": "@HOME@/token"},
    ),
    Case("a container and a profile", "DEFAULT", CONTAINER, credentials=USERS),
    Case(
        "a failing container",
        "refused: container's AWS keys",
        INSTANCE | {"AWS_CONTAINER_CREDENTIALS_FULL_URI": "@URL@/nothing"},
    ),
    Case("an instance", "instance", INSTANCE),
    Case("an instance that is ruled out", "refused: AWS_EC2_METADATA_DISABLED", {"CAISSON_ALLOW_METADATA": "1"}),
]

ENDPOINTS = [
    Case("a service's variable", "ENV in eu-west-1 at own", ENV | {"AWS_ENDPOINT_URL_S3": "@URL@/at/own"}, SERVICES),
    Case(
        "a service's variable alone",
        "ENV in eu-west-1 at own",
        ENV | NO_ENDPOINT | {"AWS_ENDPOINT_URL_S3": "@URL@/at/own/"},
    ),
    Case("the general variable", "ENV", ENV, SERVICES),
    Case("a services section", "ENV in eu-west-1 at section", ENV | NO_ENDPOINT, SERVICES),
    Case("the profile's endpoint", "ENV in eu-west-1 at profile", ENV | NO_ENDPOINT, SERVICES.replace("s3 =", "sqs =")),
    Case(
        "a missing services section",
        "refused: `[services mine]`",
        ENV | NO_ENDPOINT,
        SERVICES.replace("services mine", "services x"),
    ),
    Case("an endpoint and FIPS", "ENV", ENV | {"AWS_USE_FIPS_ENDPOINT": "true"}),
    Case(
        "the stack's endpoint, which no login uses",
        f"{BY_WEB} > ci at sts in eu-west-1 at stack",
        WEB | {"AWS_ENDPOINT_URL_STS": "@URL@/at/sts", "AWS_ENDPOINT_URL_S3": "@URL@/at/own"},
        files=JWT,
        entry={"endpoint": "@URL@/at/stack"},
    ),
    Case(
        "the endpoints of single sign-on",
        "sso(refreshed-token at oidc) > 111122223333/Admin at portal",
        P | {"AWS_ENDPOINT_URL_SSO": "@URL@/at/portal", "AWS_ENDPOINT_URL_SSO_OIDC": "@URL@/at/oidc"},
        SSO,
        files=sso_token("corp", "x", PAST, "good-refresh-token"),
    ),
]

DIFFERENCES = [
    Case(
        "both profile variables",
        "A",
        {"AWS_PROFILE": "a", "AWS_DEFAULT_PROFILE": "b"},
        credentials=USERS,
        difference=("B", "AWS_PROFILE wins in version 2 of the AWS CLI, and always has in Caisson."),
    ),
    Case(
        "a secret alone",
        "refused: given together",
        {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "lonely"},
        credentials=USERS,
        difference=("DEFAULT", "A mistyped name in CI must not lead to another identity."),
    ),
    Case(
        "a secret alone in a file",
        "refused: half of a key",
        CONTAINER,
        credentials="[default]\naws_secret_access_key = lonely\n",
        difference=("container()", "The machine's role is not whom the profile means."),
    ),
    *(
        Case(
            f"boto's file and a profile with no keys, named by {name}",
            "refused: has no keys or other login",
            variables,
            "[profile p]\noutput = json\n",
            files={".boto": f"[Credentials]\n{keys('BOTO')}"},
            entry=dict(entry),
            difference=("BOTO", "Those keys belong to no profile."),
        )
        for name, variables, entry in [("a variable", P, {}), ("the stack", {}, {"profile": "p"})]
    ),
    Case(
        "a program that is not allowed",
        "refused: add `allowExec: true`",
        P,
        f"[default]\n{PROCESS}[profile p]\n{role('r', 'default')}",
        files=printed_keys(),
        difference=("TOOL > r", "A program runs outside the sandbox, so the stack has to allow it."),
    ),
    Case(
        "an instance that is not allowed",
        "refused: CAISSON_ALLOW_METADATA=1",
        {"AWS_EC2_METADATA_DISABLED": None},
        difference=("instance", "Metadata addresses are off until the user turns them on."),
    ),
    Case(
        "single sign-on with no account",
        "refused: `sso_account_id`",
        P | CONTAINER,
        SSO.replace(SSO_ROLE, ""),
        difference=("container()", "The machine's role is not whom the profile means."),
    ),
    Case(
        "AWS_CREDENTIAL_FILE",
        "refused: AWS_CREDENTIAL_FILE is not supported",
        {"AWS_CREDENTIAL_FILE": "@HOME@/old"},
        files={"old": f"AWSAccessKeyId=OLD\nAWSSecretKey={secret_of('OLD')}\n"},
        difference=("OLD", "It is the file of EC2's first tools."),
    ),
    Case(
        "AWS_REGION",
        "ENV in ca-central-1",
        ENV | {"AWS_REGION": "ca-central-1"},
        difference=("ENV", "Caisson has always read it first, as version 2 of the AWS CLI does."),
    ),
    Case(
        "an empty AWS_PROFILE",
        "DEFAULT",
        {"AWS_PROFILE": ""},
        credentials=USERS,
        difference=(REFUSED, "An empty variable counts as unset throughout Caisson."),
    ),
    Case(
        "a byte order mark",
        "DEFAULT",
        credentials="\ufeff" + USERS,
        difference=(REFUSED, "A file means the same however it was saved."),
    ),
    Case(
        "UTF-16",
        "DEFAULT",
        files={".aws/credentials": USERS.encode("utf-16")},
        difference=(REFUSED, "A file means the same however it was saved."),
    ),
]

CASES = [
    *KEYS_AND_PROFILES,
    *FILE_SYNTAX,
    *ROLES,
    *WEB_IDENTITY,
    *SINGLE_SIGN_ON,
    *PROGRAMS_AND_MACHINES,
    *ENDPOINTS,
    *DIFFERENCES,
]
