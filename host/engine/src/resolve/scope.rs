//! One instance of a stack: its names, its values and the drivers it sees.

use std::collections::BTreeMap;
use std::rc::Rc;

use caisson_model::values::{
    self, Definition, Layer, NodeId, ObjectReference, Place, Query, ScopeId, Site, TemplateId,
    Variable,
};
use caisson_model::{Address, Diagnostic, FieldPath, Segment, Span, Value};

use super::directives::{self, Reader};
use super::evaluation::Allows;
use super::{Held, HoldKind, Item, ROOT, Resolver, Role, Task};
use crate::stack::{self, Block, BlockKind, LayerBlock, ReferenceBlock, Stack, StackBlock};

pub(crate) const ROOT_SCOPE: ScopeId = ScopeId(0);

pub(crate) struct Scope<'a> {
    pub(super) id: ScopeId,
    pub node: NodeId,
    pub address: Address,
    pub stack: &'a Stack,
    pub(super) drivers: BTreeMap<String, Binding>,
    /// What everything inside must follow: the nodes that decided this instance's existence, and
    /// `dependsOn`.
    pub(super) reads: Vec<NodeId>,
    pub(super) depends_on: Vec<(Address, &'a Span)>,
    /// The present and the earlier address of this stack and of those around it, innermost first.
    pub(super) moves: Vec<(Address, Address)>,
}

/// A driver block, and perhaps one of its instances.
#[derive(Clone)]
pub(super) struct Binding {
    pub block: usize,
    pub key: Option<String>,
}

impl Scope<'_> {
    pub(super) fn span(&self, range: std::ops::Range<u32>) -> Span {
        Span {
            file: self.stack.file.clone(),
            range,
        }
    }

    /// The address that a `movedFrom` means. A literal one without a key moves a whole collection.
    pub(super) fn earlier_address(
        &self,
        written: &str,
        body: &stack::Node,
        key: Option<&str>,
    ) -> Option<Address> {
        let address = match written.strip_prefix('/') {
            Some(absolute) => absolute.parse().ok()?,
            None => self.address.join(&written.parse().ok()?),
        };
        let literal = body
            .get("movedFrom")
            .is_some_and(|node| !node.has_expression());
        Some(match key {
            Some(key) if literal && !written.ends_with(']') => address.keyed(key),
            _ => address,
        })
    }

    /// Everywhere that a node may have been: by its own `movedFrom`, and by those of the stacks
    /// around it.
    pub(super) fn earlier_addresses(
        &self,
        address: &Address,
        own: Option<Address>,
    ) -> Vec<Address> {
        let mut earlier: Vec<_> = own.into_iter().collect();
        for (now, before) in &self.moves {
            let moved: Vec<_> = earlier
                .iter()
                .chain([address])
                .filter_map(|each| each.moved(now, before))
                .collect();
            earlier.extend(moved);
        }
        earlier
    }
}

impl<'a> Resolver<'a> {
    pub(super) fn open_root(&self, stack: &'a Stack) {
        let binding = |(block, driver): (usize, &stack::DriverBlock)| {
            (driver.header.name.clone(), Binding { block, key: None })
        };
        let scope = Scope {
            id: ROOT_SCOPE,
            node: ROOT,
            address: Address::root(),
            stack,
            drivers: stack.drivers.iter().enumerate().map(binding).collect(),
            reads: Vec::new(),
            depends_on: Vec::new(),
            moves: Vec::new(),
        };
        self.open(scope, None);
    }

