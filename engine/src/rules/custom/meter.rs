//! Runs expressions within a budget, and the same way each time.
//!
//! The `cel` crate has no budget, visits maps in hash order, prints them so in errors, and can panic.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use cel::{Context, Env, ExecutionError, Value};

use super::expression::Expression;
use super::values;
use crate::Time;

pub(super) const COST: &str = "@cost";
pub(super) const RANGE: &str = "@range";
pub(super) const PASSED: &str = "passed";
/// For all of a rule's expressions on one subject: a unit is a step, a value that is copied, or 16 bytes of text.
const BUDGET: i64 = 500_000;

pub(super) static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut environment = Env::stdlib().with_optional_support(true);
    environment.add_extension(cel::extensions::strings).expect("the standard library leaves these names free");
    Arc::new(environment)
});

struct OverBudget;

pub(super) struct Meter {
    context: Context<'static, 'static>,
    now: Time,
    left: Arc<AtomicI64>,
    /// The times that `passed` was asked about.
    asked: Arc<Mutex<Vec<Time>>>,
}

/// Unwinds, because CEL's `||` and `exists` would swallow an error and go on.
fn charge(left: &AtomicI64, units: i64) {
    if left.fetch_sub(units, Ordering::Relaxed) < units {
        resume_unwind(Box::new(OverBudget));
    }
}

impl Meter {
    pub fn new(now: Time) -> Meter {
        let mut meter = Meter { context: Context::empty(), now, left: Arc::default(), asked: Arc::default() };
        meter.begin_again();
        meter
    }

    /// Forgets the variables, and gives a new budget.
    pub fn begin_again(&mut self) {
        self.left.store(BUDGET, Ordering::Relaxed);
        let (now, for_cost, for_range, for_passed) =
            (self.now, self.left.clone(), self.left.clone(), self.asked.clone());
        let mut context = Context::with_env(ENVIRONMENT.clone());
        let cost = move |value: Value| -> Result<Value, ExecutionError> {
            charge(&for_cost, values::size(&value));
            Ok(value)
        };
        let range = move |value: Value, each: i64| -> Result<Value, ExecutionError> {
            charge(&for_range, values::size(&value));
            let list = values::in_order(value);
            charge(&for_range, if let Value::List(items) = &list { items.len() as i64 * each } else { 0 });
            Ok(list)
        };
        let passed = move |time: Value| -> Result<Value, ExecutionError> {
            let Value::Timestamp(time) = time else {
                return Err(ExecutionError::function_error(PASSED, "it takes a timestamp"));
            };
            let time = Time::from_micros(time.timestamp_micros());
            for_passed.lock().unwrap_or_else(PoisonError::into_inner).push(time);
            Ok(Value::Bool(time <= now))
        };
        let added = [
            context.add_function(COST, cost),
            context.add_function(RANGE, range),
            context.add_function(PASSED, passed),
        ];
        debug_assert!(added.iter().all(Result::is_ok));
        self.context = context;
    }

    pub fn set(&mut self, name: &str, value: Value) {
        self.context.add_variable_from_value(name, value);
    }

    /// `Err(None)` means that it read a variable that has not been set.
    pub fn run(&self, expression: &Expression) -> Result<Value, Option<String>> {
        let run = || self.context.resolve(&expression.tree).inspect(|value| charge(&self.left, values::size(value)));
        match catch_unwind(AssertUnwindSafe(run)) {
            Ok(Err(ExecutionError::UndeclaredReference(name))) if expression.names.contains(name.as_str()) => Err(None),
            Ok(result) => result.map_err(|error| Some(words(&error))),
            Err(cause) if cause.is::<OverBudget>() => {
                Err(Some(format!("it takes more than the limit of {BUDGET} steps")))
            }
            Err(_) => Err(Some("the CEL interpreter failed on it".into())),
        }
    }

    pub fn times_asked(&self) -> Vec<Time> {
        std::mem::take(&mut self.asked.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

fn words(error: &ExecutionError) -> String {
    let text = error.to_string();
    match error {
        ExecutionError::NoSuchKey(key) => format!("there is no field `{key}`; test with has(), or write .?{key}"),
        // Cut where a map would be printed.
        _ => text.split('{').next().unwrap_or_default().trim_end().chars().take(200).collect(),
    }
}
