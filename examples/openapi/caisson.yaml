# An organisation on a Gitea server, with a team and a protected repository. The types come from the
# server's own OpenAPI document.
#
#   GITEA_URL=https://git.example.com GITEA_TOKEN=... caisson apply
name: forge

variables: [GITEA_URL]

drivers:
  forge:
    source: openapi
    config:
      baseUrl: ${GITEA_URL}/api/v1
      document: ${GITEA_URL}/swagger.v1.json
      overlay: gitea
    allow: { http: ["${GITEA_URL}/api/v1", "${GITEA_URL}/swagger.v1.json"] }
    credentials:
      - for: ${GITEA_URL}
        headers: { Authorization: "token ${GITEA_TOKEN}" }

values:
  organisation: shop
  labels: { bug: "#D73A4A", idea: "#00AABB" }

resources:
  organisation:
    type: forge.org
    config: { username: "${values.organisation}", description: The shop's code }

  storefront:
    type: forge.org_repo
    config:
      org: ${organisation.id}
      name: storefront
      private: true
      auto_init: true
      default_merge_style: squash

  devs:
    type: forge.org_team
    config:
      org: ${organisation.id}
      name: devs
      units_map: { repo.code: write, repo.issues: write, repo.pulls: write }

  access:
    type: forge.team_repo
    config: { team_id: "${devs.id}", org: "${organisation.id}", repo: "${storefront.name}" }

  # Gitea drops a team from the list of reviewers unless it has access already.
  reviews:
    type: forge.repo_branch_protection
    dependsOn: [access]
    config:
      owner: ${organisation.id}
      repo: ${storefront.name}
      rule_name: main
      required_approvals: 1
      enable_approvals_whitelist: true
      approvals_whitelist_teams: ["${devs.name}"]

  label:
    type: forge.repo_label
    forEach: ${values.labels}
    config:
      owner: ${organisation.id}
      repo: ${storefront.name}
      name: ${each.key}
      color: ${each.value}

outputs:
  clone: ${storefront.clone_url}
