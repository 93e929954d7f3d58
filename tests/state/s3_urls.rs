//! How an `s3://` URL is read. Nothing here connects.

use caisson_state::{Error, Options, Result, Store};

use crate::site::{Site, commit, put};

fn open(url: &str) -> Result<Store> {
    let mut options = Options::new(".", "shop");
    options.location = Some(url.into());
    options.aws_variables = Some(Default::default());
    Store::open(options)
}

#[test]
fn each_way_to_write_a_place_gives_that_place() {
    for (url, place) in [
        ("s3://acme", "s3://acme"),
        ("s3://acme/", "s3://acme"),
        ("s3://acme/team/state/", "s3://acme/team/state"),
        ("s3://acme/a b%3F%23%25+é", "s3://acme/a b?#%+é"),
        ("s3://acme?region=eu-west-1&", "s3://acme"),
        (
            "s3://acme/a?endpoint=https://store:9000&addressing=path&profile=ci&allowExec=true\
             &kmsKeyId=alias/state&bucketOwner=111122223333&lease=2m&timeout=20",
            "s3://acme/a",
        ),
    ] {
        let store = open(url).unwrap();
        assert_eq!((store.to_string().as_str(), store.file()), (place, None));
    }
}

#[test]
fn a_mistake_is_refused_with_a_fix_and_never_taken_for_a_file() {
    for (url, complaint) in [
        ("S3://acme/a", "start with postgres:// or s3://"),
        ("s3:/acme/a", "start with postgres:// or s3://"),
        ("s3//acme/a", "start with postgres:// or s3://"),
        ("arn:aws:s3:::acme", "start with postgres:// or s3://"),
        ("s3://", "write s3://BUCKET/PREFIX"),
        ("s3:///acme", "write s3://BUCKET/PREFIX"),
        ("s3://.../a", "write s3://BUCKET/PREFIX"),
        ("s3://store:9000/acme", "A server goes in `?endpoint=URL`"),
        ("s3://a--use1-az4--x-s3", "directory bucket"),
        ("s3://acme//a", "doubled slash"),
        ("s3://acme//", "doubled slash"),
        ("s3://acme/a/%2E%2E/b", "`..`"),
        ("s3://acme/a\r", "control characters"),
        ("s3://acme/%FF", "must be UTF-8"),
        ("s3://acme/a#b", "%23"),
        (&format!("s3://acme/{}", "a".repeat(601)), "600 bytes"),
        ("s3://acme?regoin=x", "did you mean `region`?"),
        ("s3://acme?kms_key_id=x", "did you mean `kmsKeyId`?"),
        ("s3://acme?dynamodb_table=x", "the settings are addressing,"),
        ("s3://acme?region=", "`region` has no value"),
        ("s3://acme?lease=1m&lease=2m", "given twice"),
        ("s3://acme?lease=1s", "from 5s to 24h"),
        ("s3://acme?timeout=-5s", "from 1s to 24h"),
        ("s3://acme?addressing=host", "one of path, virtual"),
        ("s3://acme?endpoint=store:9000", "must be a URL"),
        ("s3://acme?kmsKeyId=a%0Ab", "control characters"),
        ("s3://acme?kmsKeyId=k&encryption=AES256", "does not go with"),
    ] {
        let error = open(url).unwrap_err();
        assert!(matches!(error, Error::Location(_)), "{url}: {error}");
        assert!(error.to_string().contains(complaint), "{url}: {error}");
    }
}

#[test]
fn a_state_file_whose_path_looks_like_a_bucket_still_opens() {
    for path in [
        "s3:state.db",
        "S3:/state.db",
        "s3//state.db",
        "arn:aws:s3:::acme",
    ] {
        let mut site = Site::by_default();
        site.location = Some(format!("./{path}"));
        commit(&site.store(), &[put("a", "1")]);
        site.location = Some(path.into());
        commit(&site.store(), &[put("b", "2")]);
        assert_eq!(
            site.store().read_state().unwrap().records.len(),
            2,
            "{path}"
        );
    }
}

#[test]
fn a_key_in_the_url_is_refused_and_not_repeated() {
    for url in [
        "s3://AKIA:hunter2@acme/a",
        "s3://AKIA:hunter2/more@acme/a",
        "s3://acme?secret_key=hunter2",
        "s3://acme?sessionToken=hunter2",
        "s3://acme?endpoint=https://AKIA:hunter2@store",
    ] {
        let error = open(url).unwrap_err().to_string();
        assert!(error.contains("takes no keys"), "{error}");
        assert!(!error.contains("hunter2"), "{error}");
    }
}
