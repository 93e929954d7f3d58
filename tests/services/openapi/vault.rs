//! The types of the `vault` overlay, against Vault.

use serde_json::{Value, json};

use super::cycle::{self, Case};
use super::vault_server::{DRIVER, project_with, vault};
use crate::project::Project;

const READ: &str = "path \"a/*\" { capabilities = [\"read\"] }\n";
const LIST: &str = "path \"a/*\" { capabilities = [\"list\"] }\n";

fn password_policy(length: u32) -> Value {
    let rule = "rule \"charset\" { charset = \"abc\" }";
    json!({ "policy": format!("length = {length}\n{rule}\n") })
}

#[test]
fn conforms() {
    Project::passes_openapi_driver_test("vault");
}

#[test]
fn mounts_policies_and_settings_go_through_their_life() {
    let mut with_name = password_policy(20);
    with_name["name"] = json!("system");
    let cases = vec![
        Case::new(
            "engine",
            "vault.sys_mount",
            json!({
                "path": "system/kv", "type": "kv-v2", "description": "one",
                "config": { "default_lease_ttl": "1h", "audit_non_hmac_request_keys": ["a"] },
            }),
        )
        .shown_at(
            "/sys/mounts/system/kv",
            json!({ "options": { "version": "2" }, "config": { "default_lease_ttl": 3600 } }),
        )
        .updated(
            json!({ "description": "two", "config": { "max_lease_ttl": "2h" } }),
            json!({
                "description": "two",
                "config": {
                    "default_lease_ttl": 0, "max_lease_ttl": 7200,
                    "audit_non_hmac_request_keys": null,
                },
            }),
        )
        .drifted(
            "POST",
            "/sys/mounts/system/kv/tune",
            json!({ "max_lease_ttl": "3h" }),
        ),
        Case::new(
            "method",
            "vault.sys_auth",
            json!({ "path": "system/people", "type": "userpass", "description": "one" }),
        )
        .shown_at(
            "/sys/auth/system/people",
            json!({ "type": "userpass", "description": "one" }),
        )
        .updated(
            json!({ "description": null, "config": { "listing_visibility": "unauth" } }),
            json!({ "description": "", "config": { "listing_visibility": "unauth" } }),
        )
        .drifted(
            "POST",
            "/sys/auth/system/people/tune",
            json!({ "listing_visibility": "" }),
        ),
        Case::new(
            "acl",
            "vault.sys_policy_acl",
            json!({ "name": "System", "policy": READ }),
        )
        .shown_at("/sys/policies/acl/system", json!({ "policy": READ }))
        .updated(json!({ "policy": LIST }), json!({ "policy": LIST }))
        .drifted(
            "POST",
            "/sys/policies/acl/system",
            json!({ "policy": READ }),
        ),
        Case::new("passwords", "vault.sys_policy_password", with_name)
            .shown_at("/sys/policies/password/system", password_policy(20))
            .updated(password_policy(30), password_policy(30))
            .drifted("POST", "/sys/policies/password/system", password_policy(8)),
        Case::new(
            "quota",
            "vault.sys_quota_rate_limit",
            json!({ "name": "system", "path": "${engine.path}", "rate": 900, "interval": "1m" }),
        )
        .shown_at(
            "/sys/quotas/rate-limit/system",
            json!({ "path": "system/kv/", "rate": 900, "interval": 60 }),
        )
        .updated(
            json!({ "rate": 950.5, "interval": null }),
            json!({ "rate": 950.5, "interval": 1 }),
        )
        .drifted(
            "POST",
            "/sys/quotas/rate-limit/system",
            json!({ "path": "system/kv/", "rate": 800 }),
        ),
        Case::new(
            "cors",
            "vault.sys_config_cors",
            json!({ "allowed_origins": ["https://a.test"] }),
        )
        .shown_at(
            "/sys/config/cors",
            json!({ "allowed_origins": ["https://a.test"] }),
        )
        .updated(
            json!({ "allowed_origins": ["https://b.test", "https://a.test"] }),
            json!({ "enabled": true, "allowed_origins": ["https://a.test", "https://b.test"] }),
        )
        .drifted_and_mended_by("update", "DELETE", "/sys/config/cors", Value::Null)
        .left_as(json!({ "enabled": false })),
    ];
    cycle::run(&project_with(DRIVER), vault, cases);
}

