# Gitea. docs/openapi-gitea.md describes the types.

defaults:
  fields:
    # What is in a repository stays there when it is renamed.
    repo: { schema: { x-follows: org_repo } }

types:
  # Organisations and teams

  org:
    # The PATCH blanks the texts that it is not sent.
    update: { style: full }
    id: username
    stateful: true
    fields:
      username: { spelling: anyCase, onChange: replace }
      visibility: { removedAs: public }

  org_team:
    update:
      - request: PATCH /teams/{id}
        fields: [name, description, can_create_org_repo]
      # Without `permission`, Gitea gives no access to `units`.
      - request: PATCH /teams/{id}
        fields: [permission, units, units_map]
        with: { permission: read }
      # Without `permission`, Gitea ignores this field.
      - request: PATCH /teams/{id}
        fields: [permission, includes_all_repositories]
        style: full
    create: { with: { permission: read } }
    key: [name]
    repeatableCreate: true
    fields:
      # Below `admin`, only `units_map` shows the level.
      permission: { synonyms: { read: none, write: none }, removedAs: read }
      units: { unordered: true }
      units_map: { exact: true }

  repo_collaborator:
    # The read itself answers 204. This one also answers for those who are no collaborators.
    furtherReads: ["GET /repos/{owner}/{repo}/collaborators/{collaborator}/permission"]
    fields:
      permission: { writeOnly: false, removedAs: write }

  # Repositories

  org_repo: &repository
    # The merge settings count only beside `has_pull_requests`, and likewise for other units.
    update: { style: full }
    id: name
    stateful: true
    fields:
      auto_init: &only_at_first { writeOnly: true, onChange: ignore }
      gitignores: *only_at_first
      issue_labels: *only_at_first
      license: *only_at_first
      readme: *only_at_first
      trust_model: *only_at_first
      object_format_name: { onChange: replace }
      # Taking the line out of a stack must not publish the code.
      private: { removedAs: true }

  user_repo:
    <<: *repository
    create: POST /user/repos
    read: GET /repos/{owner}/{name}
    update: { request: "PATCH /repos/{owner}/{name}", style: full }
    delete: DELETE /repos/{owner}/{name}
    list: GET /users/{owner}/repos

  repo_topic:
    list: { reply: topics }
    fields:
      topic: { spelling: anyCase }

  repo_branch_protection:
    id: rule_name
    fields:
      rule_name: { required: true, onChange: replace }
      branch_name: false
      approvals_whitelist_teams: &any_order { unordered: true }
      approvals_whitelist_username: *any_order
      force_push_allowlist_teams: *any_order
      force_push_allowlist_usernames: *any_order
      merge_whitelist_teams: *any_order
      merge_whitelist_usernames: *any_order
      push_whitelist_teams: *any_order
      push_whitelist_usernames: *any_order
    # A list of users counts only beside the switch that turns it on.
    update: { style: full }

  repo_tag_protection:
    key: [name_pattern]
    fields:
      name_pattern: { required: true }
      whitelist_teams: *any_order
      whitelist_usernames: *any_order

  # What is in a repository

  repo_branch:
    create: { sendAs: { name: new_branch_name } }
    id: name
    stateful: true
    fields:
      old_ref_name: *only_at_first
      old_branch_name: false

  repo_tag:
    id: tag_name
    fields:
      tag_name: { readFrom: name }
      message: { onChange: replace }
      target: { writeOnly: true, onChange: replace }

  repo_release:
    key: [tag_name]
    stateful: true
    fields:
      tag_message: *only_at_first
      target_commitish: *only_at_first

  repo_content:
    summary: A file on a branch. Each change is a commit.
    create:
      request: POST /repos/{owner}/{repo}/contents/{+filepath}
      reply: content
    read: GET /repos/{owner}/{repo}/contents/{+filepath}?ref={branch}
    update:
      request: PUT /repos/{owner}/{repo}/contents/{+filepath}
      fields: [branch, content, message, author, committer, signoff, sha]
      reply: content
    delete:
      request: DELETE /repos/{owner}/{repo}/contents/{+filepath}
      fields: [branch, author, committer, signoff, sha]
    list: false
    # Of two commits that start from the same head, Gitea refuses the second.
    serialGroup: commits
    fields:
      message: *only_at_first
      author: *only_at_first
      committer: *only_at_first
      signoff: *only_at_first
      sha: false
      dates: false
      new_branch: false

  # Issues

  org_label: &label
    # The PATCH resets `is_archived`.
    update: { style: full }
    key: [name]
  repo_label: *label

  repo_milestone:
    # The PATCH resets `due_on`.
    update: { style: full }
    list: GET /repos/{owner}/{repo}/milestones?state=all
    key: [title]
    fields:
      title: { required: true }
      state: { removedAs: open }

  # Webhooks

  org_hook: &hook
    # The PATCH resets the events, the branch filter and the header.
    update: { style: full }
    key: [config.url]
    fields:
      type: { onChange: replace }
      authorization_header: { secret: true }
      # The PATCH ignores a new secret.
      config.secret: { secret: true, writeOnly: true, onChange: replace }
      events:
        unordered: true
        synonyms:
          issues: issues issue_assign issue_comment issue_label issue_milestone
          issues_only: issues
          pull_request: >-
            pull_request pull_request_assign pull_request_comment pull_request_label
            pull_request_milestone pull_request_review pull_request_review_request pull_request_sync
          pull_request_only: pull_request
  repo_hook: *hook
  user_hook: *hook
  admin_hook:
    <<: *hook
    list: GET /admin/hooks?type=all

  # Actions

  org_action_variable: &variable
    # The PUT blanks the description.
    update: { fields: [value, description], style: full }
    fields:
      variablename: { readFrom: name, spelling: anyCase }
      value: { readFrom: data }
  repo_action_variable: *variable
  user_action_variable: *variable

  org_action_secret: &secret
    fields:
      secretname: { readFrom: name, spelling: anyCase }
      data: { secret: true, writeOnly: true }
  repo_action_secret: *secret
  user_action_secret:
    fields:
      data: { secret: true, writeOnly: true }

  # Users and their logins

  admin_user:
    # Without `source_id`, the PATCH would turn a user from LDAP into a local one.
    update: { style: full }
    id: username
    stateful: true
    fields:
      username: { readFrom: login, spelling: anyCase, onChange: replace }
      # The PATCH refuses an empty one, even for a local user.
      login_name: { required: true }
      email: { spelling: anyCase }
      admin: { readFrom: is_admin }
      send_notify: *only_at_first
      created_at: *only_at_first

  repo_key:
    key: [title]
    repeatableCreate: true
    fields:
      title: &replaces { onChange: replace }
      key: { secret: false, onChange: replace }
      read_only: *replaces

  user_key: &user_key
    key: [title]
    repeatableCreate: true
    fields:
      title: *replaces
      key: { secret: false, onChange: replace }
      read_only: false
  admin_user_key:
    <<: *user_key
    list: GET /users/{username}/keys

  user_application_oauth2:
    # The PATCH needs the name and the URIs, and resets the switches.
    update: { style: full }
    key: [name]
    fields:
      name: { required: true }
      redirect_uris: { required: true }
    outputs:
      client_id: { stable: true }
      # Each update makes a new one.
      client_secret: { secret: true, shownOnce: true, stable: false }

  user_token:
    id: id
    key: [name]
    repeatableCreate: true
    fields:
      name: *replaces
      scopes: { required: true, unordered: true, onChange: replace }
    outputs:
      # Despite its name, this is the token itself.
      sha1: { secret: true, shownOnce: true }
      token_last_eight: false
