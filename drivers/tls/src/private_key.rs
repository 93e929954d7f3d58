//! `tls.private_key`.

use std::collections::BTreeMap;
use std::time::Duration;

use caisson_pki::key::Key;
use caisson_sdk::marks::{force_new, secret};
use caisson_sdk::{Diff, Draft, Field, Object, Prior, Progress, Resource, Result};
use der::Encode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::errors::{bug, invalid};
use crate::in_state::{self, lives_in_state};
use crate::keys::openssh::OpensshKey;
use crate::keys::{Algorithm, algorithm_of, generate_key, is_same_key, read_key};
use crate::{Tls, pem};

/// A private key for TLS or SSH. The `id` is unrelated to it.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct PrivateKey {
    /// The kind of key, and its size.
    #[serde(default)]
    #[schemars(transform = force_new)]
    algorithm: Algorithm,
    /// A key in PEM form, to keep in place of a new one. Removing this later keeps the key.
    #[schemars(transform = secret, transform = force_new)]
    existing: Option<String>,
    /// Any values. A change in them makes a new key.
    #[serde(default)]
    #[schemars(transform = force_new)]
    keepers: BTreeMap<String, Value>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Outputs {
    /// The key in PKCS#8 form, which nearly every program reads.
    #[schemars(transform = secret)]
    private_key_pem: String,
    /// An RSA key in PKCS#1 form, or an ECDSA key in SEC1 form. Ed25519 has only PKCS#8.
    #[schemars(transform = secret)]
    private_key_traditional_pem: String,
    /// The key as `ssh-keygen` writes it.
    #[schemars(transform = secret)]
    private_key_openssh: String,
    /// The public key, as a `PUBLIC KEY` block.
    public_key_pem: String,
    /// The SHA-256 of that block's content, in lower-case hexadecimal.
    public_key_sha256: String,
    /// The public key as a line for `authorized_keys`, with its line break.
    public_key_openssh: String,
    /// The fingerprint as `ssh-keygen -l` prints it, which starts with `SHA256:`.
    openssh_fingerprint: String,
    /// The older MD5 fingerprint, as pairs of hexadecimal digits with colons between them.
    openssh_fingerprint_md5: String,
}

impl Resource for PrivateKey {
    type Driver = Tls;
    type Outputs = Outputs;

    const NAME: &str = "private_key";
    const REHEARSES_REPLACE: bool = true;

    fn diff(
        _: &mut Tls,
        config: &Draft,
        prior: Option<&Prior<Self>>,
        diff: &mut Diff,
    ) -> Result<()> {
        let existing: String = match config.field("existing")? {
            Field::Known(existing) => existing,
            Field::Unknown => return Ok(()),
            Field::Unset => {
                diff.ignore("existing");
                return Ok(());
            }
        };
        if let Some(prior) = prior
            && (!diff.touches("existing") || is_same_key(&existing, &prior.outputs.private_key_pem))
        {
            diff.ignore("existing");
            let mut changes = diff.changes.iter();
            let is_certain = changes.any(|change| config.is_known(change.path.clone()));
            if is_certain || diff.is_last_check {
                return Err(in_state::futile_replace());
            }
            return Ok(());
        }
        // The old key is deleted after the last check, so no placeholder may pass that one.
        if pem::is_placeholder(&existing) && !diff.is_last_check {
            return Ok(());
        }
        if let Some(algorithm) = config.known("algorithm")? {
            let outputs = Outputs::of(&read_existing(&existing, algorithm)?)?;
            diff.outputs = serde_json::from_value(json!(outputs))?;
        }
        Ok(())
    }

    fn create(self, driver: &mut Tls, _: &str) -> Result<Progress<Self>> {
        let key = match &self.existing {
            Some(existing) => Some(read_existing(existing, self.algorithm)?),
            None => generate_key(self.algorithm, &mut driver.rsa_search)?,
        };
        let Some(key) = key else {
            // The operation is journalled beside this config, and is sealed if the config is.
            let operation = serde_json::to_string(&self)?;
            return Ok(Progress::pending(operation, Duration::ZERO));
        };
        Ok(Object::new(in_state::new_id()?, self, Outputs::of(&key)?).into())
    }

    fn poll(driver: &mut Tls, operation: &str) -> Result<Progress<Self>> {
        serde_json::from_str::<Self>(operation)?.create(driver, "")
    }

    fn import(_: &mut Tls, id: &str, config: &Draft) -> Result<Option<Object<Self>>> {
        let config: Self = in_state::config_to_import(id, config)?;
        let existing = config.existing.as_ref();
        let key = read_existing(
            existing.ok_or_else(in_state::nothing_to_import)?,
            config.algorithm,
        )?;
        Ok(Some(Object::new(id, config, Outputs::of(&key)?)))
    }

    lives_in_state!();
}

/// The algorithm must be the key's own, or a later replace would quietly make another kind of key.
fn read_existing(text: &str, algorithm: Algorithm) -> Result<Key> {
    let key = read_key("existing", text)?;
    let problem = match algorithm_of(&key) {
        Some(found) if found == algorithm => return Ok(key),
        Some(found) => format!(
            "is another kind of key; set `algorithm` to {}",
            json!(found)
        ),
        None => "is an RSA key of a size that `algorithm` does not offer; give it straight to \
                 the certificate as `privateKeyPem`"
            .to_owned(),
    };
    Err(invalid("existing", problem))
}

impl Outputs {
    fn of(key: &Key) -> Result<Self> {
        let public_der = key.public_key().map_err(bug)?.to_der().map_err(bug)?;
        let openssh = OpensshKey::of(key)?;
        Ok(Self {
            private_key_pem: key.pkcs8_pem().map_err(bug)?,
            private_key_traditional_pem: key.traditional_pem().map_err(bug)?,
            private_key_openssh: openssh.private_file(),
            public_key_pem: caisson_pki::pem::write("PUBLIC KEY", &public_der),
            public_key_sha256: hex::encode(Sha256::digest(&public_der)),
            public_key_openssh: openssh.public_line(),
            openssh_fingerprint: openssh.sha256_fingerprint(),
            openssh_fingerprint_md5: openssh.md5_fingerprint(),
        })
    }
}
