//! Evaluates driver blocks, and picks the instance that a resource uses.

use std::rc::Rc;

use caisson_model::values::{self, Answer, NodeId, Query};
use caisson_model::{Address, Diagnostic, FieldPath, Value};

use super::directives::Reader;
use super::evaluation::Allows;
use super::resource::{schema_fault, spelled};
use super::scope::Binding;
use super::walk::Until;
use super::{Held, Hold, ROOT, Resolver, Role, Task, Visitor};
use crate::drivers::{Code, Driver, DriverValues, mark_present, unusable};
use crate::schema::Schema;
use crate::stack::{self, DriverBlock, ResourceBlock};

/// What the stack files say about the driver that a record names.
pub(crate) enum DriverStanding {
    Ready(Rc<Driver>),
    Held(Rc<Hold>),
    Gone,
}

impl<'a> Resolver<'a> {
    pub(super) async fn resolve_driver(
        &self,
        task: &Task<'a>,
        at: usize,
        block: &'a DriverBlock,
        mut reads: Vec<NodeId>,
        visitor: &impl Visitor<'a>,
    ) -> Held<values::Node> {
        let code = self.codes[at]
            .clone()
            .map_err(|error| self.fail_with(task.node, error.into_iter().collect()))?;
        let name = self.address_of(task.node);
        let schema = Schema::compile(&code.loaded.description.config_schema).map_err(|error| {
            self.fail(
                task.node,
                Diagnostic::error(format!(
                    "driver `{name}` gave a bad schema for its config: {error}"
                )),
            )
        })?;
        let template = || spelled(&block.body, &["config", "readConfig"], &schema);
        let mut body = if block.body.has_expression() {
            let site = self.shaped_site(task, &block.body, Allows::default(), 0, template);
            self.value_of(task, Query::Value(site), &mut reads).await?
        } else {
            template().tree
        };
        let credentials = self
            .credentials(task, block.credentials.as_ref(), &mut reads)
            .await?;
        let read_credentials = match &block.read_credentials {
            Some(node) => self.credentials(task, Some(node), &mut reads).await?,
            None => credentials.clone(),
        };

        let logins = [&credentials, &read_credentials]
            .into_iter()
            .flatten()
            .flatten()
            .cloned();
        let mut needed = Value::List(logins.collect());
        if visitor.uses_recorded_drivers()
            && body.has_unknown()
            && self.fill_from_record(&name, &mut body)
        {
            self.graph.borrow_mut()[task.node].deps = reads;
        } else {
            needed = Value::List(vec![needed, body.clone()]);
            self.check_known(task, &reads, &needed, "its config")?;
        }
        let values = self.driver_values(
            task,
            block,
            (&code, &schema),
            &body,
            [credentials, read_credentials],
        )?;
        let driver = Driver::new(self.session.clone(), name.clone(), code, values);
        self.drivers
            .borrow_mut()
            .insert(name, (task.node, Rc::new(driver)));
        Ok(values::Node::Value(Value::Null))
    }

    /// Reports the grants that the host would refuse on opening each driver.
    pub(crate) async fn check_grants(&self) {
        let drivers: Vec<_> = self.drivers.borrow().values().cloned().collect();
        for (node, driver) in drivers {
            if let Err(error) = driver.check_grants().await {
                self.report(node, unusable(&driver.name, error));
            }
        }
    }

    /// Lets `destroy` and recovery reach a driver whose config came from something that is gone.
    fn fill_from_record(&self, name: &Address, body: &mut Value) -> bool {
        let state = self.session.state.borrow();
        let Some(record) = state.drivers.get(name) else {
            return false;
        };
        let grants = serde_json::to_value(&record.grants).unwrap_or_default();
        for (key, recorded) in [
            ("config", record.config.clone()),
            ("readConfig", Value::Null),
            ("allow", grants.into()),
        ] {
            if body.field(key).is_some_and(Value::has_unknown) {
                body.set(&FieldPath::key(key).0, recorded);
            }
        }
        !body.has_unknown()
    }

    async fn credentials(
        &self,
        task: &Task<'a>,
        node: Option<&'a stack::Node>,
        reads: &mut Vec<NodeId>,
    ) -> Held<Result<Vec<Value>, String>> {
        let Some(node) = node else {
            return Ok(Ok(Vec::new()));
        };
        let site = self.site(
            task,
            node,
            Allows {
                credentials: true,
                ..Allows::default()
            },
        );
        Ok(match self.ask(task.node, Query::Credentials(site)).await? {
            Answer::Value { value, reads: more } => {
                reads.extend(more);
                self.session.secrets.learn(&value);
                match value {
                    Value::List(entries) => Ok(entries),
                    Value::Null => Ok(Vec::new()),
                    entry => Ok(vec![entry]),
                }
            }
            Answer::Failed(problems) => {
                let errors: Vec<_> = problems
                    .into_iter()
                    .map(|problem| self.diagnostic(problem))
                    .collect();
                Err(super::first_text(&errors))
            }
            _ => Err(crate::machine::MISMATCH.to_owned()),
        })
    }

