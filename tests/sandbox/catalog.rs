//! A driver with a catalog, a lister and batches, and the cache of its entries.

use std::fs;
use std::path::PathBuf;

use caisson_model::contract::{
    Call, CatalogEntry, Comparison, DriverError, Object, Outcome, Prior, Progress, Reply, Selector,
};
use caisson_model::{Segment, Value};
use caisson_sandbox::{Cache, Compiler, Driver};
use serde_json::{Value as Json, json};

use crate::rig::{COMPILER, Rig, has};

/// Entries go into a cache of the test's own. Only the native code is shared.
async fn shelves(types: usize) -> Rig {
    let mut rig = Rig::new("catalog", json!({ "write": ["shelves"] }));
    rig.setup.config = json!({ "folder": "shelves", "types": types }).into();
    rig.open().await;
    rig.link(
        "../cache/code",
        COMPILER.cache().folder().unwrap().join("code"),
    );
    rig.compiler = Compiler::new(Cache::at(rig.path("../cache"))).unwrap();
    rig
}

fn cached_files(rig: &Rig) -> Vec<PathBuf> {
    let entries = fs::read_dir(rig.path("../cache/types"))
        .into_iter()
        .flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}

fn times_logged(rig: &Rig, message: &str) -> usize {
    rig.log()
        .iter()
        .filter(|line| line.message == message)
        .count()
}

async fn describe(driver: &Driver, name: &str) -> Result<Option<CatalogEntry>, DriverError> {
    let type_name = name.into();
    match driver.send(Call::DescribeType { type_name }).await? {
        Reply::CatalogEntry(entry) => Ok(entry.map(|entry| *entry)),
        other => panic!("{other:?}"),
    }
}

/// Asks as a new run would.
async fn describe_afresh(rig: &Rig, name: &str) -> Result<Option<CatalogEntry>, DriverError> {
    describe(&rig.open().await.0, name).await
}

async fn open_with_type(rig: &Rig, name: &str) -> Driver {
    let driver = rig.open().await.0;
    let entry = describe(&driver, name).await.unwrap().unwrap();
    assert_eq!(
        driver.send(Call::RestoreType { entry }).await,
        Ok(Reply::Done)
    );
    driver
}

async fn create(
    driver: &Driver,
    name: &str,
    config: impl Into<Value>,
) -> Result<Object, DriverError> {
    let call = Call::Create {
        type_name: name.into(),
        config: config.into(),
        token: "token".into(),
    };
    match driver.send(call).await? {
        Reply::Progress(Progress::Finished {
            object: Some(object),
            ..
        }) => Ok(object),
        other => panic!("{other:?}"),
    }
}

fn define(rig: &Rig, name: &str, fields: Json) {
    let definition = json!({ "name": name, "fields": fields });
    rig.write(
        &format!("shelves/definition/{name}.json"),
        definition.to_string(),
    );
}

#[tokio::test]
async fn types_are_listed_in_pages_and_loading_describes_none_of_them() {
    let rig = shelves(250).await;
    let code = rig.sandbox().load_driver(&rig.setup.source).await.unwrap();
    let abilities = code.described().abilities;
    assert!(abilities.catalog && abilities.list && abilities.batch);
    assert_eq!(code.described().description.types.len(), 1);

    define(&rig, "book", json!([]));
    let driver = rig.open().await.0;
    let (mut sizes, mut page) = (Vec::new(), None);
    while sizes.is_empty() || page.is_some() {
        let Ok(Reply::TypePage(listed)) = driver.send(Call::ListTypes { page }).await else {
            panic!("no page of types")
        };
        sizes.push(listed.types.len());
        page = listed.next;
    }
    assert_eq!(sizes, [100, 100, 51]);
    assert_eq!(describe(&driver, "t250").await, Ok(None));
}

