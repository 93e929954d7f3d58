//! Exports that were cut short, edited, or written by a later release.

use caisson_state::Error;

use crate::site::{Site, built_from, commit, contents, everything};

#[test]
fn a_flawed_export_is_refused() {
    let site = Site::new();
    assert!(
        site.store()
            .export()
            .unwrap_err()
            .to_string()
            .contains("holds no state")
    );
    commit(&site.store(), &everything());
    let json = String::from_utf8(site.store().export().unwrap()).unwrap();
    assert_eq!(
        site.store().open_export(json.as_bytes()).unwrap().snapshot,
        site.store().read_state().unwrap()
    );

    for (old, new, complaint) in [
        (
            r#""format": 1"#,
            r#""format": 2, "shape": []"#,
            "has format 2, which is newer",
        ),
        (
            r#""format": 1"#,
            r#""format": 1, "shape": []"#,
            "holds `shape`, which this release does not know",
        ),
        (
            r#""type_name""#,
            r#""colour":1,"type_name""#,
            "holds `colour`",
        ),
        (r#""record:plain""#, r#""widget:plain""#, "holds `widget`"),
        (
            r#""record:plain""#,
            r#""record:other""#,
            "holds another's data",
        ),
        (
            r#""record:password""#,
            r#""record:other""#,
            "fails its integrity check",
        ),
        (
            r#""record:password""#,
            r#""record:hidden""#,
            "appears twice",
        ),
        (
            "caisson-state",
            "terraform",
            "not a file that `caisson state export` wrote",
        ),
    ] {
        let error = site
            .store()
            .open_export(json.replace(old, new).as_bytes())
            .unwrap_err()
            .to_string();
        assert!(error.contains(complaint), "{new}: {error}");
    }
    for length in (0..json.len() - 1).step_by(7) {
        assert!(matches!(
            site.store().open_export(&json.as_bytes()[..length]),
            Err(Error::Damaged { .. })
        ));
    }
}

#[test]
fn every_kind_of_entry_in_format_1_still_means_the_same() {
    let export = Site::new()
        .store()
        .open_export(include_bytes!("../fixtures/format-1/every-entry.json"))
        .unwrap();
    assert_eq!(contents(export.snapshot), built_from(everything()));
}

#[test]
fn an_export_is_known_from_that_of_another_name_or_environment() {
    let site = Site::new();
    let production = site.store_with(|options| options.environment = Some("prod".into()));
    commit(&production, &everything());
    let export = production
        .open_export(&production.export().unwrap())
        .unwrap();
    production.require_same_stack(&export).unwrap();

    let other_name = site.store_with(|options| {
        options.name = "blog".into();
        options.environment = Some("prod".into());
    });
    for other in [site.store(), other_name] {
        assert_eq!(
            other.require_same_stack(&export).unwrap_err().to_string(),
            "the export is of stack `shop` (environment `prod`), not this one"
        );
    }
}