    /// Expands one instance of a nested stack.
    pub(super) async fn resolve_stack(
        &self,
        task: &Task<'a>,
        (block, nested): (&'a Block, &'a StackBlock),
        mut reads: Vec<NodeId>,
    ) -> Held<values::Node> {
        let outer = &task.scope;
        let stack = match &nested.stack {
            Ok(index) => &self.session.project.tree.stacks[*index],
            Err(error) => return Err(self.hold(task.node, HoldKind::Broken, error.to_string())),
        };
        self.check_room(task.node, stack.least_instances, block.header.span.clone())?;
        let body = self.evaluate(task, &nested.body, &mut reads).await?;
        self.check_known(task, &reads, &body, "its `drivers` or `movedFrom`")?;
        let mut faults = Vec::new();
        let moved_from = Reader::new(&body, &mut faults).moved_from();
        let drivers = self.rebind(outer, &body, &mut faults);
        self.report_faults(task, &nested.body, faults)?;

        let address = self.address_of(task.node);
        let earlier =
            moved_from.and_then(|from| outer.earlier_address(&from, &nested.body, task.key()));
        let own_order = block
            .depends_on
            .iter()
            .map(|(target, span)| (outer.address.join(target), span));
        let scope = Scope {
            id: ScopeId(self.scopes.borrow().len() as u32),
            node: task.node,
            moves: earlier
                .map(|from| (address.clone(), from))
                .into_iter()
                .chain(outer.moves.iter().cloned())
                .collect(),
            address,
            stack,
            drivers,
            reads,
            depends_on: outer.depends_on.iter().cloned().chain(own_order).collect(),
        };
        let inputs = nested
            .values
            .as_ref()
            .map(|values| self.site(task, values, Allows::default()));
        Ok(values::Node::Stack(self.open(scope, inputs)))
    }

    fn rebind(
        &self,
        outer: &Scope<'a>,
        body: &Value,
        faults: &mut Vec<directives::Fault>,
    ) -> BTreeMap<String, Binding> {
        let mut drivers = outer.drivers.clone();
        let wanted = "a map from the nested stack's driver names to this stack's drivers";
        let written =
            Reader::new(body, faults).read("drivers", wanted, |value| value.as_map().cloned());
        for (name, value) in written.unwrap_or_default() {
            match self.binding(outer, &name, &directives::text(&value).unwrap_or_default()) {
                Ok(binding) => drop(drivers.insert(name, binding)),
                Err(error) => {
                    faults.push((FieldPath::key("drivers").join(Segment::Key(name)), error))
                }
            }
        }
        drivers
    }

    /// Reads `eu` or `clusters["eu"]` as a driver of the scope, or else as a key of the driver
    /// called `name`.
    pub(super) fn binding(
        &self,
        scope: &Scope<'a>,
        name: &str,
        written: &str,
    ) -> Result<Binding, Diagnostic> {
        let (driver, key) = match written
            .strip_suffix(']')
            .and_then(|rest| rest.split_once('['))
        {
            Some((driver, quoted)) => (driver, serde_json::from_str::<String>(quoted).ok()),
            None => (written, None),
        };
        if let Some(bound) = scope.drivers.get(driver) {
            return Ok(Binding {
                block: bound.block,
                key: key.or(bound.key.clone()),
            });
        }
        match scope.drivers.get(name) {
            Some(bound) if self.root().drivers[bound.block].header.for_each.is_some() => {
                Ok(Binding {
                    block: bound.block,
                    key: Some(written.to_owned()),
                })
            }
            _ => Err(unknown_driver(scope, driver)),
        }
    }

    /// Tells the evaluator of the scope, and queues a task for each of its blocks.
    fn open(&self, scope: Scope<'a>, inputs: Option<Site>) -> ScopeId {
        let scope = Rc::new(scope);
        let (id, stack) = (scope.id, scope.stack);
        self.scopes.borrow_mut().push(scope.clone());

        let drivers = stack
            .drivers
            .iter()
            .enumerate()
            .map(|(at, driver)| Item::Driver(at, driver));
        let items: Vec<_> = drivers
            .chain(stack.blocks.iter().map(Item::Block))
            .collect();
        let child = |item: &Item<'a>| {
            (
                scope.address.child(&item.header().name),
                item.role(),
                Some(&item.header().span),
            )
        };
        let ids = self
            .graph
            .borrow_mut()
            .add_children(scope.node, items.iter().map(child))
            .map(NodeId);
        let tasks = ids.clone().zip(&items).map(|(node, item)| Task {
            node,
            scope: scope.clone(),
            item: *item,
            each: None,
        });
        self.walk.borrow_mut().queue.extend(tasks);

