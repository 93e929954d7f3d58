//! Evaluates one instance of a resource or lookup and hands it to the visitor.

use std::rc::Rc;

use caisson_model::values::{self, NodeId, Query, Site};
use caisson_model::{Address, Diagnostic, FieldPath, Segment, Span, Value};

use super::directives::{Directives, Fault, Reader};
use super::evaluation::Allows;
use super::scope::{Binding, unknown_driver};
use super::{Held, HoldKind, ROOT, Resolver, Scope, Task, Visitor};
use crate::drivers::{Driver, Kind};
use crate::schema::{Schema, Violation};
use crate::stack::{self, Block, LeadingZero, ResourceBlock};

pub(crate) struct Instance<'a> {
    pub node: NodeId,
    pub address: Address,
    pub lookup: bool,
    pub driver: Rc<Driver>,
    pub kind: Rc<Kind>,
    /// Checked against the schema, with its secrets marked. Leaves may be unknown.
    pub config: Value,
    pub directives: Directives,
    /// Where `movedFrom`, its own or a stack's, says that it used to be.
    pub earlier: Vec<Address>,
    pub wait_for: Option<Site>,
    /// Nothing if the body needs no evaluation.
    site: Option<Site>,
    scope: Rc<Scope<'a>>,
    block: &'a ResourceBlock,
    name_span: &'a Span,
}

/// What is known of a resource block before any instance is.
pub(super) struct Prepared<'a> {
    block: &'a ResourceBlock,
    binding: Binding,
    kind: Rc<Kind>,
    site: Option<Site>,
}

impl Instance<'_> {
    /// Of a config field, or else of the resource's name.
    pub(crate) fn span(&self, field: Option<&FieldPath>) -> Span {
        match field {
            Some(field) => self
                .scope
                .span(self.block.body.locate(&under("config", field), None)),
            None => self.name_span.clone(),
        }
    }

    /// Such as `fs.file`, by the driver's name in the root stack.
    pub(crate) fn full_type(&self) -> String {
        let driver = self.driver.name.as_str();
        format!(
            "{}.{}",
            driver.split('[').next().unwrap_or(driver),
            self.kind.described.name
        )
    }
}

