//! What a state URL and libpq's variables can say about the connection.

use crate::project::Project;
use crate::psql::{self, Route};
use crate::servers::variable;

const STACK: &str = "name: shop\n\
    resources: { id: { type: random.password, config: { length: 8 } } }\n\
     drivers: { random: {} }\n";

fn project_with_state_at(url: &str) -> Project {
    let mut project = Project::new(STACK);
    project.set("CAISSON_STATE", url).set(
        "CAISSON_KEY",
        "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=",
    );
    project
}

#[track_caller]
fn assert_applies_to(project: &Project, database: &str) {
    project.run("apply --yes").ok();
    assert_eq!(
        psql::query(
            database,
            "SELECT count(*) FROM caisson.entries WHERE key = 'record:id'"
        ),
        "1"
    );
}

#[test]
fn variables_give_what_the_url_leaves_out_and_no_more() {
    let route = Route::Hosted;
    let (first, second) = (route.new_database(), route.new_database());
    let mut project = project_with_state_at("postgres://");
    project
        .set("PGHOST", "127.0.0.1")
        .set("PGPORT", route.port())
        .set("PGDATABASE", &first);
    project
        .set("PGUSER", route.user())
        .set("PGPASSWORD", route.password());
    project.set("PGSSLROOTCERT", variable("TEST_POSTGRES_CA"));
    assert_applies_to(&project, &first);
    project
        .set("PGPORT", "many")
        .run("plan")
        .exits(1)
        .says("PGPORT must be a number");
    project.set(
        "CAISSON_STATE",
        format!("postgres://127.0.0.1:{}", route.port()),
    );
    project.run("plan --detailed-exitcode").ok();

    project.set("CAISSON_STATE", route.url(&second));
    assert_applies_to(&project, &second);

    project
        .set("PGSSLCRL", "revoked.pem")
        .run("plan")
        .exits(1)
        .says("PGSSLCRL is not supported")
        .says("unset it");
    project
        .unset("PGSSLCRL")
        .run("plan --detailed-exitcode")
        .ok();
}

/// A login with a database of its own name and another. The URL names no database, but always the
/// test server's port.
fn project_of_new_login() -> (Project, String, String) {
    let login = psql::unique("login");
    let other = format!("{login}_app");
    psql::query(
        "postgres",
        &format!("CREATE USER {login} PASSWORD 'long enough'"),
    );
    for database in [&login, &other] {
        psql::query(
            "postgres",
            &format!("CREATE DATABASE {database} OWNER {login}"),
        );
    }
    (
        project_with_state_at(&psql::url(&login, "long%20enough", "")),
        login,
        other,
    )
}

#[test]
fn a_variable_that_leads_away_from_the_state_is_refused_until_the_url_names_the_database() {
    let (mut project, login, other) = project_of_new_login();
    assert_applies_to(&project, &login);

    project.set("PGDATABASE", &other);
    for command in [
        "plan",
        "apply --yes",
        "destroy --yes",
        "state list",
        "state history",
    ] {
        let refusal = project.run(command).exits(1).lacks("enough");
        let refusal = refusal
            .says(&format!("/{login}, but PGDATABASE chose"))
            .says(&format!("/{other} holds none"));
        refusal.says("Write the database in the state's URL");
    }
    assert_eq!(
        psql::query(&other, "SELECT to_regnamespace('caisson') IS NULL"),
        "t"
    );
    project
        .set("PGDATABASE", "absent")
        .run("plan")
        .exits(1)
        .says("PGDATABASE chose the database");

    project
        .set("CAISSON_STATE", psql::url(&login, "long%20enough", &login))
        .run("plan --detailed-exitcode")
        .ok();
    project.set("CAISSON_STATE", psql::url(&login, "long%20enough", &other));
    assert_applies_to(&project, &other);
    // Once the chosen place has the state, the variable is followed.
    project
        .set("CAISSON_STATE", psql::url(&login, "long%20enough", ""))
        .set("PGDATABASE", &other);
    project.run("plan --detailed-exitcode").ok();
}

