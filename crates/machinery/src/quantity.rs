//! Resource quantities such as `500m`, `1.5Gi` and `1e3`.

use std::cmp::Ordering;
use std::str::FromStr;

/// The significant digits that are kept. Go keeps all; a tenant would need more than 10^27 of something to notice.
const DIGITS: usize = 36;
const NANO: i64 = -9;

/// A decimal number, exact to a billionth.
#[derive(Clone, Copy, Debug)]
pub struct Quantity {
    mantissa: i128,
    exponent: i64,
    /// Whether Go holds it as a scaled int64. Only those convert to integers, whatever the value.
    compact: bool,
}

/// Why a text is no quantity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum QuantityError {
    /// Not a number followed by a suffix.
    #[error("quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'")]
    Format,
    /// The suffix is not a known one.
    #[error("unable to parse quantity's suffix")]
    Suffix,
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// The powers of ten and of two that a suffix stands for.
fn scale(suffix: &str) -> Result<(i64, u32), QuantityError> {
    if let Some(step) = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].iter().position(|known| *known == suffix) {
        return Ok((NANO + 3 * step as i64, 0));
    }
    if let Some(step) = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].iter().position(|known| *known == suffix) {
        return Ok((0, 10 * (step as u32 + 1)));
    }
    if let Some(Ok(exponent)) = suffix.strip_prefix(['e', 'E']).map(str::parse::<i32>) {
        return Ok((exponent.into(), 0));
    }
    let number = suffix.trim_start_matches(|letter| "eEinumkKMGTP".contains(letter));
    let (_, rest) = split_digits(number.strip_prefix(['+', '-']).unwrap_or(number));
    Err(if rest.is_empty() { QuantityError::Suffix } else { QuantityError::Format })
}

fn power_of_ten(exponent: i64) -> Option<i128> {
    10_i128.checked_pow(exponent.try_into().ok()?)
}

impl FromStr for Quantity {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        if text.is_empty() {
            return Err(QuantityError::Format);
        }
        let (whole, rest) = split_digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let (tens, twos) = scale(suffix)?;
        let whole = whole.trim_start_matches('0');

        let digits = format!("{whole}{fraction}");
        let digits = digits.trim_start_matches('0');
        // A power of two takes up to 19 digits of its own.
        let (kept, dropped) = digits.split_at(digits.len().min(if twos == 0 { DIGITS } else { 19 }));
        let mut mantissa = kept.parse::<i128>().unwrap_or(0) << twos;
        let mut exponent = tens - fraction.len() as i64 + dropped.len() as i64;
        let compact = match twos {
            0 => whole.len().max(1) + fraction.len() <= 18 && exponent >= NANO,
            _ => fraction.is_empty() && whole.len().max(1) + twos as usize * 3 / 10 <= 14,
        };
        if exponent < NANO {
            // Away from zero, so that asking for some never gives none.
            let unit = power_of_ten(NANO - exponent).unwrap_or(i128::MAX);
            (mantissa, exponent) = (mantissa / unit + i128::from(mantissa % unit != 0), NANO);
        }
        let mut quantity = Self { mantissa, exponent, compact };
        if twos > 0 && quantity > Self::from(i64::MAX) {
            quantity = Self { compact: false, ..Self::from(i64::MAX) };
        }
        Ok(if text.starts_with('-') { -quantity } else { quantity })
    }
}

impl Quantity {
    /// -1, 0 or 1.
    pub fn sign(self) -> i64 {
        self.mantissa.signum() as i64
    }

    /// The value, when Go's `AsInt64` gives one. It does not for `1000m` or `1.5Gi`.
    pub fn as_integer(self) -> Option<i64> {
        self.mantissa_at(0).filter(|_| self.compact && self.exponent >= 0)?.try_into().ok()
    }

    /// The nearest float, which is infinite when there is none.
    pub fn as_float(self) -> f64 {
        self.mantissa as f64 * 10_f64.powf(self.exponent as f64)
    }

    /// The mantissa for another exponent: cut off for a larger one, and None when it does not fit.
    fn mantissa_at(self, exponent: i64) -> Option<i128> {
        if exponent > self.exponent || self.mantissa == 0 {
            return Some(power_of_ten(exponent - self.exponent).map_or(0, |unit| self.mantissa / unit));
        }
        self.mantissa.checked_mul(power_of_ten(self.exponent - exponent)?)
    }
}

impl From<i64> for Quantity {
    fn from(value: i64) -> Self {
        Self { mantissa: value.into(), exponent: 0, compact: true }
    }
}

impl std::ops::Neg for Quantity {
    type Output = Self;

    fn neg(self) -> Self {
        Self { mantissa: self.mantissa.saturating_neg(), ..self }
    }
}

impl std::ops::Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let compact = self.compact && other.compact;
        if self.mantissa == 0 || other.mantissa == 0 {
            return Self { compact, ..if other.mantissa == 0 { self } else { other } };
        }
        let mut exponent = self.exponent.min(other.exponent).max(self.exponent.max(other.exponent) - DIGITS as i64);
        loop {
            let terms = self.mantissa_at(exponent).zip(other.mantissa_at(exponent));
            if let Some(mantissa) = terms.and_then(|(left, right)| left.checked_add(right)) {
                return Self { mantissa, exponent, compact: compact && i64::try_from(mantissa).is_ok() };
            }
            exponent += 1;
        }
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        (*self + -*other).mantissa.cmp(&0)
    }
}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Quantity {}

#[cfg(test)]
mod tests {
    use super::*;

    fn quantity(text: &str) -> Quantity {
        text.parse().expect(text)
    }

    #[test]
    fn spellings_of_one_value_are_equal() {
        for (left, right) in
            [("1.5Gi", "1536Mi"), ("1e3", "1k"), ("+.5", "500m"), ("0.1n", "1n"), ("9Ei", "9223372036854775807")]
        {
            assert_eq!(quantity(left), quantity(right), "{left}");
        }
        assert!(quantity("1e2000000000") > quantity("1n") && quantity("-1Ki") < quantity("-1k"));
        assert_eq!(quantity("1Gi") + -quantity("1Mi"), quantity("1023Mi"));
    }

    #[test]
    fn integers_are_those_that_go_converts() {
        assert_eq!(quantity("1.5G").as_integer(), Some(1_500_000_000));
        assert_eq!(quantity("-2Ki").as_integer(), Some(-2048));
        for text in ["1000m", "1.5Gi", "1e19", "9999999999999999999999999999999999999G"] {
            assert_eq!(quantity(text).as_integer(), None, "{text}");
        }
    }

    #[test]
    fn errors_tell_a_bad_suffix_from_a_bad_shape() {
        assert_eq!("1K".parse::<Quantity>(), Err(QuantityError::Suffix));
        for text in ["", "1GB", "1 Gi", "1.2.3", "é"] {
            assert_eq!(text.parse::<Quantity>(), Err(QuantityError::Format), "{text}");
        }
    }
}
