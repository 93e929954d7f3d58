"""Samples of the types in Gitea's document."""

import os
from dataclasses import replace

from sample import Change, Json, Sample, Samples, Server

REPO = "/repos/shop/site"
IN_ORG = {"org": "shop"}
IN_REPO = {"owner": "shop", "repo": "site"}
DESCRIPTION = Change("description", "one", "two")
BODY = Change("body", "one", "two")


def item(path: str, change: Change, place: Json, **config: Json) -> Sample:
    return Sample(place | config, path, change, "PATCH")


def public_key(number: int) -> str:
    return f"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA{number:A>42} test@example.test"


def account(name: str) -> Json:
    return {"username": name, "email": f"{name}@example.test", "password": "a-long-password"}


def prepare() -> tuple[Server, Samples]:
    url = os.environ["TEST_GITEA_URL"]
    headers = {"Authorization": f"token {os.environ['TEST_GITEA_TOKEN']}"}
    absent = ("is not a member", "does not exist")
    server = Server(f"{url}/api/v1", f"{url}/swagger.v1.json", headers, absent=absent)
    server.call("POST", "/orgs", {"username": "shop"})
    server.call("POST", "/orgs/shop/repos", {"name": "site", "auto_init": True, "default_branch": "main"})
    for name in ["ann", "bob", "eve"]:
        server.call("POST", "/admin/users", account(name))
    return server, owners(server) | memberships(server) | automation() | code() | issues(server)


def owners(server: Server) -> Samples:
    application = {"redirect_uris": ["https://wiki.test/in"], "confidential_client": True}
    server.call("POST", "/orgs", {"username": "forks"})
    return {
        "admin_user": Sample(
            account("cy") | {"login_name": "cy"},
            "/users/cy",
            Change("full_name", "One", "Two"),
            "PATCH /admin/users/cy",
            write_only=("password",),
        ),
        "admin_user_key": Sample(
            {"username": "ann", "title": "laptop", "key": public_key(1)},
            "/users/ann/keys",
            by_hand="DELETE /admin/users/ann/keys/{id}",
            among={"title": "laptop"},
        ),
        "admin_user_org": item("/orgs/owned", DESCRIPTION, {}, username="owned"),
        "admin_user_repo": item("/repos/ann/notes", DESCRIPTION, {"username": "ann"}, name="notes"),
        "org": item("/orgs/survey", DESCRIPTION, {}, username="survey"),
        "org_label": item("/orgs/shop/labels/{id}", DESCRIPTION, IN_ORG, name="bug", color="d73a4a"),
        "org_repo": item("/repos/shop/survey", DESCRIPTION, IN_ORG, name="survey"),
        "org_team": item("/teams/{id}", DESCRIPTION, IN_ORG, name="devs", permission="read", units=["repo.code"]),
        "repo_fork": Sample(IN_REPO | {"organization": "forks", "name": "copy"}, "/repos/forks/copy"),
        "user_application_oauth2": item("/user/applications/oauth2/{id}", Change("name", "one", "two"), application),
        "user_gpg_key": "it needs a GPG key",
        "user_key": Sample({"title": "desk", "key": public_key(2)}, "/user/keys/{id}"),
        "user_setting": replace(item("/user/settings", Change("location", "one", "two"), {}), is_permanent=True),
        "user_token": "Gitea takes only a password for it, and the survey logs in with a token",
    }


def memberships(server: Server) -> Samples:
    team = server.call("POST", "/orgs/shop/teams", {"name": "staff", "permission": "read", "units": ["repo.code"]})
    in_team = {"team_id": team["id"]}
    # Whoever makes a repository watches it.
    server.call("DELETE", f"{REPO}/subscription")
    return {
        "org_block": Sample(IN_ORG | {"username": "eve"}, "/orgs/shop/blocks/eve"),
        "org_public_member": Sample(IN_ORG | {"username": "tester"}, "/orgs/shop/public_members/tester"),
        "repo_collaborator": Sample(
            IN_REPO | {"collaborator": "bob"},
            f"{REPO}/collaborators/bob/permission",
            Change("permission", "admin", "write"),
            f"PUT {REPO}/collaborators/bob",
            when_gone={"permission": "read"},
        ),
        "repo_subscription": Sample(IN_REPO, f"{REPO}/subscription"),
        "repo_team": Sample(IN_REPO | {"team": "staff"}, f"{REPO}/teams/staff"),
        "team_member": Sample(in_team | {"username": "ann"}, f"/teams/{team['id']}/members/ann"),
        "team_repo": Sample(in_team | {"org": "shop", "repo": "site"}, f"/teams/{team['id']}/repos/shop/site"),
        "user_block": Sample({"username": "eve"}, "/user/blocks/eve"),
        "user_following": Sample({"username": "ann"}, "/user/following/ann"),
        "user_starred": Sample(IN_REPO, "/user/starred/shop/site"),
    }


