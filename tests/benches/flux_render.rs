//! Renders 1,000 releases that share one 200 KB ConfigMap: `make bench-render`.

use std::error::Error;
use std::sync::Arc;
use std::time::Instant;

use caisson_model::SourceFile;
use caisson_sandbox::values::{Format, ManifestFile, NoObjects, RenderRequest, Values};
use caisson_sandbox::{Cache, Compiler};

const RELEASES: usize = 1000;
const SHARED_BYTES: usize = 200_000;

fn manifests() -> String {
    let mut text = String::from(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: platform }\ndata:\n  values.yaml: |\n",
    );
    let mut service = 0;
    while text.len() < SHARED_BYTES {
        service += 1;
        text += &format!(
            "    service{service}:\n      image: \
             registry.example.com/team/service{service}:1.2.3\n      replicas: 2\n"
        );
    }
    for release in 0..RELEASES {
        text += &format!(
            "---\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\n\
             metadata: {{ name: release{release} }}\n\
             spec:\n  valuesFrom: [{{ kind: ConfigMap, name: platform }}]\n  values: {{ service1: \
             {{ replicas: {release} }} }}\n"
        );
    }
    text
}

fn main() -> Result<(), Box<dyn Error>> {
    let builtin = caisson_builtins::get("values").ok_or("no values component")?;
    let mut values = Values::new(
        &Compiler::new(Cache::from_env())?,
        builtin.sha256,
        builtin.bytes,
    )?;
    let file = Arc::new(SourceFile {
        name: "all.yaml".into(),
        text: manifests(),
    });
    let request = RenderRequest {
        manifests: vec![ManifestFile {
            file,
            location: None,
        }],
        ..RenderRequest::default()
    };

    let start = Instant::now();
    let mut rendering = values.render(request, &mut NoObjects)?;
    assert_eq!((rendering.parsed, &rendering.problems[..]), (1, &[][..]));
    println!(
        "resolved {RELEASES} releases in {:.0?}; the ConfigMap was parsed {} time",
        start.elapsed(),
        rendering.parsed
    );

    let (start, mut bytes) = (Instant::now(), 0);
    while let Some(object) = rendering.next_object(Format::Yaml)? {
        bytes += object.len();
    }
    println!(
        "wrote them as {} MB of YAML in {:.0?}",
        bytes / 1_000_000,
        start.elapsed()
    );
    Ok(())
}
