# For `caisson driver test`, with the variables of tests/services/servers.py.
variables: [TEST_GITEA_URL]
drivers:
  forge:
    source: openapi
    config:
      baseUrl: ${TEST_GITEA_URL}/api/v1
      document: ${TEST_GITEA_URL}/swagger.v1.json
      overlay: gitea
    allow: { http: ["${TEST_GITEA_URL}"] }
    credentials:
      - for: ${TEST_GITEA_URL}
        basic: { username: tester, password: "${TEST_GITEA_TOKEN}" }
resources:
  owner: { type: forge.org, config: { username: typed } }
  other: { type: forge.org, config: { username: typed-other } }
# Each sample takes about sixty plans, so there is one for each way to find an object.
samples:
  repository:
    type: forge.org_repo
    create: { org: "${owner.id}", name: sample, description: one, object_format_name: sha1 }
    update: { description: two }
    replace: { object_format_name: sha256 }
    invalid: { name: not a name }
    otherScope: { org: "${other.id}" }
  team:
    type: forge.org_team
    create: { org: "${owner.id}", name: sample, units: [repo.code] }
    update: { units: [repo.code, repo.wiki] }
    replace: { org: "${other.id}" }
    invalid: { name: not a name }
  hook:
    type: forge.org_hook
    create:
      org: ${owner.id}
      type: gitea
      config: { url: "http://127.0.0.1:9/hook", content_type: json }
      events: [push, pull_request]
    update: { events: [release] }
    replace: { type: gogs }
    invalid: { config: { content_type: morse } }
  secret:
    type: forge.org_action_secret
    create: { org: "${owner.id}", secretname: KEY, data: hush-one, description: one }
    update: { data: hush-two, description: two }
    replace: { secretname: OTHER_KEY }
    invalid: { secretname: GITEA_RESERVED }
    otherScope: { org: "${other.id}" }
  token:
    type: forge.user_token
    create: { username: tester, name: sample, scopes: ["read:user"] }
    replace: { scopes: ["read:issue"] }
    invalid: { scopes: [everything] }
