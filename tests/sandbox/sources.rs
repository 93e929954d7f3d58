//! Loading drivers, and the cache.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use caisson_model::setup::DriverSource;
use caisson_sandbox::{Cache, Compiler, sha256};
use caisson_tests::listener::Listener;
use serde_json::json;

use crate::rig::{Rig, has};

/// The smallest component there is: quick to compile, and no driver.
const EMPTY: &[u8] = b"\0asm\x0d\0\x01\0";

fn from(location: &str, sha256: Option<&str>) -> Rig {
    let mut rig = Rig::new("trap", json!({}));
    rig.setup.source = DriverSource {
        location: location.into(),
        sha256: sha256.map(str::to_owned),
    };
    rig
}

#[tokio::test]
async fn a_built_in_is_described() {
    let rig = from("fs", None);
    let code = rig.sandbox().load_driver(&rig.setup.source).await.unwrap();
    let loaded = code.described();
    assert!(
        loaded.built_in
            && loaded
                .description
                .types
                .iter()
                .any(|kind| kind.name == "file")
    );
    assert_eq!(
        loaded.digest,
        sha256(caisson_builtins::get("fs").unwrap().bytes)
    );
    assert!(
        code.imports()
            .iter()
            .any(|name| name.starts_with("caisson:driver/files"))
    );
}

#[tokio::test]
async fn what_is_not_a_driver_is_refused_by_name() {
    has(
        from("values", None).refusal().await,
        "source `values`: no built-in driver has that name",
    );
    has(
        from("randon", None).refusal().await,
        "did you mean `random`?",
    );
    has(from("./none.wasm", None).refusal().await, "No such file");
    has(from("./", None).refusal().await, "it is not a file");
    has(
        from("fs", Some("../x")).refusal().await,
        "64 lower-case hex digits",
    );
    has(
        Rig::new("future_contract", json!({})).refusal().await,
        "`caisson:driver/resources@9.0.0`, but this Caisson supports version 0.1",
    );
    let rig = from("./x.wasm", None);
    for (bytes, message) in [
        (b"hello".as_slice(), "not a valid WebAssembly component"),
        (EMPTY, "it is not a driver"),
    ] {
        rig.write("x.wasm", bytes);
        has(rig.refusal().await, message);
    }
}

#[tokio::test]
async fn a_url_must_be_secure_and_pinned_before_it_is_contacted() {
    let server = Listener::plain();
    has(
        from(&format!("{}/x.wasm", server.url), Some(&sha256(EMPTY)))
            .refusal()
            .await,
        "must start with `https://`",
    );
    for scheme in ["https", "oci"] {
        has(
            from(&format!("{scheme}://127.0.0.1:{}/x", server.port), None)
                .refusal()
                .await,
            "a URL needs `sha256`",
        );
    }
    assert_eq!(server.connections(), 0);
}

#[tokio::test]
async fn a_file_must_match_its_pin() {
    let path = caisson_tests::guest("trap");
    let digest = sha256(&fs::read(&path).unwrap());
    from(path.to_str().unwrap(), Some(&digest)).open().await;
    has(
        from(path.to_str().unwrap(), Some(&sha256(EMPTY)))
            .refusal()
            .await,
        &format!("its digest is {digest}, but `sha256` pins"),
    );
}

fn compile(cache: &Path) {
    Compiler::new(Cache::at(cache))
        .unwrap()
        .component(&sha256(EMPTY), EMPTY)
        .unwrap();
}

fn only_entry(cache: &Path) -> PathBuf {
    let files = fs::read_dir(cache.join("code"))
        .unwrap()
        .map(|file| file.unwrap().path());
    let entries: Vec<_> = files.filter(|path| path.extension().is_none()).collect();
    assert_eq!(entries.len(), 1, "{entries:?}");
    entries[0].clone()
}

#[test]
fn racing_compiles_leave_one_entry_which_is_then_used() {
    let cache = tempfile::tempdir().unwrap();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| compile(cache.path()));
        }
    });
    let made = fs::metadata(only_entry(cache.path())).unwrap().ino();
    let compiler = Compiler::new(Cache::at(cache.path())).unwrap();
    assert!(
        compiler
            .component(&sha256(EMPTY), b"never compiled")
            .is_ok()
    );
    assert_eq!(fs::metadata(only_entry(cache.path())).unwrap().ino(), made);
}

#[test]
fn a_damaged_or_exposed_entry_is_made_again() {
    let cache = tempfile::tempdir().unwrap();
    compile(cache.path());
    let entry = only_entry(cache.path());
    let whole = fs::read(&entry).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for damaged in [&flipped, &whole[..whole.len() / 2], &[], &[0; 4]] {
        fs::write(&entry, damaged).unwrap();
        compile(cache.path());
        assert_eq!(fs::read(&entry).unwrap(), whole);
    }
    fs::set_permissions(&entry, fs::Permissions::from_mode(0o666)).unwrap();
    compile(cache.path());
    assert_eq!(fs::metadata(&entry).unwrap().mode() & 0o777, 0o600);
}

#[test]
fn a_new_entry_pushes_out_old_native_code_and_nothing_else() {
    let entry = |shelf: &str, digit: &str| format!("{shelf}/{}-0", digit.repeat(64));
    let plant = |files: &[(String, u32, u64, bool)]| {
        let cache = tempfile::tempdir().unwrap();
        for (name, days, size, _) in files {
            fs::create_dir_all(cache.path().join(name).parent().unwrap()).unwrap();
            let file = fs::File::create(cache.path().join(name)).unwrap();
            let used = SystemTime::now() - Duration::from_secs(86_400) * *days;
            file.set_len(*size).unwrap();
            file.set_times(
                fs::FileTimes::new()
                    .set_accessed(used)
                    .set_modified(SystemTime::UNIX_EPOCH),
            )
            .unwrap();
        }
        compile(cache.path());
        for (name, .., kept) in files.iter() {
            assert_eq!(cache.path().join(name).exists(), *kept, "{name}");
        }
    };
    plant(&[
        (entry("code", "a"), 29, 1, true),
        (entry("code", "b"), 31, 1, false),
        (entry("drivers", "c"), 400, 1, true),
        ("code/my-notes".into(), 400, 1, true),
    ]);
    plant(&[
        (entry("code", "a"), 2, 600 << 20, false),
        (entry("code", "b"), 1, 600 << 20, true),
    ]);
}

#[test]
fn an_unusable_cache_only_costs_time() {
    let file = tempfile::NamedTempFile::new().unwrap();
    compile(file.path());
}

#[test]
fn a_cache_inside_the_project_is_not_used() {
    let rig = Rig::new("trap", json!({}));
    rig.link("../door", rig.path(""));
    for inside in ["cache", "../door/cache", "../none/../project/cache"] {
        assert_eq!(
            Cache::at(rig.path(inside)).outside(&rig.path("")).folder(),
            None,
            "{inside}"
        );
    }
    assert!(
        Cache::at(rig.path("../cache"))
            .outside(&rig.path(""))
            .folder()
            .is_some()
    );
}
