//! How often an application is read, and its summary written.

use std::time::Duration;

use tokio::time::Instant;

/// In the long run, one write in this time.
const PER_WRITE: Duration = Duration::from_secs(10);
/// Between two readings that a watch sets off.
const BETWEEN_READS: Duration = Duration::from_millis(250);

/// How a summary differs from the one before.
#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    /// It is the first for a Helm revision. Flux has just written more than we will.
    Subject,
    /// It is no longer healthy. That is never held back, and can only follow a write that may be.
    Worse,
    Reason,
    Message,
}

pub struct Pace {
    /// When the writes so far will have been paid for.
    paid_at: Instant,
    read_at: Instant,
    stirred_at: Instant,
    /// The subject that is being looked at, and since when.
    subject: (u64, Instant),
}

impl Pace {
    pub fn new(now: Instant) -> Self {
        Self { paid_at: now, read_at: now, stirred_at: now, subject: (0, now) }
    }

    /// Notes a reading. Returns for how long we have known its subject.
    pub fn read(&mut self, subject: u64, now: Instant) -> Duration {
        if self.subject.0 != subject {
            (self.subject, self.stirred_at) = ((subject, now), now);
        }
        self.read_at = now;
        now - self.subject.1
    }

    /// Notes that one of its objects has changed. Returns how soon it may be read.
    pub fn stir(&mut self, now: Instant) -> Duration {
        self.stirred_at = now;
        self.read_at + BETWEEN_READS - now
    }

    pub fn quiet_for(&self, now: Instant) -> Duration {
        now - self.stirred_at
    }

    /// How long a write has to wait. A new wording gets only part of the burst, and so leaves room for a new cause.
    pub fn delay(&self, change: Change, now: Instant) -> Duration {
        match change {
            Change::Subject | Change::Worse => Duration::ZERO,
            Change::Reason => (self.paid_at - now).saturating_sub(7 * PER_WRITE),
            Change::Message => (self.paid_at - now).saturating_sub(3 * PER_WRITE),
        }
    }

    pub fn wrote(&mut self, change: Change, now: Instant) {
        self.paid_at = if change == Change::Subject { now } else { self.paid_at.max(now) } + PER_WRITE;
    }
}

/// Pods are not watched, so an unhealthy application is read again and again. One that has just changed shares ten
/// readings a second with its namespace, and all the others share five.
pub fn next_look(quiet_for: Duration, in_namespace: usize, in_all: usize) -> Duration {
    let millis = match quiet_for.as_secs() {
        ..10 => 1000.max(100 * in_namespace),
        10..120 => 2000.max(100 * in_namespace),
        _ => 3000.max(200 * in_all),
    };
    Duration::from_millis(millis as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flapping_is_written_at_a_bounded_rate_and_never_shown_as_healthy_for_it() {
        let start = Instant::now();
        let (mut pace, mut shown_healthy, mut writes) = (Pace::new(start), true, 0);
        for tick in 0..6000 {
            let (now, is_healthy) = (start + Duration::from_millis(100 * tick), tick % 2 == 1);
            let change = if is_healthy { Change::Reason } else { Change::Worse };
            if is_healthy != shown_healthy && pace.delay(change, now).is_zero() {
                pace.wrote(change, now);
                (shown_healthy, writes) = (is_healthy, writes + 1);
            }
            assert!(is_healthy || !shown_healthy);
        }
        assert!((60..=70).contains(&writes), "{writes} in ten minutes");
    }
}
