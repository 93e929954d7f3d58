"""Set-ups that worked with Caisson 0.1.0, and must go on working whatever botocore makes of them."""

from dataclasses import replace

from logins_cases import ENV, NO_ENDPOINT, PAST, PROCESS, REFUSED, USERS, Case, keys, printed_keys

ID, SECRET = keys("A").splitlines(keepends=True)
BY_PROGRAM = Case("", "TOOL", config=f"[default]\n{PROCESS}", files=printed_keys(), allow_exec=True)
AT_STACK: dict[str, object] = {"endpoint": "@URL@"}


def kept(case: Case, in_botocore: str = REFUSED) -> Case:
    return replace(case, difference=(in_botocore, "It worked with Caisson 0.1.0."))


VARIABLES = [
    kept(
        Case("both names for a token", "ENV(new)", ENV | {"AWS_SESSION_TOKEN": "new", "AWS_SECURITY_TOKEN": "old"}),
        "ENV(old)",
    ),
    kept(Case("a stale token beside a lasting key", "ENV", ENV | {"AWS_SECURITY_TOKEN": "old"}), "ENV(old)"),
    kept(Case("a stale expiry", "ENV", ENV | {"AWS_CREDENTIAL_EXPIRATION": PAST}, "", USERS)),
    kept(Case("a stale AWS_DEFAULT_PROFILE", "ENV", ENV | {"AWS_DEFAULT_PROFILE": "gone"})),
]

FILES = [
    kept(Case("a profile given twice, alike", "DEFAULT", credentials=USERS + USERS)),
    kept(Case("a profile given twice", "OTHER", credentials=f"{USERS}[default]\n{keys('OTHER')}")),
    kept(Case("a repeat in an unused profile", "ENV", ENV, "[profile old]\nregion = a\nregion = b\n")),
    kept(Case("keys above any title", "DEFAULT", credentials=keys("A") + USERS)),
    kept(Case("a name with a space", "A", {"AWS_PROFILE": "my team"}, f"[profile my team]\n{keys('A')}")),
    kept(Case("a name with a quote", "A", {"AWS_PROFILE": "al's"}, f"[profile al's]\n{keys('A')}")),
    kept(Case("the profile DEFAULT", "A", {"AWS_PROFILE": "DEFAULT"}, "", f"[DEFAULT]\n{keys('A')}")),
    kept(Case("an indented secret", "A", credentials=f"[default]\n{ID}  {SECRET}")),
    kept(Case("a second title with no keys", "A", config=f"[default]\n{keys('A')}[profile default]\noutput = json\n")),
    kept(Case("a key id here and its secret there", "A", {}, f"[default]\n{SECRET}", f"[default]\n{ID}")),
    kept(Case("a secret here and its key id there", "A", {}, f"[default]\n{ID}", f"[default]\n{SECRET}")),
    kept(
        Case(
            "a token in the other file",
            "ASIA1(one)",
            config="[default]\naws_session_token = one\n",
            credentials=f"[default]\n{keys('ASIA1')}",
        ),
        "ASIA1",
    ),
    kept(Case("a blank role beside keys", "DEFAULT", {}, "[default]\nrole_arn =\n", USERS)),
]

PROGRAMS = [
    kept(replace(BY_PROGRAM, name="a program of another version", files=printed_keys(Version="1"))),
    kept(replace(BY_PROGRAM, name="a program with a wrong clock", files=printed_keys(Expiration=PAST))),
]

UNUSED_SETTINGS = [
    Case(
        "a faulty endpoint under the stack's", "ENV", ENV | NO_ENDPOINT, "[default]\nendpoint_url = x\n", entry=AT_STACK
    ),
    Case("a faulty variable under the stack's endpoint", "ENV", ENV | {"AWS_ENDPOINT_URL_S3": "x"}, entry=AT_STACK),
    Case("a missing CA bundle and no HTTPS", "ENV", ENV | {"AWS_CA_BUNDLE": "@HOME@/gone"}),
]

RELEASED_CASES = [*VARIABLES, *FILES, *PROGRAMS, *UNUSED_SETTINGS]
