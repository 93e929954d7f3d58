//! The `helm` and `kustomize` components. Each call gets a fresh instance with no rights.

use caisson_model::rendering::Job;

use self::bindings::exports::caisson::renderer::rendering::File;
use crate::compiler::Compiler;
use crate::pure_instance::{Code, PureInstance};

mod bindings {
    wasmtime::component::bindgen!({ path: "../../wit/renderer", world: "renderer" });
}

/// Runs the job on the given component, and returns the reply as JSON. It blocks meanwhile.
#[doc(hidden)]
pub fn render(
    compiler: &Compiler,
    sha256: &str,
    bytes: &[u8],
    job: &Job,
) -> Result<String, String> {
    let code = Code {
        name: job.renderer.name(),
        activity: "rendering",
        sha256,
        bytes,
    };
    let mut instance = PureInstance::start(compiler, code, |store, component, linker| {
        bindings::Renderer::instantiate(store, component, linker)
    })?;
    let mut files = Vec::with_capacity(job.files.len());
    for file in &job.files {
        files.push(File {
            path: file.path.clone(),
            bytes: file.bytes.to_vec(),
        });
    }
    instance.call(|exports, store| {
        exports
            .caisson_renderer_rendering()
            .call_render(store, &job.request, &files)
    })
}