        let named = ids.zip(items).skip(stack.drivers.len());
        let names = named
            .map(|(node, item)| (item.header().name.clone(), node))
            .collect();
        let definition = self.describe(&scope, names, inputs);
        let mut evaluation = self.evaluation.borrow_mut();
        evaluation
            .definitions
            .push(Definition::Scope(id, Box::new(definition)));
        evaluation.checks.push((id, Query::CheckScope(id)));
        id
    }

    pub(super) fn describe(
        &self,
        scope: &Scope<'a>,
        names: Vec<(String, NodeId)>,
        inputs: Option<Site>,
    ) -> values::Scope {
        let stack = scope.stack;
        let template = |node: &'a stack::Node| -> TemplateId {
            self.evaluation
                .borrow_mut()
                .register(&stack.file, node, 0, || node.to_template())
                .0
        };
        let layer_files = stack.layers.iter().filter_map(|layer| match layer {
            LayerBlock::File { file, .. } => Some(file),
            _ => None,
        });
        let files = stack.sources.iter().chain(layer_files).chain([&stack.file]);
        self.evaluation
            .borrow_mut()
            .files
            .extend(files.map(|file| (file.name.as_str(), file)));

        let layer = |layer: &'a LayerBlock| match layer {
            LayerBlock::File {
                file,
                placement,
                span,
            } => Layer::File {
                file: file.clone(),
                placement: placement.clone(),
                origin: span
                    .as_ref()
                    .map_or_else(|| Place::Argument(format!("-f {}", file.name)), place),
            },
            LayerBlock::Object {
                reference,
                values_key,
                placement,
            } => Layer::Object {
                reference: object_reference(reference),
                values_key: values_key.clone(),
                placement: placement.clone(),
            },
            LayerBlock::Inline(node) => Layer::Template(Site {
                scope: scope.id,
                template: template(node),
                each: None,
            }),
            LayerBlock::Set(assignment) => Layer::Set(assignment.clone()),
        };
        let variable = |block: &stack::VariableBlock| {
            if block.secret {
                self.session.secrets.learn(&Value::Secret(Box::new(
                    block.value.as_deref().unwrap_or_default().into(),
                )));
            }
            Variable {
                name: block.name.clone(),
                value: block.value.clone(),
                secret: block.secret,
            }
        };
        values::Scope {
            environment: self.session.project.overrides.environment.clone(),
            names,
            layers: stack
                .layers
                .iter()
                .map(layer)
                .chain(inputs.map(Layer::Template))
                .collect(),
            sources: stack.sources.clone(),
            substitute: stack.substitute.as_ref().map(template),
            substitute_from: stack.substitute_from.iter().map(object_reference).collect(),
            variables: stack.variables.iter().map(variable).collect(),
            locals: stack.locals.as_ref().map(template),
            outputs: stack.outputs.as_ref().map(template),
            allow_nonsensitive: self.session.settings.allow_nonsensitive,
        }
    }
}

impl Item<'_> {
    fn role(&self) -> Role {
        match self {
            Item::Driver(..) => Role::Driver,
            Item::Block(Block {
                kind: BlockKind::Stack(_),
                ..
            }) => Role::Stack,
            Item::Block(Block {
                kind: BlockKind::Resource(resource),
                ..
            }) if resource.lookup => Role::Lookup,
            Item::Block(_) => Role::Resource,
        }
    }
}

pub(super) fn unknown_driver(scope: &Scope<'_>, name: &str) -> Diagnostic {
    let error = Diagnostic::error(format!("no driver is called `{name}`"));
    match caisson_model::nearest(name, scope.drivers.keys().map(String::as_str)) {
        Some(near) => error.help(format!("did you mean `{near}`?")),
        None => error.help(format!(
            "add `{name}: {{}}` under `drivers` in the root stack"
        )),
    }
}

fn place(span: &Span) -> Place {
    Place::File {
        name: span.file.name.clone(),
        range: span.range.clone(),
        secret: false,
    }
}

fn object_reference(block: &ReferenceBlock) -> ObjectReference {
    ObjectReference {
        kind: block.kind.clone(),
        name: block.name.clone(),
        namespace: block.namespace.clone(),
        optional: block.optional,
        origin: place(&block.span),
    }
}
