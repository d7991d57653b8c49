//! How often a replica may write its read barrier, and for whom.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

const PER_SECOND: f64 = 20.0;
const BURST: f64 = 200.0;
/// The most that a busy flow has to leave in the bucket. It is enough for another to list a category of kinds.
const MAX_RESERVE: f64 = 64.0;
/// How soon a flow's use is forgotten.
const HALF_LIFE: Duration = Duration::from_secs(10);

/// A token bucket, of which a flow may take the less the more it has taken lately.
pub struct Budget {
    tokens: f64,
    used: HashMap<Arc<str>, f64>,
    at: Instant,
}

impl Budget {
    pub fn new(now: Instant) -> Self {
        Self { tokens: BURST, used: HashMap::new(), at: now }
    }

    /// Takes a token, or says when to ask again.
    pub fn take(&mut self, flow: &Arc<str>, now: Instant) -> Result<(), Duration> {
        let elapsed = now - std::mem::replace(&mut self.at, now);
        self.tokens = BURST.min(self.tokens + PER_SECOND * elapsed.as_secs_f64());
        let decay = 0.5_f64.powf(elapsed.div_duration_f64(HALF_LIFE));
        self.used.retain(|_, used| {
            *used *= decay;
            *used > 0.5
        });

        let used = self.used.entry(flow.clone()).or_default();
        let missing = 1.0 + MAX_RESERVE.min(*used / 3.0) - self.tokens;
        if missing > 0.0 {
            return Err(Duration::from_millis((1000.0 * missing / PER_SECOND).ceil() as u64));
        }
        (self.tokens, *used) = (self.tokens - 1.0, *used + 1.0);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_gets_the_rate_and_leaves_another_flow_a_burst() {
        let (start, [flood, other]) = (Instant::now(), ["flood", "other"].map(Arc::from));
        let mut budget = Budget::new(start);
        let at = |millis| start + Duration::from_millis(millis);
        let taken = (0..60_000).filter(|millis| budget.take(&flood, at(*millis)).is_ok()).count() as f64;
        assert!((60.0 * PER_SECOND..=60.0 * PER_SECOND + BURST).contains(&taken), "{taken}");
        assert!((0..40).all(|_| budget.take(&other, at(60_000)).is_ok()));
    }

    #[test]
    fn no_number_of_flows_gets_more_than_the_burst_at_once() {
        let now = Instant::now();
        let mut budget = Budget::new(now);
        let granted = (0..1000).filter(|flow: &u32| budget.take(&flow.to_string().into(), now).is_ok());
        assert_eq!(granted.count(), BURST as usize);
        assert_eq!(budget.take(&"late".into(), now), Err(Duration::from_millis(50)));
    }
}