fn mount(name: &'static str, engine: &str, shown_at: &'static str) -> Case {
    let path = shown_at.strip_prefix("/sys/mounts/").unwrap();
    Case::new(
        name,
        "vault.sys_mount",
        json!({ "path": path, "type": engine }),
    )
    .shown_at(shown_at, json!({}))
}

fn auth_method(name: &'static str, shown_at: &'static str) -> Case {
    let path = shown_at.strip_prefix("/sys/auth/").unwrap();
    Case::new(
        name,
        "vault.sys_auth",
        json!({ "path": path, "type": name }),
    )
    .shown_at(shown_at, json!({ "type": name }))
}

#[test]
fn the_objects_of_secrets_engines_go_through_their_life() {
    let cases =
        vec![
        mount("kv1", "kv", "/sys/mounts/engines/kv1"),
        mount("kv2", "kv-v2", "/sys/mounts/engines/kv2"),
        mount("transit", "transit", "/sys/mounts/engines/transit"),
        mount("pki", "pki", "/sys/mounts/engines/pki"),
        Case::new(
            "old_secret",
            "vault.kv_secret",
            json!({ "mount": "${kv1.path}", "path": "app/db", "data": { "data": "a", "b": "b" } }),
        )
        .shown_at("/engines/kv1/app/db", json!({ "data": "a", "b": "b" }))
        .updated(json!({ "data": { "b": "c" } }), json!({ "data": null, "b": "c", "extra": null }))
        .drifted("POST", "/engines/kv1/app/db", json!({ "b": "c", "extra": "d" })),
        Case::new(
            "settings",
            "vault.secret_metadata",
            json!({
                "mount": "${kv2.path}", "path": "app/a b?", "max_versions": 3,
                "custom_metadata": { "team": "web", "tier": "1" },
            }),
        )
        .shown_at("/engines/kv2/metadata/app/a%20b%3F", json!({ "max_versions": 3 }))
        .updated(
            json!({
                "max_versions": null, "delete_version_after": "24h",
                "custom_metadata": { "team": "db" },
            }),
            json!({
                "max_versions": 0, "delete_version_after": "24h0m0s",
                "custom_metadata": { "team": "db", "tier": null },
            }),
        )
        .drifted(
            "POST",
            "/engines/kv2/metadata/app/a%20b%3F",
            json!({ "custom_metadata": { "team": "db", "tier": "2" } }),
        )
        .left_as(json!({ "delete_version_after": "0s", "custom_metadata": { "team": null } })),
        Case::new(
            "secret",
            "vault.secret_data",
            json!({
                "mount": "${kv2.path}", "path": "${settings.path}",
                "data": { "user": "app", "ports": [1, 2], "tls": { "on": true } },
            }),
        )
        .shown_at(
            "/engines/kv2/data/app/a%20b%3F",
            json!({ "data": { "user": "app", "ports": [1, 2], "tls": { "on": true } } }),
        )
        .updated(
            json!({ "data": { "user": "web" } }),
            json!({ "data": { "user": "web", "ports": null, "extra": null } }),
        )
        .drifted(
            "POST",
            "/engines/kv2/data/app/a%20b%3F",
            json!({ "data": { "user": "web", "extra": "x" } }),
        ),
        Case::new(
            "key",
            "vault.transit_key",
            json!({
                "mount": "${transit.path}", "name": "orders", "type": "ed25519",
                "deletion_allowed": true,
            }),
        )
        .shown_at(
            "/engines/transit/keys/orders",
            json!({ "type": "ed25519", "deletion_allowed": true }),
        )
        .updated(json!({ "auto_rotate_period": "30d" }), json!({ "auto_rotate_period": 2_592_000 }))
        .drifted("POST", "/engines/transit/keys/orders/config", json!({ "auto_rotate_period": 0 })),
        Case::new(
            "root",
            "vault.pki_root",
            json!({
                "mount": "${pki.path}", "issuer_name": "one", "common_name": "shop.test",
                "key_type": "ec",
            }),
        )
        .shown_at("/engines/pki/issuer/{root}", json!({ "issuer_name": "one" }))
        .updated(json!({ "issuer_name": "two" }), json!({ "issuer_name": "two" }))
        .drifted("POST", "/engines/pki/issuer/{root}", json!({ "issuer_name": "three" }))
        .with_write_only_fields(),
        Case::new(
            "role",
            "vault.pki_role",
            json!({
                "mount": "${pki.path}", "name": "web", "ttl": "1h", "allow_localhost": false,
                "allowed_domains": ["shop.test"],
            }),
        )
        .shown_at(
            "/engines/pki/roles/web",
            json!({ "ttl": 3600, "allow_localhost": false, "key_type": "rsa" }),
        )
        .updated(
            json!({ "key_type": "ec", "allow_localhost": null }),
            json!({ "key_bits": 256, "allow_localhost": true, "allowed_domains": ["shop.test"] }),
        )
        .drifted("POST", "/engines/pki/roles/web", json!({ "allow_any_name": true })),
    ];
    cycle::run(&project_with(DRIVER), vault, cases);
}

