//! Working out an expression.
//!
//! The elements of the lists and maps that an expression builds are lazy, so a
//! result depends only on the leaves that reach it.

use std::rc::Rc;

use super::ast::{Expr, ExprKind, Parsed};
use super::{TextBuilder, access, operators};
use crate::data::{Data, Marks, Origin, Outcome, Value, attempt, budget, nested};
use crate::functions::Function;

/// This gives an expression what lies outside it, such as names and files.
pub(crate) trait Names {
    fn lookup(&self, name: &str) -> Outcome<Value>;

    /// Returns the text of a file in the stack's folder. It is unknown until the host supplies it.
    fn file(&self, path: &str) -> Outcome<Value>;

    /// Fails where the policy denies `nonsensitive`.
    fn permit_nonsensitive(&self) -> Outcome<()>;

    /// Adds up how deeply the templates that are being rendered nest. It is 0 outside any template.
    fn template_depth(&self) -> usize {
        0
    }
}

pub(crate) struct Frame {
    pub(crate) names: Rc<dyn Names>,
    pub(crate) origin: Rc<Origin>,
    /// The expression starts at this offset in the origin's text.
    pub(crate) offset: usize,
}

#[derive(Clone)]
pub(crate) struct Env {
    frame: Rc<Frame>,
    bound: Option<Rc<Binding>>,
    /// An expression that names nothing has no use for laziness.
    lazy: bool,
    /// The text was computed, and so is not in the origin. Its failures are placed at the call.
    is_computed: bool,
}

struct Binding {
    value: Value,
    outer: Option<Rc<Binding>>,
}

impl Parsed {
    pub(crate) fn evaluate(&self, frame: Frame) -> Outcome<Value> {
        Env {
            frame: Rc::new(frame),
            bound: None,
            lazy: !self.names.is_empty(),
            is_computed: false,
        }
        .eval(&self.root)
    }

    /// Evaluates a text that the caller has computed.
    pub(crate) fn evaluate_within(&self, caller: &Env, names: Rc<dyn Names>) -> Outcome<Value> {
        let origin = caller.frame.origin.clone();
        Env {
            frame: Rc::new(Frame {
                names,
                origin,
                offset: 0,
            }),
            bound: None,
            lazy: !self.names.is_empty(),
            is_computed: true,
        }
        .eval(&self.root)
    }
}

impl Env {
    pub(crate) fn names(&self) -> &Rc<dyn Names> {
        &self.frame.names
    }

    pub(super) fn bind(&self, value: Value) -> Self {
        Self {
            bound: Some(Rc::new(Binding {
                value,
                outer: self.bound.clone(),
            })),
            ..self.clone()
        }
    }

    fn bound(&self, distance: usize) -> &Value {
        let mut bindings =
            std::iter::successors(self.bound.as_deref(), |binding| binding.outer.as_deref());
        &bindings
            .nth(distance)
            .expect("parsing counted the bindings")
            .value
    }

    /// Evaluates an expression as far as the outermost layer of its result.
    pub(super) fn eval(&self, expr: &Expr) -> Outcome<Value> {
        self.at(expr, nested(|| self.step(expr)?.force()))
    }

    /// Places a failure at the expression.
    pub(super) fn at<T>(&self, expr: &Expr, outcome: Outcome<T>) -> Outcome<T> {
        if self.is_computed {
            return outcome;
        }
        let Frame { origin, offset, .. } = &*self.frame;
        outcome.map_err(|failure| {
            failure.at(|| origin.place(Some(offset + expr.range.start..offset + expr.range.end)))
        })
    }

    /// Evaluates an element of a list or map.
    pub(super) fn element(&self, expr: &Rc<Expr>) -> Outcome<Value> {
        if self.lazy {
            self.defer(expr)
        } else {
            self.eval(expr)
        }
    }

    pub(super) fn defer(&self, expr: &Rc<Expr>) -> Outcome<Value> {
        Ok(match &expr.kind {
            ExprKind::Literal(value) => value.clone(),
            ExprKind::Bound(distance) => self.bound(*distance).clone(),
            _ => {
                budget::spend(budget::LAZY_ELEMENT)?;
                let (env, expr) = (self.clone(), expr.clone());
                Value::lazy(move || env.eval(&expr))
            }
        })
    }

