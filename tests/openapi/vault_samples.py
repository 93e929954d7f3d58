"""Samples of the types in Vault's document, once four common engines and auth methods are mounted."""

import os
from dataclasses import replace

from sample import Change, Json, Sample, Samples, Server

ENTERPRISE_TYPES = [
    "sys_config_control_group",
    "sys_config_oauth_resource_server",
    "sys_managed_key",
    "sys_mfa_method_duo",
    "sys_mfa_method_okta",
    "sys_mfa_method_pingid",
    "sys_mfa_method_totp",
    "sys_namespace",
    "sys_policy_egp",
    "sys_policy_rgp",
    "sys_quota_lease_count",
    "sys_replication_performance_primary_paths_filter",
    "sys_storage_raft_snapshot_auto_config",
]
PLUGIN_TYPES = ["sys_plugin_catalog", "sys_plugin_catalog_by_type_name", "sys_plugin_pin"]
POLICY = Change("policy", 'path "a" { capabilities = ["read"] }', 'path "b" { capabilities = ["read"] }')
DESCRIPTION = Change("description", "one", "two")


def item(path: str, change: Change, /, **config: Json) -> Sample:
    return Sample(config, path, change, "POST")


def page(path: str, change: Change, /, **config: Json) -> Sample:
    return Sample(config, path, change, "POST", is_permanent=True)


def prepare() -> tuple[Server, Samples]:
    url = f"{os.environ['TEST_VAULT_URL']}/v1"
    headers = {"X-Vault-Token": os.environ["TEST_VAULT_TOKEN"]}
    absent = ("No secret engine mount at", "No auth engine at", "Could not find header in config")
    server = Server(url, f"{url}/sys/internal/specs/openapi", headers, "data", absent)
    for engine in ["pki", "transit"]:
        server.call("POST", f"/sys/mounts/{engine}", {"type": engine})
    for method in ["approle", "userpass"]:
        server.call("POST", f"/sys/auth/{method}", {"type": method})
    samples = logins(server) | identities(server) | second_factors(server) | oidc() | engines(server) | system()
    samples |= dict.fromkeys(ENTERPRISE_TYPES, "it needs Vault Enterprise")
    samples |= dict.fromkeys(PLUGIN_TYPES, "it needs a plugin's binary")
    return server, samples


def logins(server: Server) -> Samples:
    policies = Change("token_policies", ["one"], ["two"])
    samples: Samples = {
        "auth_approle_role": item("/auth/approle/role/survey", policies, role_name="survey"),
        "auth_token_role": item(
            "/auth/token/roles/survey", Change("allowed_policies", ["one"], ["two"]), role_name="survey"
        ),
        "auth_userpass_user": replace(
            item("/auth/userpass/users/survey", policies, username="survey", password="a-password"),
            write_only=("password",),
        ),
    }
    networks = (["192.0.2.0/24"], ["198.51.100.0/24"])
    # Each of these types is one setting of a role.
    parts = {
        "bind_secret_id": ("bind-secret-id", Change("bind_secret_id", False, True)),
        "bound_cidr_list": ("bound-cidr-list", Change("bound_cidr_list", *networks)),
        "period": ("period", Change("token_period", 60, 120)),
        "policy": ("policies", policies),
        "role_id": ("role-id", Change("role_id", "one", "two")),
        "secret_id_bound_cidr": ("secret-id-bound-cidrs", Change("secret_id_bound_cidrs", *networks)),
        "secret_id_num_use": ("secret-id-num-uses", Change("secret_id_num_uses", 1, 2)),
        "secret_id_ttl": ("secret-id-ttl", Change("secret_id_ttl", 60, 120)),
        "token_bound_cidr": ("token-bound-cidrs", Change("token_bound_cidrs", *networks)),
        "token_max_ttl": ("token-max-ttl", Change("token_max_ttl", 600, 1200)),
        "token_num_use": ("token-num-uses", Change("token_num_uses", 1, 2)),
        "token_ttl": ("token-ttl", Change("token_ttl", 60, 120)),
    }
    for name, (segment, change) in parts.items():
        server.call("POST", f"/auth/approle/role/{name}", {"secret_id_bound_cidrs": ["203.0.113.0/24"]})
        samples[f"auth_approle_role_{name}"] = page(f"/auth/approle/role/{name}/{segment}", change, role_name=name)
    return samples


