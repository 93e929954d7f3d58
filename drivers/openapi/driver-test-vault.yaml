# For `caisson driver test`, with the variables of tests/services/servers.py.
variables: [TEST_VAULT_URL]
drivers:
  vault:
    source: openapi
    config:
      baseUrl: ${TEST_VAULT_URL}/v1
      document: ${TEST_VAULT_URL}/v1/sys/internal/specs/openapi
      overlay: vault
    allow:
      http: ["${TEST_VAULT_URL}/v1"]
      httpRead: [{ method: POST, path: /v1/auth/token/lookup-accessor }]
    # The test server's reads never lag.
    limits: { readLag: 0s }
    credentials:
      - for: ${TEST_VAULT_URL}
        headers: { X-Vault-Token: "${TEST_VAULT_TOKEN}" }
resources:
  kv1: { type: vault.sys_mount, config: { path: conformance/kv1, type: kv } }
  kv2: { type: vault.sys_mount, config: { path: conformance/kv2, type: kv-v2 } }
  other_kv2: { type: vault.sys_mount, config: { path: conformance/other, type: kv-v2 } }
  transit: { type: vault.sys_mount, config: { path: conformance/transit, type: transit } }
  pki: { type: vault.sys_mount, config: { path: conformance/pki, type: pki } }
  approle: { type: vault.sys_auth, config: { path: conformance/approle, type: approle } }
  userpass: { type: vault.sys_auth, config: { path: conformance/userpass, type: userpass } }
  machine: { type: vault.auth_approle_role, config: { mount: "${approle.path}", role_name: machine } }
  person: { type: vault.identity_entity, config: { name: conformance } }
  outsiders: { type: vault.identity_group, config: { name: conformance, type: external } }
samples:
  mount:
    type: vault.sys_mount
    create: { path: conformance/a, type: kv, description: one, config: { max_lease_ttl: 1h } }
    update: { description: two, config: { max_lease_ttl: 2h } }
    replace: { path: conformance/b }
    invalid: { type: no-such-engine }
  auth:
    type: vault.sys_auth
    create: { path: conformance/a, type: userpass, description: one }
    update: { description: two }
    replace: { type: approle }
    invalid: { type: no-such-method }
  acl_policy:
    type: vault.sys_policy_acl
    create: { name: conformance-a, policy: 'path "one" { capabilities = ["read"] }' }
    update: { policy: 'path "two" { capabilities = ["read"] }' }
    replace: { name: conformance-b }
    invalid: { policy: "path {" }
  password_policy:
    type: vault.sys_policy_password
    create: { name: conformance-a, policy: "length = 20\nrule \"charset\" { charset = \"ab\" }" }
    update: { policy: "length = 30\nrule \"charset\" { charset = \"ab\" }" }
    replace: { name: conformance-b }
    invalid: { policy: length = 0 }
  quota:
    type: vault.sys_quota_rate_limit
    create: { name: conformance-a, path: "${transit.path}", rate: 1000 }
    update: { rate: 2000 }
    replace: { name: conformance-b }
    invalid: { rate: -1 }
  secret:
    type: vault.secret_data
    create: { mount: "${kv2.path}", path: app/a, data: { password: first-value } }
    update: { data: { password: second-value } }
    replace: { path: app/b }
    invalid: { mount: conformance/none }
    otherScope: { mount: "${other_kv2.path}" }
  kv_secret:
    type: vault.kv_secret
    create: { mount: "${kv1.path}", path: app/a, data: { password: first-value } }
    update: { data: { password: second-value } }
    replace: { path: app/b }
    invalid: { mount: conformance/none }
  approle_role:
    type: vault.auth_approle_role
    create: { mount: "${approle.path}", role_name: a, token_ttl: 1h }
    update: { token_ttl: 2h }
    replace: { role_name: b }
    invalid: { token_num_uses: -1 }
  secret_id:
    type: vault.auth_approle_role_secret_id
    create: { mount: "${approle.path}", role_name: "${machine.role_name}", ttl: 1h }
    replace: { ttl: 2h }
    invalid: { num_uses: -1 }
    skip: &nameless
      recovery: the server gives these objects no name
      unknown-outcome: the server gives these objects no name
  user:
    type: vault.auth_userpass_user
    create: { mount: "${userpass.path}", username: a, password: first-value, token_ttl: 1h }
    update: { token_ttl: 2h }
    replace: { username: b }
    invalid: { token_ttl: soon }
  token_role:
    type: vault.auth_token_role
    create: { role_name: conformance-a, allowed_policies: [web, db] }
    update: { allowed_policies: [web] }
    replace: { role_name: conformance-b }
    invalid: { token_type: no-such-type }
  token:
    type: vault.auth_token
    create: { policies: [default], ttl: 1h }
    replace: { ttl: 2h }
    invalid: { ttl: soon }
    skip: *nameless
  entity:
    type: vault.identity_entity
    create: { name: conformance-a, policies: [web] }
    update: { policies: [web, db] }
    invalid: { policies: [root] }
  entity_alias:
    type: vault.identity_entity_alias
    create: { name: a, canonical_id: "${person.id}", mount_accessor: "${userpass.accessor}" }
    update: { name: b }
    invalid: { mount_accessor: no-such-accessor }
  group:
    type: vault.identity_group
    create: { name: conformance-a, type: internal, policies: [web] }
    update: { policies: [web, db] }
    replace: { type: external }
    invalid: { type: no-such-type }
  group_alias:
    type: vault.identity_group_alias
    create: { name: a, canonical_id: "${outsiders.id}", mount_accessor: "${userpass.accessor}" }
    update: { name: b }
    invalid: { mount_accessor: no-such-accessor }
  transit_key:
    type: vault.transit_key
    create:
      mount: ${transit.path}
      name: a
      type: aes256-gcm96
      auto_rotate_period: 12h
      deletion_allowed: true
    update: { auto_rotate_period: 24h }
    replace: { type: ed25519 }
    invalid: { type: no-such-type }
  pki_root:
    type: vault.pki_root
    create: { mount: "${pki.path}", issuer_name: a, common_name: a.test, key_type: ec }
    update: { issuer_name: b }
    replace: { common_name: b.test }
    invalid: { key_type: no-such-type }
  pki_role:
    type: vault.pki_role
    create: { mount: "${pki.path}", name: a, allowed_domains: [a.test], ttl: 1h }
    update: { ttl: 2h }
    replace: { name: b }
    invalid: { key_bits: 7 }
