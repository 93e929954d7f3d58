//! The `drivers` key.

use caisson_model::setup::DriverSource;
use caisson_syntax::{Entry, Node};

use super::blocks::body;
use super::keys;
use super::loader::Loader;
use super::model::DriverBlock;
use super::names::check_block_name;

impl Loader<'_> {
    pub(super) fn drivers(&mut self, node: Option<&Node>) -> Vec<DriverBlock> {
        let mut drivers = Vec::new();
        for entry in self.mistakes.map(node, "`drivers`") {
            let has_valid_name = check_block_name(entry, &mut self.mistakes);
            let driver = self.driver(entry);
            if has_valid_name {
                drivers.push(driver);
            }
        }
        drivers
    }

    fn driver(&mut self, entry: &Entry) -> DriverBlock {
        let errors_before = self.mistakes.error_count;
        self.mistakes
            .check_keys(&entry.value, "a driver", keys::DRIVER);
        let header = self.header(entry);
        let mut source = self.driver_source(entry);
        // Any mistake leaves the driver unloaded, because under a misspelt `source` or `sha256` the
        // wrong code would run.
        if self.mistakes.error_count > errors_before {
            source = None;
        }
        let written = |key| entry.value.get(key).filter(|node| !node.is_null()).cloned();
        DriverBlock {
            header,
            source,
            body: body(entry, keys::DRIVER),
            credentials: written("credentials"),
            read_credentials: written("readCredentials"),
            is_assumed: false,
        }
    }

    fn driver_source(&mut self, entry: &Entry) -> Option<DriverSource> {
        let digest_node = entry.value.get("sha256");
        let sha256 = digest_node.and_then(|node| self.digest(node));
        let Some(node) = entry.value.get("source") else {
            // The key names a built-in.
            let location = entry.name().to_owned();
            return Some(DriverSource { location, sha256 });
        };
        let location = self.mistakes.literal(node, "`source`")?.to_owned();
        match location.split_once("://") {
            Some(("https" | "oci", _)) if digest_node.is_none() => {
                let message = "a driver from a URL needs a `sha256`";
                let help = "add the component's digest; `caisson driver add` works it out";
                self.mistakes.error(node, message, help);
            }
            Some(("https" | "oci", _)) | None => {}
            Some((scheme, _)) => {
                let message = format!("a driver cannot come from `{scheme}://`");
                let help = "use a built-in's name, a path such as `./x.wasm`, or an `https://` or \
                            `oci://` URL";
                self.mistakes.error(node, message, help);
            }
        }
        Some(DriverSource { location, sha256 })
    }

    fn digest(&mut self, node: &Node) -> Option<String> {
        let written = self.mistakes.literal(node, "`sha256`")?;
        let digits = written.strip_prefix("sha256:").unwrap_or(written);
        if digits.len() != 64 || !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            let message = "`sha256` must be 64 hexadecimal digits";
            self.mistakes
                .error(node, message, "copy them from `sha256sum FILE`");
            return None;
        }
        Some(digits.to_ascii_lowercase())
    }
}