def identities(server: Server) -> Samples:
    accessor = server.call("GET", "/sys/auth/userpass")["accessor"]
    policies = Change("policies", ["one"], ["two"])

    def alias(segment: str, owner_path: str, owner: Json, owner_field: str = "canonical_id") -> Sample:
        config = {owner_field: server.call("POST", owner_path, owner)["id"], "mount_accessor": accessor}
        return item(f"/identity/{segment}/id/{{id}}", Change("name", f"{segment}-one", f"{segment}-two"), **config)

    return {
        "identity_alias": alias("alias", "/identity/entity", {}),
        "identity_entity": item("/identity/entity/id/{id}", policies, name="by-id"),
        "identity_entity_alias": alias("entity-alias", "/identity/entity", {}),
        "identity_entity_name": item("/identity/entity/name/by-name", policies, name="by-name"),
        "identity_group": item("/identity/group/id/{id}", policies, name="by-id"),
        "identity_group_alias": alias("group-alias", "/identity/group", {"type": "external"}),
        "identity_group_name": item("/identity/group/name/by-name", policies, name="by-name"),
        "identity_persona": alias("persona", "/identity/entity", {}, "entity_id"),
    }


def second_factors(server: Server) -> Samples:
    """No login uses these, so Vault calls none of the hosts."""
    method = server.call("POST", "/identity/mfa/method/totp", {"issuer": "fixture"})["method_id"]
    duo = {"secret_key": "a-secret", "integration_key": "a-key", "api_hostname": "duo.test"}
    okta = {"api_token": "a-token", "base_url": "okta.test"}
    return {
        "identity_mfa_login_enforcement": item(
            "/identity/mfa/login-enforcement/survey",
            Change("auth_method_types", ["userpass"], ["approle"]),
            name="survey",
            mfa_method_ids=[method],
        ),
        "identity_mfa_method_duo": replace(
            item("/identity/mfa/method/duo/{id}", Change("use_passcode", True, False), **duo),
            write_only=("secret_key", "integration_key"),
        ),
        "identity_mfa_method_okta": replace(
            item("/identity/mfa/method/okta/{id}", Change("org_name", "one", "two"), **okta), write_only=("api_token",)
        ),
        "identity_mfa_method_pingid": "it needs a settings file from PingID",
        "identity_mfa_method_totp": item("/identity/mfa/method/totp/{id}", Change("issuer", "one", "two")),
    }


def oidc() -> Samples:
    def named(segment: str, change: Change, /, **config: Json) -> Sample:
        return item(f"/identity/oidc/{segment}/survey", change, name="survey", **config)

    return {
        "identity_oidc_assignment": named("assignment", Change("entity_ids", ["one"], ["two"])),
        "identity_oidc_client": named("client", Change("redirect_uris", ["https://one.test"], ["https://two.test"])),
        "identity_oidc_config": page("/identity/oidc/config", Change("issuer", "https://one.test", "https://two.test")),
        "identity_oidc_key": named("key", Change("allowed_client_ids", ["one"], ["two"]), algorithm="ES256"),
        "identity_oidc_provider": named("provider", Change("allowed_client_ids", ["one"], ["two"])),
        "identity_oidc_role": named("role", Change("ttl", 60, 120), key="default"),
        "identity_oidc_scope": named("scope", DESCRIPTION),
    }


