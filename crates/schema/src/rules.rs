//! Running CEL rules: those at the schema's fields, and the definition's own on the whole object.

use std::borrow::Cow;

use apps_cel::{Bindings, Budget, EvalError, Program, Type};
use apps_machinery::field::{FieldError, FieldErrorKind};
use serde_json::Value;

use crate::field::{Field, FieldId, SPEC};
use crate::json::unchanged;
use crate::keywords::NO_PATH;
use crate::lists::OldItems;
use crate::path::{Path, printable};
use crate::source::Dialect;
use crate::{Schema, ValidationRule, limits};

/// The longest result of a `messageExpression` that Kubernetes shows.
const LONGEST_MESSAGE: usize = 5 << 10;

#[derive(Debug)]
pub(crate) struct Rule {
    pub(crate) source: ValidationRule,
    pub(crate) program: Program,
    pub(crate) message: Option<Program>,
    /// The type of `self`.
    pub(crate) of: Type,
    pub(crate) kind: FieldErrorKind,
    /// `fieldPath`, ready to be appended.
    pub(crate) suffix: String,
    /// Kubernetes shows this in place of the value.
    pub(crate) type_name: &'static str,
}

impl Rule {
    pub(crate) fn is_transition(&self) -> bool {
        self.program.uses("oldSelf")
    }

    fn bind<'a>(&'a self, value: &'a Value, old: Option<&'a Value>) -> Bindings<'a> {
        let bindings = Bindings::new().json("self", value, Some(&self.of));
        match old {
            _ if self.source.optional_old_self == Some(true) => bindings.optional_json("oldSelf", old, Some(&self.of)),
            Some(old) => bindings.json("oldSelf", old, Some(&self.of)),
            None => bindings,
        }
    }

    fn holds(&self, value: &Value, old: Option<&Value>, budget: &mut Budget) -> Result<bool, EvalError> {
        if old.is_none() && self.is_transition() && self.source.optional_old_self != Some(true) {
            return Ok(true);
        }
        Ok(self.program.eval(&self.bind(value, old), budget)?.as_bool() == Some(true))
    }

    fn message(&self) -> Option<&str> {
        self.source.message.as_deref().map(str::trim).filter(|message| !message.is_empty())
    }

    /// `path` is empty for the whole object.
    fn failure(&self, path: &str, value: &Value, old: Option<&Value>, budget: &mut Budget) -> FieldError {
        let computed = self.message.as_ref().and_then(|program| {
            let message = program.eval(&self.bind(value, old), budget).ok()?.as_str()?.trim().to_owned();
            // It can hold what the tenant typed.
            let fit = !message.is_empty() && message.len() <= LONGEST_MESSAGE && !message.contains(char::is_control);
            fit.then_some(message)
        });
        let fallback =
            || self.message().map_or_else(|| format!("failed rule: {}", self.source.rule.trim()), String::from);
        let (detail, shown) = match self.kind {
            FieldErrorKind::Duplicate => (String::new(), true),
            kind => (computed.unwrap_or_else(fallback), kind == FieldErrorKind::Invalid),
        };
        let field = or_nil(format!("{path}{}", self.suffix).trim_start_matches('.'));
        FieldError::new(self.kind, field, shown.then_some(&self.type_name.into()), detail)
    }

    fn breakdown(&self, path: &str, cause: &EvalError) -> FieldError {
        let (name, why) = (self.message().unwrap_or(self.source.rule.trim()), printable(&cause.to_string()));
        let detail = match cause {
            EvalError::OutOfBudget => why,
            EvalError::CostLimit => {
                format!(
                    "'{why}': no further validation rules will be run due to call cost exceeds limit for rule: {name}"
                )
            }
            _ if why.starts_with("no such overload") => {
                format!(
                    "'{why}': call arguments did not match a supported operator, function or macro signature for rule: {name}"
                )
            }
            _ => format!("{why} evaluating rule: {name}"),
        };
        FieldError::invalid_str(or_nil(path), self.type_name, detail)
    }
}

fn or_nil(path: &str) -> String {
    if path.is_empty() { NO_PATH } else { path }.into()
}

/// An object, and its `spec` as the keywords saw it.
type Sides<'a> = (&'a Value, &'a Value);

