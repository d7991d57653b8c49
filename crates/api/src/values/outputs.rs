//! `outputs`: what an application tells those who use it.

use std::collections::BTreeMap;

use apps_cel::{Answer, Call, EvalError, Function, Type};
use apps_machinery::text::quote;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::environment::{Variables, declarations};
use super::reference::check_key;
use super::text::{Allowance, Compiler, Evaluated, Text, describe, one_line};
use crate::application::Application;
use crate::kind::Kind;
use crate::release::{Layout, Release};

const RESOURCE: &str = "resource";
const SECRET: &str = "secret";
const MAX_OUTPUTS: usize = 64;
/// What the outputs in a status may take together, as they are kept in an annotation.
const MAX_SHOWN: usize = 32 << 10;
const NO_SECRETS: &str = "resource() does not read Secrets; use secret(), which keeps the output out of the status";

/// A kind's outputs.
#[derive(Default)]
pub struct Outputs {
    texts: BTreeMap<String, Text>,
    spec_type: Type,
}

/// What an output has to read from the application's tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lookup(Call);

impl Lookup {
    /// The object's kind and name.
    pub fn object(&self) -> (&str, &str) {
        match self.key() {
            Some(_) => ("Secret", &self.0.args[0]),
            None => (&self.0.args[0], &self.0.args[1]),
        }
    }

    /// The key, if the object is a Secret.
    pub fn key(&self) -> Option<&str> {
        (self.0.function == SECRET).then(|| self.0.args[1].as_str())
    }
}

/// One output's value.
#[derive(Clone, PartialEq)]
pub struct Output {
    value: Value,
    is_sensitive: bool,
}

impl Output {
    /// A string as it is, and anything else as JSON.
    pub fn text(&self) -> String {
        self.value.as_str().map_or_else(|| self.value.to_string(), str::to_owned)
    }
}

/// An application's outputs. One that is an empty optional is in neither map.
#[derive(Default)]
pub struct Resolved {
    /// By name.
    pub outputs: BTreeMap<String, Output>,
    /// Why the others have no value. These quote no Secret.
    pub failures: BTreeMap<String, String>,
}

/// How far the outputs have got with the answers so far.
pub enum Step {
    /// Answer this too, and try again.
    Needs(Lookup),
    /// Each has its value or has failed.
    Done(Resolved),
}

impl Outputs {
    pub(crate) fn compile(outputs: &BTreeMap<String, String>, spec_type: &Type) -> Result<Self, String> {
        if outputs.len() > MAX_OUTPUTS {
            return Err(format!("spec.outputs: there are more than {MAX_OUTPUTS}"));
        }
        let functions =
            [(RESOURCE, Type::Dyn), (SECRET, Type::String)].map(|(name, result)| Function { name, arity: 2, result });
        let mut compiler =
            Compiler::new(functions.into_iter().fold(declarations(spec_type), |all, it| all.function(it)));
        let mut texts = BTreeMap::new();
        for (name, source) in outputs {
            let fault = |why| format!("spec.outputs.{}: {why}", one_line(name));
            let text = check_key(name).and_then(|()| compiler.text(source)).map_err(fault)?;
            if text.calls().any(|call| call.function == RESOURCE && call.args[0].as_deref().is_some_and(is_secret)) {
                return Err(fault(NO_SECRETS.to_owned()));
            }
            texts.insert(name.clone(), text);
        }
        Ok(Self { texts, spec_type: spec_type.clone() })
    }