def engines(server: Server) -> Samples:
    issuer = {"common_name": "survey.test", "key_type": "ec"}
    roots = [server.call("POST", "/pki/root/generate/internal", issuer) for _ in range(2)]
    entries = ({"user": "one"}, {"user": "two"})
    not_made_here = "its POST only changes what another request has made"
    return {
        "cubbyhole": Sample({"path": "survey"}, "/cubbyhole/survey", Change("body", *entries, shown_as="")),
        "pki_acme_mgmt_account_keyid": not_made_here,
        "pki_config_acme": page("/pki/config/acme", Change("eab_policy", "always-required", "not-required")),
        "pki_config_auto_tidy": page("/pki/config/auto-tidy", Change("tidy_cert_store", True, False)),
        "pki_config_cluster": page("/pki/config/cluster", Change("path", "https://one.test", "https://two.test")),
        "pki_config_crl": page("/pki/config/crl", Change("expiry", "48h", "96h")),
        "pki_config_issuer": page("/pki/config/issuers", Change("default", *(root["issuer_id"] for root in roots))),
        "pki_config_key": page("/pki/config/keys", Change("default", *(root["key_id"] for root in roots))),
        "pki_config_url": page("/pki/config/urls", Change("ocsp_servers", ["http://one.test"], ["http://two.test"])),
        "pki_issuer": not_made_here,
        "pki_key": not_made_here,
        "pki_role": item("/pki/roles/survey", Change("allowed_domains", ["one.test"], ["two.test"]), name="survey"),
        "secret_config": page("/secret/config", Change("max_versions", 5, 6)),
        "secret_data": item("/secret/data/survey", Change("data", *entries), path="survey"),
        "secret_metadata": item("/secret/metadata/settings", Change("max_versions", 5, 6), path="settings"),
        "transit_cache_config": page("/transit/cache-config", Change("size", 100, 200)),
        "transit_config_key": page("/transit/config/keys", Change("disable_upsert", True, False)),
        "transit_key": Sample(
            {"name": "survey"},
            "/transit/keys/survey",
            Change("auto_rotate_period", 3600, 7200),
            "POST /transit/keys/survey/config",
        ),
    }


def system() -> Samples:
    rule = 'rule "charset" { charset = "abc" }'
    return {
        "sys_audit": Sample(
            {"path": "survey", "type": "file", "options": {"file_path": "discard"}},
            "/sys/audit",
            by_hand="DELETE /sys/audit/survey",
            among={"path": "survey/"},
        ),
        "sys_auth": Sample(
            {"path": "survey", "type": "userpass"}, "/sys/auth/survey", DESCRIPTION, "POST /sys/auth/survey/tune"
        ),
        "sys_auth_tune": page("/sys/auth/userpass/tune", DESCRIPTION, path="userpass"),
        "sys_config_auditing_request_header": Sample(
            {"header": "x-survey"},
            "/sys/config/auditing/request-headers/x-survey",
            Change("hmac", True, False),
            "POST",
            among={},
        ),
        "sys_config_cors": page("/sys/config/cors", Change("allowed_origins", ["http://a.test"], ["http://b.test"])),
        "sys_config_ui_header": item(
            "/sys/config/ui/headers/X-Survey?multivalue=true", Change("values", ["one"], ["two"]), header="X-Survey"
        ),
        "sys_internal_counter_config": page("/sys/internal/counters/config", Change("retention_months", 50, 55)),
        "sys_logger": page("/sys/loggers/core", Change("level", "warn", "error", shown_as="core"), name="core"),
        "sys_mount": Sample(
            {"path": "survey", "type": "kv"}, "/sys/mounts/survey", DESCRIPTION, "POST /sys/mounts/survey/tune"
        ),
        "sys_mount_auth_tune": page("/sys/mounts/auth/approle/tune", DESCRIPTION, path="approle"),
        "sys_mount_tune": page("/sys/mounts/transit/tune", DESCRIPTION, path="transit"),
        "sys_plugin_runtime_catalog": item(
            "/sys/plugins/runtimes/catalog/container/survey", Change("cpu_nanos", 1, 2), type="container", name="survey"
        ),
        "sys_policy": item("/sys/policy/older", replace(POLICY, shown_as="rules"), name="older"),
        "sys_policy_acl": item("/sys/policies/acl/survey", POLICY, name="survey"),
        "sys_policy_password": item(
            "/sys/policies/password/survey",
            Change("policy", f"length = 20\n{rule}", f"length = 30\n{rule}"),
            name="survey",
        ),
        "sys_quota_config": page("/sys/quotas/config", Change("enable_rate_limit_audit_logging", True, False)),
        "sys_quota_rate_limit": item("/sys/quotas/rate-limit/survey", Change("rate", 9000, 9500), name="survey"),
        "sys_raw": item("/sys/raw/survey", Change("value", "one", "two"), path="survey"),
        "sys_rotate_config": page("/sys/rotate/config", Change("max_operations", 2_000_000, 3_000_000)),
    }
