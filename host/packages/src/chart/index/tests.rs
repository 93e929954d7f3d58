//! Indexes as tools and people write them, and what is not an index.

use super::{Entry, Listing, look_up};

const INDEX: &str = "apiVersion: v1
entries:
  db:
  - annotations:
      images: |
        web:
        - version: 9.9.9
    version: 3.0.0
  web:
  - dependencies:
    - name: db
      version: 3.0.0
    digest: 1234e5
    urls:
    - web-1.10.tgz
    version: 1.10
  - null
generated: \"2026-01-01T00:00:00Z\"
";

#[test]
fn a_chart_is_found_however_the_index_was_written() {
    let json = r#"{"entries":{"db":[{"version":3}],"web":[
        {"digest":"1234e5","urls":["web-1.10.tgz"],"version":"1.10","name":"web"}]}}"#;
    let flow =
        "{ entries: { db: [], web: [{ version: 1.10, digest: 1234e5, urls: [web-1.10.tgz] }] } }";
    let expected = Listing::Found(vec![Entry {
        version: "1.10".into(),
        urls: Some(vec!["web-1.10.tgz".into()]),
        digest: Some("1234e5".into()),
    }]);
    let saved_on_windows = format!("# ours\n---\n{INDEX}").replace('\n', "\r\n");
    for index in [INDEX, &saved_on_windows, json, flow] {
        assert_eq!(look_up(index, "web").unwrap(), expected, "{index}");
        let names = vec!["db".to_owned(), "web".to_owned()];
        assert_eq!(look_up(index, "other").unwrap(), Listing::Missing(names));
    }
    for empty in ["entries: {}", "entries:", "{\"entries\": null}"] {
        assert_eq!(look_up(empty, "web").unwrap(), Listing::Missing(Vec::new()));
    }
}

#[test]
fn a_key_of_the_same_name_elsewhere_is_not_the_chart() {
    for index in [
        "a: 1\nentries:\n  db: []\nannotations:\n  web:\n  - version: 1\n",
        "a: 1\nentries:\n db:\n  web:\n  - version: 1\n",
        "a: 1\nentries:\n  # ours\n db:\n  web:\n  - version: 1\n",
    ] {
        let expected = Listing::Missing(vec!["db".to_owned()]);
        assert_eq!(look_up(index, "web").unwrap(), expected, "{index}");
    }
}

#[test]
fn what_is_no_index_is_refused() {
    for (text, why) in [
        ("\n<!DOCTYPE html><p>Log in: here", "a web page"),
        ("", "no `entries`"),
        ("Not Found", "no `entries`"),
        ("{\"message\": \"denied\"}", "no `entries`"),
        ("entries:\n  db: \"cut", "not valid YAML at line 2"),
        ("{\"entries\": {\"db\": [", "not valid YAML"),
        ("entries: { a: &a [], web: *a }", "alias"),
        ("entries: { web: [{ version: [1] }] }", "not text"),
    ] {
        let error = look_up(text, "web").unwrap_err();
        assert!(error.contains(why), "{text}: {error}");
    }
}
