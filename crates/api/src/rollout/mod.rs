//! Bringing a definition's chart, values and release settings to the releases that exist. `docs/versions.md` has the rules.

mod action;
mod applied;
mod change;
mod policy;
mod progress;
mod state;
mod step;

pub use action::{Action, Effect, Options};
pub use applied::Baseline;
pub use change::Change;
pub(crate) use change::UPGRADING;
pub use policy::{Policy, WavePolicy};
pub use progress::{Progress, Target, WaveProgress};
pub use state::{Has, Health, Outcome, RolloutState, Watch};
pub use step::{Member, Situation, Status, Step, step};
