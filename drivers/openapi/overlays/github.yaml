# GitHub's REST API. docs/openapi-github.md describes the types.
#
# This overlay is checked against GitHub's document only, and has never been run against GitHub.

x-fields:
  any_case: &any_case { spelling: anyCase }
  # No read shows such a field, and only the create takes it.
  first_only: &first_only { writeOnly: true, onChange: ignore }
  # Such a field has no empty value, so it stays as it is once it is no longer declared.
  kept: &kept { removedAs: null }
  # An object's read leaves these out, and their own list comes in pages.
  repository_ids: &repository_ids { writeOnly: true, unordered: true }
  # A role is written in the older words, and read in the newer.
  role: &role { readFrom: role_name, required: true, synonyms: { pull: read, push: write } }
  hook: &hook_fields
    name: false
    config: { required: true }
    config.url: { required: true }
    # A read gives stars in its place.
    config.secret: { secret: true, writeOnly: true }
    # It may be written as a number, but is read as text.
    config.insecure_ssl: { schema: { type: string, enum: ["0", "1"] } }
    events: { unordered: true }
  ruleset: &ruleset_fields
    rules: { unordered: true }
    bypass_actors: { unordered: true }
    conditions.ref_name.include: { unordered: true }
    conditions.ref_name.exclude: { unordered: true }
  variable: &variable_fields
    name: { spelling: anyCase, onChange: replace }
    value: { secret: false }
  secret: &secret_fields
    secret_name: *any_case
    encrypted_value: { required: true, secret: true, writeOnly: true }
    key_id: { required: true, secret: false, writeOnly: true }

defaults:
  note: >-
    The built-in overlay `github` is checked against GitHub's OpenAPI document only. It has never
    been run against GitHub.
  paging: { style: link }
  # GitHub's secondary rate limits count against a client that writes several things at once.
  serialGroup: github
  fields:
    org: *any_case
    owner: *any_case
    repo: *any_case
    username: *any_case
    team_slug: *any_case
    environment: *any_case

