//! From `hcl-edit`'s syntax tree to ours.

use std::borrow::Cow;
use std::ops::Range;
use std::rc::Rc;

use caisson_model::limits::NESTING_DEPTH;
use caisson_model::text::octal_and_decimal;
use hcl_edit::expr::{Expression, ForExpr, FuncCall, ObjectKey, TraversalOperator};
use hcl_edit::template::{Directive, Element, Template};
use hcl_edit::{Decorated, Ident, Span, parser};

use super::ast::{Expr, ExprKind, For, Parsed};
use super::literals::{Form, literals};
use crate::data::{Failure, Marks, Note, Text, Value, budget, number};
use crate::functions;

/// A failure, and the bytes of the text that it is about.
pub(crate) type Parse<T> = Result<T, (Failure, Range<usize>)>;

/// Reads one `${...}`, braces included.
pub(crate) fn parse_interpolation(text: &str) -> Parse<Parsed> {
    let template = parse(text)?;
    // The caller found the closing brace by a quick scan, which a comment can mislead.
    if template.len() != 1 {
        return Err((
            Failure::fatal("cannot read this expression: a `}` ends it early"),
            0..text.len(),
        ));
    }
    Lowering::run(text, |lowering| {
        lowering.string(&template, 0..text.len(), Form::Quoted)
    })
}

pub(crate) fn parse_template_file(text: &str) -> Parse<Parsed> {
    let template = parse(text)?;
    let mut texts = literals(&template, Form::Lines, text).into_iter();
    Lowering::run(text, |lowering| {
        lowering.template(&template, 0..text.len(), &mut texts)
    })
}

/// Reads a template that, if it is one `${...}`, keeps the type of what is inside.
pub(crate) fn parse_template_string(text: &str) -> Parse<Parsed> {
    let template = parse(text)?;
    Lowering::run(text, |lowering| {
        lowering.string(&template, 0..text.len(), Form::Lines)
    })
}

fn parse(text: &str) -> Parse<Template> {
    parse_with_repeated_keys(text).map_err(|error| {
        let start = text.floor_char_boundary(error.location().offset());
        let failure = match classify_by_words(&error) {
            SyntaxProblem::TooManyBrackets => Failure::fatal(format!(
                "this is nested deeper than the limit of {NESTING_DEPTH} levels, of which 64 may \
                 be brackets"
            )),
            SyntaxProblem::TooDeep => budget::too_deep(),
            SyntaxProblem::RepeatedKey | SyntaxProblem::Other => {
                Failure::fatal(format!("cannot read this expression: {}", error.message()))
            }
        };
        (failure, start..text.ceil_char_boundary(start + 1))
    })
}

#[derive(PartialEq)]
enum SyntaxProblem {
    TooManyBrackets,
    TooDeep,
    RepeatedKey,
    Other,
}

/// An error of `hcl-edit` has a message and a place but no kind, so only its words can tell.
fn classify_by_words(error: &parser::Error) -> SyntaxProblem {
    let message = error.message();
    if message.contains("at most 64 nested") {
        SyntaxProblem::TooManyBrackets
    } else if message.contains("at most 128") {
        SyntaxProblem::TooDeep
    } else if message.contains("redefined object key") {
        SyntaxProblem::RepeatedKey
    } else {
        SyntaxProblem::Other
    }
}

/// In Terraform the later of two equal keys wins, but `hcl-edit` refuses it. So the parser is shown
/// each repeat with another first letter, and [`Lowering::key`] reads plain keys from the source.
fn parse_with_repeated_keys(text: &str) -> Result<Template, parser::Error> {
    let (mut shown, mut letters) = (
        Cow::from(text),
        "ABCDEFGHIJKLMNOPQRSTUVWXYZ".split_inclusive(|_| true),
    );
    loop {
        let error = match parser::parse_template(&shown) {
            Err(error) if classify_by_words(&error) == SyntaxProblem::RepeatedKey => error,
            outcome => return outcome,
        };
        let start = error.location().offset();
        let key = text.get(start..).and_then(|rest| rest.split('=').next());
        let key = key.and_then(|key| plain_key(key).or_else(|| plain_key(key.split(':').next()?)));
        let (Some(_), Some(letter)) = (key, letters.next()) else {
            return Err(error);
        };
        let first = start + usize::from(text[start..].starts_with('"'));
        shown.to_mut().replace_range(first..=first, letter);
    }
}

