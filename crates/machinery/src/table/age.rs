//! Durations as kubectl shows them.

const SECOND: (i64, char) = (1, 's');
const MINUTE: (i64, char) = (60, 'm');
const HOUR: (i64, char) = (60 * MINUTE.0, 'h');
const DAY: (i64, char) = (24 * HOUR.0, 'd');
const YEAR: (i64, char) = (365 * DAY.0, 'y');

/// An age in two or three significant digits, such as `5m30s` or `12d`.
pub fn age(seconds: i64) -> String {
    let (major, minor) = match seconds {
        ..-1 => return "<invalid>".into(),
        // One second of disagreement between clocks is forgiven.
        -1 => return "0s".into(),
        _ if seconds < 2 * MINUTE.0 => (SECOND, None),
        _ if seconds < 10 * MINUTE.0 => (MINUTE, Some(SECOND)),
        _ if seconds < 3 * HOUR.0 => (MINUTE, None),
        _ if seconds < 8 * HOUR.0 => (HOUR, Some(MINUTE)),
        _ if seconds < 2 * DAY.0 => (HOUR, None),
        _ if seconds < 8 * DAY.0 => (DAY, Some(HOUR)),
        _ if seconds < 2 * YEAR.0 => (DAY, None),
        _ if seconds < 8 * YEAR.0 => (YEAR, Some(DAY)),
        _ => (YEAR, None),
    };
    let rest = minor.map(|(length, unit)| (seconds % major.0 / length, unit)).filter(|(count, _)| *count > 0);
    format!(
        "{}{}{}",
        seconds / major.0,
        major.1,
        rest.map(|(count, unit)| format!("{count}{unit}")).unwrap_or_default()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_range_has_its_units() {
        let cases = [
            (-2, "<invalid>"),
            (-1, "0s"),
            (119, "119s"),
            (120, "2m"),
            (599, "9m59s"),
            (601, "10m"),
            (10_799, "179m"),
            (10_860, "3h1m"),
            (28_860, "8h"),
            (172_799, "47h"),
            (176_400, "2d1h"),
            (694_800, "8d"),
            (2 * YEAR.0 - 1, "729d"),
            (2 * YEAR.0 + DAY.0, "2y1d"),
            (8 * YEAR.0 + DAY.0, "8y"),
        ];
        for (seconds, expected) in cases {
            assert_eq!(age(seconds), expected);
        }
    }
}
