//! `caisson driver new`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::failure::{Exit, Failure};
use crate::ui::{Ui, style};

/// The project's own files. `__name__` stands for the driver's name, and `__crate__` for the same
/// with `_` for `-`.
const SCAFFOLD: &[(&str, &str)] = &[
    (".gitignore", "/target\n/out\n/.caisson\n"),
    ("Cargo.toml", include_str!("scaffold/project.toml")),
    ("caisson.yaml", include_str!("scaffold/stack.yaml")),
    ("driver-test.yaml", include_str!("scaffold/samples.yaml")),
    ("src/lib.rs", include_str!("scaffold/lib.rs")),
];

macro_rules! from_repository {
    ($path:expr) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../", $path))
    };
}

macro_rules! vendored {
    ($($path:literal),* $(,)?) => { [$((concat!("vendor/", $path), from_repository!($path))),*] };
}

/// These files are copied as they are, so that the project needs no checkout of Caisson.
const VENDORED: &[(&str, &str)] = &vendored![
    "guest-sdk/src/abilities.rs",
    "guest-sdk/src/batch.rs",
    "guest-sdk/src/bindings.rs",
    "guest-sdk/src/catalog.rs",
    "guest-sdk/src/compare.rs",
    "guest-sdk/src/description.rs",
    "guest-sdk/src/diff.rs",
    "guest-sdk/src/dispatch.rs",
    "guest-sdk/src/draft.rs",
    "guest-sdk/src/driver.rs",
    "guest-sdk/src/dynamic.rs",
    "guest-sdk/src/error.rs",
    "guest-sdk/src/export/mod.rs",
    "guest-sdk/src/export/optional.rs",
    "guest-sdk/src/host/files.rs",
    "guest-sdk/src/host/http.rs",
    "guest-sdk/src/host/log.rs",
    "guest-sdk/src/host/mod.rs",
    "guest-sdk/src/host/stand_in.rs",
    "guest-sdk/src/host/tcp.rs",
    "guest-sdk/src/instance.rs",
    "guest-sdk/src/lib.rs",
    "guest-sdk/src/listing.rs",
    "guest-sdk/src/marks.rs",
    "guest-sdk/src/object.rs",
    "guest-sdk/src/operations.rs",
    "guest-sdk/src/path.rs",
    "guest-sdk/src/resource.rs",
    "guest-sdk/src/schema/derive.rs",
    "guest-sdk/src/schema/mod.rs",
    "guest-sdk/src/testing.rs",
    "guest-sdk/src/unordered.rs",
    "guest-sdk/src/untyped.rs",
    "wit/driver-0.2/driver.wit",
    "wit/driver-0.2/host.wit",
];

/// The lock file gives the versions that the SDK is tested with. The first build drops what it does
/// not use.
const MANIFESTS: &[(&str, &str)] = &[
    ("Cargo.lock", from_repository!("drivers/Cargo.lock")),
    (
        "vendor/guest-sdk/Cargo.toml",
        include_str!("scaffold/sdk.toml"),
    ),
];

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The folder to make. Its last part names the driver
    #[arg(id = "new-folder", value_name = "FOLDER")]
    folder: PathBuf,
}

pub(super) fn run(Arguments { folder }: Arguments, ui: &Ui) -> Result<Exit, Failure> {
    let name = std::path::absolute(&folder)?
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c);
    if !name.starts_with(|c: char| c.is_ascii_lowercase()) || !name.chars().all(is_allowed) {
        return Err(Failure::usage(format!("`{name}` cannot name a driver"))
            .help("start with a lower-case letter, and use those, digits, `_` and `-`"));
    }
    let mut files = Vec::new();
    for &(path, text) in SCAFFOLD {
        let crate_name = name.replace('-', "_");
        files.push((
            path,
            text.replace("__name__", &name)
                .replace("__crate__", &crate_name),
        ));
    }
    for &(path, text) in VENDORED.iter().chain(MANIFESTS) {
        files.push((path, text.to_owned()));
    }
    for (path, _) in &files {
        let path = folder.join(path);
        if path.symlink_metadata().is_ok() {
            return Err(Failure::new(format!("{} already exists", path.display()))
                .help("choose a new or empty folder"));
        }
    }
    for (path, text) in &files {
        let path = folder.join(path);
        write(&path, text)
            .map_err(|error| Failure::new(format!("cannot write {}: {error}", path.display())))?;
    }
    let shown = folder.to_string_lossy();
    ui.result(
        &serde_json::json!({ "name": name, "folder": shown }),
        |out| {
            out.plain("Made the driver ")
                .paint(style::STRONG, &name)
                .line(". Its code is in src/lib.rs. Next:");
            out.plain("  cd ")
                .line(shlex::try_quote(&shown).unwrap_or_default());
            out.line("  cargo build --release --target wasm32-wasip2")
                .line("  caisson driver test")
                .line("  caisson apply");
        },
    );
    Ok(Exit::Fine)
}

fn write(path: &Path, text: &str) -> io::Result<()> {
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent)?;
    }
    fs::write(path, text)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    #[test]
    fn every_source_of_the_sdk_is_vendored() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        let entries = ["guest-sdk/src", "wit/driver-0.2"]
            .into_iter()
            .flat_map(|part| walkdir::WalkDir::new(root.join(part)));
        for entry in entries
            .map(Result::unwrap)
            .filter(|entry| entry.file_type().is_file())
        {
            let path = Path::new("vendor").join(entry.path().strip_prefix(&root).unwrap());
            assert!(
                super::VENDORED
                    .iter()
                    .any(|(listed, _)| path == Path::new(listed)),
                "{path:?} is not in VENDORED"
            );
        }
    }
}
