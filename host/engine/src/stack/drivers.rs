//! The `drivers` key.

use caisson_model::grants::DriverSource;

use super::blocks::body;
use super::loader::Loader;
use super::node::Entry;
use super::{DriverBlock, Node, keys};

impl Loader<'_> {
    pub(super) fn drivers(&mut self, node: Option<&Node>) -> Vec<DriverBlock> {
        self.mistakes
            .map(node, "`drivers`")
            .iter()
            .filter_map(|entry| self.driver(entry))
            .collect()
    }

    fn driver(&mut self, entry: &Entry) -> Option<DriverBlock> {
        let is_named = self.is_valid_name(entry);
        // Any mistake leaves the driver unloaded: under a misspelt `source` or `sha256`, the wrong
        // code would run.
        let errors_before = self.mistakes.errors;
        self.mistakes.keys(&entry.value, "a driver", keys::DRIVER);
        let header = self.header(entry);
        let source = self
            .driver_source(entry)
            .filter(|_| self.mistakes.errors == errors_before);
        let written = |key| entry.value.get(key).filter(|node| !node.is_null()).cloned();
        is_named.then(|| DriverBlock {
            header,
            source,
            body: body(entry, keys::DRIVER),
            credentials: written("credentials"),
            read_credentials: written("readCredentials"),
        })
    }

    fn driver_source(&mut self, entry: &Entry) -> Option<DriverSource> {
        let sha256 = entry.value.get("sha256").and_then(|node| self.digest(node));
        let Some(node) = entry.value.get("source") else {
            return Some(DriverSource {
                location: entry.name().to_owned(),
                sha256,
            });
        };
        let location = self.mistakes.literal(node, "`source`")?;
        match location.split_once("://") {
            Some(("https" | "oci", _)) if entry.value.get("sha256").is_none() => {
                let help = "add the component's digest; `caisson driver add` works it out";
                self.mistakes
                    .error(node, "a driver from a URL needs a `sha256`", help);
            }
            Some(("https" | "oci", _)) | None => {}
            Some((scheme, _)) => {
                let help = "use a built-in's name, a path such as `./x.wasm`, or an `https://` or \
                     `oci://` URL";
                self.mistakes.error(
                    node,
                    format!("a driver cannot come from `{scheme}://`"),
                    help,
                );
            }
        }
        Some(DriverSource {
            location: location.to_owned(),
            sha256,
        })
    }

    fn digest(&mut self, node: &Node) -> Option<String> {
        let written = self.mistakes.literal(node, "`sha256`")?;
        let digits = written.strip_prefix("sha256:").unwrap_or(written);
        if digits.len() != 64 || !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            self.mistakes.error(
                node,
                "`sha256` must be 64 hexadecimal digits",
                "copy them from `sha256sum FILE`",
            );
            return None;
        }
        Some(digits.to_ascii_lowercase())
    }
}
