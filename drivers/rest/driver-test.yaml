# For `caisson driver test`, with the variables of tests/services/servers.py.
variables: [TEST_GITEA_URL]
drivers:
  rest:
    config: { baseUrl: "${TEST_GITEA_URL}/api/v1" }
    allow: { http: ["${TEST_GITEA_URL}/api/v1"] }
    credentials:
      - for: ${TEST_GITEA_URL}
        headers: { Authorization: "token ${TEST_GITEA_TOKEN}" }
resources:
  owner:
    type: rest.object
    config: { path: /orgs, idField: username, body: { username: conformance } }
  other_owner:
    type: rest.object
    config: { path: /orgs, idField: username, body: { username: conformance-other } }
samples:
  scoped_id:
    type: rest.object
    create:
      path: /orgs/${owner.id}/repos
      objectPath: /repos/${owner.id}/{id}
      idField: name
      body: { name: site, description: one }
    update: { body: { description: two } }
    replace: { body: { name: site-b } }
    invalid: { body: { name: "not a name" } }
    otherScope:
      path: "/orgs/${other_owner.id}/repos"
      objectPath: "/repos/${other_owner.id}/{id}"
  chosen_id:
    type: rest.object
    create: { path: /orgs, idField: username, body: { username: conformance-a, description: one } }
    update: { body: { description: two } }
    replace: { body: { username: conformance-b } }
    invalid: { body: { username: "not a name" } }
  natural_key:
    type: rest.object
    create:
      path: /orgs/${owner.id}/labels
      key: [name]
      forceNew: [name]
      paging: { parameter: page }
      body: { name: bug, color: "#00AABB" }
    update: { body: { color: "#112233" } }
    replace: { body: { name: defect } }
    invalid: { body: { color: no colour } }
