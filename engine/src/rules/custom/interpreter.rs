//! Runs CEL expressions within a cost budget, and with the same result each time.
//!
//! The `cel` crate alone does neither. It has no budget, it iterates over maps and prints them in hash order, and it
//! can panic.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use cel::{Context, Env, ExecutionError, Value};

use super::expression::Expression;
use super::values;
use crate::Time;

/// An internal function that charges for the size of its argument and returns it.
pub(super) const CHARGE_VALUE: &str = "@cost";
/// An internal function that charges for iterating over its first argument, at the cost per item in its second.
pub(super) const CHARGE_RANGE: &str = "@range";
/// `passed(timestamp)` is the only way for an expression to read the clock.
pub(super) const PASSED: &str = "passed";

/// The budget for all of a rule's expressions on one subject. A unit is one step, one copied value or 16 bytes of text.
const BUDGET: i64 = 500_000;
const MAX_ERROR_CHARS: usize = 200;

pub(super) static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut environment = Env::stdlib().with_optional_support(true);
    environment.add_extension(cel::extensions::strings).expect("the standard library leaves these names free");
    Arc::new(environment)
});

pub(super) struct Interpreter {
    context: Context<'static, 'static>,
    now: Time,
    budget_left: Arc<AtomicI64>,
    /// The arguments of every call to `passed`.
    times_checked: Arc<Mutex<Vec<Time>>>,
}

/// Why an expression has no value.
pub(super) enum RunError {
    /// It read one of the rule's variables, and that variable's own expression had failed.
    UnsetVariable,
    Failed(String),
}

/// The payload that unwinds an expression which has used up the budget.
struct OverBudget;

/// Unwinds if the budget is used up. An error would not do, because CEL's `||` and `exists` ignore errors and go on.
fn charge(budget_left: &AtomicI64, units: i64) {
    if budget_left.fetch_sub(units, Ordering::Relaxed) < units {
        resume_unwind(Box::new(OverBudget));
    }
}

impl Interpreter {
    pub fn new(now: Time) -> Interpreter {
        let mut interpreter =
            Interpreter { context: Context::empty(), now, budget_left: Arc::default(), times_checked: Arc::default() };
        interpreter.reset();
        interpreter
    }

    /// Removes the variables and refills the budget.
    pub fn reset(&mut self) {
        self.budget_left.store(BUDGET, Ordering::Relaxed);

        let budget_left = self.budget_left.clone();
        let charge_value = move |value: Value| -> Result<Value, ExecutionError> {
            charge(&budget_left, values::cost(&value));
            Ok(value)
        };

        let budget_left = self.budget_left.clone();
        let charge_range = move |value: Value, cost_per_item: i64| -> Result<Value, ExecutionError> {
            charge(&budget_left, values::cost(&value));
            let range = values::in_stable_order(value);
            if let Value::List(items) = &range {
                charge(&budget_left, items.len() as i64 * cost_per_item);
            }
            Ok(range)
        };

        let now = self.now;
        let times_checked = self.times_checked.clone();
        let passed = move |time: Value| -> Result<Value, ExecutionError> {
            let Value::Timestamp(time) = time else {
                return Err(ExecutionError::function_error(PASSED, "it takes a timestamp"));
            };
            let time = Time::from_micros(time.timestamp_micros());
            times_checked.lock().unwrap_or_else(PoisonError::into_inner).push(time);
            Ok(Value::Bool(time <= now))
        };

        self.context = Context::with_env(ENVIRONMENT.clone());
        let added = [
            self.context.add_function(CHARGE_VALUE, charge_value),
            self.context.add_function(CHARGE_RANGE, charge_range),
            self.context.add_function(PASSED, passed),
        ];
        debug_assert!(added.iter().all(Result::is_ok));
    }

    pub fn set_variable(&mut self, name: &str, value: Value) {
        self.context.add_variable_from_value(name, value);
    }

    pub fn run(&self, expression: &Expression) -> Result<Value, RunError> {
        let run = || {
            let value = self.context.resolve(&expression.tree)?;
            charge(&self.budget_left, values::cost(&value));
            Ok(value)
        };
        match catch_unwind(AssertUnwindSafe(run)) {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(ExecutionError::UndeclaredReference(name))) if expression.names.contains(name.as_str()) => {
                Err(RunError::UnsetVariable)
            }
            Ok(Err(error)) => Err(RunError::Failed(describe(&error))),
            Err(cause) if cause.is::<OverBudget>() => {
                Err(RunError::Failed(format!("it takes more than the limit of {BUDGET} steps")))
            }
            Err(_) => Err(RunError::Failed("the CEL interpreter failed on it".into())),
        }
    }

    /// The times that expressions gave to `passed`. The subject must be evaluated again at those still to come.
    pub fn take_times_checked(&self) -> Vec<Time> {
        std::mem::take(&mut self.times_checked.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

fn describe(error: &ExecutionError) -> String {
    if let ExecutionError::NoSuchKey(key) = error {
        return format!("there is no field `{key}`; test with has(), or write .?{key}");
    }
    // A map is printed in hash order, which differs between runs, so the message stops before one.
    let text = error.to_string();
    text.split('{').next().unwrap_or_default().trim_end().chars().take(MAX_ERROR_CHARS).collect()
}
