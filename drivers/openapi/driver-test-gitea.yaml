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
        headers: { Authorization: 'Basic ${base64encode("tester:${TEST_GITEA_TOKEN}")}' }
resources:
  owner: { type: forge.org, config: { username: typed } }
  other: { type: forge.org, config: { username: typed-other } }
  site: { type: forge.org_repo, config: { org: "${owner.id}", name: site, auto_init: true } }
  other_site: { type: forge.org_repo, config: { org: "${other.id}", name: site, auto_init: true } }
  devs: { type: forge.org_team, config: { org: "${owner.id}", name: devs, units: [repo.code] } }
  ops: { type: forge.org_team, config: { org: "${owner.id}", name: ops, units: [repo.code] } }
  qa: { type: forge.org_team, config: { org: "${owner.id}", name: qa, units: [repo.code] } }
samples:
  org:
    type: forge.org
    create: { username: typed-a, description: one }
    update: { description: two }
    invalid: { username: not a name }
  repository:
    type: forge.org_repo
    create: { org: "${owner.id}", name: sample, description: one }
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
  member:
    type: forge.team_member
    create: { team_id: "${devs.id}", username: tester }
    replace: { team_id: "${ops.id}" }
    invalid: { username: nobody-at-all }
    otherScope: { team_id: "${qa.id}" }
  label:
    type: forge.org_label
    create: { org: "${owner.id}", name: bug, color: "#00AABB" }
    update: { color: "#112233" }
    replace: { org: "${other.id}" }
    invalid: { color: no colour }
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
  protection:
    type: forge.repo_branch_protection
    create: { owner: "${site.org}", repo: "${site.name}", rule_name: "release/*", required_approvals: 1 }
    update: { required_approvals: 2 }
    replace: { rule_name: "stable/*" }
    invalid: { push_whitelist_usernames: [nobody-at-all] }
    otherScope: { owner: "${other_site.org}" }
  file:
    type: forge.repo_content
    create: { owner: "${site.org}", repo: "${site.name}", branch: main, filepath: a/b.txt, content: b25l }
    update: { content: dHdv }
    replace: { filepath: a/c.txt }
    invalid: { branch: nowhere }
    otherScope: { owner: "${other_site.org}" }
  variable:
    type: forge.org_action_variable
    create: { org: "${owner.id}", variablename: REGION, value: eu }
    update: { value: us }
    replace: { variablename: ZONE }
    invalid: { variablename: GITEA_RESERVED }
    otherScope: { org: "${other.id}" }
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