types:
  # Organisations

  org:
    summary: The settings of an organisation that already exists.
    singleton: true
    create: false
    read: GET /orgs/{org}
    update: PATCH /orgs/{org}
    # The document's delete would remove the organisation, with all of its repositories.
    delete: false
    list: false
    fields:
      billing_email: *kept
      default_repository_permission: *kept

  org_membership:
    summary: A member of an organisation, or the invitation to become one.
    create: &put_membership PUT /orgs/{org}/memberships/{username}
    read: GET /orgs/{org}/memberships/{username}
    update: *put_membership
    delete: DELETE /orgs/{org}/memberships/{username}
    list: false
    # A member who is removed loses their private forks.
    stateful: true

  org_team:
    summary: A team of an organisation.
    create: POST /orgs/{org}/teams
    read: GET /orgs/{org}/teams/{id}
    update: PATCH /orgs/{org}/teams/{id}
    delete: DELETE /orgs/{org}/teams/{id}
    list: GET /orgs/{org}/teams?per_page=100
    id: slug
    key: [name]
    repeatableCreate: true
    fields:
      name: { onChange: refuse, spelling: anyCase }
      parent_team_id: { readFrom: parent.id, removedAs: null }
      parent_team_slug: false
      # These are resources of their own.
      maintainers: false
      repo_names: false
      permission: false
    outputs:
      # A new name is refused, so the team's members need not wait for a new slug.
      slug: { stable: true }

  org_team_membership:
    summary: A member of a team.
    create: &put_team_membership PUT /orgs/{org}/teams/{team_slug}/memberships/{username}
    read: GET /orgs/{org}/teams/{team_slug}/memberships/{username}
    update: *put_team_membership
    delete: DELETE /orgs/{org}/teams/{team_slug}/memberships/{username}
    list: false
    stateful: false

  org_team_repo:
    summary: A team's access to a repository.
    create: &put_team_repo PUT /orgs/{org}/teams/{team_slug}/repos/{owner}/{repo}
    read:
      request: GET /orgs/{org}/teams/{team_slug}/repos/{owner}/{repo}
      # Without this, the reply has no body, and so no role.
      headers: { accept: application/vnd.github.v3.repository+json }
    update: *put_team_repo
    delete: DELETE /orgs/{org}/teams/{team_slug}/repos/{owner}/{repo}
    list: false
    stateful: false
    fields:
      permission: *role
    outputs:
      temp_clone_token: false

  org_hook:
    summary: A webhook of an organisation.
    create: { request: "POST /orgs/{org}/hooks", with: { name: web } }
    read: GET /orgs/{org}/hooks/{id}
    update: PATCH /orgs/{org}/hooks/{id}
    delete: DELETE /orgs/{org}/hooks/{id}
    list: GET /orgs/{org}/hooks?per_page=100
    id: id
    key: [config.url]
    stateful: false
    fields:
      <<: *hook_fields
      # An update does not take these, and would drop them.
      config.username: false
      config.password: false

  org_ruleset:
    summary: Rules for the branches, tags or pushes of an organisation's repositories.
    create: POST /orgs/{org}/rulesets
    read: GET /orgs/{org}/rulesets/{id}
    update: { request: "PUT /orgs/{org}/rulesets/{id}", style: merge }
    delete: DELETE /orgs/{org}/rulesets/{id}
    list: GET /orgs/{org}/rulesets?per_page=100
    id: id
    key: [name]
    stateful: false
    fields: *ruleset_fields

  org_property_schema:
    summary: A custom property that an organisation's repositories can have.
    create: &put_property PUT /orgs/{org}/properties/schema/{property_name}
    read: GET /orgs/{org}/properties/schema/{property_name}
    update: { request: *put_property, style: declared }
    delete: DELETE /orgs/{org}/properties/schema/{property_name}
    list: GET /orgs/{org}/properties/schema

  # Repositories

  org_repo:
    summary: A repository of an organisation, with its settings.
    create: POST /orgs/{owner}/repos
    read: GET /repos/{owner}/{name}
    update: PATCH /repos/{owner}/{name}
    delete: DELETE /repos/{owner}/{name}
    list: GET /orgs/{owner}/repos?per_page=100
    id: name
    stateful: true
    fields:
      name: { onChange: update, spelling: anyCase }
      owner: { readFrom: owner.login }
      # GitHub's default is public. So no repository is ever published by a line that is left out.
      visibility: { required: true }
      private: false
      default_branch: *kept
      security_and_analysis: *kept
      auto_init: *first_only
      gitignore_template: *first_only
      license_template: *first_only
      custom_properties: *first_only
      team_id: *first_only
      has_downloads: false
      use_squash_pr_title_as_default: false
    outputs:
      temp_clone_token: false
      # Each of these is a whole other repository, with such a token of its own.
      parent: false
      source: false
      template_repository: false

  repo_topic:
    summary: All the topics of a repository.
    singleton: true
    create: false
    read: GET /repos/{owner}/{repo}/topics?per_page=100
    update: PUT /repos/{owner}/{repo}/topics
    delete: { request: "PUT /repos/{owner}/{repo}/topics", fields: [], with: { names: [] } }
    list: false
    stateful: false
    fields:
      names: { required: true, unordered: true, spelling: anyCase }

  repo_collaborator:
    summary: A user's own access to a repository.
    create: &put_collaborator PUT /repos/{owner}/{repo}/collaborators/{username}
    # The read would also find a user who has access only through a team.
    read: false
    update: *put_collaborator
    delete: DELETE /repos/{owner}/{repo}/collaborators/{username}
    list: GET /repos/{owner}/{repo}/collaborators?affiliation=direct&per_page=100
    id: username
    # A collaborator who is removed loses their private fork.
    stateful: true
    fields:
      username: { readFrom: login, spelling: anyCase }
      permission: *role
    # These belong to the invitation that the create may answer with.
    outputs:
      created_at: false
      expired: false
      invitee: false
      inviter: false
      repository: false

  repo_branch_protection:
    summary: The protection of one branch.
    create: &put_protection
      request: PUT /repos/{owner}/{repo}/branches/{+branch}/protection
      style: declared
      # These must always be sent, and null turns each off.
      with:
        required_status_checks: null
        required_pull_request_reviews: null
        restrictions: null
    read: GET /repos/{owner}/{repo}/branches/{+branch}/protection
    update: *put_protection
    delete: DELETE /repos/{owner}/{repo}/branches/{+branch}/protection
    list: false
    stateful: false
    fields:
      # With a default, these three count as drift even where a stack leaves them out.
      enforce_admins: { readFrom: enforce_admins.enabled, schema: &off { default: false } }
      allow_force_pushes: { readFrom: allow_force_pushes.enabled, schema: *off }
      allow_deletions: { readFrom: allow_deletions.enabled, schema: *off }
      allow_fork_syncing: { readFrom: allow_fork_syncing.enabled }
      block_creations: { readFrom: block_creations.enabled }
      lock_branch: { readFrom: lock_branch.enabled }
      required_conversation_resolution: { readFrom: required_conversation_resolution.enabled }
      required_linear_history: { readFrom: required_linear_history.enabled }
      # The document requires `contexts`, but also says to use `checks` instead.
      required_status_checks.contexts: { required: false, unordered: true }
      required_status_checks.checks: { unordered: true }
      restrictions.users: { readFrom: "restrictions.users[].login", unordered: true }
      restrictions.teams: { readFrom: "restrictions.teams[].slug", unordered: true }
      restrictions.apps: { readFrom: "restrictions.apps[].slug", unordered: true }
      required_pull_request_reviews.dismissal_restrictions.users:
        readFrom: required_pull_request_reviews.dismissal_restrictions.users[].login
        unordered: true
      required_pull_request_reviews.dismissal_restrictions.teams:
        readFrom: required_pull_request_reviews.dismissal_restrictions.teams[].slug
        unordered: true
      required_pull_request_reviews.dismissal_restrictions.apps:
        readFrom: required_pull_request_reviews.dismissal_restrictions.apps[].slug
        unordered: true
      required_pull_request_reviews.bypass_pull_request_allowances.users:
        readFrom: required_pull_request_reviews.bypass_pull_request_allowances.users[].login
        unordered: true
      required_pull_request_reviews.bypass_pull_request_allowances.teams:
        readFrom: required_pull_request_reviews.bypass_pull_request_allowances.teams[].slug
        unordered: true
      required_pull_request_reviews.bypass_pull_request_allowances.apps:
        readFrom: required_pull_request_reviews.bypass_pull_request_allowances.apps[].slug
        unordered: true

  repo_ruleset:
    summary: Rules for the branches, tags or pushes of a repository.
    create: POST /repos/{owner}/{repo}/rulesets
    read: GET /repos/{owner}/{repo}/rulesets/{id}
    update: { request: "PUT /repos/{owner}/{repo}/rulesets/{id}", style: merge }
    delete: DELETE /repos/{owner}/{repo}/rulesets/{id}
    # Otherwise the list has the organisation's rulesets too.
    list: GET /repos/{owner}/{repo}/rulesets?includes_parents=false&per_page=100
    id: id
    key: [name]
    stateful: false
    fields: *ruleset_fields

  repo_label:
    summary: A label for a repository's issues and pull requests.
    create: POST /repos/{owner}/{repo}/labels
    read: GET /repos/{owner}/{repo}/labels/{name}
    update: { request: "PATCH /repos/{owner}/{repo}/labels/{name}", sendAs: { name: new_name } }
    delete: DELETE /repos/{owner}/{repo}/labels/{name}
    list: GET /repos/{owner}/{repo}/labels?per_page=100
    id: name
    fields:
      name: { onChange: update, spelling: anyCase }
      color: { <<: *kept, spelling: anyCase }
      archived: { writeOnly: true }

  repo_milestone:
    summary: A milestone of a repository.
    create: POST /repos/{owner}/{repo}/milestones
    read: GET /repos/{owner}/{repo}/milestones/{id}
    update: PATCH /repos/{owner}/{repo}/milestones/{id}
    delete: DELETE /repos/{owner}/{repo}/milestones/{id}
    list: GET /repos/{owner}/{repo}/milestones?state=all&per_page=100
    id: number
    key: [title]

  repo_hook:
    summary: A webhook of a repository.
    create: POST /repos/{owner}/{repo}/hooks
    read: GET /repos/{owner}/{repo}/hooks/{id}
    update: PATCH /repos/{owner}/{repo}/hooks/{id}
    delete: DELETE /repos/{owner}/{repo}/hooks/{id}
    list: GET /repos/{owner}/{repo}/hooks?per_page=100
    id: id
    key: [config.url]
    stateful: false
    fields:
      <<: *hook_fields
      add_events: false
      remove_events: false

  repo_key:
    summary: A deploy key of a repository.
    create: POST /repos/{owner}/{repo}/keys
    read: GET /repos/{owner}/{repo}/keys/{id}
    update: false
    delete: DELETE /repos/{owner}/{repo}/keys/{id}
    list: GET /repos/{owner}/{repo}/keys?per_page=100
    id: id
    key: [title]
    stateful: false
    fields:
      title: { required: true }
      key: { secret: false }

  repo_autolink:
    summary: A prefix, such as that of a ticket, which a repository turns into links.
    create: POST /repos/{owner}/{repo}/autolinks
    read: GET /repos/{owner}/{repo}/autolinks/{id}
    update: false
    delete: DELETE /repos/{owner}/{repo}/autolinks/{id}
    list: GET /repos/{owner}/{repo}/autolinks
    id: id
    key: [key_prefix]
    stateful: false

  repo_vulnerability_alert:
    summary: Dependabot's alerts for a repository, which are on while this exists.
    singleton: false
    create: PUT /repos/{owner}/{repo}/vulnerability-alerts
    read: GET /repos/{owner}/{repo}/vulnerability-alerts
    update: false
    delete: DELETE /repos/{owner}/{repo}/vulnerability-alerts
    list: false
    stateful: false

  # Environments

  repo_environment:
    summary: A deployment environment of a repository.
    create: &put_environment PUT /repos/{owner}/{repo}/environments/{name}
    read: GET /repos/{owner}/{repo}/environments/{name}
    update: { request: *put_environment, style: merge }
    delete: DELETE /repos/{owner}/{repo}/environments/{name}
    list: { request: "GET /repos/{owner}/{repo}/environments?per_page=100", reply: environments }
    # Its secrets go with it.
    stateful: true
    fields:
      name: *any_case
      # A read has these among `protection_rules`, at no fixed place.
      wait_timer: { writeOnly: true, removedAs: 0 }
      prevent_self_review: { writeOnly: true }
      reviewers: { writeOnly: true, unordered: true, removedAs: [] }

  repo_environment_deployment_branch_policy:
    summary: A pattern of the branches or tags that may deploy to an environment.
    create: POST /repos/{owner}/{repo}/environments/{environment}/deployment-branch-policies
    read: GET /repos/{owner}/{repo}/environments/{environment}/deployment-branch-policies/{id}
    update: PUT /repos/{owner}/{repo}/environments/{environment}/deployment-branch-policies/{id}
    delete: DELETE /repos/{owner}/{repo}/environments/{environment}/deployment-branch-policies/{id}
    list:
      request: GET /repos/{owner}/{repo}/environments/{environment}/deployment-branch-policies
      reply: branch_policies
    id: id
    key: [name, type]
    stateful: false
    fields:
      type: { schema: { default: branch } }

  repo_environment_variable:
    summary: A variable of an environment, for Actions.
    create: POST /repos/{owner}/{repo}/environments/{environment}/variables
    read: GET /repos/{owner}/{repo}/environments/{environment}/variables/{name}
    update: PATCH /repos/{owner}/{repo}/environments/{environment}/variables/{name}
    delete: DELETE /repos/{owner}/{repo}/environments/{environment}/variables/{name}
    list:
      request: GET /repos/{owner}/{repo}/environments/{environment}/variables
      reply: variables
    id: name
    stateful: false
    fields: *variable_fields

  repo_environment_secret:
    summary: A secret of an environment, which you seal with the environment's public key.
    create: &put_environment_secret
      request: PUT /repos/{owner}/{repo}/environments/{environment}/secrets/{secret_name}
      style: declared
    read: GET /repos/{owner}/{repo}/environments/{environment}/secrets/{secret_name}
    update: *put_environment_secret
    delete: DELETE /repos/{owner}/{repo}/environments/{environment}/secrets/{secret_name}
    list: false
    fields: *secret_fields

  # Actions and Dependabot

  org_action_variable:
    summary: A variable of an organisation, for Actions.
    create: POST /orgs/{org}/actions/variables
    read: GET /orgs/{org}/actions/variables/{name}
    update: PATCH /orgs/{org}/actions/variables/{name}
    delete: DELETE /orgs/{org}/actions/variables/{name}
    list: { request: "GET /orgs/{org}/actions/variables", reply: variables }
    id: name
    stateful: false
    fields:
      <<: *variable_fields
      selected_repository_ids: *repository_ids

  org_action_secret:
    summary: A secret of an organisation, which you seal with the organisation's public key.
    create: &put_org_secret
      request: PUT /orgs/{org}/actions/secrets/{secret_name}
      style: declared
    read: GET /orgs/{org}/actions/secrets/{secret_name}
    update: *put_org_secret
    delete: DELETE /orgs/{org}/actions/secrets/{secret_name}
    list: false
    fields:
      <<: *secret_fields
      selected_repository_ids: *repository_ids

  org_action_permission:
    summary: Which of an organisation's repositories may run Actions, and which actions.
    singleton: true
    read: GET /orgs/{org}/actions/permissions
    update: { request: "PUT /orgs/{org}/actions/permissions", style: full }

  org_action_permission_workflow:
    summary: What the token of a workflow may do, in all of an organisation's repositories.
    singleton: true
    read: GET /orgs/{org}/actions/permissions/workflow
    update: { request: "PUT /orgs/{org}/actions/permissions/workflow", style: full }

  repo_action_variable:
    summary: A variable of a repository, for Actions.
    create: POST /repos/{owner}/{repo}/actions/variables
    read: GET /repos/{owner}/{repo}/actions/variables/{name}
    update: PATCH /repos/{owner}/{repo}/actions/variables/{name}
    delete: DELETE /repos/{owner}/{repo}/actions/variables/{name}
    list: { request: "GET /repos/{owner}/{repo}/actions/variables", reply: variables }
    id: name
    stateful: false
    fields: *variable_fields

  repo_action_secret:
    summary: A secret of a repository, which you seal with the repository's public key.
    create: &put_repo_secret
      request: PUT /repos/{owner}/{repo}/actions/secrets/{secret_name}
      style: declared
    read: GET /repos/{owner}/{repo}/actions/secrets/{secret_name}
    update: *put_repo_secret
    delete: DELETE /repos/{owner}/{repo}/actions/secrets/{secret_name}
    list: false
    fields: *secret_fields

  repo_dependabot_secret:
    summary: A secret for Dependabot, which you seal with its public key for the repository.
    create: &put_dependabot_secret
      request: PUT /repos/{owner}/{repo}/dependabot/secrets/{secret_name}
      style: declared
    read: GET /repos/{owner}/{repo}/dependabot/secrets/{secret_name}
    update: *put_dependabot_secret
    delete: DELETE /repos/{owner}/{repo}/dependabot/secrets/{secret_name}
    list: false
    fields: *secret_fields

  repo_action_permission:
    summary: Whether a repository may run Actions, and which actions.
    singleton: true
    read: GET /repos/{owner}/{repo}/actions/permissions
    update: { request: "PUT /repos/{owner}/{repo}/actions/permissions", style: full }

  repo_action_permission_workflow:
    summary: What the token of a repository's workflows may do.
    singleton: true
    read: GET /repos/{owner}/{repo}/actions/permissions/workflow
    update: { request: "PUT /repos/{owner}/{repo}/actions/permissions/workflow", style: full }
