//! What every kind of block goes through: `forEach`, `when`, evaluation and `dependsOn`.

use std::rc::Rc;

use caisson_model::state::Settings;
use caisson_model::values::{self, Answer, Each, Expansion, NodeId, Query, Site};
use caisson_model::{Address, Diagnostic, Span, Value, limits};

use super::directives::{self, Fault, Reader};
use super::evaluation::Allows;
use super::walk::Until;
use super::{Held, Hold, HoldKind, Resolver, Role, Scope, Visitor, graver};
use crate::compare::listed;
use crate::schema::Schema;
use crate::stack::{self, Block, BlockKind, DriverBlock, Header, LeadingZero};

pub(super) struct Task<'a> {
    pub node: NodeId,
    pub scope: Rc<Scope<'a>>,
    pub item: Item<'a>,
    /// For one instance of a `forEach`: which, and what its key came from.
    pub each: Option<(Each, Rc<[NodeId]>)>,
}

#[derive(Clone, Copy)]
pub(super) enum Item<'a> {
    Block(&'a Block),
    Driver(usize, &'a DriverBlock),
}

impl<'a> Item<'a> {
    pub(super) fn header(self) -> &'a Header {
        match self {
            Self::Block(block) => &block.header,
            Self::Driver(_, driver) => &driver.header,
        }
    }
}

impl Task<'_> {
    pub(super) fn key(&self) -> Option<&str> {
        self.each.as_ref().map(|(each, _)| &*each.key)
    }

    pub(super) fn each(&self) -> Option<Each> {
        self.each.as_ref().map(|(each, _)| each.clone())
    }
}

impl<'a> Resolver<'a> {
    pub(super) async fn resolve_task(&self, task: Task<'a>, visitor: &impl Visitor<'a>) {
        match self.resolve_block(&task, visitor).await {
            Ok(value) => self.settle(task.node, value, None),
            Err(hold) => {
                self.note_unevaluated_move(&task);
                if let Item::Block(Block {
                    kind: BlockKind::Resource(resource),
                    ..
                }) = task.item
                {
                    visitor.pass_over(
                        self.address_of(task.node),
                        written_guards(&task, &resource.body),
                    );
                }
                self.settle(task.node, values::Node::Value(Value::Unknown), Some(hold));
            }
        }
    }

    /// A held block may not have got as far as its `movedFrom`. Of `old["${each.key}"]`, `old` is
    /// still known.
    fn note_unevaluated_move(&self, task: &Task<'a>) {
        let body = match task.item {
            Item::Block(Block {
                kind: BlockKind::Resource(resource),
                ..
            }) => &resource.body,
            Item::Block(Block {
                kind: BlockKind::Stack(nested),
                ..
            }) => &nested.body,
            _ => return,
        };
        let known = body
            .get("movedFrom")
            .and_then(stack::Node::text)
            .and_then(|text| match text.split_once("${") {
                Some((start, _)) => start.rsplit_once(['[', '/']).map(|(outer, _)| outer),
                None => Some(text),
            });
        let own = known.and_then(|known| task.scope.earlier_address(known, body, task.key()));
        let earlier = task
            .scope
            .earlier_addresses(&self.address_of(task.node), own);
        self.graph.borrow_mut().add_heir(task.node, &earlier);
    }

