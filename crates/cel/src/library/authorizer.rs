//! Kubernetes' authorizer library. It builds a question; whoever evaluates the expression gets the answer.

use apps_machinery::names;

use super::table::Table;
use crate::access_check::{AccessCheck, Decision, Step};
use crate::budget::Budget;
use crate::error::{EvalError, Result, failed};
use crate::value::{Opaque, Val};

pub(crate) const VARIABLE: &str = "authorizer";
pub(crate) const REQUEST_VARIABLE: &str = "authorizer.requestResource";

pub(crate) const AUTHORIZER: &str = "kubernetes.authorization.Authorizer";
pub(crate) const PATH_CHECK: &str = "kubernetes.authorization.PathCheck";
pub(crate) const GROUP_CHECK: &str = "kubernetes.authorization.GroupCheck";
pub(crate) const RESOURCE_CHECK: &str = "kubernetes.authorization.ResourceCheck";
pub(crate) const DECISION: &str = "kubernetes.authorization.Decision";

/// Kubernetes' price, which leaves an expression two checks.
const CHECK_COST: usize = 350_000;

pub(super) const TABLE: Table = &[
    (".serviceAccount Authorizer string string -> Authorizer", service_account),
    (".path Authorizer string -> PathCheck", |a, _| set(not_blank(a, "path")?, PATH_CHECK, |check| &mut check.path)),
    (".group Authorizer string -> GroupCheck", |a, _| set(a, GROUP_CHECK, |check| &mut check.group)),
    (".resource GroupCheck string -> ResourceCheck", |a, _| {
        set(not_blank(a, "resource")?, RESOURCE_CHECK, |check| &mut check.resource)
    }),
    (".subresource ResourceCheck string -> ResourceCheck", |a, _| {
        set(a, RESOURCE_CHECK, |check| &mut check.subresource)
    }),
    (".namespace ResourceCheck string -> ResourceCheck", |a, _| set(a, RESOURCE_CHECK, |check| &mut check.namespace)),
    (".name ResourceCheck string -> ResourceCheck", |a, _| set(a, RESOURCE_CHECK, |check| &mut check.name)),
    (".fieldSelector ResourceCheck string -> ResourceCheck", |a, _| {
        set(a, RESOURCE_CHECK, |check| &mut check.field_selector)
    }),
    (".labelSelector ResourceCheck string -> ResourceCheck", |a, _| {
        set(a, RESOURCE_CHECK, |check| &mut check.label_selector)
    }),
    (".check T string -> Decision for PathCheck ResourceCheck", check),
    (".allowed Decision -> bool", |a, _| Ok(step(&a[0])?.decision()?.allowed.into())),
    (".reason Decision -> string", |a, _| Ok(Val::text(&*step(&a[0])?.decision()?.reason))),
    (".errored Decision -> bool", |a, _| Ok(step(&a[0])?.decision()?.error.is_some().into())),
    (".error Decision -> string", |a, _| Ok(Val::text(step(&a[0])?.decision()?.error.as_deref().unwrap_or_default()))),
];

impl Step<'_> {
    fn decision(&self) -> Result<&Decision> {
        let known = self.decisions.iter().find(|(check, _)| *check == self.check);
        known.map(|(_, decision)| decision).ok_or_else(|| EvalError::Undecided(Box::new(self.check.clone())))
    }
}

pub(crate) fn variables<'a>(
    request: &AccessCheck,
    decisions: &'a [(AccessCheck, Decision)],
) -> [(&'a str, Val<'a>); 2] {
    let value = |type_name, check| Opaque::Authorizer(Box::new(Step { type_name, check, decisions, length: 0 })).into();
    [(VARIABLE, value(AUTHORIZER, AccessCheck::default())), (REQUEST_VARIABLE, value(RESOURCE_CHECK, request.clone()))]
}

fn step<'a, 'b>(value: &'b Val<'a>) -> Result<&'b Step<'a>> {
    if let Some(Opaque::Authorizer(step)) = value.opaque() { Ok(step) } else { Err(EvalError::no_overload()) }
}

fn not_blank<'a, 'b>(args: &'b [Val<'a>], what: &str) -> Result<&'b [Val<'a>]> {
    if args[1].str()?.trim().is_empty() { Err(failed!("{what} must not be empty")) } else { Ok(args) }
}

fn set<'a>(args: &[Val<'a>], type_name: &'static str, field: fn(&mut AccessCheck) -> &mut String) -> Result<Val<'a>> {
    let mut next = Step { type_name, ..step(&args[0])?.clone() };
    args[1].str()?.clone_into(field(&mut next.check));
    next.length += args[1].weight();
    Ok(Opaque::Authorizer(Box::new(next)).into())
}

fn service_account<'a>(args: &[Val<'a>], _: &mut Budget) -> Result<Val<'a>> {
    let (namespace, name) = (args[1].str()?, args[2].str()?);
    if !names::dns1123_subdomain(name).is_empty() {
        return Err(failed!("Invalid service account name"));
    }
    if !names::dns1123_label(namespace).is_empty() {
        return Err(failed!("Invalid service account namespace"));
    }
    let mut next = step(&args[0])?.clone();
    next.check.service_account = Some((namespace.to_owned(), name.to_owned()));
    Ok(Opaque::Authorizer(Box::new(next)).into())
}

fn check<'a>(args: &[Val<'a>], budget: &mut Budget) -> Result<Val<'a>> {
    budget.spend(CHECK_COST)?;
    set(args, DECISION, |check| &mut check.verb)
}
