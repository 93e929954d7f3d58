//! What each shape of change set means for the drift report of a locked stack, and for its
//! rollback.

use super::service::{
    ChangeSet, change, complete, failed, linked, policy_change, retained, unlinked,
};
use super::{NO_CHANGES, Scene};

const CHILD_FAILED: &str =
    "Nested change set arn:aws:x was not successfully created: Currently in FAILED.";
const EARLY: &str =
    "The following hook(s)/validation failed: [AWS::EarlyValidation::ResourceExistenceCheck]";
const DENIED: &str = "User is not authorized to perform: iam:GetRole";
const ARN: [&str; 3] = ["ResourceAttribute", "Dynamic", "TodoTable.Arn"];
const STREAM_ARN: [&str; 3] = ["ResourceAttribute", "Dynamic", "TodoTable.StreamArn"];

impl Scene {
    #[track_caller]
    fn allows_rollback<const N: usize>(
        &self,
        change_sets: [(&'static str, ChangeSet); N],
        report: &str,
    ) {
        self.finds(change_sets);
        assert_eq!(self.drift(), report);
        self.project.run("lock --rollback").ok();
        assert!(!self.is_locked());
    }

    #[track_caller]
    fn blocks_rollback<const N: usize>(
        &self,
        change_sets: [(&'static str, ChangeSet); N],
        report: &str,
    ) {
        self.finds(change_sets.clone());
        assert_eq!(self.drift(), report);
        self.finds(change_sets);
        let (_, culprit) = report.rsplit_once(' ').unwrap();
        self.project.run("lock --rollback").exits(1).says(culprit);
        assert!(self.is_locked());
    }
}

/// The tree down to `Data`, which has this change set.
fn in_data(data: ChangeSet) -> [(&'static str, ChangeSet); 3] {
    [
        ("root", complete([linked("Api")])),
        ("Api", complete([linked("Data")])),
        ("Data", data),
    ]
}

/// A root that failed for one of its two children.
fn children(api: ChangeSet, auth: ChangeSet) -> [(&'static str, ChangeSet); 3] {
    [
        (
            "root",
            failed(CHILD_FAILED, [linked("Api"), linked("Auth")]),
        ),
        ("Api", api),
        ("Auth", auth),
    ]
}

fn function_change() -> String {
    change(
        "Modify",
        "Function",
        "AWS::Lambda::Function",
        &["Properties"],
    )
}

fn with_statuses(statuses: &[&'static str], change_set: ChangeSet) -> ChangeSet {
    ChangeSet {
        statuses: statuses.to_vec(),
        ..change_set
    }
}

#[test]
fn s01_a_root_with_no_changes_is_clean_and_its_change_set_is_deleted() {
    let scene = Scene::locked();
    scene.allows_rollback([("root", failed(NO_CHANGES, []))], "clean");
    assert_eq!(scene.endpoint.script().names, [""; 0]);
}

#[test]
fn s02_stack_entries_alone_are_clean() {
    let (root, api) = (
        complete([linked("Api"), linked("Auth")]),
        failed("No updates are to be performed.", []),
    );
    let auth = ChangeSet {
        reason: "Only executable from the root change set.",
        ..complete([])
    };
    Scene::locked().allows_rollback([("root", root), ("Api", api), ("Auth", auth)], "clean");
}

#[test]
fn s03_the_locks_own_change_is_expected_two_levels_down() {
    Scene::locked().allows_rollback(
        in_data(complete([retained("TodoTable")])),
        "clean, expected app/Api/Data/TodoTable",
    );
}

#[test]
fn s04_a_knock_on_from_a_locked_table_is_expected() {
    let data = complete([retained("TodoTable"), policy_change(&[ARN, STREAM_ARN])]);
    Scene::locked().allows_rollback(
        in_data(data),
        "clean, expected app/Api/Data/Policy, expected app/Api/Data/TodoTable",
    );
}

#[test]
fn s05_any_other_detail_makes_it_real_drift() {
    let scene = Scene::locked();
    for details in [
        &[ARN, ["ResourceAttribute", "Static", "TodoTable.Arn"]][..],
        &[ARN, ["DirectModification", "Dynamic", ""]],
        &[ARN, ["ResourceAttribute", "Dynamic", "Bucket.Arn"]],
        &[],
    ] {
        scene.blocks_rollback(
            in_data(complete([policy_change(details)])),
            "drifted, definition app/Api/Data/Policy",
        );
    }
}

#[test]
fn s06_a_second_scope_makes_it_real_drift() {
    let table = change(
        "Modify",
        "TodoTable",
        "AWS::DynamoDB::Table",
        &["DeletionPolicy", "Properties"],
    );
    let scene = Scene::locked();
    scene.blocks_rollback(
        in_data(complete([table])),
        "drifted, definition app/Api/Data/TodoTable",
    );
    // The change set is kept, so that its link works.
    assert_eq!(scene.endpoint.script().names.len(), 1);
    scene
        .project
        .run("drift")
        .exits(2)
        .prints("#/stacks/changesets/changes?stackId=arn%3A")
        .prints("&changeSetId=arn%3A");
}

#[test]
fn s07_an_addition_or_a_removal_is_real_drift() {
    let scene = Scene::locked();
    for action in ["Add", "Remove"] {
        let table = change(
            action,
            "TodoTable",
            "AWS::DynamoDB::Table",
            &["DeletionPolicy"],
        );
        scene.blocks_rollback(
            in_data(complete([table])),
            "drifted, definition app/Api/Data/TodoTable",
        );
        scene.blocks_rollback(
            [("root", complete([unlinked(action, "Auth")]))],
            "drifted, definition app/Auth",
        );
    }
}

#[test]
fn s08_a_partial_list_of_expected_changes_is_named_but_does_not_block() {
    let root = failed(CHILD_FAILED, [linked("Api")]);
    let tree = [
        ("root", root),
        ("Api", failed(EARLY, [linked("Data")])),
        ("Data", failed(EARLY, [retained("TodoTable")])),
    ];
    Scene::locked().allows_rollback(
        tree,
        "incomplete, expected app/Api/Data/TodoTable, partial app/Api, partial app/Api/Data",
    );
}

#[test]
fn s09_real_drift_in_a_partial_list_blocks() {
    let tree = children(
        failed(
            "Template format error: Unresolved resource",
            [function_change()],
        ),
        complete([]),
    );
    Scene::locked().blocks_rollback(
        tree,
        "incomplete, definition app/Api/Function, partial app/Api",
    );
}

#[test]
fn s10_a_recoverable_failure_with_no_changes_is_incomplete() {
    Scene::locked().blocks_rollback(
        children(failed(EARLY, []), complete([])),
        "incomplete, unchecked app/Api",
    );
}

#[test]
fn s11_a_failed_child_does_not_hide_its_siblings_drift() {
    let tree = children(failed(DENIED, []), complete([function_change()]));
    Scene::locked().blocks_rollback(
        tree,
        "incomplete, definition app/Auth/Function, unchecked app/Api",
    );
}

#[test]
fn s12_a_sibling_that_is_still_being_built_is_waited_for() {
    let slow = with_statuses(
        &[
            "CREATE_IN_PROGRESS",
            "CREATE_IN_PROGRESS",
            "CREATE_COMPLETE",
        ],
        complete([function_change()]),
    );
    let [root, api, auth] = children(failed(EARLY, [linked("Data")]), slow);
    let tree = [root, api, auth, ("Data", complete([]))];
    let scene = Scene::locked();
    scene.finds(tree.clone());
    assert_eq!(
        scene.drift(),
        "incomplete, definition app/Auth/Function, partial app/Api"
    );
    scene.finds(tree);
    scene
        .project
        .run("lock --rollback")
        .exits(1)
        .says("app/Auth/Function");
}

#[test]
fn s13_a_child_that_never_finishes_or_is_gone_is_incomplete() {
    let scene = Scene::locked_with_a_short_deadline();
    let root = || ("root", complete([linked("Api")]));
    for status in ["CREATE_IN_PROGRESS", "DELETE_COMPLETE"] {
        scene.blocks_rollback(
            [root(), ("Api", with_statuses(&[status], complete([])))],
            "incomplete, unchecked app/Api",
        );
    }
    scene.blocks_rollback([root()], "incomplete, unchecked app/Api");
}

#[test]
fn s14_a_failed_grandchild_is_named() {
    Scene::locked().blocks_rollback(
        in_data(failed("", [])),
        "incomplete, unchecked app/Api/Data",
    );
}

#[test]
fn s15_a_root_that_fails_or_never_finishes_is_not_clean() {
    let scene = Scene::locked_with_a_short_deadline();
    for root in [
        failed(DENIED, []),
        with_statuses(&["CREATE_IN_PROGRESS"], complete([])),
    ] {
        scene.blocks_rollback([("root", root)], "incomplete, unchecked app");
    }
}

#[test]
fn s16_clean_children_do_not_excuse_a_root_that_failed_for_its_own_reason() {
    let tree = [
        ("root", failed(DENIED, [linked("Api")])),
        ("Api", complete([])),
    ];
    Scene::locked().blocks_rollback(tree, "incomplete, unchecked app");
}

#[test]
fn s17_later_pages_are_read() {
    let pages = vec![
        retained("TodoTable"),
        change("Remove", "Uploads", "AWS::S3::Bucket", &[]),
    ];
    let report = "drifted, expected app/Api/Data/TodoTable, definition app/Api/Data/Uploads";
    Scene::locked().blocks_rollback(
        in_data(ChangeSet {
            pages,
            ..complete([])
        }),
        report,
    );
}

#[test]
fn s18_a_modified_stack_with_no_change_set_is_incomplete() {
    Scene::locked().blocks_rollback(
        [("root", complete([unlinked("Modify", "Api")]))],
        "incomplete, unchecked app/Api",
    );
}

#[test]
fn s19_a_policy_that_the_lock_did_not_set_is_real_drift() {
    Scene::locked().blocks_rollback(
        in_data(complete([retained("OtherTable")])),
        "drifted, definition app/Api/Data/OtherTable",
    );
}

#[test]
fn s20_clean_up_spares_the_users_change_sets_and_may_fail() {
    let scene = Scene::locked();
    scene.endpoint.script().names = ["caisson-drift-stuck", "caisson-drift-old", "release-2"]
        .map(Into::into)
        .into();
    scene.allows_rollback([("root", failed(NO_CHANGES, []))], "clean");
    assert_eq!(
        scene.endpoint.script().names,
        ["caisson-drift-stuck", "release-2"]
    );
}