    async fn resolve_block(
        &self,
        task: &Task<'a>,
        visitor: &impl Visitor<'a>,
    ) -> Held<values::Node> {
        let header = task.item.header();
        // Before `forEach` and `when`, so that a block with no instances is checked too.
        let prepared = match task.item {
            Item::Block(Block {
                kind: BlockKind::Resource(resource),
                ..
            }) => Some(self.prepare(task, resource)?),
            _ => None,
        };
        if let Item::Driver(at, driver) = task.item {
            self.check_driver_numbers(task, at, driver)?;
        }
        let mut reads = task.scope.reads.clone();
        match (&task.each, &header.for_each) {
            (Some((_, key_reads)), _) => reads.extend_from_slice(key_reads),
            (None, Some(for_each)) => return Box::pin(self.expand(task, for_each)).await,
            (None, None) => {}
        }
        if let Some(when) = &header.when
            && !Box::pin(self.is_present(task, when, &mut reads)).await?
        {
            self.pass_on(task.node, reads);
            self.graph.borrow_mut()[task.node].role = Role::Absent;
            return Ok(values::Node::Value(Value::Null));
        }
        match (task.item, prepared) {
            (Item::Driver(at, driver), _) => {
                Box::pin(self.refuse_encrypted(task, &driver.body)).await?;
                Box::pin(self.resolve_driver(task, at, driver, reads, visitor)).await
            }
            (Item::Block(block), Some(prepared)) => {
                self.resolve_resource(task, block, prepared, reads, visitor)
                    .await
            }
            (
                Item::Block(
                    block @ Block {
                        kind: BlockKind::Stack(nested),
                        ..
                    },
                ),
                _,
            ) => Box::pin(self.resolve_stack(task, (block, nested), reads)).await,
            (Item::Block(_), None) => {
                Err(self.hold(task.node, HoldKind::Broken, "its block has a mistake"))
            }
        }
    }

    /// Evaluation refuses what is encrypted with SOPS, but a body with no expression is not
    /// otherwise evaluated.
    async fn refuse_encrypted(&self, task: &Task<'a>, body: &'a stack::Node) -> Held<()> {
        if body.may_hold_encrypted() && !body.has_expression() {
            self.ask_or_report(task, Query::Value(self.site(task, body, Allows::default())))
                .await?;
        }
        Ok(())
    }

    fn check_driver_numbers(&self, task: &Task<'a>, at: usize, driver: &DriverBlock) -> Held<()> {
        if task.each.is_some() || LeadingZero::find_in(&driver.body).is_empty() {
            return Ok(());
        }
        // A driver that has no code or no usable schema is reported when it is resolved.
        let Ok(code) = &self.codes[at] else {
            return Ok(());
        };
        let Ok(schema) = Schema::compile(&code.loaded.description.config_schema) else {
            return Ok(());
        };
        let config = self.check_leading_zeros(task, driver.body.get("config"), &schema);
        config.and(self.check_leading_zeros(task, driver.body.get("readConfig"), &schema))
    }

    async fn expand(&self, task: &Task<'a>, for_each: &'a stack::Node) -> Held<values::Node> {
        let header = task.item.header();
        let template = |node: &'a stack::Node, each| {
            let mut evaluation = self.evaluation.borrow_mut();
            let (id, new) =
                evaluation.register(&task.scope.stack.file, node, 0, || node.to_template());
            if new {
                evaluation.check(
                    task.scope.id,
                    id,
                    Allows {
                        each,
                        ..Allows::default()
                    },
                );
            }
            id
        };
        let expansion = Expansion {
            for_each: template(for_each, false),
            key: header.key.as_ref().map(|key| template(key, true)),
        };

        let Answer::Keys { keys, reads } = self
            .ask_or_report(task, Query::Keys(task.scope.id, expansion))
            .await?
        else {
            return Err(self.fail(task.node, Diagnostic::error(crate::machine::MISMATCH)));
        };
        self.graph.borrow_mut()[task.node].deps.clone_from(&reads);
        self.check_holds(&reads)?;
        let keys =
            keys.ok_or_else(|| self.defer(task.node, "the keys of its `forEach`", &reads))?;
        self.check_room(
            task.node,
            keys.len(),
            task.scope.span(for_each.range.clone()),
        )?;

