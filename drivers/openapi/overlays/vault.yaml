# HashiCorp Vault. docs/openapi-vault.md describes the types.
#
# Vault's document has an engine's paths only while the engine is mounted, and only for a token that
# may use it. So the types of engines and auth methods bring their own schemas, and take the path of
# their mount as a setting. They start from nothing, so that they stay the same as mounts come and
# go.

basePath: /v1

x-fields:
  text: &text { schema: { type: string } }
  flag: &flag { schema: { type: boolean }, removedAs: false }
  on_flag: &on_flag { schema: { type: boolean }, removedAs: true }
  count: &count { schema: { type: integer }, removedAs: 0 }
  texts: &texts { schema: { type: array, items: { type: string } } }
  set: &set { <<: *texts, unordered: true }
  labels: &labels
    schema: { type: object, additionalProperties: { type: string } }
    exact: true
    removedAs: {}
  duration: &duration { schema: { type: [string, integer] }, spelling: duration, removedAs: 0 }
  # Vault stores the names of policies in lower case, and sorts them.
  policies: &policies { <<: *set, spelling: anyCase }
  # No read shows such a field as it was written, and only a new object can have another value.
  fixed: &fixed { writeOnly: true, onChange: replace }
  # These say what a login's token is like.
  token: &token_fields
    token_policies: *policies
    token_no_default_policy: *flag
    token_ttl: *duration
    token_max_ttl: *duration
    token_explicit_max_ttl: *duration
    token_period: *duration
    token_num_uses: *count
    token_bound_cidrs: *set
    token_type: { schema: { type: string, enum: [default, service, batch] }, removedAs: default }

# The document describes what is under `data` as if it were the whole reply.
defaults:
  create: { reply: data }
  read: { reply: data }
  list: { reply: data.keys }