    /// Whether the kind has none.
    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    /// Their names.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.texts.keys().map(String::as_str)
    }

    fn resolve(&self, variables: &Variables, answers: &mut Vec<(Call, Answer)>) -> Step {
        let (mut resolved, mut left, mut room) = (Resolved::default(), Allowance::default(), MAX_SHOWN);
        for (name, text) in &self.texts {
            let is_sensitive = text.calls().any(|call| call.function == SECRET);
            let outcome = loop {
                match text.evaluate(&variables.bind(&self.spec_type).answers(answers), &mut left) {
                    Err(EvalError::Unanswered(call)) if call.function == RESOURCE && is_secret(&call.args[0]) => {
                        answers.push((*call, Err(NO_SECRETS.to_owned())));
                    }
                    Err(EvalError::Unanswered(call)) => return Step::Needs(Lookup(*call)),
                    outcome => break outcome,
                }
            };
            let failure = match outcome {
                Ok(Evaluated::Value(value)) => {
                    let size = if is_sensitive { 0 } else { name.len() + value.to_string().len() };
                    if size <= room {
                        room -= size;
                        resolved.outputs.insert(name.clone(), Output { value, is_sensitive });
                        continue;
                    }
                    format!("the outputs that are not sensitive take more than {MAX_SHOWN} bytes")
                }
                Ok(_) => continue,
                // CEL's errors quote values, and one Secret's data could be the name of the next.
                Err(_)
                    if is_sensitive
                        && answers.iter().any(|(call, answer)| call.function == SECRET && answer.is_ok()) =>
                {
                    self.failure_without_secrets(text, variables, answers)
                }
                Err(error) => describe(&error),
            };
            resolved.failures.insert(name.clone(), failure);
        }
        Step::Done(resolved)
    }

    /// The error that comes all the same when no Secret's data is known, and so cannot quote any.
    fn failure_without_secrets(&self, text: &Text, variables: &Variables, answers: &[(Call, Answer)]) -> String {
        let blank = |(call, answer): &(Call, Answer)| match answer {
            Ok(_) if call.function == SECRET => (call.clone(), Ok("".into())),
            _ => (call.clone(), answer.clone()),
        };
        let answers = Vec::from_iter(answers.iter().map(blank));
        match text.evaluate(&variables.bind(&self.spec_type).answers(&answers), &mut Allowance::default()) {
            Err(EvalError::Failed(why)) if answers.iter().any(|(_, answer)| answer.as_ref() == Err(&why)) => {
                one_line(&why)
            }
            _ => "the expression fails on the Secret's data".to_owned(),
        }
    }
}

fn is_secret(kind: &str) -> bool {
    kind.eq_ignore_ascii_case("Secret")
}

impl Kind {
    /// The object's outputs, or the next thing that they have to read.
    pub fn resolve_outputs(&self, object: &Application, answers: &[(Lookup, Answer)]) -> Step {
        let mut answers = Vec::from_iter(answers.iter().map(|(lookup, answer)| (lookup.0.clone(), answer.clone())));
        self.outputs.resolve(&self.variables(object.spec.as_ref(), &object.metadata), &mut answers)
    }
}

/// What the leader has written on a release of its outputs and references.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Report {
    /// The outputs that are not sensitive.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub outputs: BTreeMap<String, Value>,
    /// The Secret with all of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub binding: Option<String>,
    /// Why an output is missing from an application that is ready, or the Secret is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// Whether a new application has yet to get either.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub awaited: bool,
    /// The values Secret, once it has been written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub values_secret: Option<String>,
}

impl Resolved {
    /// Those that are not sensitive.
    pub fn shown(&self) -> BTreeMap<String, Value> {
        let shown = self.outputs.iter().filter(|(_, output)| !output.is_sensitive);
        shown.map(|(name, output)| (name.clone(), output.value.clone())).collect()
    }

    /// All of them as text.
    pub fn texts(&self) -> BTreeMap<String, String> {
        self.outputs.iter().map(|(name, output)| (name.clone(), output.text())).collect()
    }

    /// One sentence for each that has failed.
    pub fn problems(&self) -> impl Iterator<Item = String> {
        self.failures.iter().map(|(name, why)| format!("the output {} has no value: {why}", quote(name)))
    }
}

impl Layout {
    /// What the leader has written of the release's outputs and references.
    pub fn report(&self, release: &Release) -> Report {
        let text = release.metadata.annotations.get(&self.outputs);
        text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    /// Replaces that.
    pub fn set_report(&self, release: &mut Release, report: &Report) {
        let annotations = &mut release.metadata.annotations;
        match *report == Report::default() {
            true => annotations.remove(&self.outputs),
            false => annotations.insert(self.outputs.clone(), serde_json::json!(report).to_string()),
        };
    }
}