        let mut graph = self.graph.borrow_mut();
        let (address, role) = (graph[task.node].address.clone(), graph[task.node].role);
        if role != Role::Driver {
            graph[task.node].role = Role::Collection;
        }
        let ids = graph.add_children(
            task.node,
            keys.iter()
                .map(|key| (address.keyed(key), role, Some(&header.span))),
        );
        let reads: Rc<[NodeId]> = reads.into();
        let instances: Vec<_> = keys.into_iter().zip(ids.map(NodeId)).collect();
        self.walk
            .borrow_mut()
            .queue
            .extend(instances.iter().map(|(key, node)| Task {
                node: *node,
                scope: task.scope.clone(),
                item: task.item,
                each: Some((
                    Each {
                        expansion,
                        key: key.as_str().into(),
                    },
                    reads.clone(),
                )),
            }));
        Ok(values::Node::Collection(instances))
    }

    /// Passing the limit ends the walk, or the refusal would wait for all that fits to be
    /// evaluated.
    pub(super) fn check_room(&self, id: NodeId, more: usize, span: Span) -> Held<()> {
        if self.graph.borrow().len().saturating_add(more) <= limits::INSTANCES {
            return Ok(());
        }
        let error = Diagnostic::error(format!(
            "the stack would pass the limit of {} instances",
            limits::INSTANCES
        ));
        let error = error.at(span).help("split the stack");
        let hold = self.hold(id, HoldKind::Broken, error.to_string());
        self.walk.borrow_mut().refusal.get_or_insert(error);
        Err(hold)
    }

    async fn is_present(
        &self,
        task: &Task<'a>,
        when: &'a stack::Node,
        reads: &mut Vec<NodeId>,
    ) -> Held<bool> {
        let value = self.evaluate(task, when, reads).await?;
        self.check_known(task, reads, &value, "its `when`")?;
        let error = match directives::boolean(&value) {
            Some(present) if !value.has_secret() => return Ok(present),
            Some(_) => {
                Diagnostic::error("`when` depends on a secret, which the plan would give away")
                    .help("wrap the condition in nonsensitive() if it may be known")
            }
            None => Diagnostic::error(format!("`when` cannot be {value}"))
                .help("write `true`, `false` or a condition"),
        };
        Err(self.fail(task.node, error.at(task.scope.span(when.range.clone()))))
    }

    pub(super) fn site(&self, task: &Task<'a>, node: &'a stack::Node, allows: Allows) -> Site {
        self.shaped_site(task, node, allows, 0, || node.to_template())
    }

    pub(super) fn shaped_site(
        &self,
        task: &Task<'a>,
        node: &'a stack::Node,
        allows: Allows,
        shaped_by: usize,
        make: impl FnOnce() -> values::Template,
    ) -> Site {
        let mut evaluation = self.evaluation.borrow_mut();
        let (template, new) = evaluation.register(&task.scope.stack.file, node, shaped_by, make);
        if new {
            evaluation.check(
                task.scope.id,
                template,
                Allows {
                    each: task.item.header().for_each.is_some(),
                    ..allows
                },
            );
        }
        Site {
            scope: task.scope.id,
            template,
            each: task.each(),
        }
    }

    /// The node's value; what it read is added to `reads`.
    pub(super) async fn evaluate(
        &self,
        task: &Task<'a>,
        node: &'a stack::Node,
        reads: &mut Vec<NodeId>,
    ) -> Held<Value> {
        if !node.has_expression() {
            return Ok(node.to_template().tree);
        }
        self.value_of(
            task,
            Query::Value(self.site(task, node, Allows::default())),
            reads,
        )
        .await
    }

    pub(super) async fn value_of(
        &self,
        task: &Task<'a>,
        query: Query,
        reads: &mut Vec<NodeId>,
    ) -> Held<Value> {
        match self.ask_or_report(task, query).await? {
            Answer::Value { value, reads: more } => {
                self.confine(&more, &value);
                reads.extend(more.into_iter().filter(|read| *read != super::ROOT));
                Ok(value)
            }
            _ => Err(self.fail(task.node, Diagnostic::error(crate::machine::MISMATCH))),
        }
    }

    async fn ask_or_report(&self, task: &Task<'a>, query: Query) -> Held<Answer> {
        match self.ask(task.node, query).await? {
            Answer::Failed(problems) => Err(self.fail_with(
                task.node,
                problems
                    .into_iter()
                    .map(|problem| self.diagnostic(problem))
                    .collect(),
            )),
            answer => Ok(answer),
        }
    }

    pub(super) fn report_faults(
        &self,
        task: &Task<'a>,
        body: &stack::Node,
        faults: Vec<Fault>,
    ) -> Held<()> {
        if faults.is_empty() {
            return Ok(());
        }
        let place = |(path, error): Fault| match error.span {
            Some(_) => error,
            None => error.at(task.scope.span(body.locate(&path, None))),
        };
        Err(self.fail_with(task.node, faults.into_iter().map(place).collect()))
    }

    /// For a value that the plan cannot do without.
    pub(super) fn check_known(
        &self,
        task: &Task<'a>,
        reads: &[NodeId],
        value: &Value,
        what: &str,
    ) -> Held<()> {
        self.graph.borrow_mut()[task.node].deps = reads.to_vec();
        self.check_holds(reads)?;
        if value.has_unknown() {
            Err(self.defer(task.node, what, reads))
        } else {
            Ok(())
        }
    }

    /// What depends on a held node is held too.
    pub(super) fn check_holds(&self, deps: &[NodeId]) -> Held<()> {
        let graph = self.graph.borrow();
        let holds = deps.iter().map(|dep| graph[*dep].hold_within.clone());
        let Some(hold) = holds.fold(None, graver) else {
            return Ok(());
        };
        let state = match hold.kind {
            HoldKind::Deferred => "is deferred",
            HoldKind::Failed => "failed",
            HoldKind::Broken => "could not be planned",
        };
        let reason = format!("it depends on `{}`, which {state}", hold.origin);
        Err(Rc::new(Hold {
            kind: hold.kind,
            reason,
            origin: hold.origin.clone(),
        }))
    }

    pub(super) fn defer(&self, id: NodeId, what: &str, reads: &[NodeId]) -> Rc<Hold> {
        let graph = self.graph.borrow();
        let pending = reads
            .iter()
            .map(|read| &graph[*read])
            .filter(|read| read.fields().is_some_and(Value::has_unknown));
        let mut causes: Vec<_> = pending.map(|read| &read.address).collect();
        causes.sort();
        causes.dedup();
        let verb = if causes.len() == 1 { "is" } else { "are" };
        self.hold(
            id,
            HoldKind::Deferred,
            format!(
                "{what} will be known once {} {verb} applied",
                listed(causes)
            ),
        )
    }

    /// Waits for all that a `dependsOn` entry names. Nothing means that it is absent.
    pub(super) async fn follow(
        &self,
        task: NodeId,
        target: &Address,
        span: &Span,
    ) -> Held<Option<NodeId>> {
        let mut found = super::ROOT;
        for step in target.lineage() {
            let next = self.graph.borrow().find(&step);
            let Some(next) = next else {
                let graph = self.graph.borrow();
                if graph[found].role == Role::Absent {
                    return Ok(None);
                } else if graph[found].hold.is_some() {
                    return Ok(Some(found));
                }
                let siblings = graph[found]
                    .children
                    .clone()
                    .map(|child| graph[NodeId(child)].address.as_str());
                let error =
                    Diagnostic::error(format!("`dependsOn` names `{step}`, which does not exist"));
                let error = error.at(span.clone()).suggest(step.as_str(), siblings);
                drop(graph);
                return Err(self.fail(task, error));
            };
            self.wait(task, next, Until::Resolved).await?;
            found = next;
        }
        self.wait(task, found, Until::Finished).await?;
        Ok(Some(found))
    }

    /// Sets the dependencies of a node that leaves no record.
    pub(super) fn pass_on(&self, id: NodeId, deps: Vec<NodeId>) {
        let mut graph = self.graph.borrow_mut();
        graph[id].passes_on = graph.recorded(&deps);
        graph[id].deps = deps;
    }
}

/// What a block says of `protected` and `deletionPolicy` without any expression.
fn written_guards(task: &Task<'_>, body: &stack::Node) -> Result<Settings, Vec<Diagnostic>> {
    let literal = |key| {
        Some((
            key,
            body.get(key)
                .filter(|node| !node.has_expression())?
                .to_template()
                .tree,
        ))
    };
    let keys = Value::Map(
        ["protected", "deletionPolicy"]
            .into_iter()
            .filter_map(literal)
            .collect(),
    );
    let mut faults = Vec::new();
    let settings = Reader::new(&keys, &mut faults).directives().settings;
    let place = |(path, error): Fault| error.at(task.scope.span(body.locate(&path, None)));
    if faults.is_empty() {
        Ok(settings)
    } else {
        Err(faults.into_iter().map(place).collect())
    }
}