    fn driver_values(
        &self,
        task: &Task<'a>,
        block: &DriverBlock,
        (code, schema): (&Code, &Schema),
        body: &Value,
        [credentials, read_credentials]: [Result<Vec<Value>, String>; 2],
    ) -> Held<DriverValues> {
        let mut faults = Vec::new();
        let mut checked = |key: &str, mut config: Value| {
            schema.coerce(&mut config);
            mark_present(&mut config, &code.loaded.description.secret_config);
            self.session.secrets.learn(&config);
            let violations = schema.check(&config).into_iter();
            faults.extend(
                violations.map(|violation| schema_fault(&task.scope, &block.body, key, violation)),
            );
            config
        };
        let written = |key| {
            body.field(key)
                .filter(|value| **value != Value::Null)
                .cloned()
        };
        let config = checked("config", written("config").unwrap_or_else(Value::empty_map));
        let read_config = match (written("readConfig"), config.clone()) {
            (Some(Value::Map(weaker)), Value::Map(base)) => checked(
                "readConfig",
                Value::Map(base.into_iter().chain(weaker).collect()),
            ),
            (Some(other), _) => checked("readConfig", other),
            (None, same) => same,
        };
        let mut reader = Reader::new(body, &mut faults);
        let grants = reader.grants();
        let (limits, read_lag_ms) = reader.limits();
        self.report_faults(task, &block.body, faults)?;
        Ok(DriverValues {
            config,
            read_config,
            grants,
            limits,
            read_lag_ms,
            credentials,
            read_credentials,
        })
    }

    /// What the driver's own config reads is added to `deps`.
    pub(super) async fn choose_driver(
        &self,
        task: &Task<'a>,
        resource: &ResourceBlock,
        mut binding: Binding,
        chosen: Option<&str>,
        deps: &mut Vec<NodeId>,
    ) -> Held<Rc<Driver>> {
        let header = &self.root().drivers[binding.block].header;
        let name = &header.name;
        let wrong = |error: Diagnostic| self.fail(task.node, error.at(resource.type_span.clone()));
        if let Some(chosen) = chosen {
            let other = self
                .binding(&task.scope, &resource.driver, chosen)
                .map_err(wrong)?;
            if other.block != binding.block {
                let error = Diagnostic::error(format!(
                    "`driver` must name an instance of `{name}`, not `{chosen}`"
                ));
                return Err(wrong(
                    error.help("to use another driver, change the first half of `type`"),
                ));
            }
            binding = other;
        }

        let mut node = NodeId(self.graph.borrow()[ROOT].children.start + binding.block as u32);
        self.wait(task.node, node, Until::Resolved).await?;
        let address = Address::root().child(name);
        let address = binding
            .key
            .as_ref()
            .map_or(address.clone(), |key| address.keyed(key));
        if let Some(instance) = self
            .driver_node(&address)
            .filter(|instance| *instance != node)
        {
            self.wait(task.node, instance, Until::Resolved).await?;
            node = instance;
        }
        deps.extend_from_slice(&self.graph.borrow()[node].deps);

        let missing = match self.driver(&address) {
            DriverStanding::Ready(driver) => return Ok(driver),
            DriverStanding::Held(hold) => {
                let reason = format!("driver `{address}` is not ready: {}", hold.reason);
                return Err(self.hold(task.node, hold.kind, reason));
            }
            DriverStanding::Gone if self.graph.borrow()[node].role == Role::Absent => {
                Diagnostic::error(format!("driver `{address}` is switched off by its `when`"))
                    .help("give this block the same `when`")
            }
            DriverStanding::Gone if binding.key.is_none() => Diagnostic::error(format!(
                "driver `{name}` has `forEach`, so one instance must be chosen"
            ))
            .help(format!(
                "add `driver: KEY` here, or `drivers: {{ {}: KEY }}` to the nested stack's block",
                resource.driver
            )),
            DriverStanding::Gone => {
                let graph = self.graph.borrow();
                let instances = graph[node]
                    .children
                    .clone()
                    .map(|child| graph[NodeId(child)].address.as_str());
                Diagnostic::error(format!("there is no driver `{address}`"))
                    .suggest(address.as_str(), instances)
            }
        };
        Err(wrong(missing))
    }

    /// The driver's node, or its block's if there is no such instance.
    pub(crate) fn driver_node(&self, name: &Address) -> Option<NodeId> {
        let graph = self.graph.borrow();
        let blocks = graph[ROOT].children.clone().take(self.codes.len());
        let block = blocks
            .map(NodeId)
            .find(|block| graph[*block].address.contains(name))?;
        Some(
            graph[block]
                .children
                .clone()
                .map(NodeId)
                .find(|child| graph[*child].address == *name)
                .unwrap_or(block),
        )
    }

    /// Call this after the walk, or for a driver that is known to be resolved.
    pub(crate) fn driver(&self, name: &Address) -> DriverStanding {
        if let Some((_, driver)) = self.drivers.borrow().get(name) {
            return DriverStanding::Ready(driver.clone());
        }
        let held = self
            .driver_node(name)
            .and_then(|node| self.graph.borrow()[node].hold.clone());
        held.map_or(DriverStanding::Gone, DriverStanding::Held)
    }

    /// The same during the walk, for a driver that the visited instance may not depend on.
    pub(crate) async fn await_driver(&self, asker: NodeId, name: &Address) -> Held<DriverStanding> {
        // First the block, and then the instance that it turns out to have.
        for _ in 0..2 {
            if let Some(node) = self.driver_node(name) {
                self.wait(asker, node, Until::Resolved).await?;
            }
        }
        Ok(self.driver(name))
    }

    /// Every driver that is ready, with its node, by name.
    pub(crate) fn ready_drivers(&self) -> Vec<(NodeId, Rc<Driver>)> {
        self.drivers.borrow().values().cloned().collect()
    }
}

impl DriverStanding {
    /// The driver, or why there is none.
    pub(crate) fn ready(self, name: &Address) -> Result<Rc<Driver>, String> {
        match self {
            Self::Ready(driver) => Ok(driver),
            Self::Held(hold) => Err(format!("driver `{name}` is not ready: {}", hold.reason)),
            Self::Gone => Err(format!("driver `{name}` is no longer in the stack file")),
        }
    }
}
