//! Sources in, names and refusals out. Nothing here is fetched.

use super::{RemoteSource, package_path_of};

#[test]
fn a_source_gives_its_package_and_the_path_of_its_stack() {
    for (written, package, path) in [
        (
            "oci://a.test:5000/acme/db:1.2",
            "oci://a.test:5000/acme/db:1.2",
            "/<oci:a.test:5000/acme/db:1.2>",
        ),
        (
            "https://a.test/v1.tar.gz//./modules//db/",
            "https://a.test/v1.tar.gz",
            "/<https:a.test/v1.tar.gz>/modules/db",
        ),
        (
            "git::ssh://git@a.test:22/x.git//db?depth=1&ref=release/1",
            "git::ssh://git@a.test:22/x.git?ref=release/1",
            "/<git::ssh:git@a.test:22/x.git?ref=release/1>/db",
        ),
        (
            "git::git@a.test:acme/x.git//db",
            "git::git@a.test:acme/x.git",
            "/<git::git@a.test:acme/x.git>/db",
        ),
        (
            "git::file:///srv/my modules//db?ref=v1",
            "git::file:///srv/my modules?ref=v1",
            "/<git::file:/srv/my modules?ref=v1>/db",
        ),
        (
            "http://[::1]:80/x.tgz",
            "http://[::1]:80/x.tgz",
            "/<http:[::1]:80/x.tgz>",
        ),
    ] {
        let source = RemoteSource::parse(written).unwrap();
        assert_eq!(source.package(), package);
        assert_eq!(source.stack_path(), path);
        assert_eq!(package_path_of(path), Some(source.package_path().as_str()));
    }
    assert_eq!(package_path_of("/<mine>/db"), None);
}

#[test]
fn credentials_are_only_in_the_revealed_url() {
    for written in [
        "https://ann:hush-hush@a.test/x.tar.gz",
        "https://a.test/x.tar.gz?sha=v1&private_token=hush-hush",
        "git::https://hush-hush@a.test/x.git",
    ] {
        let source = RemoteSource::parse(written).unwrap();
        assert!(written.ends_with(&source.revealed_url()));
        let shown = [source.to_string(), source.package(), source.mask(written)];
        assert!(!shown.concat().contains("hush"), "{shown:?}");
        let read_back = RemoteSource::parse(&source.to_string()).unwrap();
        assert_eq!(read_back.stack_path(), source.stack_path());
    }
    let package = |query| RemoteSource::parse(&format!("https://a.test/x?{query}")).unwrap();
    assert_ne!(package("sha=v1").package(), package("sha=v2").package());
}

#[test]
fn what_a_tool_could_read_otherwise_is_refused_and_not_repeated() {
    for (written, why) in [
        ("git::ext::sh -c hush", "kind of URL"),
        ("git::ext::ssh://a.test/hush", "kind of URL"),
        ("git::--upload-pack=hush:x", "kind of URL"),
        ("git::ann:hush@a.test:x", "kind of URL"),
        ("git::../hush", "kind of URL"),
        ("git::ssh://-oProxyCommand=hush/x", "no valid host"),
        ("git::ssh://ann:hush@a.test/x", "no password"),
        ("git::file://hush/x", "absolute path"),
        ("git::https://a.test/x?ref=--hush", "a tag, a branch"),
        ("git::https://a.test/x?ref=a:hush", "a tag, a branch"),
        ("git::https://a.test/x?ref=", "a tag, a branch"),
        ("git::https://a.test/x?ref=v1//hush", "comes before"),
        ("git::https://a.test/x?sshkey=hush", "nothing else"),
        ("git::https://a.test/x//../hush", "cannot hold `..`"),
        ("https://a.test/acme/%2e%2e%2Fhush/x.tgz", "`.` or `..`"),
        ("https://a.test\\@hush.test/x.tgz", "control character"),
        ("https://ann:hush/x@a.test/x.tgz", "no valid host"),
        ("https://a.test/hush.git", "git repository"),
        ("http://a.test/hush.tgz", "plain HTTP"),
        ("oci://ann:hush@a.test/x", "cannot hold a login"),
        ("oci://a.test/x?tag=hush", "takes no `?`"),
        ("oci://a.test/x@hush", "only a SHA-256"),
        ("s3://hush/x.tgz", "kind of URL"),
    ] {
        let error = RemoteSource::parse(written).unwrap_err().to_string();
        assert!(error.contains(why), "{written}: {error}");
        assert!(!error.contains("hush"), "{error}");
    }
}

#[test]
fn a_chart_in_a_repository_is_a_package_with_no_credentials_in_its_name() {
    for (repo, version, package) in [
        ("https://a.test", None, "chart::https://a.test/web"),
        ("https://a.test/", Some(""), "chart::https://a.test/web"),
        (
            "https://ann:hush@a.test/x/",
            Some(">=1 <2"),
            "chart::https://a.test/x/web@%3E=1 %3C2",
        ),
        (
            "oci://a.test/x",
            Some("1.x"),
            "chart::oci://a.test/x/web@1.x",
        ),
    ] {
        let source = RemoteSource::chart(repo, "web", version).unwrap();
        assert_eq!(source.package(), package);
        let path = source.stack_path();
        assert_eq!(package_path_of(&path), Some(path.as_str()));
    }
    for (repo, name, version, why) in [
        ("bitnami", "web", "1", "https:// or oci://"),
        ("http://a.test", "web", "1", "plain HTTP"),
        ("https://a.test/index.yaml", "web", "1", "the folder that"),
        ("https://a.test/x//y", "web", "1", "cannot hold `//`"),
        ("https://a.test", "acme/web", "1", "cannot hold `/`"),
        ("https://a.test", "..", "1", "`.` or `..`"),
        ("oci://a.test", "web:1", "1", "letters, digits"),
        ("https://a.test", "web", "1/\"", "a range of versions"),
    ] {
        let error = RemoteSource::chart(repo, name, Some(version)).unwrap_err();
        assert!(error.message.contains(why), "{repo} {name}: {error}");
    }
}

#[test]
fn a_repository_shares_its_credentials_only_with_its_own_server() {
    let source = RemoteSource::chart("https://u:p@A.test:443/x?t=1", "web", None).unwrap();
    let chart = source.listed_chart().unwrap();
    let url_of = |written| chart.file(written).unwrap().revealed_url();
    assert_eq!(url_of("https://a.test/w"), "https://u:p@a.test/w?t=1");
    for other in ["https://b.test/w", "https://a.test:8/w", "oci://a.test/w:1"] {
        assert_eq!(url_of(other), other);
    }
    assert!(chart.file("git::file:///srv/x").is_err());
    let shown = RemoteSource::chart(&chart.repository_without_credentials(), "web", None);
    assert_eq!(shown.unwrap().package(), source.package());
}
