//! Adds a generated stack's resources to the graph, each with a task and with what it follows.
//!
//! The order of an apply is this, and that of a destroy is its reverse:
//!
//! 1. the release;
//! 2. namespaces, and the definitions from `crds/`;
//! 3. the hooks that run before, and the record of those that run after a delete;
//! 4. all other objects;
//! 5. the waits for those to be ready;
//! 6. the hooks that run after, and the record of those that run before a delete.

use std::rc::Rc;

use caisson_model::values::{NodeId, ScopeId};
use caisson_model::{Address, Map, Span, Value};

use super::Generation;
use super::hooks::{HookResource, Moment};
use super::kinds::NAMESPACE;
use super::objects::PlacedObject;
use super::order::dependencies_among;
use crate::drivers::client::Client;
use crate::resolve::directives::{Directives, KeyReader};
use crate::resolve::graph::Role;
use crate::resolve::scope::Scope;
use crate::resolve::task::Task;
use crate::resolve::unresolved::ResolveResult;
use crate::resolve::walk::Walk;

/// These name the blocks inside the stack. The first three are the names of their types too.
pub(super) const RELEASE: &str = "release";
pub(super) const OBJECTS: &str = "object";
pub(super) const HOOKS: &str = "hooks";
const WATCHERS: &str = "ready";

pub(super) struct Contents {
    pub objects: Vec<PlacedObject>,
    /// The config of the release, if the chart needs one.
    pub release: Option<Value>,
    pub hooks: Vec<HookResource>,
}

/// What the task of a node inside the stack has to do.
pub(in crate::resolve) enum GeneratedNode {
    Collection(Vec<(String, NodeId)>),
    Resource(Box<GeneratedResource>),
    /// This is for a part that the stack does not have.
    Absent,
}

pub(in crate::resolve) struct GeneratedResource {
    pub(super) client: Client,
    pub(super) config: Value,
    pub(super) directives: Directives,
    /// The nodes of the same stack that it follows.
    pub(super) siblings: Vec<NodeId>,
    pub(super) is_awaited: bool,
    /// This is set for a watcher, which is a lookup that waits for that object.
    pub(super) watches: Option<NodeId>,
}

/// The nodes of the stack, which all exist before any of them has a task.
struct Nodes {
    release: NodeId,
    object_collection: NodeId,
    watcher_collection: NodeId,
    hook_collection: NodeId,
    objects: Vec<NodeId>,
    /// The position of each object that is waited for, and the node of its watcher.
    watchers: Vec<(usize, NodeId)>,
    hooks: Vec<(Moment, NodeId)>,
}

impl Generation<'_, '_> {
    /// Returns the scope whose outputs the parent sees.
    pub(super) fn add_nodes(self, contents: Contents) -> ResolveResult<ScopeId> {
        let (walk, task) = (self.walk, self.task);
        let span = &task.block.header().span;
        walk.require_room(task.node, 2 * contents.objects.len(), span.clone())?;
        let clients = [
            self.client(RELEASE)?,
            self.client(OBJECTS)?,
            self.client(HOOKS)?,
        ];

        let nodes = self.add_to_graph(&contents, span);
        let work = self.work_of(&nodes, contents, &clients);
        let outputs_scope = walk.evaluator.add_scope(task.node, self.scope.stack_index);
        let names = vec![(OBJECTS.to_owned(), nodes.object_collection)];
        walk.evaluator
            .define_scope(outputs_scope, self.stack(), names, None);
        add_tasks(walk, task, Rc::new(self.scope), nodes.release, work);
        Ok(outputs_scope)
    }

    fn add_to_graph(&self, contents: &Contents, span: &Span) -> Nodes {
        let (stack, address) = (self.task.node, &self.scope.address);
        let mut graph = self.walk.graph_mut();
        let release_role = if contents.release.is_some() {
            Role::Resource
        } else {
            Role::Absent
        };
        let mut add_block = |name, role| graph.add_child(stack, address.child(name), role, span);
        let mut nodes = Nodes {
            release: add_block(RELEASE, release_role),
            object_collection: add_block(OBJECTS, Role::Collection),
            watcher_collection: add_block(WATCHERS, Role::Collection),
            hook_collection: add_block(HOOKS, Role::Collection),
            objects: Vec::new(),
            watchers: Vec::new(),
            hooks: Vec::new(),
        };
        let mut add_instance = |collection: NodeId, key: &str, role, span: &Span| {
            let address: Address = graph[collection].address.keyed(key);
            graph.add_child(collection, address, role, span)
        };
        for object in &contents.objects {
            let (key, span) = (object.key.to_string(), object.span.as_ref().unwrap_or(span));
            nodes.objects.push(add_instance(
                nodes.object_collection,
                &key,
                Role::Resource,
                span,
            ));
        }
        for (position, object) in contents.objects.iter().enumerate() {
            if self.settings.waits && object.key.kind.can_be_unready() {
                let node = add_instance(
                    nodes.watcher_collection,
                    &object.key.to_string(),
                    Role::Lookup,
                    span,
                );
                nodes.watchers.push((position, node));
            }
        }
        for hook in &contents.hooks {
            let node = add_instance(
                nodes.hook_collection,
                hook.moment.key(),
                Role::Resource,
                span,
            );
            nodes.hooks.push((hook.moment, node));
        }
        nodes
    }

