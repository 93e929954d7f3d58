//! `caisson push`.

use std::path::{Path, PathBuf};

use caisson_model::Address;
use caisson_model::remote::RemoteSource;
use caisson_model::setup::DriverSource;
use caisson_packages::{PackedFolder, PackedModule};
use caisson_runtime::Runtime;
use caisson_sandbox::ArtifactKind;
use caisson_syntax::Node;
use serde_json::json;

use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::ui::{Printer, Ui, count, style};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A module's folder, a folder of modules, or a driver's .wasm file
    #[arg(value_name = "FOLDER|FILE.wasm")]
    path: PathBuf,
    /// Where to publish it, as oci://REGISTRY/NAME:TAG
    #[arg(value_name = "URL")]
    target: String,
}

pub(crate) fn run(arguments: Arguments, global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    let Arguments { path, target } = &arguments;
    check_target(target)?;
    let metadata = std::fs::metadata(path)
        .map_err(|error| Failure::new(format!("cannot read {}: {error}", path.display())))?;
    let runtime = global.runtime(ui)?;
    if metadata.is_dir() {
        push_folder(path, target, &runtime, ui)?;
    } else if path.extension().is_some_and(|ending| ending == "wasm") {
        push_driver(path, target, &runtime, ui)?;
    } else {
        let message = format!("{} is neither a folder nor a .wasm file", path.display());
        return Err(Failure::usage(message).help("to publish a module, name its folder"));
    }
    Ok(Exit::Fine)
}

fn check_target(target: &str) -> Result<(), Failure> {
    let wrong_form = || {
        Failure::usage("the place to publish must be like `oci://REGISTRY/NAME:TAG`")
            .help("it takes no folder and no digest")
    };
    if !target.starts_with("oci://") {
        return Err(wrong_form());
    }
    let source = RemoteSource::parse(target).map_err(|error| Failure {
        exit: Exit::Usage,
        diagnostics: vec![error],
    })?;
    if source.package() != target || target.contains('@') {
        return Err(wrong_form());
    }
    Ok(())
}

fn push_folder(folder: &Path, target: &str, runtime: &Runtime, ui: &Ui) -> Result<(), Failure> {
    let packed = PackedFolder::read(folder).map_err(Failure::invalid)?;
    let manifest = upload(target, ArtifactKind::Module, packed.archive, runtime)?;

    let mut lines = Node::empty_map();
    for module in &packed.modules {
        let mut name = block_name(module, target);
        while lines.get_path(&["stacks", &name]).is_some() {
            name.push('_');
        }
        lines.set(&["stacks", &name], stack_block(module, target));
    }
    let document = json!({
        "kind": "module",
        "source": target,
        "manifest": manifest,
        "digest": packed.digest,
        "modules": packed.modules,
        "files": packed.files,
        "left_out": packed.left_out,
    });
    ui.result(&document, |out| {
        for left_out in &packed.left_out {
            let line = format!("Left out {}: {}", left_out.path, left_out.reason);
            out.paint(style::FAINT, line).end();
        }
        render_heading(out, &count(packed.files.len(), "file"), target, &manifest);
        out.line("To use it, add this to a stack and run `caisson get`:");
        out.end().line(lines.to_string().trim_end());
    });
    Ok(())
}

fn push_driver(file: &Path, target: &str, runtime: &Runtime, ui: &Ui) -> Result<(), Failure> {
    let (sandbox, handle) = (runtime.sandbox(), runtime.handle());
    let mut source = DriverSource {
        location: file.to_string_lossy().into_owned(),
        sha256: None,
    };
    // Loading proves that it is a driver, and the pin proves that those very bytes are sent.
    let code = handle.block_on(sandbox.load_driver(&source))?;
    let loaded = code.described();
    source.sha256 = Some(loaded.digest.clone());
    let bytes = handle.block_on(sandbox.fetch_driver(&source))?.bytes;
    let manifest = upload(target, ArtifactKind::Driver, bytes.into_owned(), runtime)?;

    let name = &loaded.description.name;
    let mut lines = Node::empty_map();
    lines.set(&["drivers", name, "source"], target.into());
    lines.set(&["drivers", name, "sha256"], loaded.digest.as_str().into());
    let document = json!({
        "kind": "driver",
        "source": target,
        "manifest": manifest,
        "sha256": loaded.digest,
    });
    ui.result(&document, |out| {
        render_heading(out, &format!("the driver `{name}`"), target, &manifest);
        out.line("To use it, add this to a stack, with the grants that it needs:");
        out.end().line(lines.to_string().trim_end());
    });
    Ok(())
}

/// Returns the digest of the manifest.
fn upload(
    target: &str,
    kind: ArtifactKind,
    layer: Vec<u8>,
    runtime: &Runtime,
) -> Result<String, Failure> {
    let pushing = runtime.sandbox().transport().push(target, kind, layer);
    let pushed = runtime.handle().block_on(pushing);
    pushed.map_err(|reason| Failure::new(format!("cannot push to `{target}`: {reason}")))
}

fn render_heading(out: &mut Printer, what: &str, target: &str, manifest: &str) {
    out.plain(format_args!("Pushed {what} to "))
        .paint(style::STRONG, target)
        .end();
    out.line(format_args!("Digest: {manifest}"));
}

fn stack_block(module: &PackedModule, target: &str) -> Node {
    let source = match module.folder.as_str() {
        "" => target.to_owned(),
        folder => format!("{target}//{folder}"),
    };
    let mut block = Node::empty_map();
    block.set(&["source"], source.as_str().into());
    for driver in &module.drivers {
        block.set(&["drivers", driver], driver.as_str().into());
    }
    block
}

/// Names the block after the module's folder, or else after the repository.
fn block_name(module: &PackedModule, target: &str) -> String {
    let path = match module.folder.as_str() {
        "" => target,
        folder => folder,
    };
    let last_step = path.rsplit('/').next().unwrap_or_default();
    let name = last_step.split(':').next().unwrap_or_default();
    if Address::is_valid_name(name) {
        name.to_owned()
    } else {
        "module".to_owned()
    }
}
