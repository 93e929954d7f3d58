//! Arithmetic, comparison and logic.

use hcl_edit::expr::{BinaryOperator as Binary, UnaryOperator as Unary};

use crate::data::{Data, Marks, Outcome, Value, attempt, equals, number};

pub(super) fn unary(operator: Unary, operand: &Value) -> Outcome<Value> {
    let result: Value = match operator {
        _ if operand.is_unknown() => Data::Unknown.into(),
        Unary::Neg => number::subtract(&0.into(), &operand.to_number()?)?.into(),
        Unary::Not => (!operand.to_bool()?).into(),
    };
    Ok(result.marked(&operand.marks))
}

pub(super) fn binary(
    operator: Binary,
    left: &Value,
    right: impl Fn() -> Outcome<Value>,
) -> Outcome<Value> {
    let compare: fn(std::cmp::Ordering) -> bool = match operator {
        Binary::And => return logic(false, left, right),
        Binary::Or => return logic(true, left, right),
        Binary::Eq => return equals(left, &right()?),
        Binary::NotEq => return unary(Unary::Not, &equals(left, &right()?)?),
        Binary::Plus => return numeric(left, &right()?, number::add),
        Binary::Minus => return numeric(left, &right()?, number::subtract),
        Binary::Mul => return numeric(left, &right()?, number::multiply),
        Binary::Div => return numeric(left, &right()?, number::divide),
        Binary::Mod => return numeric(left, &right()?, number::remainder),
        Binary::Less => |order| order.is_lt(),
        Binary::LessEq => |order| order.is_le(),
        Binary::Greater => |order| order.is_gt(),
        Binary::GreaterEq => |order| order.is_ge(),
    };
    numeric(left, &right()?, |a, b| Ok(compare(number::compare(a, b))))
}

fn numeric<T: Into<Value>>(
    left: &Value,
    right: &Value,
    apply: impl Fn(&serde_json::Number, &serde_json::Number) -> Outcome<T>,
) -> Outcome<Value> {
    let operand = |value: &Value| (!value.is_unknown()).then(|| value.to_number()).transpose();
    let result = match (operand(left)?, operand(right)?) {
        (Some(a), Some(b)) => apply(&a, &b)?.into(),
        _ => Data::Unknown.into(),
    };
    Ok(result.marked(&left.marks).marked(&right.marks))
}

/// `decisive` is the operand that settles the result alone: false for `&&`, true for `||`.
fn logic(decisive: bool, left: &Value, right: impl Fn() -> Outcome<Value>) -> Outcome<Value> {
    let truth = |value: &Value| (!value.is_unknown()).then(|| value.to_bool()).transpose();
    let first = truth(left)?;
    if first == Some(decisive) {
        return Ok(Value::from(decisive).marked(&left.marks));
    }
    if left.marks.is_pending() {
        return Ok(Value::unknown(left.marks.clone()));
    }
    let (second, marks) =
        match attempt(|| right().and_then(|right| Ok((truth(&right)?, right.marks)))) {
            // The left side may yet turn out to guard against this.
            Err(failure) if first.is_none() && failure.is_catchable() => {
                (None, Marks::MAY_FAIL.and(failure.marks()))
            }
            outcome => outcome?,
        };
    let result = second
        .filter(|second| first.is_some() || *second == decisive)
        .map_or(Data::Unknown, Data::Bool);
    Ok(Value {
        data: result,
        marks: marks.and(&left.marks),
    })
}
