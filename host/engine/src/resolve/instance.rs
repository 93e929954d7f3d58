//! One evaluated instance of a resource or lookup.

use crate::compare::ignored::keeping_live;
use caisson_model::contract::{Difference, DriverError, Object, Prior, Selector};
use caisson_model::records::Record;
use caisson_model::values::{NodeId, Query, Site};
use caisson_model::{Address, FieldPath, Span, Value};
use caisson_syntax::Node;

use super::directives::{Directives, span_at};
use super::evaluator::Evaluator;
use super::wait::Wait;
use super::written_config::{check_config, take_config, under_key};
use crate::compare::secret_marks::copy_secret_marks;
use crate::drivers::client::Client;
use crate::wording::first_error_text;

pub(crate) struct Instance {
    pub node: NodeId,
    pub address: Address,
    pub is_lookup: bool,
    pub client: Client,
    /// The config has passed its schema, and its secrets are marked. Some leaves may be unknown.
    pub config: Value,
    pub directives: Directives,
    /// Where its own `movedFrom`, or that of a stack around it, says that it used to be.
    pub earlier_addresses: Vec<Address>,
    pub wait: Option<Box<Wait>>,
    pub origin: Origin,
    /// This is `None` if the body has no expressions.
    pub(super) body_site: Option<Site>,
    pub(super) written_body: Node,
    pub(super) name_span: Span,
}

#[derive(PartialEq)]
pub(crate) enum Origin {
    /// A block in a stack file declares it.
    Written,
    /// A chart or a manifest gives it. If it has a wait, its own step leaves that to a watcher, so
    /// that the objects of one stack never wait for each other to be ready.
    Generated,
    /// It is a lookup that waits until the generated object of this node is ready.
    WatcherOf(NodeId),
}

/// The parts of a block that may be unknown to a plan, with every reference resolved.
#[derive(Clone)]
pub(crate) struct FinalValues {
    pub config: Value,
    pub replace_on: Value,
}

/// A live object, and how it differs from what is wanted.
pub(crate) struct Comparison {
    /// This holds the live object.
    pub prior: Prior,
    /// The wanted config, with each ignored field at its live value.
    pub config: Value,
    pub difference: Difference,
}

impl Instance {
    /// Returns the place of the resource's name.
    pub(crate) fn span(&self) -> Span {
        self.name_span.clone()
    }

    /// Returns the place of a config field, or else that of the resource's name.
    pub(crate) fn field_span(&self, field: Option<&FieldPath>) -> Span {
        match field {
            Some(field) if self.origin == Origin::Written => {
                span_at(&self.written_body, &under_key("config", field))
            }
            _ => self.span(),
        }
    }

    /// Returns the type as the root stack spells it, such as `fs.file`.
    pub(crate) fn full_type(&self) -> String {
        format!(
            "{}.{}",
            self.client.driver.name.block_name(),
            self.client.type_name()
        )
    }

    /// Returns whether an existing object with its identity is to be taken over.
    pub(crate) fn adopts(&self) -> bool {
        self.directives.adopt && self.client.description().upsert
    }

    /// Returns the address and then the earlier ones, in the order in which to look for a record.
    pub(crate) fn possible_addresses(&self) -> impl Iterator<Item = &Address> {
        std::iter::once(&self.address).chain(&self.earlier_addresses)
    }

    /// Returns the config and `replaceOn` as the plan saw them.
    pub(crate) fn planned_values(&self) -> FinalValues {
        FinalValues {
            config: self.config.clone(),
            replace_on: self.directives.settings.replace_on.clone(),
        }
    }

    /// Evaluates the config and `replaceOn` again, now that what they refer to has been applied.
    pub(crate) fn evaluate_again(&self, evaluator: &Evaluator) -> Result<FinalValues, String> {
        let Some(site) = &self.body_site else {
            return Ok(self.planned_values());
        };
        let evaluated = evaluator.evaluate_now(Query::Value(site.clone()));
        let mut body = evaluated.map_err(|errors| first_error_text(&errors))?;

        let resource_type = &self.client.resource_type;
        let mut config = take_config(self.client.session(), resource_type, &mut body.value);
        let mistakes = check_config(
            self.client.session(),
            resource_type,
            &self.written_body,
            &config,
            self.is_lookup,
        );
        // The driver's diff may have added marks during the plan.
        copy_secret_marks(&self.config, &mut config);
        evaluator.confine(&body.reads, &config);
        if let Some(mistake) = mistakes.first() {
            return Err(mistake.to_string());
        }
        if let Some(path) = config.unknown_paths().first() {
            return Err(format!(
                "`{}` is still unknown",
                config.masked_path(&path.0)
            ));
        }
        let replace_on = body.value.field("replaceOn").cloned().unwrap_or_default();
        if replace_on.has_unknown() {
            return Err("`replaceOn` is still unknown".to_owned());
        }
        Ok(FinalValues { config, replace_on })
    }

    /// Asks how a live object differs from a config, in the fields that the resource does not
    /// ignore.
    pub(crate) async fn diff_existing(
        &self,
        record: &Record,
        live: Object,
        config: &Value,
    ) -> Result<Comparison, DriverError> {
        let mut prior = record.prior_of(live);
        prior
            .ignored
            .clone_from(&self.directives.settings.ignore_changes);
        let mut config = keeping_live(config, &prior.object.config, &prior.ignored);
        let difference = self.client.diff_and_mark(Some(&prior), &mut config).await?;
        Ok(Comparison {
            prior,
            config,
            difference,
        })
    }

    /// Runs a lookup. Returns the object that it finds, and what references see of it.
    pub(crate) async fn look_up(&self, arguments: &Value) -> Result<(Object, Value), String> {
        let session = self.client.session();
        let deadline_ms = self
            .directives
            .settings
            .timeout_ms
            .map(|ms| session.io.now_ms() + ms);
        let read = self.client.read(Selector::ByConfig {
            config: arguments.clone(),
            token: None,
        });
        let mut object = match session.io.with_deadline(deadline_ms, Box::pin(read)).await {
            Some(Ok(Some(found))) => found.object,
            Some(Ok(None)) => return Err(format!("the lookup found no object for {arguments}")),
            Some(Err(error)) => return Err(format!("the lookup failed: {error}")),
            None => return Err("the lookup failed: its `timeout` ran out".to_owned()),
        };
        // It may be reading a secret that this stack wrote.
        session.secrets.mark_in(&mut object.config);
        session.secrets.mark_in(&mut object.outputs);
        let fields = self.client.resource_type.found_fields(&object);
        if let Some(confinement) = &session.confinement {
            confinement.guard(&fields);
        }
        Ok((object, fields))
    }
}
