//! What a chart learns of the cluster and of its release.

use caisson_model::Value;
use caisson_model::rendering::Reply;
use caisson_model::rendering::chart::Lookup;
use serde_json::json;

use super::{Trial, assert_holds, marked, recorded};

#[test]
fn a_lookup_is_asked_for_even_if_the_chart_fails_without_it() {
    let mut trial = Trial::of_data(
        "{{ $found := lookup \"v1\" \"Secret\" \"ns\" \"db\" }}\n  key: {{ $found.data.key }}\n  \
         count: '{{ $found.count }}'",
    );
    trial.request.lookups = Some(Vec::new());
    let Reply::Needs(needs) = trial.reply() else {
        panic!("it must ask");
    };
    let lookup = Lookup {
        api_version: "v1".into(),
        kind: "Secret".into(),
        namespace: "ns".into(),
        name: "db".into(),
    };
    assert_eq!(needs, std::slice::from_ref(&lookup));

    let answer = marked(json!({ "count": 10_000_000, "data": { "key": { "$secret": "abc" } } }));
    trial.request.lookups = Some(vec![(lookup.clone(), answer)]);
    assert_eq!(
        trial.data(),
        json!({ "key": "(secret)", "count": "10000000" })
    );
    trial.request.lookups = Some(vec![(lookup, Value::empty_map())]);
    assert_holds(&trial.failure(), "cannot read `.key`");
}

#[test]
fn a_secret_is_never_sent_as_the_name_in_a_lookup() {
    let trial = Trial::of_data("{{ lookup \"v1\" \"Secret\" \"ns\" .Values.name }}");
    let mut trial = trial.values(json!({ "name": { "$secret": "hunter2" } }));
    trial.request.lookups = Some(Vec::new());
    assert_holds(&trial.failure(), "an argument is secret");
}

#[test]
fn a_cluster_has_its_own_versions_and_those_that_the_chart_defines() {
    let template = "apiVersion: v1\nkind: Namespace\ndata: {{ toJson .Capabilities.APIVersions }}";
    let mut trial = recorded::load("examples/documents").file("templates/a.yaml", template);
    trial.request.capabilities.api_versions = vec!["v1".into(), "example.com/v1".into()];
    trial.request.capabilities.is_from_cluster = true;
    assert_eq!(
        trial.data(),
        json!(["example.com/v1", "example.com/v1/Widget", "v1"])
    );
    assert!(trial.rendered().definitions.is_empty());
}

#[test]
fn the_revision_counts_as_read_only_where_it_is_used() {
    for (pipeline, is_read) in [
        (".Release.Revision", true),
        ("and .Release.IsUpgrade 1", true),
        ("index .Release \"IsInstall\"", true),
        ("toJson .Release", true),
        ("print .Release", true),
        ("(deepCopy .).Release.Revision", true),
        (".Release.Name", false),
        ("and false .Release.IsUpgrade", false),
        ("tpl \"{{ .Release.Name }}\" (merge (dict) .)", false),
    ] {
        let trial = Trial::of_data(&format!("  a: {{{{ {pipeline} | quote }}}}"))
            .file("templates/NOTES.txt", "{{ .Release.Revision }}");
        assert_eq!(trial.rendered().reads_revision, is_read, "{pipeline}");
    }
}