/// Returns the text of a key that starts with an ASCII letter, and is a bare name or a string with
/// nothing to work out.
fn plain_key(written: &str) -> Option<&str> {
    let written = written.trim_end();
    let key = match written.strip_prefix('"') {
        Some(quoted) => quoted
            .strip_suffix('"')
            .filter(|key| !key.contains(['"', '\\', '$', '%'])),
        None => Ident::try_new(written).ok().map(|_| written),
    };
    key.filter(|key| key.starts_with(|c: char| c.is_ascii_alphabetic()))
}

type Texts = std::vec::IntoIter<String>;

#[derive(Default)]
struct Lowering<'a> {
    source: &'a str,
    bound: Vec<Text>,
    depth: usize,
    deepest: usize,
    names: Vec<(Text, Range<usize>)>,
    mistakes: Vec<(Failure, Range<usize>)>,
    nonsensitive_calls: Vec<Range<usize>>,
}

fn node(kind: ExprKind, range: Range<usize>) -> Rc<Expr> {
    Rc::new(Expr { kind, range })
}

fn literal(value: impl Into<Value>, range: Range<usize>) -> Rc<Expr> {
    node(ExprKind::Literal(value.into()), range)
}

/// A file that goes straight into a decoder is not copied anywhere, so it may be in any encoding
/// that editors save.
fn read_any_encoding(argument: &mut Rc<Expr>) {
    if let Some(Expr {
        kind: ExprKind::Call { function, .. },
        ..
    }) = Rc::get_mut(argument)
        && function.name == functions::FILE_TO_DECODE.name
    {
        *function = &functions::FILE_TO_DECODE;
    }
}

fn range_of(syntax: &impl Span) -> Range<usize> {
    syntax.span().unwrap_or_default()
}

impl<'a> Lowering<'a> {
    fn run(source: &'a str, lower: impl FnOnce(&mut Self) -> Parse<Rc<Expr>>) -> Parse<Parsed> {
        let mut lowering = Self {
            source,
            ..Self::default()
        };
        let root = lower(&mut lowering)?;
        let Self {
            names,
            mistakes,
            nonsensitive_calls,
            deepest,
            ..
        } = lowering;
        Ok(Parsed {
            root,
            names,
            mistakes,
            nonsensitive_calls,
            depth: deepest,
        })
    }

    fn deeper<T>(
        &mut self,
        levels: usize,
        range: &Range<usize>,
        lower: impl FnOnce(&mut Self) -> Parse<T>,
    ) -> Parse<T> {
        if self.depth + levels > NESTING_DEPTH + 1 {
            return Err((budget::too_deep(), range.clone()));
        }
        self.depth += levels;
        self.deepest = self.deepest.max(self.depth);
        let lowered = lower(self);
        self.depth -= levels;
        lowered
    }

    fn expr(&mut self, syntax: &Expression) -> Parse<Rc<Expr>> {
        let range = range_of(syntax);
        self.deeper(1, &range, |this| this.expr_at(syntax, range.clone()))
    }