#[tokio::test]
async fn a_fixed_entry_comes_from_the_cache_unless_that_is_damaged() {
    let mut rig = shelves(5000).await;
    let entry = describe_afresh(&rig, "t4999").await;
    assert_eq!(describe_afresh(&rig, "t4999").await, entry);
    assert_eq!(times_logged(&rig, "describe-type t4999"), 1);

    let [file] = &cached_files(&rig)[..] else {
        panic!("not one file in the cache")
    };
    let mut damaged = fs::read(file).unwrap();
    let at = damaged
        .windows(5)
        .position(|word| word == b"shelf")
        .unwrap();
    damaged[at] = b'S';
    for bytes in [damaged, Vec::new()] {
        fs::write(file, bytes).unwrap();
        assert_eq!(describe_afresh(&rig, "t4999").await, entry);
    }
    assert_eq!(times_logged(&rig, "describe-type t4999"), 3);

    rig.setup.config = json!({ "folder": "shelves", "types": 1 }).into();
    assert_eq!(describe_afresh(&rig, "t4999").await, Ok(None));
}

#[tokio::test]
async fn configs_that_differ_in_a_secret_share_no_fixed_entry() {
    let mut rig = shelves(0).await;
    for (types, exists) in [(2, true), (1, false)] {
        rig.setup.config = json!({ "folder": "shelves", "types": types }).into();
        rig.setup
            .config
            .mark_secret_at(&[Segment::Key("types".into())]);
        for is_offline in [false, true] {
            rig.setup.is_offline = is_offline;
            assert_eq!(describe_afresh(&rig, "t1").await.unwrap().is_some(), exists);
        }
    }
    assert_eq!(cached_files(&rig), [] as [PathBuf; 0]);
}

#[tokio::test]
async fn an_entry_that_holds_a_secret_is_not_written_down() {
    let mut rig = shelves(0).await;
    rig.setup
        .config
        .mark_secret_at(&[Segment::Key("folder".into())]);
    define(&rig, "book", json!(["shelves"]));
    assert!(describe_afresh(&rig, "book").await.unwrap().is_some());
    assert_eq!(cached_files(&rig), [] as [PathBuf; 0]);
}

#[tokio::test]
async fn a_live_entry_is_asked_afresh_and_served_only_offline_to_its_own_stack() {
    let mut rig = shelves(0).await;
    define(&rig, "book", json!(["title"]));
    describe_afresh(&rig, "book").await.unwrap();
    define(&rig, "book", json!(["author"]));
    let latest = describe_afresh(&rig, "book").await.unwrap();
    has(
        &latest.as_ref().unwrap().resource_type.config_schema,
        "author",
    );

    rig.setup.is_offline = true;
    assert_eq!(describe_afresh(&rig, "book").await, Ok(latest));
    assert_eq!(times_logged(&rig, "describe-type book"), 2);

    let mut other = shelves(0).await;
    other.compiler = rig.compiler.clone();
    other.setup.is_offline = true;
    has(
        describe_afresh(&other, "book").await.unwrap_err(),
        "may not read",
    );

    fs::remove_file(rig.path("shelves/definition/book.json")).unwrap();
    rig.setup.is_offline = false;
    assert_eq!(describe_afresh(&rig, "book").await, Ok(None));
    assert_eq!(cached_files(&rig), [] as [PathBuf; 0]);
}

#[tokio::test]
async fn an_instance_works_with_the_entry_that_was_restored_last() {
    let rig = shelves(0).await;
    define(&rig, "book", json!([]));
    let mut entry = describe_afresh(&rig, "book").await.unwrap().unwrap();
    fs::remove_file(rig.path("shelves/definition/book.json")).unwrap();

    let driver = rig.open().await.0;
    let book = |name| create(&driver, "book", json!({ "name": name }));
    has(book("a").await.unwrap_err(), "has no type `book`");
    driver
        .send(Call::RestoreType {
            entry: entry.clone(),
        })
        .await
        .unwrap();
    let (a, b) = tokio::join!(book("a"), book("b"));
    assert_eq!([a.unwrap().id, b.unwrap().id], ["a".into(), "b".into()]);
    assert_eq!(times_logged(&rig, "describe-type book"), 1);

    entry.definition = "nonsense".into();
    driver.send(Call::RestoreType { entry }).await.unwrap();
    has(
        book("c").await.unwrap_err(),
        "cannot read the definition of `book`",
    );
    assert!(!rig.path("shelves/book/c.json").exists());
}