#[test]
fn logins_go_through_their_life() {
    let cases =
        vec![
        auth_method("approle", "/sys/auth/machines"),
        auth_method("userpass", "/sys/auth/people"),
        Case::new(
            "role",
            "vault.auth_approle_role",
            json!({
                "mount": "${approle.path}", "role_name": "Web", "token_ttl": "1h",
                "token_policies": ["web", "db"], "secret_id_num_uses": 5,
            }),
        )
        .shown_at(
            "/auth/machines/role/web",
            json!({ "token_ttl": 3600, "token_policies": ["db", "web"] }),
        )
        .updated(
            json!({ "token_ttl": null, "secret_id_num_uses": null, "token_max_ttl": 600 }),
            json!({ "token_ttl": 0, "secret_id_num_uses": 0, "token_max_ttl": 600 }),
        )
        .drifted("POST", "/auth/machines/role/web", json!({ "token_policies": [] })),
        Case::new(
            "secret_id",
            "vault.auth_approle_role_secret_id",
            json!({ "mount": "${approle.path}", "role_name": "${role.role_name}", "ttl": "1h" }),
        )
        .shown_at(
            "/auth/machines/role/web/secret-id-accessor/lookup#secret_id_accessor={secret_id}",
            json!({ "secret_id_ttl": 3600 }),
        )
        .replaced(json!({ "ttl": "2h" }), json!({ "secret_id_ttl": 7200 }))
        .drifted(
            "DELETE",
            "/auth/machines/role/web/secret-id-accessor/destroy#secret_id_accessor={secret_id}",
            Value::Null,
        )
        .with_write_only_fields(),
        Case::new(
            "user",
            "vault.auth_userpass_user",
            json!({
                "mount": "${userpass.path}", "username": "ada", "password": "first-password",
                "token_policies": ["web"],
            }),
        )
        .shown_at("/auth/people/users/ada", json!({ "token_policies": ["web"] }))
        .updated(
            json!({ "token_policies": null, "token_ttl": "5m" }),
            json!({ "token_policies": [], "token_ttl": 300 }),
        )
        .drifted("POST", "/auth/people/users/ada", json!({ "token_ttl": 1 }))
        .with_write_only_fields(),
        Case::new(
            "token_role",
            "vault.auth_token_role",
            json!({ "role_name": "logins", "allowed_policies": ["web", "DB"], "renewable": false }),
        )
        .shown_at(
            "/auth/token/roles/logins",
            json!({ "allowed_policies": ["db", "web"], "renewable": false }),
        )
        .updated(
            json!({ "token_period": "1h", "renewable": null }),
            json!({ "token_period": 3600, "renewable": true }),
        )
        .drifted("POST", "/auth/token/roles/logins", json!({ "allowed_policies": ["web"] })),
        Case::new("token", "vault.auth_token", json!({ "policies": ["web"], "ttl": "1h" }))
            .shown_at(
                "/auth/token/lookup-accessor#accessor={token}",
                json!({ "policies": ["default", "web"], "creation_ttl": 3600 }),
            )
            .replaced(json!({ "policies": ["db"] }), json!({ "policies": ["default", "db"] }))
            .drifted("DELETE", "/auth/token/revoke-accessor#accessor={token}", Value::Null)
            .with_write_only_fields(),
    ];
    cycle::run(&project_with(DRIVER), vault, cases);
}