impl<'a> Resolver<'a> {
    pub(super) fn prepare(&self, task: &Task<'a>, block: &'a ResourceBlock) -> Held<Prepared<'a>> {
        let wrong_type = |error: Diagnostic| {
            // References are still worth checking.
            self.site(task, &block.body, Allows::default());
            self.fail(task.node, error.at(block.type_span.clone()))
        };
        let binding = task.scope.drivers.get(&block.driver);
        let binding = binding
            .ok_or_else(|| wrong_type(unknown_driver(&task.scope, &block.driver)))?
            .clone();
        let driver = &self.root().drivers[binding.block].header.name;
        let Ok(code) = &self.codes[binding.block] else {
            return Err(self.hold(
                task.node,
                HoldKind::Broken,
                format!("driver `{driver}` could not be loaded"),
            ));
        };
        let kind = code.kind(&block.type_name).map_err(wrong_type)?;
        self.graph.borrow_mut()[task.node].type_name =
            Some(format!("{driver}.{}", block.type_name).into());
        let needs_evaluation = block.body.has_expression() || block.body.may_hold_encrypted();
        let site = needs_evaluation.then(|| {
            let template = || spelled(&block.body, &["config"], &kind.config);
            self.shaped_site(
                task,
                &block.body,
                Allows::default(),
                Rc::as_ptr(&kind).addr(),
                template,
            )
        });
        // The instances of a `forEach` share their block's text, which was checked before there
        // were any.
        if task.each.is_none() {
            self.check_leading_zeros(task, block.body.get("config"), &kind.config)?;
        }
        Ok(Prepared {
            block,
            binding,
            kind,
            site,
        })
    }

    pub(super) fn check_leading_zeros(
        &self,
        task: &Task<'a>,
        config: Option<&stack::Node>,
        schema: &Schema,
    ) -> Held<()> {
        let zeros = config.map(LeadingZero::find_in).unwrap_or_default();
        let findings = zeros
            .iter()
            .filter_map(|zero| schema.judge_leading_zero(zero));
        let (errors, warnings): (Vec<_>, Vec<_>) = findings.partition(Diagnostic::is_error);
        warnings
            .into_iter()
            .for_each(|warning| self.report(task.node, warning));
        if errors.is_empty() {
            Ok(())
        } else {
            Err(self.fail_with(task.node, errors))
        }
    }

    pub(super) async fn resolve_resource(
        &self,
        task: &Task<'a>,
        declared: &'a Block,
        Prepared {
            block,
            binding,
            kind,
            site,
        }: Prepared<'a>,
        mut deps: Vec<NodeId>,
        visitor: &impl Visitor<'a>,
    ) -> Held<values::Node> {
        let mut body = match &site {
            Some(site) => {
                self.value_of(task, Query::Value(site.clone()), &mut deps)
                    .await?
            }
            None => spelled(&block.body, &["config"], &kind.config).tree,
        };
        let wait_for = match &block.wait_for {
            Some(condition) => Some(Box::pin(self.condition(task, condition, &mut deps)).await?),
            None => None,
        };
        if !declared.depends_on.is_empty() || !task.scope.depends_on.is_empty() {
            Box::pin(self.follow_all(task, declared, &mut deps)).await?;
        }

        let mut faults = Vec::new();
        let config = self.take_config(&mut body, block, &task.scope, &kind, &mut faults);
        // Again, as coercion may have changed a secret's form.
        self.confine(&deps, &config);
        let undecided = body.as_map().into_iter().flat_map(|map| map.iter());
        let undecided = undecided
            .filter(|(key, _)| *key != "replaceOn")
            .find(|(_, value)| value.has_unknown());
        let undecided = undecided
            .map(|(key, _)| key)
            .or((*config.bare() == Value::Unknown).then_some("config"));
        let directives = if undecided.is_none() {
            Reader::new(&body, &mut faults).directives()
        } else {
            Directives::default()
        };
        check_ignored(&directives, &kind, &mut faults);
        self.report_faults(task, &block.body, faults)?;
        if let Some(key) = undecided {
            self.check_known(task, &deps, &Value::Unknown, &format!("its `{key}`"))?;
        }
        drop(body);

        let address = self.address_of(task.node);
        let own = directives
            .moved_from
            .as_ref()
            .and_then(|it| task.scope.earlier_address(it, &block.body, task.key()));
        let earlier = task.scope.earlier_addresses(&address, own);
        self.graph.borrow_mut().add_heir(task.node, &earlier);
        self.graph.borrow_mut()[task.node].deps.clone_from(&deps);
        let driver = self
            .choose_driver(
                task,
                block,
                binding,
                directives.driver.as_deref(),
                &mut deps,
            )
            .await;
        self.set_deps(task.node, block.lookup, deps);
        let driver = driver?;
        self.check_holds(&self.graph.borrow()[task.node].deps)?;

        let instance = Instance {
            node: task.node,
            earlier,
            address,
            lookup: block.lookup,
            driver,
            kind,
            config,
            directives,
            wait_for,
            site,
            scope: task.scope.clone(),
            block,
            name_span: &declared.header.span,
        };
        Box::pin(visitor.visit(self, instance))
            .await
            .map(values::Node::Value)
    }

    /// Checks a `waitFor` with `self` unknown, which also finds what else it reads.
    async fn condition(
        &self,
        task: &Task<'a>,
        node: &'a stack::Node,
        deps: &mut Vec<NodeId>,
    ) -> Held<Site> {
        let site = self.site(
            task,
            node,
            Allows {
                this: true,
                ..Allows::default()
            },
        );
        let value = self
            .value_of(task, Query::Condition(site.clone(), ROOT), deps)
            .await?;
        if *value.bare() == Value::Unknown || super::directives::boolean(&value).is_some() {
            return Ok(site);
        }
        let error = Diagnostic::error(format!("`waitFor` cannot be {value}"))
            .at(task.scope.span(node.range.clone()));
        Err(self.fail(
            task.node,
            error.help("write a condition inside `${}`, such as ${self.ready}"),
        ))
    }

    async fn follow_all(
        &self,
        task: &Task<'a>,
        block: &'a Block,
        deps: &mut Vec<NodeId>,
    ) -> Held<()> {
        let own = block
            .depends_on
            .iter()
            .map(|(target, span)| (task.scope.address.join(target), span));
        for (target, span) in own.chain(task.scope.depends_on.iter().cloned()) {
            deps.extend(self.follow(task.node, &target, span).await?);
        }
        Ok(())
    }

    fn set_deps(&self, id: NodeId, lookup: bool, mut deps: Vec<NodeId>) {
        // By address, since ids depend on which driver call happened to finish first.
        deps.sort_by(|a, b| {
            self.graph.borrow()[*a]
                .address
                .cmp(&self.graph.borrow()[*b].address)
        });
        deps.dedup();
        if lookup {
            self.pass_on(id, deps)
        } else {
            self.graph.borrow_mut()[id].deps = deps
        }
    }

    fn take_config(
        &self,
        body: &mut Value,
        block: &ResourceBlock,
        scope: &Scope<'_>,
        kind: &Kind,
        faults: &mut Vec<Fault>,
    ) -> Value {
        let config = body
            .remove(&FieldPath::key("config").0)
            .filter(|config| *config != Value::Null);
        let mut config = config.unwrap_or_else(Value::empty_map);
        kind.config.coerce(&mut config);
        kind.mark_config(&mut config);
        self.session.secrets.learn(&config);
        let violations = if block.lookup {
            kind.config.check_partial(&config)
        } else {
            kind.config.check(&config)
        };
        faults.extend(
            violations
                .into_iter()
                .map(|violation| schema_fault(scope, &block.body, "config", violation)),
        );
        config
    }

    /// Evaluates the config and `replaceOn` again, now that what they refer to is applied.
    pub(crate) fn substitute(&self, instance: &Instance<'a>) -> Result<(Value, Value), String> {
        let Some(site) = &instance.site else {
            return Ok((
                instance.config.clone(),
                instance.directives.settings.replace_on.clone(),
            ));
        };
        let (mut body, reads) = self
            .value_now(Query::Value(site.clone()))
            .map_err(|errors| super::first_text(&errors))?;
        let mut faults = Vec::new();
        let mut config = self.take_config(
            &mut body,
            instance.block,
            &instance.scope,
            &instance.kind,
            &mut faults,
        );
        crate::compare::copy_secret_marks(&instance.config, &mut config);
        self.confine(&reads, &config);
        let replace_on = body.field("replaceOn").cloned().unwrap_or_default();
        if let Some((_, error)) = faults.first() {
            return Err(error.to_string());
        }
        match config.unknown_paths().first() {
            Some(path) => Err(format!(
                "`{}` is still unknown",
                config.masked_path(&path.0)
            )),
            None if replace_on.has_unknown() => Err("`replaceOn` is still unknown".to_owned()),
            None => Ok((config, replace_on)),
        }
    }
}