#[test]
fn a_first_use_with_a_variable_works_whatever_else_the_default_database_holds() {
    let (mut project, login, other) = project_of_new_login();
    project.set("PGDATABASE", &other).run("apply --yes").ok();
    assert_eq!(
        psql::query(&login, "SELECT to_regnamespace('caisson') IS NULL"),
        "t"
    );

    // Each name is a new stack, from a folder of its own. The first one puts its state in the
    // default database.
    let apply_new_stack = |name: &str, database: &str| {
        let mut project = project_with_state_at(&psql::url(&login, "long%20enough", ""));
        project.edit("caisson.yaml", "name: shop", &format!("name: {name}"));
        project.set("PGDATABASE", database).run("apply --yes").ok();
    };
    apply_new_stack("at-home", &login);
    apply_new_stack("beside-another", &other);
    psql::query(
        "postgres",
        &format!("ALTER DATABASE {login} ALLOW_CONNECTIONS false"),
    );
    apply_new_stack("locked-out", &other);
    let names = psql::query(
        &other,
        "SELECT string_agg(name, ' ' ORDER BY id) FROM caisson.stacks WHERE serial > 0",
    );
    assert_eq!(names, "shop beside-another locked-out");
}

#[test]
fn refused_options_are_traced_to_the_variable_or_the_url() {
    let database = Route::Hosted.new_database();
    let pooled = Route::Pooler("session").url(&database);
    let mut project = project_with_state_at(&pooled);
    project.set("PGOPTIONS", "-c statement_timeout=0");
    for command in ["plan", "apply --yes"] {
        project
            .run(command)
            .exits(1)
            .says("unsupported startup parameter")
            .says("PGOPTIONS, so unset it");
    }
    assert_applies_to(project.unset("PGOPTIONS"), &database);

    project.set("CAISSON_STATE", format!("{pooled}&options=-c%20jit%3Doff"));
    project
        .run("plan")
        .exits(1)
        .says("remove `options` from the URL")
        .lacks("PGOPTIONS");
    project
        .set("CAISSON_STATE", Route::Hosted.url(&database))
        .set("PGOPTIONS", "-c no_such_setting=1");
    project
        .run("plan")
        .exits(1)
        .says("no_such_setting")
        .says("PGOPTIONS, so unset it");
    project
        .set("PGOPTIONS", "-c jit=off")
        .run("plan --detailed-exitcode")
        .ok();
}

#[test]
fn the_parameters_of_an_ordinary_libpq_url_are_taken() {
    let database = Route::Hosted.new_database();
    let parameters = "&sslmode=require&channel_binding=require&gssencmode=disable\
                      &client_encoding=utf8&sslsni=1\
                      &keepalives_count=4&target_session_attrs=primary\
                      &sslcompression=0&sslnegotiation=direct\
                      &ssl_min_protocol_version=TLSv1.3&connect_timeout=30\
                      &fallback_application_name=ci";
    assert_applies_to(
        &project_with_state_at(&(Route::Hosted.url(&database) + parameters)),
        &database,
    );
}

#[test]
fn a_minimum_version_of_tls_is_kept() {
    let url = Route::Pooler("plain_tls12").url("postgres") + "&sslservername=localhost";
    project_with_state_at(&url).run("plan").ok();
    project_with_state_at(&(url + "&ssl_min_protocol_version=TLSv1.3"))
        .run("plan")
        .exits(1)
        .says("TLS handshake");
}

#[test]
fn a_self_signed_certificate_is_trusted_when_given_as_its_own_root() {
    let database = Route::Hosted.new_database();
    let url = Route::Pooler("self_signed")
        .url(&database)
        .replace("@127.0.0.1:", "@localhost:");
    project_with_state_at(&url)
        .run("plan")
        .exits(1)
        .says("sslrootcert=FILE");
    let certificate = variable("TEST_PGBOUNCER_SELF_SIGNED_CERTIFICATE");
    assert_applies_to(
        &project_with_state_at(&format!("{url}&sslrootcert={certificate}")),
        &database,
    );
}

#[test]
fn a_certificate_for_another_name_needs_that_name_in_every_mode() {
    for (pooler, name) in [("misnamed", "db.internal.test"), ("plain", "localhost")] {
        let database = Route::Hosted.new_database();
        let url = Route::Pooler(pooler).url(&database);
        for mode in ["verify-full", "verify-ca", "require"] {
            let refusal = project_with_state_at(&format!("{url}&sslmode={mode}"))
                .run("plan")
                .exits(1);
            refusal
                .says(&format!("it holds [\"{name}\"]"))
                .says("sslservername=NAME");
        }
        assert_applies_to(
            &project_with_state_at(&format!("{url}&sslservername={name}")),
            &database,
        );
    }
}
