//! State in S3, on MinIO: the suite that every store passes, and what only an object store can do.

#![expect(
    clippy::duplicate_mod,
    reason = "the suite runs once more, with this module's `new_location`"
)]

mod bucket;
mod commands;
mod damage;
mod emulator;
mod faults;
mod https;
mod leases;
mod logins;
mod mishaps;
mod relay;
#[path = "../../../state/site.rs"]
mod site;
#[path = "../../../state/suite.rs"]
mod suite;

use std::path::Path;

use caisson_state::{Lease, Store};

use self::bucket::Bucket;
use self::relay::Relay;
use self::site::{KEY, Site, aws_variables, put};
use crate::project::Project;
use crate::servers::variable;

/// The key of the head of the stack `shop`, at the location that [`Bucket::location`] gives.
const HEAD: &str = "team/no-env/stack-shop/head";

pub(super) fn new_location(_: &Path) -> String {
    Bucket::create(&variable("TEST_MINIO_URL")).location()
}

fn stored_bytes(site: &Site) -> Vec<u8> {
    site.bucket().all_bytes()
}

fn set_format(site: &Site, format: u32) {
    site.bucket().set_format(format);
}

pub(super) fn log_in(project: &mut Project) {
    for (name, value) in aws_variables() {
        project.set(&name, value);
    }
}

impl Site {
    fn bucket(&self) -> Bucket {
        Bucket::at(self.location.as_ref().unwrap())
    }

    /// Returns the store with more settings in its URL, such as `&lease=5s`.
    fn store_and(&self, settings: &str) -> Store {
        self.store_with(|options| options.location.as_mut().unwrap().push_str(settings))
    }

    fn store_through(&self, relay: &Relay, settings: &str) -> Store {
        let location = self.bucket().location_through(relay) + settings;
        self.store_with(|options| options.location = Some(location))
    }

    /// Returns a folder with this stack file, whose commands use this site's store.
    fn project(&self, stack: &str) -> Project {
        let mut project = Project::new(stack);
        project.set("CAISSON_STATE", self.location.as_ref().unwrap());
        project.set("CAISSON_KEY", KEY);
        log_in(&mut project);
        project
    }
}

/// Commits so much that every segment that was there before is merged away.
fn write_until_compacted(lease: &mut Lease) {
    for letter in ["x", "y", "z"] {
        let text = letter.repeat(300_000);
        lease.write(&[put("large", &text)]).unwrap();
    }
}