/// The body as a template, with bare scalars under the given keys spelled as written where the
/// schema wants text.
pub(super) fn spelled(body: &stack::Node, keys: &[&str], schema: &Schema) -> values::Template {
    let mut template = body.to_template();
    for key in keys {
        if let (Some(node), Some(tree)) = (
            body.get(key),
            template.tree.get_mut(&FieldPath::key(*key).0),
        ) {
            schema.keep_spelling(node, tree);
        }
    }
    template
}

pub(super) fn schema_fault(
    scope: &Scope<'_>,
    body: &stack::Node,
    key: &str,
    violation: Violation,
) -> Fault {
    let path = under(key, &violation.path);
    let range = if violation.at_key {
        body.locate_key(&path)
    } else {
        body.locate(&path, None)
    };
    (
        path,
        Diagnostic {
            help: violation.help,
            ..Diagnostic::error(violation.message).at(scope.span(range))
        },
    )
}

fn under(key: &str, path: &FieldPath) -> FieldPath {
    FieldPath(
        [Segment::Key(key.to_owned())]
            .into_iter()
            .chain(path.0.iter().cloned())
            .collect(),
    )
}

/// A misspelt path would silently ignore nothing.
fn check_ignored(directives: &Directives, kind: &Kind, faults: &mut Vec<Fault>) {
    let fields = || kind.config.fields().iter().map(|(name, _)| name.as_str());
    for (index, path) in (0..).zip(&directives.settings.ignore_changes) {
        let Some(Segment::Key(first)) = path.0.first() else {
            continue;
        };
        let probe = Value::Map([(first.as_str(), Value::Unknown)].into_iter().collect());
        if kind
            .config
            .check_partial(&probe)
            .iter()
            .any(|violation| violation.at_key)
        {
            let error = Diagnostic::error(format!(
                "`ignoreChanges` names `{first}`, which is not a config field"
            ));
            faults.push((
                FieldPath::key("ignoreChanges").join(Segment::Index(index)),
                error.suggest(first, fields()),
            ));
        }
    }
}