#[test]
fn identities_go_through_their_life() {
    let cases = vec![
        auth_method("userpass", "/sys/auth/identities"),
        Case::new(
            "entity",
            "vault.identity_entity",
            json!({ "name": "Ada", "policies": ["web", "db"], "metadata": { "team": "web" } }),
        )
        .shown_at(
            "/identity/entity/id/{entity}",
            json!({ "name": "Ada", "policies": ["db", "web"], "metadata": { "team": "web" } }),
        )
        .updated(
            json!({ "name": "Ada L", "metadata": null, "disabled": true }),
            json!({ "name": "Ada L", "metadata": { "team": null }, "disabled": true }),
        )
        .drifted(
            "POST",
            "/identity/entity/id/{entity}",
            json!({ "disabled": false }),
        ),
        Case::new(
            "alias",
            "vault.identity_entity_alias",
            json!({
                "name": "ada", "canonical_id": "${entity.id}",
                "mount_accessor": "${userpass.accessor}",
            }),
        )
        .shown_at(
            "/identity/entity-alias/id/{alias}",
            json!({ "name": "ada", "mount_path": "auth/identities/" }),
        )
        .updated(
            json!({ "custom_metadata": { "desk": "4" } }),
            json!({ "custom_metadata": { "desk": "4" } }),
        )
        .drifted("DELETE", "/identity/entity-alias/id/{alias}", Value::Null),
        Case::new(
            "outsiders",
            "vault.identity_group",
            json!({ "name": "outsiders", "type": "external" }),
        )
        .shown_at(
            "/identity/group/name/outsiders",
            json!({ "type": "external" }),
        ),
        Case::new(
            "group",
            "vault.identity_group",
            json!({ "name": "staff", "member_entity_ids": ["${entity.id}"] }),
        )
        .shown_at(
            "/identity/group/name/staff",
            json!({ "member_entity_ids": [{}] }),
        )
        .updated(
            json!({ "policies": ["web"], "member_group_ids": ["${outsiders.id}"] }),
            json!({ "policies": ["web"], "member_entity_ids": [{}], "member_group_ids": [{}] }),
        )
        .drifted(
            "POST",
            "/identity/group/name/staff",
            json!({ "member_entity_ids": [] }),
        ),
        Case::new(
            "group_alias",
            "vault.identity_group_alias",
            json!({
                "name": "guests", "canonical_id": "${outsiders.id}",
                "mount_accessor": "${userpass.accessor}",
            }),
        )
        .shown_at(
            "/identity/group-alias/id/{group_alias}",
            json!({ "name": "guests" }),
        )
        .updated(json!({ "name": "visitors" }), json!({ "name": "visitors" }))
        .drifted(
            "DELETE",
            "/identity/group-alias/id/{group_alias}",
            Value::Null,
        ),
    ];
    cycle::run(&project_with(DRIVER), vault, cases);
}
