//! The same policies, webhooks and quotas on a served kind and on a native CRD, and the server's own policies.
//!
//! The server has the chart's RBAC, and the read access to parameters that each test grants as the docs say.

mod expressions;
mod mutating_policies;
mod quota;
mod readiness;
mod scheduling;
mod templates;
mod twins;
mod validating_policies;
mod webhooks;