#[tokio::test]
async fn a_failed_create_reports_the_object_that_it_left() {
    let rig = shelves(1).await;
    let driver = open_with_type(&rig, "t0").await;
    let config = json!({ "name": "a", "tags": ["z", "y"], "failAfterCreate": true });
    let error = create(&driver, "t0", config).await.unwrap_err();
    assert_eq!(error.outcome, Outcome::PossiblyChanged);
    let object = error.left_behind.unwrap();
    assert_eq!(object.id.as_str(), "a");
    assert_eq!(object.config.to_revealed_json()["tags"], json!(["y", "z"]));

    let refused = create(&driver, "t0", json!({ "name": "a" }))
        .await
        .unwrap_err();
    assert_eq!(
        (refused.outcome, refused.left_behind),
        (Outcome::Unchanged, None)
    );
}

#[tokio::test]
async fn objects_are_listed_in_pages_without_their_defaults() {
    let rig = shelves(1).await;
    let driver = open_with_type(&rig, "t0").await;
    for name in ["a", "b", "c"] {
        create(&driver, "t0", json!({ "name": name }))
            .await
            .unwrap();
    }
    let (mut configs, mut page) = (Vec::new(), None);
    for is_last in [false, true] {
        let (type_name, filter) = ("t0".into(), Value::empty_map());
        let reply = driver
            .send(Call::ListObjects {
                type_name,
                filter,
                page,
            })
            .await;
        let Ok(Reply::ObjectPage(listed)) = reply else {
            panic!("{reply:?}")
        };
        configs.extend(listed.objects.iter().map(|it| it.config.to_revealed_json()));
        page = listed.next;
        assert_eq!(page.is_none(), is_last);
    }
    assert_eq!(configs, ["a", "b", "c"].map(|name| json!({ "name": name })));
}

#[tokio::test]
async fn a_batch_gives_each_item_its_own_result() {
    let rig = shelves(1).await;
    let driver = open_with_type(&rig, "t0").await;
    let config = |tags: Json| Value::from(json!({ "name": "a", "tags": tags }));
    let object = create(&driver, "t0", config(json!(["y", "x"])))
        .await
        .unwrap();
    let prior = Prior::new(object.clone(), object.config.clone());
    let search = |config: Json| Selector::ByConfig {
        config: config.into(),
        token: None,
    };
    let selectors = vec![
        Selector::Recorded(prior.clone()),
        search(json!({ "name": "b" })),
        search(json!({})),
    ];
    let reply = driver
        .send(Call::ReadMany {
            type_name: "t0".into(),
            selectors,
        })
        .await;
    let Ok(Reply::ReadMany(found)) = reply else {
        panic!("{reply:?}")
    };
    assert!(matches!(&found[..], [Ok(Some(it)), Ok(None), Err(_)] if it.object == object));

    let comparisons = [json!(["y", "x"]), json!(["x", "x"])]
        .map(|tags| Comparison::new(Some(prior.clone()), config(tags)))
        .into();
    let reply = driver
        .send(Call::DiffMany {
            type_name: "t0".into(),
            comparisons,
        })
        .await;
    let Ok(Reply::DiffMany(diffs)) = reply else {
        panic!("{reply:?}")
    };
    let counts: Vec<_> = diffs
        .into_iter()
        .map(|diff| diff.unwrap().changes.len())
        .collect();
    assert_eq!(counts, [0, 1]);
    assert_eq!(
        times_logged(&rig, "read-many t0 3") + times_logged(&rig, "diff-many t0 2"),
        2
    );
}
