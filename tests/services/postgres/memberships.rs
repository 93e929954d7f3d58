//! Memberships, of which the server keeps one for each grantor, each with an inheritance of its
//! own.

use super::{apply, destroy, drifted, stack};
use crate::psql::{self, Route, query};

const GROUP_AND_USER: &str = r#"
  group: { type: postgres.role, config: { name: "${N}_group" } }
  user: { type: postgres.role, config: { name: "${N}", memberOf: ["${group.name}"], inherit: true } }"#;

/// `member` asks whether the user belongs to the group, and `usage` whether it inherits from it.
fn user_has(user: &str, group: &str, how: &str) -> bool {
    query(
        "postgres",
        &format!("SELECT pg_has_role('{user}', '{group}', '{how}')"),
    ) == "t"
}

/// Has a new role, `xUSER`, grant the stack's group to the user once more.
fn grant_as_another_role(route: Route, user: &str) {
    let lead = format!("CREATE ROLE x{user}; GRANT {user}_group TO x{user} WITH ADMIN OPTION");
    route.query(
        "postgres",
        &format!("{lead}; SET ROLE x{user}; GRANT {user}_group TO {user}"),
    );
}

#[test]
fn a_membership_is_revoked_whoever_granted_it() {
    for route in [Route::Superuser, Route::Pooler("transaction")] {
        let (project, n) = stack(route, GROUP_AND_USER);
        apply(&project, "");
        grant_as_another_role(route, &n);
        project.edit("caisson.yaml", r#"["${group.name}"]"#, "[]");
        assert_eq!(apply(&project, ""), "update user");
        assert!(!user_has(&n, &format!("{n}_group"), "member"));
        destroy(&project, &n);
    }
}

#[test]
fn a_membership_that_the_login_cannot_revoke_fails_the_apply() {
    let (project, n) = stack(Route::Hosted, GROUP_AND_USER);
    apply(&project, "");
    grant_as_another_role(Route::Superuser, &n);
    project.edit("caisson.yaml", r#"["${group.name}"]"#, "[]");
    let refusal = project.run("apply --yes").exits(1);
    refusal
        .says(&format!(r#"that "x{n}" granted"#))
        .says("Make the login a member of the grantor");
    query(
        "postgres",
        &format!("GRANT x{n} TO {}", Route::Hosted.user()),
    );
    assert_eq!(apply(&project, ""), "update user");
    assert!(!user_has(&n, &format!("{n}_group"), "member"));
    destroy(&project, &n);
}

#[test]
fn inherit_reaches_every_existing_membership() {
    for route in [Route::Superuser, Route::Hosted] {
        let (project, n) = stack(route, GROUP_AND_USER);
        let group = format!("{n}_group");
        apply(&project, "");
        grant_as_another_role(route, &n);
        project.edit("caisson.yaml", "inherit: true", "inherit: false");
        assert_eq!(apply(&project, ""), "update user");
        assert!(user_has(&n, &group, "member") && !user_has(&n, &group, "usage"));

        route.query(
            "postgres",
            &format!("GRANT {group} TO {n} WITH INHERIT TRUE"),
        );
        assert_eq!(drifted(&project), "user");
        assert_eq!(apply(&project, ""), "update user");
        assert!(!user_has(&n, &group, "usage"));

        project.edit("caisson.yaml", ", inherit: false", "");
        assert_eq!(apply(&project, ""), "update user");
        assert!(user_has(&n, &group, "usage"));

        query(
            "postgres",
            &format!("REVOKE {group} FROM {n} GRANTED BY x{n}"),
        );
        route.query(
            "postgres",
            &format!("GRANT {group} TO {n} WITH INHERIT FALSE"),
        );
        assert_eq!(drifted(&project), "user");
        assert_eq!(apply(&project, ""), "update user");
        assert!(user_has(&n, &group, "usage"));
        destroy(&project, &n);
    }
}

#[test]
fn memberships_that_the_config_does_not_list_gain_inheritance_only_when_inherit_changes() {
    let role = r#"
  user: { type: postgres.role, config: { name: "${N}", login: true, password: hunter2, createRole: true, inherit: true } }"#;
    let (project, n) = stack(Route::Superuser, role);
    apply(&project, "");
    let (group, made) = (format!("x{n}"), format!("y{n}"));
    query(
        "postgres",
        &format!("CREATE ROLE {group}; GRANT {group} TO {n} WITH INHERIT FALSE"),
    );
    assert!(
        psql::run_as(&n, "hunter2", "postgres", &format!("CREATE ROLE {made}"))
            .status
            .success()
    );
    project.edit("caisson.yaml", "login: true", "login: false");
    assert_eq!(apply(&project, ""), "update user");
    assert!(!user_has(&n, &group, "usage"));

    apply(
        project.edit("caisson.yaml", "inherit: true", "inherit: false"),
        "",
    );
    apply(
        project.edit("caisson.yaml", "inherit: false", "inherit: true"),
        "",
    );
    assert!(user_has(&n, &group, "usage") && !user_has(&n, &made, "usage"));
    apply(
        project.edit("caisson.yaml", "inherit: true", "inherit: false"),
        "",
    );
    assert!(!user_has(&n, &group, "usage"));
    destroy(&project, &n);
}
