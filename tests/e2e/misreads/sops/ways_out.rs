//! Wherever an encrypted value would leave a stack, it is refused.

use super::{Counter, FROM_SECRET, check_refused, file_with, project};
use crate::endpoint::Endpoint;

#[test]
fn every_way_out_is_refused() {
    let project = project();
    project.write("db/caisson.yaml", file_with("${values.word}"));
    project.write(
        "echo/caisson.yaml",
        "outputs: { word: '${upper(values.word)}' }\n",
    );
    let file = "type: fs.file, config: { path: out/f, content: x }";
    let ways = [
        format!(
            "{}\noutputs: {{ o: '${{values.password}}' }}",
            file_with("x")
        ),
        "lookups:\n  f: { type: fs.file, config: { path: 'out/${values.password}' } }".to_owned(),
        format!("resources:\n  f: {{ {file}, import: '${{values.password}}' }}"),
        format!("resources:\n  f: {{ {file}, forEach: ['${{values.password}}'] }}"),
        format!("resources:\n  f: {{ {file}, when: '${{values.password != \"\"}}' }}"),
        "stacks:\n  db: { source: ./db, values: { word: '${values.password}' } }".to_owned(),
        format!(
            "stacks:\n  e: {{ source: ./echo, values: {{ word: '${{values.password}}' }} }}\n{}",
            file_with("${e.word}")
        ),
    ];
    for way in ways {
        check_refused(
            &project,
            &format!("{FROM_SECRET}\n{way}"),
            "",
            "Secret db in db.yaml",
        );
    }
}

#[test]
fn a_driver_is_not_configured_or_logged_in_with_a_placeholder() {
    let (project, server) = (project(), Endpoint::start(Counter(0)));
    let url = &server.url;
    let thing =
        "resources:\n  a: { type: rest.object, config: { path: /things, body: { id: 1 } } }";
    let headers = "{ X-Key: '${values.password}' }";
    let drivers = [
        format!("config: {{ baseUrl: '{url}/${{values.password}}' }}"),
        format!(
            "config: {{ baseUrl: '{url}' }}, credentials: [{{ for: '{url}', headers: {headers} }}]"
        ),
    ];
    for driver in drivers {
        let stack =
            format!("  rest: {{ allow: {{ http: ['{url}'] }}, {driver} }}\n{FROM_SECRET}\n{thing}");
        check_refused(&project, &stack, "", "Secret db in db.yaml");
    }
    assert_eq!(server.script().0, 0);
}
