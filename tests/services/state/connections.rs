//! What a state URL and libpq's variables can say about the connection.

use crate::project::Project;
use crate::psql::{self, Route};
use crate::servers::variable;

const STACK: &str =
    "name: shop\nresources: { id: { type: random.password, config: { length: 8 } } }\ndrivers: { random: {} }\n";

fn project_with_state_at(url: &str) -> Project {
    let mut project = Project::new(STACK);
    project.set("CAISSON_STATE", url).set("CAISSON_KEY", "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=");
    project
}

#[track_caller]
fn assert_applies_to(project: &Project, database: &str) {
    project.run("apply --yes").ok();
    assert_eq!(psql::query(database, "SELECT count(*) FROM caisson.entries WHERE key = 'record:id'"), "1");
}

#[test]
fn variables_give_what_the_url_leaves_out_and_no_more() {
    let route = Route::Hosted;
    let (first, second) = (route.new_database(), route.new_database());
    let mut project = project_with_state_at("postgres://");
    project.set("PGHOST", "127.0.0.1").set("PGPORT", route.port()).set("PGDATABASE", &first);
    project.set("PGUSER", route.user()).set("PGPASSWORD", route.password());
    project.set("PGSSLROOTCERT", variable("TEST_POSTGRES_CA"));
    assert_applies_to(&project, &first);
    project.set("CAISSON_STATE", "postgres://127.0.0.1").run("plan --detailed-exitcode").ok();

    project.set("PGPORT", "many").run("plan").exits(1).says("PGPORT must be a number");
    project.set("CAISSON_STATE", route.url(&second));
    assert_applies_to(&project, &second);

    project.set("PGSSLCRL", "revoked.pem").run("plan").exits(1).says("PGSSLCRL is not supported").says("unset it");
    project.unset("PGSSLCRL").run("plan --detailed-exitcode").ok();
}

#[test]
fn the_parameters_of_an_ordinary_libpq_url_are_taken() {
    let database = Route::Hosted.new_database();
    let parameters = "&sslmode=require&channel_binding=require&gssencmode=disable&client_encoding=utf8&sslsni=1\
                      &keepalives_count=4&target_session_attrs=primary&sslcompression=0&sslnegotiation=direct\
                      &ssl_min_protocol_version=TLSv1.3&connect_timeout=30&fallback_application_name=ci";
    assert_applies_to(&project_with_state_at(&(Route::Hosted.url(&database) + parameters)), &database);
}

#[test]
fn a_minimum_version_of_tls_is_kept() {
    let url = Route::Pooler("plain_tls12").url("postgres") + "&sslservername=localhost";
    project_with_state_at(&url).run("plan").ok();
    project_with_state_at(&(url + "&ssl_min_protocol_version=TLSv1.3")).run("plan").exits(1).says("TLS handshake");
}

#[test]
fn a_self_signed_certificate_is_trusted_when_given_as_its_own_root() {
    let database = Route::Hosted.new_database();
    let url = Route::Pooler("self_signed").url(&database).replace("@127.0.0.1:", "@localhost:");
    project_with_state_at(&url).run("plan").exits(1).says("sslrootcert=FILE");
    let certificate = variable("TEST_PGBOUNCER_SELF_SIGNED_CERTIFICATE");
    assert_applies_to(&project_with_state_at(&format!("{url}&sslrootcert={certificate}")), &database);
}

#[test]
fn a_certificate_for_another_name_needs_that_name_in_every_mode() {
    for (pooler, name) in [("misnamed", "db.internal.test"), ("plain", "localhost")] {
        let database = Route::Hosted.new_database();
        let url = Route::Pooler(pooler).url(&database);
        for mode in ["verify-full", "verify-ca", "require"] {
            let refusal = project_with_state_at(&format!("{url}&sslmode={mode}")).run("plan").exits(1);
            refusal.says(&format!("it holds [\"{name}\"]")).says("sslservername=NAME");
        }
        assert_applies_to(&project_with_state_at(&format!("{url}&sslservername={name}")), &database);
    }
}
