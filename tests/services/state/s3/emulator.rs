//! The suite on MiniStack, which answers as AWS does where MinIO does not.

#[path = "../../../state/site.rs"]
mod site;
#[path = "../../../state/suite.rs"]
mod suite;

use std::path::Path;

use caisson_state::Error;

use self::site::{Site, put};
use super::HEAD;
use super::bucket::Bucket;
use crate::servers::variable;

fn new_location(_: &Path) -> String {
    Bucket::create(&variable("TEST_MINISTACK_URL")).location()
}

fn bucket(site: &Site) -> Bucket {
    Bucket::at(site.location.as_ref().unwrap())
}

fn stored_bytes(site: &Site) -> Vec<u8> {
    bucket(site).all_bytes()
}

fn set_format(site: &Site, format: u32) {
    bucket(site).set_format(format);
}

#[test]
fn a_writer_whose_head_is_deleted_loses_its_lease() {
    let site = Site::new();
    let (mut lease, _) = site.store().acquire("apply").unwrap();
    lease.write(&[put("a", "1")]).unwrap();
    bucket(&site).delete(HEAD);
    let error = lease.write(&[put("b", "2")]).unwrap_err();
    assert!(matches!(error, Error::LeaseLost(_)), "{error}");
    let error = site.store().read_state().unwrap_err();
    assert!(matches!(error, Error::Damaged { .. }), "{error}");
}
