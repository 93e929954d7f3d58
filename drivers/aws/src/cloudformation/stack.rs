//! The config and outputs of an `aws.cloudformation_stack`.

use std::collections::{BTreeMap, BTreeSet};

use caisson_sdk::marks::{derived_from, force_new, write_only};
use caisson_sdk::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::template;
use crate::account::Form;

/// A CloudFormation stack, with any stacks nested in it. Its id is its ARN; `import` takes that or
/// its name.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Stack {
    /// Unique in the region.
    #[schemars(transform = force_new, regex(pattern = "^[a-zA-Z][-a-zA-Z0-9]{0,127}$"))]
    pub(super) name: String,
    /// The template as a map, or as JSON or YAML text. Give this or `templateUrl`.
    pub(super) template: Option<Template>,
    /// Where the template is in S3. A plan sees only a change of the URL; `drift` compares what it
    /// holds.
    #[schemars(transform = write_only)]
    pub(super) template_url: Option<String>,
    /// Those left out take the template's defaults.
    #[serde(default)]
    pub(super) parameters: BTreeMap<String, String>,
    /// All of the stack's tags. CloudFormation passes them on to its resources.
    #[serde(default)]
    pub(super) tags: BTreeMap<String, String>,
    /// What the template may do, such as `CAPABILITY_NAMED_IAM`.
    #[serde(default)]
    pub(super) capabilities: BTreeSet<String>,
    /// The role that CloudFormation acts as. Once set, it can be changed but not taken away.
    pub(super) role_arn: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum Template {
    Text(String),
    Map(Map<String, Value>),
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Outputs {
    /// The template's `Outputs`. Secret if a parameter or the template is.
    #[schemars(transform = derived_from(&["parameters", "template"]))]
    pub(super) outputs: BTreeMap<String, String>,
    /// Such as `CREATE_COMPLETE`.
    pub status: String,
}

impl Stack {
    /// Adds what a create, an update and a change set all take.
    pub(super) fn fill(&self, form: Form) -> Result<Form> {
        fn pairs(map: &BTreeMap<String, String>) -> impl Iterator<Item = (&str, &str)> {
            map.iter().map(|(key, value)| (&**key, &**value))
        }
        let (name, template) = self.template_parameter()?;
        Ok(form
            .with(name, &template)
            .with_pairs(
                ["Parameters", "ParameterKey", "ParameterValue"],
                pairs(&self.parameters),
            )
            .with_pairs(["Tags", "Key", "Value"], pairs(&self.tags))
            .with_list("Capabilities", self.capabilities.iter().map(String::as_str))
            .with_optional("RoleARN", self.role_arn.as_deref()))
    }

    pub(super) fn template_parameter(&self) -> Result<(&'static str, String)> {
        match (
            self.template.as_ref().map(Template::text),
            &self.template_url,
        ) {
            (Some(text), None) if text.len() > template::MOST_BYTES => {
                let message = format!(
                    "a template of over {} bytes must be given by `templateUrl`",
                    template::MOST_BYTES
                );
                Err(Error::invalid(message).at("template"))
            }
            (Some(text), None) => Ok(("TemplateBody", text)),
            (None, Some(url)) => Ok(("TemplateURL", url.clone())),
            _ => Err(Error::invalid("give either `template` or `templateUrl`")),
        }
    }
}

impl Template {
    pub(super) fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Map(map) => Value::from(map.clone()).to_string(),
        }
    }

    /// Returns the deployed template in the form of this one. What a lock adds is left for the
    /// change sets to report.
    pub(super) fn as_deployed(&self, deployed: String) -> Self {
        match (self, serde_json::from_str(&deployed)) {
            _ if template::is_deployed_form_of(&deployed, &self.text()) => self.clone(),
            (Self::Map(_), Ok(map)) => Self::Map(map),
            _ => Self::Text(deployed),
        }
    }
}