def automation() -> Samples:
    """The hooks stay inactive."""
    hook = {"type": "gitea", "active": False, "config": {"url": "http://127.0.0.1:9/", "content_type": "json"}}
    branches = Change("branch_filter", "one", "two")
    samples: Samples = {
        "admin_hook": item("/admin/hooks/{id}", branches, hook),
        "repo_push_mirror": "the test server has mirrors turned off",
    }
    for owner, path, place in [("org", "/orgs/shop", IN_ORG), ("repo", REPO, IN_REPO), ("user", "/user", {})]:
        samples[f"{owner}_hook"] = item(f"{path}/hooks/{{id}}", branches, place | hook)
        samples[f"{owner}_action_variable"] = Sample(
            place | {"variablename": "REGION"},
            f"{path}/actions/variables/REGION",
            Change("value", "one", "two", shown_as="data"),
            "PUT",
        )
        samples[f"{owner}_action_secret"] = Sample(
            place | {"secretname": "KEY", "data": "a-secret"},
            f"{path}/actions/secrets",
            DESCRIPTION,
            f"PUT {path}/actions/secrets/KEY",
            among={"name": "KEY"},
            write_only=("data",),
        )
    samples["user_action_secret"] = "no request shows it, so nothing can be checked"
    return samples


def code() -> Samples:
    return {
        "repo_branch": Sample(IN_REPO | {"new_branch_name": "survey"}, f"{REPO}/branches/survey"),
        "repo_branch_protection": item(
            f"{REPO}/branch_protections/stable", Change("required_approvals", 1, 2), IN_REPO, rule_name="stable"
        ),
        "repo_content": Sample(
            IN_REPO | {"filepath": "a.txt"},
            f"{REPO}/contents/a.txt",
            Change("content", "b25l", "dHdv"),
            "PUT",
            # This is the git hash of the second content.
            by_hand_also={"sha": "64c5e5885a4b06010b3a0c20edb7900dd0311025"},
        ),
        "repo_key": Sample(IN_REPO | {"title": "deploy", "key": public_key(3)}, f"{REPO}/keys/{{id}}"),
        "repo_release": item(f"{REPO}/releases/{{id}}", BODY, IN_REPO, tag_name="v1"),
        "repo_release_asset": "it needs a file to upload",
        "repo_status": "no request changes or deletes one",
        "repo_tag": Sample(IN_REPO | {"tag_name": "v0"}, f"{REPO}/tags/v0"),
        "repo_tag_protection": item(
            f"{REPO}/tag_protections/{{id}}", Change("name_pattern", "a*", "b*"), IN_REPO, whitelist_teams=["Owners"]
        ),
        "repo_topic": Sample(
            IN_REPO | {"topic": "rust"},
            f"{REPO}/topics",
            by_hand=f"DELETE {REPO}/topics/rust",
            when_gone={"topics": []},
        ),
        "repo_topics": Sample(IN_REPO, f"{REPO}/topics", Change("topics", ["a"], ["b"]), "PUT", is_permanent=True),
        "repo_wiki_page": item(
            f"{REPO}/wiki/page/Guide", Change("content_base64", "b25l", "dHdv"), IN_REPO, title="Guide"
        ),
    }


def issues(server: Server) -> Samples:
    issue = server.call("POST", f"{REPO}/issues", {"title": "Fixture"})["number"]
    for branch in ["reviewed", "proposed"]:
        server.call("POST", f"{REPO}/contents/{branch}", {"new_branch": branch, "content": "b25l"})
    pull = server.call("POST", f"{REPO}/pulls", {"title": "Fixture", "base": "main", "head": "reviewed"})["number"]
    in_issue = IN_REPO | {"index": issue}
    issue_path = f"{REPO}/issues/{issue}"
    return {
        "repo_issue": item(f"{REPO}/issues/{{id}}", BODY, IN_REPO, title="Survey"),
        "repo_issue_asset": "it needs a file to upload",
        "repo_issue_comment": item(f"{REPO}/issues/comments/{{id}}", BODY, in_issue),
        "repo_issue_comment_asset": "it needs a file to upload",
        "repo_issue_lock": Sample(
            in_issue, issue_path, by_hand=f"DELETE {issue_path}/lock", when_gone={"is_locked": False}
        ),
        "repo_issue_subscription": Sample(
            in_issue | {"user": "ann"},
            f"{issue_path}/subscriptions",
            by_hand=f"DELETE {issue_path}/subscriptions/ann",
            among={"login": "ann"},
        ),
        "repo_issue_time": Sample(
            in_issue | {"time": 60},
            f"{issue_path}/times",
            by_hand=f"DELETE {issue_path}/times/{{id}}",
            among={"time": 60},
        ),
        "repo_label": item(f"{REPO}/labels/{{id}}", DESCRIPTION, IN_REPO, name="bug", color="d73a4a"),
        "repo_milestone": item(f"{REPO}/milestones/{{id}}", DESCRIPTION, IN_REPO, title="1.0"),
        "repo_pull": item(f"{REPO}/pulls/{{id}}", BODY, IN_REPO, title="Survey", base="main", head="proposed"),
        "repo_pull_review": Sample(
            IN_REPO | {"index": pull, "body": "Fine", "event": "COMMENT"},
            f"{REPO}/pulls/{pull}/reviews/{{id}}",
            write_only=("event",),
        ),
    }