    /// Returns the work of each node, in the order in which the nodes were added.
    fn work_of(
        &self,
        nodes: &Nodes,
        contents: Contents,
        clients: &[Client; 3],
    ) -> Vec<GeneratedNode> {
        let [release_client, object_client, hook_client] = clients;
        let Contents {
            objects,
            release,
            hooks,
        } = contents;
        let release_node = release.as_ref().map(|_| nodes.release);
        let mut earliest = Vec::from_iter(release_node);
        for (object, node) in objects.iter().zip(&nodes.objects) {
            if precedes_hooks(object) {
                earliest.push(*node);
            }
        }

        let mut work = vec![
            match release {
                Some(config) => {
                    GeneratedNode::Resource(self.resource(release_client, config, Map::new()))
                }
                None => GeneratedNode::Absent,
            },
            GeneratedNode::Collection(nodes.referable(&objects)),
            GeneratedNode::Collection(Vec::new()),
            GeneratedNode::Collection(Vec::new()),
        ];
        let mut watchers = Vec::new();
        for (position, _) in &nodes.watchers {
            let mut watcher = self.resource(
                object_client,
                Value::empty_map(),
                objects[*position].resource_keys.clone(),
            );
            watcher.watches = Some(nodes.objects[*position]);
            watcher.siblings.push(nodes.objects[*position]);
            watcher.is_awaited = true;
            let timeout_ms = &mut watcher.directives.settings.timeout_ms;
            timeout_ms.get_or_insert(self.settings.timeout_ms);
            watchers.push(GeneratedNode::Resource(watcher));
        }
        work.extend(self.work_of_objects(nodes, objects, object_client, release_node));
        work.append(&mut watchers);
        for HookResource {
            moment,
            config,
            timeout_ms,
        } in hooks
        {
            let mut hook = self.resource(hook_client, config, Map::new());
            hook.siblings = match moment {
                Moment::Before | Moment::PostDelete => earliest.clone(),
                Moment::After => vec![nodes.object_collection, nodes.watcher_collection],
                Moment::PreDelete => vec![nodes.object_collection],
            };
            hook.siblings.extend(release_node);
            if moment == Moment::After {
                hook.siblings.extend(nodes.hooks_at(&[Moment::Before]));
            }
            hook.directives.settings.timeout_ms = timeout_ms;
            work.push(GeneratedNode::Resource(hook));
        }
        work
    }

    fn work_of_objects(
        &self,
        nodes: &Nodes,
        objects: Vec<PlacedObject>,
        client: &Client,
        release: Option<NodeId>,
    ) -> Vec<GeneratedNode> {
        let mut work = Vec::new();
        let dependencies = dependencies_among(&objects);
        let precedes: Vec<_> = objects.iter().map(precedes_hooks).collect();
        for (position, (object, earlier)) in objects.into_iter().zip(dependencies).enumerate() {
            let mut resource = self.resource(client, object.manifest, object.resource_keys);
            resource.is_awaited = self.settings.waits && object.key.kind.can_be_unready();
            resource.siblings.extend(release);
            for other in earlier {
                // Anything may be in `crds/`, and must then not wait for what the hooks precede.
                if precedes[other] || !precedes[position] {
                    resource.siblings.push(nodes.objects[other]);
                }
            }
            if !precedes[position] {
                resource
                    .siblings
                    .extend(nodes.hooks_at(&[Moment::Before, Moment::PostDelete]));
            }
            work.push(GeneratedNode::Resource(resource));
        }
        work
    }

    fn resource(&self, client: &Client, config: Value, keys: Map) -> Box<GeneratedResource> {
        // Each patch's keys have been checked where they are written.
        let (keys, mut repeated_mistakes) = (Value::Map(keys), Vec::new());
        let mut reader =
            KeyReader::new(&self.generator.resource.body, &keys, &mut repeated_mistakes);
        let mut directives = reader.directives(self.scope.defaults);
        directives.adopt &= client.type_name() == OBJECTS;
        Box::new(GeneratedResource {
            client: client.clone(),
            config,
            directives,
            siblings: Vec::new(),
            is_awaited: false,
            watches: None,
        })
    }
}

impl Nodes {
    /// Returns what a reference to each object reads. That is its watcher, if it has one, so that
    /// whatever refers to an object waits until it is ready.
    fn referable(&self, objects: &[PlacedObject]) -> Vec<(String, NodeId)> {
        let keys = objects.iter().map(|object| object.key.to_string());
        let mut instances: Vec<_> = keys.zip(self.objects.iter().copied()).collect();
        for (position, watcher) in &self.watchers {
            instances[*position].1 = *watcher;
        }
        instances.sort();
        instances
    }

    fn hooks_at(&self, moments: &[Moment]) -> Vec<NodeId> {
        let wanted = self
            .hooks
            .iter()
            .filter(|(moment, _)| moments.contains(moment));
        wanted.map(|(_, node)| *node).collect()
    }
}

fn precedes_hooks(object: &PlacedObject) -> bool {
    object.is_from_crds || object.key.kind.is_any(&[NAMESPACE])
}

/// The nodes' ids follow each other from `first` on.
fn add_tasks<'project>(
    walk: &Walk<'project>,
    of_stack: &Task<'project>,
    scope: Rc<Scope>,
    first: NodeId,
    work: Vec<GeneratedNode>,
) {
    let (graph, mut board) = (walk.graph(), walk.board());
    for (id, generated) in (first.0..).zip(work) {
        let node = NodeId(id);
        let task = Task {
            node,
            scope: scope.clone(),
            block: of_stack.block,
            element: None,
            generated: Some(Box::new(generated)),
        };
        board.add_task(graph[node].parent, task);
    }
}