impl Schema {
    pub(crate) fn check_rules(&self, new: Sides, old: Option<Sides>, errors: &mut Vec<FieldError>) {
        use FieldErrorKind::{NotSupported, Required, TooLong, TooMany, TypeInvalid};

        let spec_changed = !unchanged(new.1, old.map(|old| old.1));
        if self.rules.is_empty() && !(self.fields[SPEC].work.rules && spec_changed) {
            return;
        }
        // Rules rely on types and sizes.
        if errors.iter().any(|error| matches!(error.kind, NotSupported | Required | TooLong | TooMany | TypeInvalid)) {
            let detail = "some validation rules were not checked because the object was invalid; correct the existing \
                          errors to complete validation";
            return errors.push(FieldError::invalid(NO_PATH, &Value::Null, detail));
        }
        let (new, old) = (self.as_rules_see(new), old.map(|old| self.as_rules_see(old)));
        let mut runner = Runner { fields: &self.fields, budget: Budget::default(), errors, stopped: false };
        for rule in &self.rules {
            runner.whole_object(rule, &new, old.as_deref(), spec_changed);
        }
        if spec_changed {
            runner.field(SPEC, &new["spec"], old.as_ref().map(|old| &old["spec"]), false, &Path::Spec);
        }
    }

    fn as_rules_see<'a>(&self, (object, spec): Sides<'a>) -> Cow<'a, Value> {
        if self.dialect == Dialect::Kubernetes && std::ptr::eq(&object["spec"], spec) {
            return Cow::Borrowed(object);
        }
        Cow::Owned(with_spec(object, Some(self.merged(spec).to_value().into_owned())))
    }
}

fn with_spec(object: &Value, spec: Option<Value>) -> Value {
    let others = object.as_object().into_iter().flatten().filter(|(key, _)| *key != "spec");
    others.map(|(key, value)| (key.as_str(), value.clone())).chain(spec.map(|spec| ("spec", spec))).collect()
}

struct Runner<'a> {
    fields: &'a [Field],
    budget: Budget,
    errors: &'a mut Vec<FieldError>,
    stopped: bool,
}

impl Runner<'_> {
    fn report(&mut self, rule: &Rule, result: Result<bool, EvalError>, path: &str, value: &Value, old: Option<&Value>) {
        self.stopped =
            matches!(result, Err(EvalError::CostLimit | EvalError::OutOfBudget)) || self.errors.len() >= limits::CAUSES;
        self.errors.push(match result {
            Ok(_) => rule.failure(path, value, old, &mut self.budget),
            Err(cause) => rule.breakdown(path, &cause),
        });
    }

    /// A stored object that breaks the rule is excused while `spec` stays as it is, or has no say in the rule.
    fn whole_object(&mut self, rule: &Rule, object: &Value, old: Option<&Value>, spec_changed: bool) {
        if self.stopped {
            return;
        }
        let result = rule.holds(object, old, &mut self.budget);
        let mut excused = |old| {
            rule.holds(old, Some(old), &mut self.budget) != Ok(true)
                && (!spec_changed || rule.holds(&with_spec(object, None), None, &mut self.budget) == Ok(false))
        };
        if result != Ok(true) && !old.is_some_and(&mut excused) {
            self.report(rule, result, "", object, old);
        }
    }

    /// `excused` says that a value above this one is unchanged.
    fn field(&mut self, id: FieldId, value: &Value, old: Option<&Value>, excused: bool, path: &Path) {
        let field = &self.fields[id];
        if !field.work.rules || value.is_null() {
            return;
        }
        let old = old.filter(|old| !old.is_null());
        let excused = excused || unchanged(value, old);
        // Kubernetes never excuses a transition rule: `self > oldSelf` is about values that do not change.
        for rule in field.rules.iter().filter(|rule| !excused || rule.is_transition()) {
            if self.stopped {
                return;
            }
            // An error on an unchanged value comes from a stored value of the wrong type.
            let result = rule.holds(value, old, &mut self.budget);
            if result != Ok(true) && !(excused && matches!(result, Err(EvalError::Failed(_)))) {
                self.report(rule, result, &path.to_string(), value, old);
            }
        }
        for (key, entry) in value.as_object().into_iter().flatten() {
            if let Some((child, path)) = field.enter(path, key) {
                self.field(child, entry, old.and_then(|old| old.get(key)), excused, &path);
            }
        }
        if let (Some(child), Value::Array(items)) = (field.items, value) {
            let old_items = OldItems::new(Some(field), old);
            for (index, item) in items.iter().enumerate() {
                self.field(child, item, old_items.by_keys(item), excused, &Path::Item(path, index));
            }
        }
    }
}
