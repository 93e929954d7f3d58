//! `docs/openapi.md`, followed step by step.

#[path = "../../e2e/docs/page.rs"]
#[allow(dead_code, reason = "the e2e suite uses the rest")]
mod page;
#[path = "../../e2e/docs/steps.rs"]
mod steps;
#[path = "../../e2e/docs/transcript.rs"]
#[allow(dead_code, reason = "the e2e suite uses the rest")]
mod transcript;

use super::gitea::get;
use crate::project::Project;
use crate::servers::variable;

#[test]
fn the_guide_runs_as_it_is_written() {
    let mut project = Project::empty();
    project
        .set("GITEA_URL", variable("TEST_GITEA_URL"))
        .set("GITEA_TOKEN", variable("TEST_GITEA_TOKEN"));
    let commands = steps::follow(&project, page::Page::read("docs/openapi.md"));
    assert!(commands >= 10, "only {commands} commands were found");
    assert_eq!(get("/orgs/shop"), None);
}
