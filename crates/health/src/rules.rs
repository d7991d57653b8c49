//! How one release's objects are judged: by its `healthCheckExprs` where it has some, and otherwise by kstatus.

use apps_cel::{Bindings, Budget, Declarations, EvalError, Program, Type};
use serde::Deserialize;
use serde_json::Value;

use crate::id::{ObjectId, group};
use crate::json::condition;
use crate::kstatus;
use crate::verdict::{Clue, Health, Verdict};

/// Flux makes a variable of each top-level field.
const FIELDS: [&str; 6] = ["apiVersion", "kind", "metadata", "spec", "status", "data"];

/// An entry of a HelmRelease's `healthCheckExprs`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Expressions {
    api_version: String,
    /// Empty for every kind of the group.
    kind: String,
    in_progress: String,
    failed: String,
    current: String,
}

/// How one release's objects are judged.
#[derive(Debug)]
pub struct Rules {
    checks: Vec<Check>,
    waits_for_jobs: bool,
}

#[derive(Debug)]
struct Check {
    group: String,
    kind: String,
    /// In the order in which Flux tries them. None if one does not compile here, though it may in Flux.
    programs: Option<Vec<(Health, Program)>>,
}

impl Rules {
    /// `waits_for_jobs` says whether a Job must have completed, and not only started.
    pub fn new(expressions: &[Expressions], waits_for_jobs: bool) -> Self {
        let declared = FIELDS.iter().fold(Declarations::new(), |declared, field| declared.variable(*field, Type::Dyn));
        let check = |given: &Expressions| {
            let texts = [
                (Health::InProgress, &given.in_progress),
                (Health::Failed, &given.failed),
                (Health::Current, &given.current),
            ];
            let programs = texts.into_iter().filter(|(_, text)| !text.is_empty());
            let programs = programs.map(|(health, text)| Some((health, Program::compile(text, &declared).ok()?)));
            Check {
                group: group(&given.api_version).to_owned(),
                kind: given.kind.clone(),
                programs: programs.collect(),
            }
        };
        Self { checks: expressions.iter().map(check).collect(), waits_for_jobs }
    }

    /// The verdict on an object, which must have its `apiVersion` and `kind`.
    pub fn judge(&self, object: &Value) -> Verdict {
        let id = ObjectId::of(object);
        let (group, kind) = id.group_kind();
        let of_kind = |kind: &str| self.checks.iter().find(|check| check.group == group && check.kind == kind);
        match of_kind(kind).or_else(|| of_kind("")).filter(|_| !id.holds_data()) {
            Some(check) => kstatus::unobserved(object).unwrap_or_else(|| check.judge(object)),
            None => kstatus::judge(object, self.waits_for_jobs),
        }
    }
}

impl Check {
    fn judge(&self, object: &Value) -> Verdict {
        let Some(programs) = &self.programs else {
            return Verdict::unknown("the server cannot compile the definition's health check");
        };
        let present = FIELDS.iter().filter_map(|field| Some((*field, object.get(field)?)));
        let bindings = present.fold(Bindings::new(), |bound, (field, value)| bound.json(field, value, None));
        let mut budget = Budget::default();
        let mut health = Health::InProgress;
        for (outcome, program) in programs {
            match program.eval(&bindings, &mut budget).map(|result| result.as_bool()) {
                Ok(Some(false)) => continue,
                Ok(Some(true)) => health = *outcome,
                // As a rule the status is not written yet. The error could quote the object.
                Ok(None) | Err(EvalError::Failed(_)) => {}
                Err(_) => return Verdict::unknown("the definition's health check costs too much"),
            }
            break;
        }
        let (clue, message) = match health {
            Health::Current => return Verdict::current(""),
            Health::Failed => (Clue::Symptom, "its health check says that it has failed"),
            _ => (Clue::Progress, "it does not pass its health check yet"),
        };
        match condition(object, "Ready").filter(|ready| ready["status"] != "True") {
            Some(ready) => Verdict::of_condition(health, clue, ready),
            None => Verdict::new(health, clue, "", message),
        }
    }
}
