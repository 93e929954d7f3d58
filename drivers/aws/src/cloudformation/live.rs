//! A deployed stack, and how it compares with a config.

use std::collections::BTreeMap;

use caisson_sdk::{Error, Object, Result};
use serde_json::json;

use super::requests::{deployed_template, describe_stack, is_busy, link};
use super::stack::{Outputs, Stack, Template};
use super::template;
use crate::account::Account;
use crate::digest::sha256;
use crate::tags::SYSTEM_TAG;
use crate::xml::Xml;

/// What is shown in place of a `NoEcho` parameter.
const HIDDEN: &str = "****";

pub(super) struct Deployed {
    description: Xml,
    /// This is `None` for a config that has `templateUrl`, since the template is then not read.
    template: Option<String>,
}

impl Deployed {
    /// Returns the stack if it exists. A stack that is busy cannot be read.
    pub(super) fn find(
        account: &Account,
        name_or_id: &str,
        config: &Stack,
    ) -> Result<Option<Self>> {
        let Some(description) = describe_stack(account, name_or_id)? else {
            return Ok(None);
        };
        match description.text("StackStatus") {
            "DELETE_COMPLETE" => Ok(None),
            // It already shows its new template, which it may yet roll back.
            status if is_busy(status) => Err(Error::transient(format!(
                "the stack {} is in {status}",
                description.text("StackName")
            ))),
            _ => Self::read(account, description, config).map(Some),
        }
    }

    pub(super) fn read(account: &Account, description: Xml, config: &Stack) -> Result<Self> {
        if config.template.is_none() && config.template_url.is_some() {
            return Ok(Self {
                description,
                template: None,
            });
        }
        let template = deployed_template(account, description.text("StackId"))?;
        Ok(Self {
            description,
            template: Some(template),
        })
    }

    pub(super) fn description(&self) -> &Xml {
        &self.description
    }

    /// Returns the first field in which the stack lacks what the config gives.
    pub(super) fn field_unlike(&self, config: &Stack) -> Option<&'static str> {
        let live = self.as_config(config);
        let has_parameters = config
            .parameters
            .iter()
            .all(|(name, value)| live.parameters.get(name) == Some(value));
        let comparisons = [
            ("tags", live.tags == config.tags),
            (
                "roleArn",
                config.role_arn.is_none() || live.role_arn == config.role_arn,
            ),
            ("template", live.template == config.template),
            ("parameters", has_parameters),
        ];
        comparisons
            .into_iter()
            .find(|(_, is_alike)| !is_alike)
            .map(|(field, _)| field)
    }

    /// Reports the stack after an update that CloudFormation answered with "No updates are to be
    /// performed".
    ///
    /// It says so when the resources would come out the same, as after a change to a comment or an
    /// unused parameter, and it then keeps its old template and parameters. The object's data notes
    /// that the two are equivalent.
    pub(super) fn into_equivalent_object(
        self,
        account: &Account,
        config: &Stack,
    ) -> Result<Object<Stack>> {
        let untaken = match self.field_unlike(config) {
            Some(field @ ("tags" | "roleArn")) => Some(field),
            _ if self.lacks_a_retain_policy_of(config) => Some("template"),
            _ => None,
        };
        if let Some(field) = untaken {
            let message = format!(
                "CloudFormation found nothing to update, but the stack does not have the \
                 `{field}` that it was given; change a property of one of its resources too"
            );
            return Err(Error::other(message).at(field));
        }
        let equivalence = self.equivalence_with(config);
        Ok(self.into_object(account, config, &equivalence))
    }

    /// `data` is the data that the object last had.
    pub(super) fn into_object(
        self,
        account: &Account,
        config: &Stack,
        data: &str,
    ) -> Object<Stack> {
        let mut live = self.as_config(config);
        let is_equivalent = !data.is_empty() && data == self.equivalence_with(config);
        if is_equivalent {
            (live.template, live.parameters) = (config.template.clone(), config.parameters.clone());
        }
        let id = self.description.text("StackId");
        let outputs = Outputs {
            outputs: self.description.map("Outputs", "OutputKey", "OutputValue"),
            status: self.description.text("StackStatus").into(),
        };
        let mut object = Object::new(id, live, outputs);
        if is_equivalent {
            object.data = data.into();
        }
        if account.is_aws_itself() {
            object.link = link(id, "stackinfo");
        }
        object
    }

    /// Returns a digest of the template and parameters on both sides, so that a change to either
    /// ends the equivalence.
    fn equivalence_with(&self, config: &Stack) -> String {
        let deployed = json!([
            self.template.as_deref().map(template::as_if_locked),
            self.all_parameters()
        ]);
        sha256(
            json!([deployed, config.template, config.parameters])
                .to_string()
                .as_bytes(),
        )
    }

    fn lacks_a_retain_policy_of(&self, config: &Stack) -> bool {
        match (&self.template, &config.template) {
            (Some(deployed), Some(given)) => template::retains_less(deployed, &given.text()),
            _ => false,
        }
    }

    /// Returns the live settings, spelled as in the config wherever they mean the same.
    fn as_config(&self, config: &Stack) -> Stack {
        let mut tags: BTreeMap<String, String> = self.description.map("Tags", "Key", "Value");
        tags.retain(|key, _| !key.starts_with(SYSTEM_TAG) || config.tags.contains_key(key));
        Stack {
            name: self.description.text("StackName").into(),
            template: self
                .template
                .clone()
                .map(|deployed| match &config.template {
                    Some(given) => given.as_deployed(deployed),
                    None => Template::Text(deployed),
                }),
            parameters: self.parameters(config),
            tags,
            role_arn: self
                .description
                .optional("RoleARN")
                .or_else(|| config.role_arn.clone()),
            // Capabilities are consent to one deployment, not a setting of the stack.
            ..config.clone()
        }
    }

    fn all_parameters(&self) -> BTreeMap<String, String> {
        self.description
            .map("Parameters", "ParameterKey", "ParameterValue")
    }

    /// Returns the parameters that the config gives, and any others that differ from the template's
    /// default.
    fn parameters(&self, config: &Stack) -> BTreeMap<String, String> {
        let defaults = match (&self.template, &config.template) {
            (Some(deployed), Some(_)) => template::parameter_defaults(deployed),
            _ => BTreeMap::new(),
        };
        let mut parameters = BTreeMap::new();
        for (name, value) in self.all_parameters() {
            let may_be = |other: &String| value == HIDDEN || is_same_value(&value, other);
            match (config.parameters.get(&name), defaults.get(&name)) {
                (Some(given), _) if may_be(given) => parameters.insert(name, given.clone()),
                (None, default) if default.is_none_or(may_be) => None,
                _ => parameters.insert(name, value),
            };
        }
        parameters
    }
}

/// CloudFormation may give a value back with its ends trimmed, and with question marks beyond
/// ASCII.
fn is_same_value(deployed: &str, given: &str) -> bool {
    [given, given.trim(), &template::in_ascii(given)].contains(&deployed)
}
