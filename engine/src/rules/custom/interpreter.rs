//! Runs CEL expressions within a cost budget, and with the same result each time.
//!
//! The `cel` crate alone does neither. It has no budget, it iterates over maps and prints them in hash order, and it
//! can panic.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use cel::common::value::{CowVal, Val};
use cel::context::VariableResolver;
use cel::extractors::Arguments;
use cel::{Context, ExecutionError, Value};

use super::expression::Expression;
use super::health::Judgements;
use super::library::{self, ENVIRONMENT, Failure};
use super::values;
use crate::Time;

/// An internal function that charges for the size of its argument and returns it.
pub(super) const CHARGE_VALUE: &str = "@cost";
/// An internal function that charges for iterating over its first argument, at the cost per item in its second.
pub(super) const CHARGE_RANGE: &str = "@range";
/// An internal function that calls the function of the library which its first argument names.
pub(super) const CALL_LIBRARY: &str = "@call";
/// `passed(timestamp)` is the only way for an expression to read the clock.
pub(super) const PASSED: &str = "passed";

/// The budget for all of a rule's expressions on one subject. A unit is one step, one copied value or 16 bytes of text.
const BUDGET: i64 = 500_000;
const MAX_ERROR_CHARS: usize = 200;

pub(super) struct Interpreter {
    context: Context<'static, 'static>,
    variables: Variables,
    runtime: Arc<Runtime>,
}

/// A value in the form that expressions read. Converting to it copies the whole value, and a clone shares it.
#[derive(Clone)]
pub(super) struct Variable(Arc<dyn Val>);

impl From<Value> for Variable {
    fn from(value: Value) -> Variable {
        Variable(Box::<dyn Val>::try_from(value).expect("every value of an expression can be a variable").into())
    }
}

#[derive(Default)]
struct Variables(BTreeMap<String, Variable>);

impl VariableResolver for Variables {
    fn resolve<'a>(&'a self, name: &str) -> Option<CowVal<'a, 'a>> {
        self.0.get(name).map(|variable| CowVal::Borrowed(&*variable.0))
    }
}

/// What the functions share while expressions run.
pub(super) struct Runtime {
    now: Time,
    budget_left: AtomicI64,
    /// The arguments of every call to `passed`.
    times_checked: Mutex<Vec<Time>>,
    /// What `health` returns.
    pub health: OnceLock<Judgements>,
}

/// Why an expression has no value.
pub(super) enum RunError {
    /// It read one of the rule's variables, and that variable's own expression had failed.
    UnsetVariable,
    Failed(String),
}

/// The payload that unwinds an expression which has used up the budget.
struct OverBudget;

impl Runtime {
    /// Unwinds if the budget is used up. An error would not do, because CEL's `||` and `exists` ignore errors and go on.
    pub fn charge(&self, units: i64) {
        let left = self.budget_left.load(Ordering::Relaxed);
        self.budget_left.store(left.saturating_sub(units), Ordering::Relaxed);
        if left < units {
            resume_unwind(Box::new(OverBudget));
        }
    }

    fn charge_value(&self, value: Value) -> Result<Value, ExecutionError> {
        self.charge(values::cost(&value));
        Ok(value)
    }

    fn charge_range(&self, value: Value, cost_per_item: i64) -> Result<Value, ExecutionError> {
        self.charge(values::cost(&value));
        let range = values::in_stable_order(value);
        if let Value::List(items) = &range {
            self.charge(items.len() as i64 * cost_per_item);
        }
        Ok(range)
    }

    fn passed(&self, time: Value) -> Result<Value, ExecutionError> {
        let Value::Timestamp(time) = time else {
            return Err(ExecutionError::function_error(PASSED, "it takes a timestamp"));
        };
        let time = Time::from_micros(time.timestamp_micros());
        self.times_checked.lock().unwrap_or_else(PoisonError::into_inner).push(time);
        Ok(Value::Bool(time <= self.now))
    }

    fn call_library(&self, arguments: &[Value]) -> Result<Value, ExecutionError> {
        let [Value::String(name), values @ ..] = arguments else {
            return Err(ExecutionError::missing_argument_or_target());
        };
        let function = library::function_named(name).ok_or(ExecutionError::UndeclaredReference(name.clone()))?;
        (function.run)(self, values).map_err(|failure| {
            let message = match failure {
                Failure::Invalid(message) => message,
                Failure::WrongType => format!("a value has the wrong type for {}", function.usage),
            };
            ExecutionError::function_error(CALL_LIBRARY, message)
        })
    }
}

impl Interpreter {
    pub fn new(now: Time) -> Interpreter {
        let runtime =
            Runtime { now, budget_left: AtomicI64::new(0), times_checked: Mutex::default(), health: OnceLock::new() };
        let context = Context::with_env(ENVIRONMENT.clone());
        let mut interpreter = Interpreter { context, variables: Variables::default(), runtime: Arc::new(runtime) };
        interpreter.add_functions();
        interpreter.reset();
        interpreter
    }

    /// Removes the variables and refills the budget.
    pub fn reset(&mut self) {
        self.runtime.budget_left.store(BUDGET, Ordering::Relaxed);
        self.variables.0.clear();
    }

    fn add_functions(&mut self) {
        let runtime = self.runtime.clone();
        let charge_value = move |value: Value| runtime.charge_value(value);
        let runtime = self.runtime.clone();
        let charge_range = move |value: Value, cost_per_item: i64| runtime.charge_range(value, cost_per_item);
        let runtime = self.runtime.clone();
        let passed = move |time: Value| runtime.passed(time);
        let runtime = self.runtime.clone();
        let call_library = move |Arguments(arguments): Arguments| runtime.call_library(&arguments);

        let added = [
            self.context.add_function(CHARGE_VALUE, charge_value),
            self.context.add_function(CHARGE_RANGE, charge_range),
            self.context.add_function(PASSED, passed),
            self.context.add_function(CALL_LIBRARY, call_library),
        ];
        debug_assert!(added.iter().all(Result::is_ok));
    }

    /// Gives `health` its answers. They stay through a reset.
    pub fn set_health(&self, judgements: Judgements) {
        self.runtime.health.get_or_init(|| judgements);
    }

    pub fn set_variable(&mut self, name: &str, value: impl Into<Variable>) {
        self.variables.0.insert(name.into(), value.into());
    }

    pub fn run(&self, expression: &Expression) -> Result<Value, RunError> {
        let run = || {
            let mut scope = self.context.new_inner_scope();
            scope.set_variable_resolver(&self.variables);
            let value = scope.resolve(&expression.tree)?;
            self.runtime.charge(values::cost(&value));
            Ok(value)
        };
        match catch_unwind(AssertUnwindSafe(run)) {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(ExecutionError::UndeclaredReference(name))) if expression.inputs.names.contains(name.as_str()) => {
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
        std::mem::take(&mut self.runtime.times_checked.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

fn describe(error: &ExecutionError) -> String {
    if let ExecutionError::NoSuchKey(key) = error {
        return format!("there is no field `{key}`; test with has(), or write .?{key}");
    }
    if let ExecutionError::FunctionError { function, message } = error
        && function == CALL_LIBRARY
    {
        return message.chars().take(MAX_ERROR_CHARS).collect();
    }
    // A map is printed in hash order, which differs between runs, so the message stops before one.
    let text = error.to_string();
    text.split('{').next().unwrap_or_default().trim_end().chars().take(MAX_ERROR_CHARS).collect()
}