types:
  sys_mount:
    summary: A secrets engine, mounted at a path.
    create: POST /sys/mounts/{+path}
    read: GET /sys/mounts/{+path}
    update: &tune
      request: POST /sys/mounts/{+path}/tune
      fields: [description, config, options, plugin_version]
      sendAs: { config: "" }
    delete: DELETE /sys/mounts/{+path}
    list: { request: GET /sys/mounts, reply: data }
    absent: [{ status: 400, contains: No secret engine mount at }]
    stateful: true
    fields: &mount_fields
      path: { schema: { pattern: "[^/]$" }, spelling: path }
      type:
        required: true
        standsFor:
          kv-v1: { type: kv, options: { version: "1" } }
          kv-v2: { type: kv, options: { version: "2" } }
      # A mount that shows no `version` is of the first.
      options: { exact: true }
      config.default_lease_ttl: { <<: *duration, removedAs: system }
      config.max_lease_ttl: { <<: *duration, removedAs: system }
      config.listing_visibility: *text
      config.audit_non_hmac_request_keys: *set
      config.audit_non_hmac_response_keys: *set
      config.passthrough_request_headers: *set
      config.allowed_response_headers: *set
      plugin_name: false
    outputs: &mount_outputs
      accessor: { stable: true }
      # Vault answers for a path inside a mount with that mount, and only this tells the two apart.
      remote_id: { from: uuid }

  sys_auth:
    summary: An auth method, enabled at a path.
    create: POST /sys/auth/{+path}
    # Unlike `/sys/auth/{path}`, this needs no `sudo`, so a token that only plans can read it.
    read: { request: "GET /sys/mounts/auth/{+path}", like: "GET /sys/auth/{path}" }
    update: { <<: *tune, request: "POST /sys/auth/{+path}/tune" }
    delete: DELETE /sys/auth/{+path}
    list: { request: GET /sys/auth, reply: data }
    absent: [{ status: 400, contains: No secret engine mount at }]
    stateful: true
    fields:
      <<: *mount_fields
      type: { required: true }
      config.token_type: { <<: *text, removedAs: default-service }
    outputs: *mount_outputs

  sys_policy_acl:
    summary: A policy that says what a token may do.
    fields:
      name: { spelling: anyCase }
      policy: { required: true }

  sys_policy_password:
    summary: A policy by which Vault makes passwords.
    fields:
      policy: { required: true, secret: false }

  sys_quota_rate_limit:
    summary: A limit on the rate of requests.
    fields:
      rate: { required: true }
      path: { spelling: path }
      interval: { removedAs: 1 }
      type: false

  sys_config_cors:
    summary: The origins from which browsers may call Vault. A delete turns CORS off.
    fields:
      allowed_origins: { required: true, unordered: true }
      # A read puts Vault's own headers before these.
      allowed_headers: { writeOnly: true }
      enable: false

  secret_data:
    summary: The current version of a secret in a KV engine of version 2.
    from: false
    ownSchemas: true
    create: POST /{+mount}/data/{+path}
    read: GET /{+mount}/data/{+path}
    update: { request: "POST /{+mount}/data/{+path}", style: declared }
    delete: DELETE /{+mount}/data/{+path}
    stateful: true
    fields:
      mount: &kv_mount { schema: { type: string, default: secret } }
      data: &secret_entries
        schema: { type: object, additionalProperties: true }
        required: true
        secret: true
        exact: true
    outputs:
      version: { from: metadata.version, schema: { type: integer } }
      response: false

  secret_metadata:
    summary: The settings of a secret in a KV engine of version 2. A delete resets them.
    from: false
    ownSchemas: true
    singleton: true
    read: GET /{+mount}/metadata/{+path}
    update: POST /{+mount}/metadata/{+path}
    # The DELETE would destroy every version of the secret. Unlike a POST, this makes no metadata
    # where there is none.
    delete:
      request: PATCH /{+mount}/metadata/{+path}
      contentType: application/merge-patch+json
      fields: []
      with: { max_versions: 0, cas_required: false, delete_version_after: 0, custom_metadata: null }
    stateful: false
    fields:
      mount: *kv_mount
      max_versions: *count
      cas_required: *flag
      delete_version_after: *duration
      custom_metadata: { <<: *labels, secret: false }

  kv_secret:
    summary: A secret in a KV engine of version 1.
    from: false
    ownSchemas: true
    # The body is the entries themselves, while a read has them under `data`.
    create: { request: "POST /{+mount}/{+path}", sendAs: { data: "" } }
    read: { request: "GET /{+mount}/{+path}", reply: "" }
    update: { request: "POST /{+mount}/{+path}", sendAs: { data: "" }, style: declared }
    delete: DELETE /{+mount}/{+path}
    stateful: true
    fields:
      mount: { schema: { type: string, default: kv } }
      data: { <<: *secret_entries, readFrom: data }
    outputs:
      response: false

  auth_approle_role:
    summary: A role that machines log in with.
    from: false
    ownSchemas: true
    create: POST /auth/{+mount}/role/{role_name}
    read: GET /auth/{+mount}/role/{role_name}
    furtherReads:
      - { request: "GET /auth/{+mount}/role/{role_name}/role-id", reply: data }
    update: POST /auth/{+mount}/role/{role_name}
    delete: DELETE /auth/{+mount}/role/{role_name}
    list: GET /auth/{+mount}/role?list=true
    fields:
      <<: *token_fields
      mount: &approle_mount { schema: { type: string, default: approle } }
      role_name: { spelling: anyCase }
      role_id: *text
      bind_secret_id: *on_flag
      secret_id_ttl: *duration
      secret_id_num_uses: *count
      secret_id_bound_cidrs: *set
      local_secret_ids: { <<: *flag, onChange: replace }

  auth_approle_role_secret_id:
    summary: A secret id of an AppRole role. The resource's id is its accessor.
    from: false
    ownSchemas: true
    create: POST /auth/{+mount}/role/{role_name}/secret-id
    delete:
      DELETE /auth/{+mount}/role/{role_name}/secret-id-accessor/destroy?secret_id_accessor={id}
    # Only a POST reads one secret id, so a plan looks for the accessor in this list.
    list: GET /auth/{+mount}/role/{role_name}/secret-id?list=true
    id: secret_id_accessor
    absent:
      - { status: 400, contains: does not exist }
      - { status: 500, contains: does not exist }
      - { status: 500, contains: failed to find accessor entry }
    fields:
      mount: *approle_mount
      ttl: { <<: [*fixed, *duration] }
      num_uses: { <<: [*fixed, *count] }
      cidr_list: { <<: [*fixed, *set] }
      token_bound_cidrs: { <<: [*fixed, *set] }
      metadata: { <<: [*fixed, *text], spelling: json }
    outputs:
      secret_id: { schema: { type: string }, secret: true, shownOnce: true }
      response: false

  auth_userpass_user:
    summary: A user who logs in with a password.
    from: false
    ownSchemas: true
    create: POST /auth/{+mount}/users/{username}
    read: GET /auth/{+mount}/users/{username}
    update: POST /auth/{+mount}/users/{username}
    delete: DELETE /auth/{+mount}/users/{username}
    list: GET /auth/{+mount}/users?list=true
    fields:
      <<: *token_fields
      mount: { schema: { type: string, default: userpass } }
      username: { spelling: anyCase }
      password: { <<: *text, required: true, secret: true, writeOnly: true }

  auth_token_role:
    summary: A role that limits the tokens which are made with it.
    fields:
      allowed_policies: *policies
      allowed_policies_glob: *policies
      disallowed_policies: *policies
      disallowed_policies_glob: *policies
      allowed_entity_aliases: *set
      token_num_uses: *count
      token_bound_cidrs: *set

  auth_token:
    summary: A service token. The resource's id is its accessor.
    from: false
    create: { request: POST /auth/token/create, reply: auth }
    read: { request: POST /auth/token/lookup-accessor, fields: [], with: { accessor: "{id}" } }
    delete: { request: POST /auth/token/revoke-accessor, fields: [], with: { accessor: "{id}" } }
    id: accessor
    absent: [{ status: 400, contains: invalid accessor }]
    fields:
      # A token would otherwise get all the policies of the one that made it.
      policies: { <<: [*fixed, *set], schema: { minItems: 1 }, required: true }
      # A token whose create lost its reply cannot be found again, so it has to expire.
      ttl: { <<: *fixed, required: true, spelling: duration }
      explicit_max_ttl: *fixed
      period: *fixed
      num_uses: *fixed
      display_name: *fixed
      no_default_policy: *fixed
      no_parent: *fixed
      # A batch token has no accessor, and an alias needs a role.
      type: false
      entity_alias: false
      lease: false
    outputs:
      client_token: { schema: { type: string }, secret: true, shownOnce: true }
      response: false

  identity_entity:
    summary: A person or a machine, whichever way it logs in.
    list: &list_with_details { reply: data.key_info }
    key: [name]
    fields: &identity_fields
      name: { required: true, spelling: anyCase }
      policies: *policies
      metadata: *labels

  identity_entity_alias:
    summary: The name that an entity has in one auth method.
    list: *list_with_details
    key: [mount_accessor, name]
    fields:
      <<: &alias_fields
        name: { required: true, spelling: anyCase }
        mount_accessor: { required: true }
        canonical_id: { required: true }
      custom_metadata: *labels
      entity_id: false

  identity_group:
    summary: A group of entities and other groups.
    list: *list_with_details
    key: [name]
    fields:
      <<: *identity_fields
      type: { onChange: replace }
      member_entity_ids: *set
      member_group_ids: *set

  identity_group_alias:
    summary: The name that an external group has in one auth method.
    list: *list_with_details
    key: [mount_accessor, name]
    fields: *alias_fields

  transit_key:
    summary: A key of the transit engine. Vault deletes it only if `deletion_allowed` is set.
    from: false
    ownSchemas: true
    create:
      request: POST /{+mount}/keys/{name}
      fields:
        - type
        - key_size
        - derived
        - convergent_encryption
        - exportable
        - allow_plaintext_backup
        - auto_rotate_period
    read: GET /{+mount}/keys/{name}
    update:
      request: POST /{+mount}/keys/{name}/config
      fields:
        - deletion_allowed
        - exportable
        - allow_plaintext_backup
        - auto_rotate_period
        - min_decryption_version
        - min_encryption_version
    delete: DELETE /{+mount}/keys/{name}
    list: GET /{+mount}/keys?list=true
    absent: [{ status: 400, contains: could not delete key; not found }]
    stateful: true
    fields:
      mount: { schema: { type: string, default: transit } }
      type: { <<: *text, onChange: replace }
      key_size: { <<: *count, onChange: replace }
      derived: { <<: *flag, onChange: replace }
      convergent_encryption: { <<: *flag, onChange: replace }
      exportable: *flag
      allow_plaintext_backup: *flag
      auto_rotate_period: *duration
      deletion_allowed: *flag
      min_decryption_version: { <<: *count, removedAs: 1 }
      min_encryption_version: *count
    outputs:
      latest_version: { schema: { type: integer } }

  pki_root:
    summary: A self-signed issuer, whose private key never leaves Vault.
    from: false
    ownSchemas: true
    create: POST /{+mount}/root/generate/internal
    read: GET /{+mount}/issuer/{id}
    # A POST would reset the issuer's other settings.
    update:
      request: PATCH /{+mount}/issuer/{id}
      contentType: application/merge-patch+json
      fields: [issuer_name]
    delete: DELETE /{+mount}/issuer/{id}
    list: { request: "GET /{+mount}/issuers?list=true", reply: data.key_info }
    id: issuer_id
    key: [issuer_name]
    absent: [{ status: 500, contains: unable to find PKI issuer }]
    stateful: true
    fields:
      mount: &pki_mount { schema: { type: string, default: pki } }
      issuer_name: { <<: *text, required: true }
      common_name: { <<: [*fixed, *text], required: true }
      ttl: { <<: [*fixed, *duration] }
      key_type: { <<: [*fixed, *text] }
      key_bits: { <<: [*fixed, *count] }
      max_path_length: { <<: [*fixed, *count] }
      organization: { <<: [*fixed, *texts] }
      ou: { <<: [*fixed, *texts] }
      country: { <<: [*fixed, *texts] }
      permitted_dns_domains: { <<: [*fixed, *texts] }
    outputs:
      certificate: { schema: { type: string }, stable: true }

  pki_role:
    summary: A role that says which certificates may be issued.
    from: false
    ownSchemas: true
    create: POST /{+mount}/roles/{name}
    read: GET /{+mount}/roles/{name}
    # Unlike most of Vault's writes, this one resets what it leaves out.
    update: { request: "POST /{+mount}/roles/{name}", style: declared }
    delete: DELETE /{+mount}/roles/{name}
    list: GET /{+mount}/roles?list=true
    fields:
      mount: *pki_mount
      issuer_ref: *text
      ttl: *duration
      max_ttl: *duration
      not_before_duration: *duration
      not_after: *text
      allowed_domains: *set
      allowed_domains_template: *flag
      allow_any_name: *flag
      allow_bare_domains: *flag
      allow_subdomains: *flag
      allow_glob_domains: *flag
      allow_wildcard_certificates: *on_flag
      allow_localhost: *on_flag
      allow_ip_sans: *on_flag
      allowed_uri_sans: *set
      allowed_uri_sans_template: *flag
      allowed_other_sans: *set
      allowed_serial_numbers: *set
      allowed_user_ids: *set
      enforce_hostnames: *on_flag
      require_cn: *on_flag
      cn_validations: *set
      use_csr_common_name: *on_flag
      use_csr_sans: *on_flag
      serial_number_source: *text
      key_type: { schema: { type: string, enum: [rsa, ec, ed25519, any] } }
      key_bits: *count
      signature_bits: *count
      use_pss: *flag
      key_usage: *set
      ext_key_usage: *set
      ext_key_usage_oids: *set
      server_flag: *on_flag
      client_flag: *on_flag
      code_signing_flag: *flag
      email_protection_flag: *flag
      basic_constraints_valid_for_non_ca: *flag
      policy_identifiers: *set
      organization: *texts
      ou: *texts
      country: *texts
      province: *texts
      locality: *texts
      street_address: *texts
      postal_code: *texts
      generate_lease: *flag
      no_store: *flag
