//! Kubernetes' functions on resource quantities, such as `quantity('500m').isLessThan(quantity('1'))`.

use std::cmp::Ordering;
use std::sync::Arc;

use cel::Value;
use cel::objects::Opaque;

use super::{Failure, Function, Outcome, downcast};

/// Kubernetes rounds a quantity away from zero to a multiple of this power of ten.
const NANO: i32 = -9;
/// No amount of a resource comes near this power of ten, and it keeps sums of exponents from overflowing.
const MAX_EXPONENT: i32 = 1000;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::global("quantity", "quantity(string)", 1..=1, |_, values| Ok(Quantity::parse(text(values)?)?.into())),
    Function::global("isQuantity", "isQuantity(string)", 1..=1, |_, values| {
        Ok(Value::Bool(Quantity::parse(text(values)?).is_ok()))
    }),
    Function::global("sign", "sign(quantity)", 1..=1, |_, values| Ok(Value::Int(only(values)?.digits.signum() as i64))),
    Function::method("isInteger", "quantity.isInteger()", 0..=0, |_, values| {
        Ok(Value::Bool(only(values)?.as_integer().is_some()))
    }),
    Function::method("asInteger", "quantity.asInteger()", 0..=0, |_, values| {
        let advice = || "this quantity is not an int; test with isInteger(), or use asApproximateFloat()".to_owned();
        Ok(Value::Int(only(values)?.as_integer().ok_or_else(advice)?))
    }),
    Function::method("asApproximateFloat", "quantity.asApproximateFloat()", 0..=0, |_, values| {
        Ok(Value::Float(only(values)?.as_float()))
    }),
    Function::method("add", "quantity.add(quantity) or quantity.add(int)", 1..=1, |_, values| add(values, 1)),
    Function::method("sub", "quantity.sub(quantity) or quantity.sub(int)", 1..=1, |_, values| add(values, -1)),
];

/// The number `digits` × 10^`exponent`.
#[derive(Debug, Clone, Copy)]
pub struct Quantity {
    digits: i128,
    exponent: i32,
    /// Whether Kubernetes would hold it in 64 bits. Only such a quantity can be an integer there, so `1536Mi` is one
    /// and `1.5Gi` is not.
    is_compact: bool,
}

/// What the end of a quantity multiplies its number by.
enum Suffix {
    PowerOfTen(i32),
    PowerOf1024(u32),
}

impl Suffix {
    fn parse(suffix: &str) -> Option<Suffix> {
        if let Some(index) = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].iter().position(|it| *it == suffix) {
            return Some(Suffix::PowerOfTen(NANO + 3 * index as i32));
        }
        if let Some(index) = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].iter().position(|it| *it == suffix) {
            return Some(Suffix::PowerOf1024(index as u32 + 1));
        }
        let exponent = suffix.strip_prefix(['e', 'E'])?.parse().ok()?;
        (-MAX_EXPONENT..=MAX_EXPONENT).contains(&exponent).then_some(Suffix::PowerOfTen(exponent))
    }
}

impl Quantity {
    pub fn parse(text: &str) -> Result<Quantity, String> {
        Quantity::read(text).ok_or_else(|| format!("{text:.80?} is not a quantity such as 500m, 2Gi or 1e3"))
    }