    fn exprs<'e>(&mut self, syntax: impl Iterator<Item = &'e Expression>) -> Parse<Vec<Rc<Expr>>> {
        syntax.map(|item| self.expr(item)).collect()
    }

    fn expr_at(&mut self, syntax: &Expression, range: Range<usize>) -> Parse<Rc<Expr>> {
        let kind = match syntax {
            Expression::Null(_) => ExprKind::Literal(Value::default()),
            Expression::Bool(flag) => ExprKind::Literal((**flag).into()),
            Expression::Number(written) => {
                let Some(number) = number::parse(&written.value().to_string()) else {
                    let failure = Failure::fatal("this number is too large for a 64-bit float");
                    return Err((failure, range));
                };
                ExprKind::Literal(Value::from(number).marked(&self.leading_zero(&range)))
            }
            Expression::String(text) => ExprKind::Literal(text.as_str().into()),
            Expression::Array(items) => ExprKind::List(self.exprs(items.iter())?),
            Expression::Object(entries) => {
                let entries = entries
                    .iter()
                    .map(|(key, value)| Ok((self.key(key)?, self.expr(value.expr())?)));
                ExprKind::Map(entries.collect::<Parse<_>>()?)
            }
            Expression::StringTemplate(template) => {
                return self.string(template, range, Form::Quoted);
            }
            Expression::HeredocTemplate(heredoc) => {
                let form = if self.source[range.start..].starts_with("<<-") {
                    Form::Indented
                } else {
                    Form::Lines
                };
                return self.string(&heredoc.template, range, form);
            }
            Expression::Parenthesis(inner) => return self.expr(inner.inner()),
            Expression::Variable(name) => self.name(name.as_str(), &range),
            Expression::Conditional(it) => ExprKind::Conditional([
                self.expr(&it.cond_expr)?,
                self.expr(&it.true_expr)?,
                self.expr(&it.false_expr)?,
            ]),
            Expression::FuncCall(call) => self.call(call, &range)?,
            Expression::Traversal(it) => {
                return self.deeper(it.operators.len() - 1, &range, |this| {
                    let base = this.expr(&it.expr)?;
                    this.traversal(base, &it.operators)
                });
            }
            Expression::UnaryOp(it) => ExprKind::Unary(*it.operator.value(), self.expr(&it.expr)?),
            Expression::BinaryOp(it) => {
                let (left, right) = (self.expr(&it.lhs_expr)?, self.expr(&it.rhs_expr)?);
                let range = left.range.start..right.range.end;
                return Ok(node(
                    ExprKind::Binary(*it.operator.value(), left, right),
                    range,
                ));
            }
            Expression::ForExpr(it) => self.for_expr(it)?,
        };
        Ok(node(kind, range))
    }

    fn for_expr(&mut self, syntax: &ForExpr) -> Parse<ExprKind> {
        let collection = self.expr(&syntax.intro.collection_expr)?;
        self.binding(
            syntax.intro.key_var.as_ref(),
            &syntax.intro.value_var,
            |this| {
                let key = syntax
                    .key_expr
                    .as_ref()
                    .map(|key| this.expr(key))
                    .transpose()?;
                let condition = syntax
                    .cond
                    .as_ref()
                    .map(|condition| this.expr(&condition.expr))
                    .transpose()?;
                Ok(For {
                    collection,
                    key,
                    value: this.expr(&syntax.value_expr)?,
                    condition,
                    grouping: syntax.grouping,
                })
            },
        )
    }

    fn leading_zero(&self, number: &Range<usize>) -> Marks {
        let written = self.source.get(number.clone()).unwrap_or_default();
        if octal_and_decimal(written).is_some() {
            Marks::note(Note::ReadAsDecimal(written.into()))
        } else {
            Marks::default()
        }
    }

    fn key(&mut self, key: &ObjectKey) -> Parse<Rc<Expr>> {
        let range = range_of(key);
        match (self.source.get(range.clone()).and_then(plain_key), key) {
            (Some(written), _) => Ok(literal(written, range)),
            (None, ObjectKey::Ident(name)) => Ok(literal(name.as_str(), range)),
            (None, ObjectKey::Expression(key)) => self.expr(key),
        }
    }

    fn name(&mut self, name: &str, range: &Range<usize>) -> ExprKind {
        if let Some(distance) = self.bound.iter().rev().position(|bound| **bound == *name) {
            return ExprKind::Bound(distance);
        }
        let name = Text::from(name);
        self.names.push((name.clone(), range.clone()));
        ExprKind::Name(name)
    }

    fn binding(
        &mut self,
        key: Option<&Decorated<Ident>>,
        value: &Decorated<Ident>,
        body: impl FnOnce(&mut Self) -> Parse<For>,
    ) -> Parse<ExprKind> {
        self.bound.extend([
            key.map_or("", |key| key.as_str()).into(),
            value.as_str().into(),
        ]);
        let lowered = body(self)?;
        self.bound.truncate(self.bound.len() - 2);
        Ok(ExprKind::For(Box::new(lowered)))
    }

    fn call(&mut self, call: &FuncCall, range: &Range<usize>) -> Parse<ExprKind> {
        let parts: Vec<_> = call
            .name
            .namespace
            .iter()
            .chain([&call.name.name])
            .map(|part| part.as_str())
            .collect();
        let (name, spread) = (parts.join("::"), call.args.expand_final());
        // OpenTofu has each of its own functions under this prefix too.
        let name = name.strip_prefix("core::").unwrap_or(&name);
        let mut arguments = self.exprs(call.args.iter())?;
        if let ("csvdecode" | "jsondecode" | "yamldecode", [text]) = (name, &mut arguments[..]) {
            read_any_encoding(text);
        }
        let found = functions::find(name).and_then(|function| {
            if spread {
                Ok(function)
            } else {
                function.check_count(arguments.len()).map(|()| function)
            }
        });
        if name == "nonsensitive" {
            self.nonsensitive_calls.push(range.clone());
        }
        Ok(match found {
            Ok(function) => ExprKind::Call {
                function,
                arguments,
                spread,
            },
            Err(failure) => {
                self.mistakes.push((failure.clone(), range.clone()));
                ExprKind::Mistake(failure)
            }
        })
    }

    fn traversal(
        &mut self,
        mut base: Rc<Expr>,
        mut steps: &[Decorated<TraversalOperator>],
    ) -> Parse<Rc<Expr>> {
        use TraversalOperator::{AttrSplat, FullSplat, GetAttr, Index, LegacyIndex};
        while let Some((step, rest)) = steps.split_first() {
            let (start, mut here) = (base.range.start, range_of(step));
            steps = rest;
            let kind = match step.value() {
                GetAttr(name) => ExprKind::Index(base, literal(name.as_str(), here.clone())),
                LegacyIndex(index) => ExprKind::Index(
                    base,
                    literal(serde_json::Number::from(**index), here.clone()),
                ),
                Index(key) => ExprKind::Index(base, self.expr(key)?),
                splat @ (AttrSplat(_) | FullSplat(_)) => {
                    // `[*]` takes all the later steps for each element, and `.*` only the dotted
                    // ones.
                    let is_taken = |step: &&Decorated<TraversalOperator>| {
                        matches!(splat, FullSplat(_))
                            || matches!(step.value(), GetAttr(_) | LegacyIndex(_))
                    };
                    let (taken, rest) = steps.split_at(steps.iter().take_while(is_taken).count());
                    steps = rest;
                    self.bound.push("".into());
                    let each = self.traversal(node(ExprKind::Bound(0), start..here.end), taken)?;
                    self.bound.pop();
                    here.end = each.range.end;
                    ExprKind::Splat(base, each)
                }
            };
            base = node(kind, start..here.end);
        }
        Ok(base)
    }

    /// A string that is one interpolation keeps the type of what is inside.
    fn string(&mut self, template: &Template, range: Range<usize>, form: Form) -> Parse<Rc<Expr>> {
        match template.iter().next() {
            Some(Element::Interpolation(only)) if template.len() == 1 => self.expr(&only.expr),
            _ => self.template(
                template,
                range,
                &mut literals(template, form, self.source).into_iter(),
            ),
        }
    }

    fn template(
        &mut self,
        template: &Template,
        range: Range<usize>,
        texts: &mut Texts,
    ) -> Parse<Rc<Expr>> {
        let mut parts = Vec::new();
        for element in template {
            let range = range_of(element);
            parts.push(match element {
                Element::Literal(_) => literal(texts.next().unwrap_or_default(), range),
                Element::Interpolation(inner) => self.expr(&inner.expr)?,
                Element::Directive(it) => node(
                    self.deeper(3, &range, |this| this.directive(it, &range, texts))?,
                    range,
                ),
            });
        }
        Ok(node(ExprKind::Template(parts), range))
    }

    fn directive(
        &mut self,
        directive: &Directive,
        range: &Range<usize>,
        texts: &mut Texts,
    ) -> Parse<ExprKind> {
        match directive {
            Directive::If(it) => {
                let condition = self.expr(&it.if_expr.cond_expr)?;
                let then = self.template(&it.if_expr.template, range.clone(), texts)?;
                let otherwise = match &it.else_expr {
                    Some(otherwise) => self.template(&otherwise.template, range.clone(), texts)?,
                    None => literal("", range.clone()),
                };
                Ok(ExprKind::Conditional([condition, then, otherwise]))
            }
            Directive::For(it) => {
                let (head, collection) = (&it.for_expr, self.expr(&it.for_expr.collection_expr)?);
                let list = self.binding(head.key_var.as_ref(), &head.value_var, |this| {
                    let value = this.template(&head.template, range.clone(), texts)?;
                    Ok(For {
                        collection,
                        key: None,
                        value,
                        condition: None,
                        grouping: false,
                    })
                })?;
                Ok(ExprKind::Joined(node(list, range.clone())))
            }
        }
    }
}
