//! What the host is told of a type, and what `caisson types` says of it.

use caisson_sdk::TypeDescription;

use super::path::PropertyPath;
use super::type_schema::{Handler, TypeSchema};
use super::words::words;
use crate::cloudformation::stateful::is_stateful;

/// A mutation is followed to its end by this call.
const STATUS_ACTION: &str = "GetResourceRequestStatus";

const COMMON_DETAILS: [&str; 2] = [
    "A property that the config leaves out is an output, with the value that AWS chose.",
    "If a property or value is missing here, name the type in the driver's `describeTypes`.",
];

/// A handler that states no timeout has this one.
const DEFAULT_MINUTES: u32 = 120;

/// The driver has a type of its own for these.
const OWN_TYPES: [(&str, &str); 3] = [
    ("AWS::CertificateManager::Certificate", "acm_certificate"),
    ("AWS::CloudFormation::Stack", "cloudformation_stack"),
    ("AWS::Route53::RecordSet", "route53_record"),
];

impl TypeSchema {
    /// Describes all that follows from the schema, and nothing of how Cloud Control behaves.
    pub(crate) fn describe(&self) -> TypeDescription {
        let secret_paths = self.secret_paths();
        let mut description = TypeDescription::new(
            self.name(),
            self.config_schema(&secret_paths),
            self.outputs_schema(&secret_paths),
        );
        description.summary = summary(&self.type_name);
        description.details = self.details();
        description.stateful = is_stateful(&self.type_name);
        description.listable = self.handlers.list.is_some();
        description
    }

    fn details(&self) -> String {
        let mut lines = vec![self.describe_id()];
        lines.extend(self.describe_replacement());
        lines.push(self.describe_listing());
        lines.extend(self.describe_time());
        lines.extend(COMMON_DETAILS.map(str::to_owned));
        for (type_name, own_type) in OWN_TYPES {
            if type_name == self.type_name {
                lines.push(format!("See also `aws.{own_type}`."));
            }
        }
        lines.push(String::new());
        lines.extend(self.describe_actions());
        lines.join("\n")
    }

    fn describe_id(&self) -> String {
        let parts: Vec<_> = self
            .primary_identifier
            .iter()
            .map(PropertyPath::dotted)
            .collect();
        let id = parts.join("|");
        if self.has_arn_for_id() {
            format!("The id is `{id}`, which is its ARN.")
        } else {
            format!("The id is `{id}`.")
        }
    }

    /// A schema tells this only by the name of its identifier, and a secret's does not.
    pub(crate) fn has_arn_for_id(&self) -> bool {
        let [identifier] = &self.primary_identifier[..] else {
            return false;
        };
        self.type_name == "AWS::SecretsManager::Secret"
            || matches!(words(&identifier.dotted()).last(), Some(&("Arn" | "ARN")))
    }

    fn describe_replacement(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if self.handlers.update.is_none() {
            lines.push("It cannot be updated, so any change replaces it.".to_owned());
        } else if self.create_only.is_empty() {
            lines.push("No change replaces it.".to_owned());
        } else {
            let names = join_paths(&self.create_only);
            lines.push(format!("A change to any of these replaces it: {names}."));
        }
        if self.handlers.update.is_some() && !self.conditional_create_only.is_empty() {
            lines.push(format!(
                "AWS can make only some changes to these in place, and the others need \
                 `--replace`: {}.",
                join_paths(&self.conditional_create_only)
            ));
        }
        if self.deletes_before_create {
            let line = "It cannot exist beside its replacement, so `createBeforeDestroy` may fail.";
            lines.push(line.to_owned());
        }
        lines
    }

    fn describe_listing(&self) -> String {
        let Some(handler) = &self.handlers.list else {
            return "It cannot be listed.".to_owned();
        };
        if handler.needs.is_empty() {
            return "It can be listed.".to_owned();
        }
        let sets: Vec<_> = handler.needs.iter().map(|set| set.join(" and ")).collect();
        format!("Listing it needs {}.", sets.join(", or "))
    }

    fn describe_time(&self) -> Option<String> {
        let handlers = &self.handlers;
        let changes = [&handlers.create, &handlers.update, &handlers.delete];
        let stated = changes.into_iter().flatten().map(|it| it.timeout_minutes);
        let minutes = stated.map(|it| it.unwrap_or(DEFAULT_MINUTES)).max()?;
        if minutes <= DEFAULT_MINUTES {
            return None;
        }
        Some(format!("AWS lets a change take up to {minutes} minutes."))
    }

    fn describe_actions(&self) -> Vec<String> {
        let handlers = &self.handlers;
        let mut lines = vec![
            "IAM actions. A plan needs those of `read`, and each change needs them besides its own:"
                .to_owned(),
        ];
        let mut add = |operation: &str, handler: &Option<Handler>, own_actions: &[&str]| {
            if let Some(handler) = handler {
                let actions = self.actions(operation, handler, own_actions);
                lines.push(format!("  {operation}: {}", actions.join(", ")));
            }
        };
        add("read", &handlers.read, &["GetResource"]);
        add("list", &handlers.list, &["ListResources"]);
        add(
            "create",
            &handlers.create,
            &["CreateResource", STATUS_ACTION],
        );
        add(
            "update",
            &handlers.update,
            &["UpdateResource", STATUS_ACTION],
        );
        add(
            "delete",
            &handlers.delete,
            &["DeleteResource", STATUS_ACTION],
        );
        lines
    }

    /// IAM files Cloud Control's own actions under CloudFormation.
    fn actions(&self, operation: &str, handler: &Handler, own_actions: &[&str]) -> Vec<String> {
        let mut service_actions = handler.permissions.clone();
        if let Some(tagging) = &self.tagging
            && matches!(operation, "create" | "update")
        {
            service_actions.extend(tagging.permissions.iter().cloned());
        }
        service_actions.sort();
        service_actions.dedup();

        let mut actions = Vec::new();
        for action in own_actions {
            actions.push(format!("cloudformation:{action}"));
        }
        actions.extend(service_actions);
        actions
    }
}

/// Makes a line such as `EC2 security group (AWS::EC2::SecurityGroup).` It takes only the name, so
/// that listing the types unpacks none.
pub(super) fn summary(type_name: &str) -> String {
    let mut parts = type_name.rsplit("::");
    let (resource, service) = (parts.next(), parts.next());
    let mut summary = service.unwrap_or_default().to_owned();
    for word in words(resource.unwrap_or_default()) {
        let is_acronym = !word.as_bytes().get(1).is_some_and(u8::is_ascii_lowercase);
        summary.push(' ');
        if is_acronym {
            summary.push_str(word);
        } else {
            summary.push_str(&word.to_lowercase());
        }
    }
    format!("{summary} ({type_name}).")
}

fn join_paths(paths: &[PropertyPath]) -> String {
    let names: Vec<_> = paths.iter().map(PropertyPath::dotted).collect();
    names.join(", ")
}
