# An organisation, a repository and its labels on a Gitea server, through its JSON API.
#
#   GITEA_URL=https://git.example.com GITEA_TOKEN=... caisson apply
name: forge

variables: [GITEA_URL]

drivers:
  gitea:
    source: rest
    config: { baseUrl: "${GITEA_URL}/api/v1" }
    allow: { http: ["${GITEA_URL}/api/v1"] }
    credentials:
      - for: ${GITEA_URL}
        headers: { Authorization: "token ${GITEA_TOKEN}" }

values:
  organisation: shop
  labels: { bug: "#D73A4A", idea: "#00AABB" }

resources:
  organisation:
    type: gitea.object
    config:
      path: /orgs
      idField: username
      body: { username: "${values.organisation}", description: The shop's code }

  repository:
    type: gitea.object
    config:
      path: /orgs/${organisation.id}/repos
      objectPath: /repos/${organisation.id}/{id}
      idField: name
      body: { name: storefront, private: true }

  # Gitea numbers labels itself and would make a second of one name, so the name is declared as the key.
  label:
    type: gitea.object
    forEach: ${values.labels}
    config:
      path: /repos/${organisation.id}/${repository.id}/labels
      key: [name]
      paging: { parameter: page }
      body: { name: "${each.key}", color: "${each.value}" }

outputs:
  clone: ${repository.response.clone_url}
