//! Pulls drivers, modules and charts from an OCI registry, and pushes drivers and modules to one.
//!
//! The requests are made here because a registry names further servers, for tokens and for blobs,
//! and an OCI library's own client would reach those without the guard on metadata addresses.

mod artifact;
mod challenge;
mod reference;
mod repository;

use bytes::Bytes;
use caisson_model::limits::INPUT_FILE_BYTES;
use serde::Deserialize;
use serde_json::{Value as Json, json};

pub use self::artifact::ArtifactKind;
pub(crate) use self::reference::Reference;
use self::repository::{MANIFEST_TYPE, Purpose, Repository};
use crate::digest::{is_digest, sha256};
use crate::host_environment::HostEnvironment;

/// The one layer of an artifact.
#[non_exhaustive]
pub struct PulledLayer {
    /// The digest of the artifact's manifest, which starts with `sha256:`.
    pub manifest_digest: String,
    /// The layer has the type that Caisson gives to what it pushes.
    pub has_own_type: bool,
    pub bytes: Vec<u8>,
}

#[derive(Deserialize)]
struct Manifest {
    layers: Vec<Layer>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Layer {
    media_type: String,
    digest: String,
}

pub(crate) async fn pull(
    reference: &Reference,
    kind: ArtifactKind,
    environment: HostEnvironment<'_>,
) -> Result<PulledLayer, String> {
    let mut repository = Repository::new(reference, Purpose::Pull, environment)?;

    let manifest = repository
        .get("manifests", &reference.version, INPUT_FILE_BYTES)
        .await?;
    let manifest_digest = prefixed_digest(&manifest);
    let manifest: Manifest = serde_json::from_slice(&manifest).map_err(|_| kind.mismatch())?;
    let mut layers = manifest
        .layers
        .iter()
        .filter(|layer| kind.layer_types().contains(&layer.media_type.as_str()));
    let (Some(layer), None) = (layers.next(), layers.next()) else {
        return Err(kind.mismatch().into());
    };
    if !layer.digest.strip_prefix("sha256:").is_some_and(is_digest) {
        return Err("its layer has no SHA-256 digest".into());
    }
    Ok(PulledLayer {
        manifest_digest,
        has_own_type: layer.media_type == kind.own_layer_type(),
        bytes: repository
            .get("blobs", &layer.digest, kind.most_bytes())
            .await?,
    })
}

pub(crate) async fn tags(
    reference: &Reference,
    environment: HostEnvironment<'_>,
) -> Result<Vec<String>, String> {
    let mut repository = Repository::new(reference, Purpose::Pull, environment)?;
    repository.tags().await
}

/// Returns the manifest's digest. Nothing but the layer goes into it, not even the time.
pub(crate) async fn push(
    reference: &Reference,
    kind: ArtifactKind,
    layer: Bytes,
    environment: HostEnvironment<'_>,
) -> Result<String, String> {
    if reference.version.contains(':') {
        return Err("a digest follows from the content, so name a tag in its place".into());
    }
    let mut repository = Repository::new(reference, Purpose::Push, environment)?;

    let (config_type, config) = kind.config(&prefixed_digest(&layer));
    let layer = push_blob(&mut repository, kind.own_layer_type(), layer).await?;
    let config = push_blob(&mut repository, config_type, config.to_string().into()).await?;
    let manifest = json!({
        "config": config,
        "layers": [layer],
        "mediaType": MANIFEST_TYPE,
        "schemaVersion": 2,
    });
    let manifest = Bytes::from(manifest.to_string());
    // The tag moves only now, so a push that is cut short changes nothing that anyone uses.
    repository.put_manifest(manifest.clone()).await?;
    Ok(prefixed_digest(&manifest))
}

/// Returns the blob's entry for the manifest.
async fn push_blob(
    repository: &mut Repository<'_>,
    media_type: &str,
    content: Bytes,
) -> Result<Json, String> {
    let (digest, size) = (prefixed_digest(&content), content.len());
    repository.put_blob(&digest, content).await?;
    Ok(json!({ "digest": digest, "mediaType": media_type, "size": size }))
}

fn prefixed_digest(content: &[u8]) -> String {
    format!("sha256:{}", sha256(content))
}
