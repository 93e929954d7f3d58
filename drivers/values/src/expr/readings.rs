//! The parts of a condition whose values explain its result.

use std::ops::Range;
use std::rc::Rc;

use super::ast::{Expr, ExprKind, Parsed};

impl Parsed {
    /// Returns the references and the calls inside the expression, in the order in which they are
    /// written. Each can be evaluated by itself, so none uses the variable of a loop around it.
    pub(crate) fn readings(&self) -> Vec<Parsed> {
        let mut found = Vec::new();
        collect(&self.root, &mut found);
        let mut readings = Vec::new();
        for root in found {
            // The result of the whole is known, and needs no repeating unless it is a reference.
            if Rc::ptr_eq(&root, &self.root) && !is_reference(&root) {
                continue;
            }
            if self.has_name_within(&root.range) {
                readings.push(Parsed {
                    root,
                    names: self.names.clone(),
                    mistakes: Vec::new(),
                    nonsensitive_calls: Vec::new(),
                    depth: self.depth,
                });
            }
        }
        readings
    }

    fn has_name_within(&self, range: &Range<usize>) -> bool {
        self.names.iter().any(|(_, at)| range.contains(&at.start))
    }
}

fn collect(expr: &Rc<Expr>, found: &mut Vec<Rc<Expr>>) {
    let is_call = matches!(expr.kind, ExprKind::Call { .. });
    if (is_call || is_reference(expr)) && !uses_outer_variable(expr, 0) {
        found.push(expr.clone());
        if !is_call {
            return collect_in_keys(expr, found);
        }
    }
    for (child, _) in children(expr) {
        collect(child, found);
    }
}

/// Of `sites[env].port`, this finds `env` and leaves out `sites`.
fn collect_in_keys(reference: &Expr, found: &mut Vec<Rc<Expr>>) {
    if let ExprKind::Index(base, key) = &reference.kind {
        collect_in_keys(base, found);
        collect(key, found);
    }
}

fn is_reference(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Name(_) => true,
        ExprKind::Index(base, _) | ExprKind::Splat(base, _) => is_reference(base),
        _ => false,
    }
}

/// `own_variables` is the number that are bound between the reading and this part of it.
fn uses_outer_variable(expr: &Expr, own_variables: usize) -> bool {
    if let ExprKind::Bound(distance) = expr.kind {
        return distance >= own_variables;
    }
    children(expr)
        .into_iter()
        .any(|(child, bound)| uses_outer_variable(child, own_variables + bound))
}

/// Returns each part of an expression, with the number of variables that it binds for that part.
fn children(expr: &Expr) -> Vec<(&Rc<Expr>, usize)> {
    let plain: Vec<_> = match &expr.kind {
        ExprKind::Splat(base, each) => return vec![(base, 0), (each, 1)],
        ExprKind::For(it) => {
            let mut parts = vec![(&it.collection, 0)];
            for part in it.key.iter().chain([&it.value]).chain(&it.condition) {
                parts.push((part, 2));
            }
            return parts;
        }
        ExprKind::Literal(_) | ExprKind::Name(_) | ExprKind::Bound(_) | ExprKind::Mistake(_) => {
            Vec::new()
        }
        ExprKind::List(parts)
        | ExprKind::Template(parts)
        | ExprKind::Call {
            arguments: parts, ..
        } => parts.iter().collect(),
        ExprKind::Map(entries) => entries.iter().flat_map(|(key, item)| [key, item]).collect(),
        ExprKind::Conditional(parts) => parts.iter().collect(),
        ExprKind::Joined(only) | ExprKind::Unary(_, only) => vec![only],
        ExprKind::Binary(_, left, right) | ExprKind::Index(left, right) => vec![left, right],
    };
    plain.into_iter().map(|part| (part, 0)).collect()
}
