# Gitea. docs/openapi-gitea.md describes the types.

defaults:
  readLagSeconds: 0
  # What is in an organisation or a repository stays there when that is renamed. Gitea takes no
  # notice of the case of these names.
  fields:
    org: { schema: { x-follows: org }, spelling: anyCase }
    owner: { schema: { x-follows: org }, spelling: anyCase }
    repo: { schema: { x-follows: org_repo }, spelling: anyCase }
    username: { spelling: anyCase }
    collaborator: { spelling: anyCase }

x-only-at-first: &only_at_first { writeOnly: true, onChange: ignore }

# A right ends when its line is taken out of a stack. Any other switch then stays as it is.
x-right: &right { removedAs: false }

x-repository-fields: &repository_fields
  auto_init: *only_at_first
  gitignores: *only_at_first
  issue_labels: *only_at_first
  license: *only_at_first
  readme: *only_at_first
  trust_model: *only_at_first
  # Taking the line out of a stack must not publish the code.
  private: { removedAs: true }

# Gitea answers for a transferred repository at its old path, and only this field tells of that.
x-repository-owner: &repository_owner { readFrom: owner.login }

types:
  # Organisations and teams

  org:
    update:
      # The PATCH blanks the texts that it is not sent.
      - { request: "PATCH /orgs/{username}", style: full }
      - { request: "POST /orgs/{username}/rename", sendAs: { username: new_name } }

  org_team:
    # Without `permission`, Gitea gives no access to `units`, and ignores a change to
    # `includes_all_repositories`.
    create: { with: { permission: read } }
    update:
      - request: PATCH /teams/{id}
        fields: [name, description, can_create_org_repo]
      - request: PATCH /teams/{id}
        fields: [permission, units, units_map]
        with: { permission: read }
        # A null in `units_map` would keep that unit, with no access.
        style: declared
      - request: PATCH /teams/{id}
        fields: [permission, includes_all_repositories]
        style: full
    repeatableCreate: true
    fields:
      name: { spelling: anyCase }
      # Below `admin`, only `units_map` shows the level.
      permission: { synonyms: { read: none, write: none }, removedAs: read }
      units[]:
        schema:
          enum:
            - repo.code
            - repo.issues
            - repo.ext_issues
            - repo.wiki
            - repo.ext_wiki
            - repo.pulls
            - repo.releases
            - repo.projects
            - repo.packages
            - repo.actions
      units_map: { exact: true }
      can_create_org_repo: *right
      includes_all_repositories: *right

  repo_collaborator:
    # This answers for everyone, so it cannot be the read.
    furtherReads: ["GET /repos/{owner}/{repo}/collaborators/{collaborator}/permission"]
    fields:
      permission: { removedAs: write }

  # Repositories

  org_repo:
    # The merge settings count only beside `has_pull_requests`, and likewise for the other units.
    update: { style: full }
    fields:
      <<: *repository_fields
      name: { spelling: anyCase }
      org: *repository_owner

  admin_user_repo:
    update: { style: full }
    fields:
      <<: *repository_fields
      # `x-follows` names one type, so a rename would replace all that is in this repository.
      name: &fixed_name { spelling: anyCase, onChange: refuse }
      username: *repository_owner

  user_repo:
    summary: A repository of the user who logs in, whose name is `owner`.
    create: POST /user/repos
    read: GET /repos/{owner}/{name}
    update: { request: "PATCH /repos/{owner}/{name}", style: full }
    delete: DELETE /repos/{owner}/{name}
    list: GET /users/{owner}/repos
    fields:
      <<: *repository_fields
      name: *fixed_name
      owner: *repository_owner

  repo_topic:
    stateful: false
    fields:
      topic: { spelling: anyCase }

  repo_branch_protection:
    # `enable_push_whitelist` counts only beside `enable_push`.
    update: { style: full }
    fields:
      branch_name: false
      enable_push: *right
      enable_force_push: *right
      push_whitelist_deploy_keys: *right
      force_push_allowlist_deploy_keys: *right
      required_approvals: { removedAs: 0 }

  # What is in a repository

  repo_branch:
    create: { sendAs: { name: new_branch_name } }
    id: name
    fields:
      old_ref_name: *only_at_first
      old_branch_name: false

  repo_release:
    fields:
      prerelease: { removedAs: false }
      tag_message: *only_at_first
      target_commitish: *only_at_first

  repo_content:
    summary: A file on a branch. Each change is a commit.
    read: GET /repos/{owner}/{repo}/contents/{+filepath}?ref={branch}
    create: { reply: content }
    update: { fields: [branch, content, message, author, committer, signoff, sha], reply: content }
    delete: { fields: [branch, author, committer, signoff, sha] }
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
    fields:
      exclusive: { removedAs: false }
      is_archived: { removedAs: false }
  repo_label: *label

  repo_milestone:
    # The PATCH resets `due_on`.
    update: { style: full }
    fields:
      title: { required: true }
      state: { removedAs: open }

  # Webhooks

  org_hook: &hook
    # The PATCH resets the events, the branch filter and the header.
    update: { style: full }
    key: [config.url]
    fields: &hook_fields
      # Reads show this secret as it is, so an update may send it back.
      authorization_header: { readFrom: authorization_header }
      # The PATCH ignores a new secret.
      config.secret: { secret: true, writeOnly: true, onChange: replace }
      active: { removedAs: false }
      events:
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
    fields:
      <<: *hook_fields
      config.is_system_webhook: { writeOnly: true, onChange: replace }

  # Actions

  org_action_variable: &variable
    # The PUT blanks the description.
    update: { fields: [value, description], style: full }
    fields:
      variablename: &upper_case_name { readFrom: name, spelling: anyCase }
  repo_action_variable: *variable
  user_action_variable: *variable

  org_action_secret: &secret
    fields:
      secretname: *upper_case_name
  repo_action_secret: *secret

  # Users and their logins

  admin_user:
    # The PATCH needs `source_id`, which says where the user logs in.
    update: { style: full }
    fields:
      email: { spelling: anyCase }
      # The PATCH refuses an empty one, even for a local user.
      login_name: { required: true }
      admin: *right
      allow_git_hook: *right
      allow_import_local: *right
      send_notify: *only_at_first
      created_at: *only_at_first

  user_key:
    fields:
      read_only: false

  admin_user_key:
    list: GET /users/{username}/keys
    fields:
      read_only: false

  user_application_oauth2:
    # The PATCH needs the name and the URIs, and resets the switches.
    update: { style: full }
    fields:
      name: { required: true }
      redirect_uris: { required: true }
    outputs:
      client_id: { stable: true }
      # Each update makes a new one.
      client_secret: { stable: false }

  user_token:
    # The delete would take a name of digits for the id of another token.
    id: id
    key: [name]
    repeatableCreate: true
    fields:
      scopes: { required: true }
    outputs:
      token_last_eight: false