    fn step(&self, expr: &Expr) -> Outcome<Value> {
        match &expr.kind {
            ExprKind::Literal(value) => Ok(value.clone()),
            ExprKind::Name(name) => self.names().lookup(name),
            ExprKind::Bound(distance) => Ok(self.bound(*distance).clone()),
            ExprKind::List(items) => {
                budget::spend(items.len())?;
                items
                    .iter()
                    .map(|item| self.element(item))
                    .collect::<Outcome<_>>()
                    .map(Value::list)
            }
            ExprKind::Map(entries) => self.map(entries),
            ExprKind::Template(parts) => {
                let mut text = TextBuilder::default();
                parts
                    .iter()
                    .try_for_each(|part| self.at(part, text.push(&self.eval(part)?)))?;
                text.finish()
            }
            ExprKind::Joined(list) => joined(&self.eval(list)?),
            ExprKind::Conditional(parts) => self.conditional(parts),
            ExprKind::Unary(operator, operand) => operators::unary(*operator, &self.eval(operand)?),
            ExprKind::Binary(operator, left, right) => {
                operators::binary(*operator, &self.eval(left)?, || self.eval(right))
            }
            ExprKind::Index(base, key) => {
                self.at(key, access::index(&self.eval(base)?, &self.eval(key)?))
            }
            ExprKind::Splat(base, each) => self.splat(&self.eval(base)?, each),
            ExprKind::For(it) => self.for_loop(it),
            ExprKind::Call {
                function,
                arguments,
                spread,
            } => self.call(function, arguments, *spread),
            ExprKind::Mistake(failure) => Err(failure.clone()),
        }
    }

    fn map(&self, written: &[(Rc<Expr>, Rc<Expr>)]) -> Outcome<Value> {
        budget::spend(written.len() * budget::MAP_ENTRY)?;
        let pairs = written
            .iter()
            .map(|(key, value)| Ok((self.eval(key)?, self.element(value)?)));
        access::keyed_by(pairs.collect::<Outcome<_>>()?, Marks::default())
    }

    fn conditional(&self, [condition, then, otherwise]: &[Rc<Expr>; 3]) -> Outcome<Value> {
        let chooser = self.eval(condition)?;
        if chooser.is_unknown() {
            return Value::unknown_among(
                chooser.marks,
                [self.defer(then)?, self.defer(otherwise)?],
            );
        }
        let chosen = if self.at(condition, chooser.to_bool())? {
            then
        } else {
            otherwise
        };
        Ok(self.eval(chosen)?.marked(&chooser.marks))
    }

    fn call(&self, function: &Function, written: &[Rc<Expr>], spread: bool) -> Outcome<Value> {
        let defers = function.catches_failures() || (self.lazy && function.may_skip_arguments());
        let argument = |expr| {
            if defers {
                self.defer(expr)
            } else {
                self.eval(expr)
            }
        };
        let mut arguments = written.iter().map(argument).collect::<Outcome<Vec<_>>>()?;
        let Some(last) = arguments.pop_if(|_| spread) else {
            return function.call(arguments, self);
        };
        let last = last.force()?;
        if last.is_unknown() {
            return Value::unknown_among(last.marks, arguments);
        }
        arguments.extend(
            last.items()
                .map_err(|failure| failure.within("before `...`"))?,
        );
        let result = attempt(|| {
            function
                .check_count(arguments.len())
                .and_then(|()| function.call(arguments, self))
        });
        let result = result.map_err(|failure| failure.marked(&last.shape()))?;
        Ok(result.marked(&last.shape()))
    }
}

fn joined(list: &Value) -> Outcome<Value> {
    if let Data::Unknown = list.data {
        return Ok(list.clone());
    }
    let mut text = TextBuilder::default();
    list.items()?
        .try_for_each(|item| text.push(&item.force()?))?;
    Ok(text.finish()?.marked(&list.shape()))
}