    fn read(text: &str) -> Option<Quantity> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (whole, rest) = split_after_digits(unsigned.trim_start_matches('0'));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_after_digits);
        if text.is_empty() || fraction.len() > MAX_EXPONENT as usize {
            return None;
        }

        let digits: i128 = format!("0{whole}{fraction}").parse().ok()?;
        let length = whole.len().max(1) + fraction.len();
        let exponent = -(fraction.len() as i32);
        let size = match Suffix::parse(suffix)? {
            Suffix::PowerOfTen(power) => Quantity { digits, exponent: exponent + power, is_compact: length <= 18 },
            Suffix::PowerOf1024(power) => {
                let is_compact = fraction.is_empty() && length + 3 * power as usize <= 14;
                let exact = Quantity { digits: digits.saturating_mul(1 << (10 * power)), exponent, is_compact };
                // Kubernetes caps a quantity with a binary suffix.
                let cap = Quantity { is_compact: false, ..Quantity::from(i64::MAX) };
                if exact.compare(&cap).is_gt() { cap } else { exact }
            }
        };
        let size = size.rounded_up_to_nano();
        Some(if text.starts_with('-') { Quantity { digits: -size.digits, ..size } } else { size })
    }

    fn rounded_up_to_nano(self) -> Quantity {
        if self.exponent >= NANO {
            return self;
        }
        let divisor = 10_u128.checked_pow(self.exponent.abs_diff(NANO)).unwrap_or(u128::MAX);
        Quantity { digits: self.digits.unsigned_abs().div_ceil(divisor) as i128, exponent: NANO, is_compact: false }
    }

    /// The digits with which it would be written under a smaller exponent, or `None` if they are too many.
    fn digits_at(&self, exponent: i32) -> Option<i128> {
        if self.digits == 0 {
            return Some(0);
        }
        self.digits.checked_mul(10_i128.checked_pow(self.exponent.abs_diff(exponent))?)
    }

    pub fn compare(&self, other: &Quantity) -> Ordering {
        let exponent = self.exponent.min(other.exponent);
        match (self.digits_at(exponent), other.digits_at(exponent)) {
            (Some(ours), Some(theirs)) => ours.cmp(&theirs),
            // The one that has too many digits is further from zero, so its sign decides.
            (None, _) => self.digits.cmp(&0),
            (_, None) => 0.cmp(&other.digits),
        }
    }

    fn plus(self, other: Quantity) -> Option<Quantity> {
        let is_compact = self.is_compact && other.is_compact;
        let exponent = match (self.digits, other.digits) {
            (_, 0) => self.exponent,
            (0, _) => other.exponent,
            _ => self.exponent.min(other.exponent),
        };
        let digits = self.digits_at(exponent)?.checked_add(other.digits_at(exponent)?)?;
        Some(Quantity { digits, exponent, is_compact: is_compact && i64::try_from(digits).is_ok() })
    }

    /// As in Kubernetes, a quantity that is written with a fraction, such as `1000m`, is not an integer.
    fn as_integer(&self) -> Option<i64> {
        let digits = self.digits_at(0).filter(|_| self.is_compact && self.exponent >= 0)?;
        digits.try_into().ok()
    }

    /// It multiplies as Kubernetes does, so that both round alike. `powi` is avoided because its result may differ
    /// between machines.
    fn as_float(&self) -> f64 {
        let power: f64 = format!("1e{}", self.exponent).parse().unwrap_or(f64::NAN);
        self.digits as f64 * power
    }
}

impl From<i64> for Quantity {
    fn from(number: i64) -> Quantity {
        Quantity { digits: number.into(), exponent: 0, is_compact: true }
    }
}

impl From<Quantity> for Value {
    fn from(quantity: Quantity) -> Value {
        Value::Opaque(Arc::new(quantity))
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Quantity) -> bool {
        self.compare(other).is_eq()
    }
}

impl Eq for Quantity {}

impl Opaque for Quantity {
    fn runtime_type_name(&self) -> &str {
        "kubernetes.Quantity"
    }
}

fn split_after_digits(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()))
}

fn text(values: &[Value]) -> Result<&str, Failure> {
    match values {
        [Value::String(text)] => Ok(text),
        _ => Err(Failure::WrongType),
    }
}

fn only(values: &[Value]) -> Result<&Quantity, Failure> {
    values.first().map_or(Err(Failure::WrongType), downcast)
}

/// Adds the second value, times `sign`, to the first.
fn add(values: &[Value], sign: i128) -> Outcome {
    let [left, right] = values else { return Err(Failure::WrongType) };
    let left: Quantity = *downcast(left)?;
    let right = match right {
        Value::Int(number) => Quantity::from(*number),
        other => *downcast(other)?,
    };
    let sum = right.digits.checked_mul(sign).and_then(|digits| left.plus(Quantity { digits, ..right }));
    Ok(sum.ok_or_else(|| "the result has more than 38 digits".to_owned())?.into())
}
