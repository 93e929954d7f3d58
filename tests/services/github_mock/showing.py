"""How a read shows what was written, where the document's schemas or descriptions say that the two differ."""

import re

from github_mock.document import Json

ROLE_NAMES = {"pull": "read", "push": "write"}
ACTOR_FIELDS = {"users": "login", "teams": "slug", "apps": "slug"}


def shown(template: str, last_segment: str, written: dict[str, Json]) -> dict[str, Json]:
    """Takes the template and the last segment of the object's path, and all that was written to it."""
    fields = dict(written)
    if template.endswith("/protection"):
        return protection(written)
    if template.endswith("/teams/{team_slug}"):
        parent = written.get("parent_team_id")
        fields |= {"slug": last_segment, "parent": parent and {"id": parent}}
    elif template.endswith(("/collaborators/{username}", "/{team_slug}/repos/{owner}/{repo}")):
        role = written.get("permission", "push")
        fields = {"login": last_segment, "name": last_segment, "role_name": ROLE_NAMES.get(role, role)}
    elif template.endswith("/topics"):
        fields["names"] = sorted(name.lower() for name in written.get("names", []))
    elif template.endswith(("/variables/{name}", "/secrets/{secret_name}")):
        fields["name"] = last_segment.upper()
    elif template.endswith("/{environment_name}"):
        fields["name"] = last_segment
    elif template.endswith("/{custom_property_name}"):
        fields["property_name"] = last_segment
    elif template.endswith("/{hook_id}"):
        fields["events"] = sorted(written.get("events", ["push"]))
        if "secret" in written["config"]:
            fields["config"] = written["config"] | {"secret": "********"}
    return fields


def slug(name: str) -> str:
    return re.sub(r"\W+", "-", name.lower())


def protection(written: dict[str, Json]) -> dict[str, Json]:
    flags = "enforce_admins allow_force_pushes allow_deletions block_creations lock_branch allow_fork_syncing"
    fields: dict[str, Json] = {}
    for name in [*flags.split(), "required_linear_history", "required_conversation_resolution"]:
        fields[name] = {"enabled": bool(written.get(name))}
    for name in ("required_status_checks", "required_pull_request_reviews", "restrictions"):
        fields[name] = with_actors(written[name])
    return fields


def with_actors(value: Json) -> Json:
    if not isinstance(value, dict):
        return value
    result = {}
    for key, inner in value.items():
        if key in ACTOR_FIELDS:
            result[key] = [{ACTOR_FIELDS[key]: name, "id": 1} for name in sorted(inner)]
        else:
            result[key] = with_actors(inner)
    return result
