//! Compiles the built-in components for wasm32-wasip2 and lists them for `lib.rs` to embed.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use sha2::{Digest, Sha256};

const NAMES: [&str; 9] = [
    "aws",
    "fs",
    "kubernetes",
    "openapi",
    "postgres",
    "random",
    "rest",
    "tls",
    "values",
];
const RENDERERS: [&str; 2] = ["helm", "kustomize"];
const TARGET: &str = "wasm32-wasip2";

fn main() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    println!("cargo::rerun-if-env-changed=CAISSON_COMPONENTS");
    let folder = match env::var_os("CAISSON_COMPONENTS") {
        Some(prebuilt) => prebuilt.into(),
        None => compile(&out.join("guests"))?,
    };

    fs::write(out.join("builtins.rs"), embed(&NAMES, &folder, &out)?)?;
    fs::write(out.join("renderers.rs"), embed(&RENDERERS, &folder, &out)?)?;
    Ok(())
}

/// Returns the source of a slice with a `Builtin` for each name.
fn embed(names: &[&str], folder: &Path, out: &Path) -> Result<String, Box<dyn Error>> {
    let mut list = String::from("&[");
    for name in names {
        let built = folder.join(format!("caisson_{name}.wasm"));
        println!("cargo::rerun-if-changed={}", built.display());
        let bytes = fs::read(&built)
            .map_err(|error| format!("cannot read {}: {error}", built.display()))?;
        let sha256 = hex::encode(Sha256::digest(&bytes));
        // Embedding a copy keeps the bytes and their digest together.
        let copy = out.join(format!("{name}.wasm"));
        fs::write(&copy, bytes)?;
        writeln!(
            list,
            "Builtin {{ name: {name:?}, sha256: {sha256:?}, bytes: include_bytes!({copy:?}) }},"
        )?;
    }
    Ok(list + "]")
}

fn compile(target_folder: &Path) -> Result<PathBuf, Box<dyn Error>> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..");
    for source in ["drivers", "guest-sdk", "host/model", "wit"] {
        println!("cargo::rerun-if-changed={}", root.join(source).display());
    }
    require_target()?;

    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.current_dir(root.join("drivers")).args([
        "build",
        "--release",
        "--locked",
        "--target",
        TARGET,
    ]);
    cargo
        .arg("--target-dir")
        .arg(target_folder)
        .env("CARGO_BUILD_BUILD_DIR", target_folder);
    for name in NAMES.iter().chain(&RENDERERS) {
        cargo.arg(format!("--package=caisson-{name}"));
    }
    // These are meant for the host's build.
    for variable in [
        "CARGO_ENCODED_RUSTFLAGS",
        "RUSTFLAGS",
        "RUSTC_WORKSPACE_WRAPPER",
    ] {
        cargo.env_remove(variable);
    }
    if !cargo.status()?.success() {
        return Err("the built-in components did not compile".into());
    }
    Ok(target_folder.join(TARGET).join("release"))
}

fn require_target() -> Result<(), Box<dyn Error>> {
    let printed = Command::new(env::var("RUSTC")?)
        .args(["--print=target-libdir", "--target", TARGET])
        .output()?;
    if Path::new(String::from_utf8(printed.stdout)?.trim()).exists() {
        return Ok(());
    }
    Err(format!("the {TARGET} target is missing; run `rustup target add {TARGET}`").into())
}
