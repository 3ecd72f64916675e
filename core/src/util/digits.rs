//! A number as it was written, with no rounding.

use std::cmp::Ordering;

/// The value is `0.digits` times ten to the power of `exponent`.
#[derive(PartialEq)]
pub(crate) struct Digits {
    is_negative: bool,
    /// Without zeros at either end, so empty for zero.
    digits: String,
    exponent: i64,
}

impl Digits {
    /// Reads a sign, digits, a point and an exponent.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = [whole, fraction].concat();
        if all.is_empty() || !all.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let significant = all.trim_start_matches('0');
        let exponent = i64::from(exponent.parse::<i32>().ok()?) + significant.len() as i64 - fraction.len() as i64;
        if significant.is_empty() {
            return Some(Self { is_negative: false, digits: String::new(), exponent: 0 });
        }
        let digits = significant.trim_end_matches('0').to_owned();
        Some(Self { is_negative: text.starts_with('-'), digits, exponent })
    }

    pub(crate) fn compare(&self, other: &Self) -> Ordering {
        let by_size = (self.exponent, &self.digits).cmp(&(other.exponent, &other.digits));
        self.sign().cmp(&other.sign()).then(if self.is_negative { by_size.reverse() } else { by_size })
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.digits.len() as i64 <= self.exponent
    }

    /// The float that gives these digits again when it is written out.
    pub(crate) fn to_exact_f64(&self) -> Option<f64> {
        // No float has more.
        const MOST_DIGITS: usize = 767;
        let sign = if self.is_negative { "-" } else { "" };
        let float: f64 = format!("{sign}0.{}e{}", self.digits, self.exponent).parse().ok()?;
        let places = self.digits.len().clamp(1, MOST_DIGITS) - 1;
        let is_exact = [format!("{float:e}"), format!("{float:.places$e}")]
            .iter()
            .any(|written| Self::parse(written).as_ref() == Some(self));
        if is_exact { Some(float) } else { None }
    }

    fn sign(&self) -> i8 {
        match (self.digits.is_empty(), self.is_negative) {
            (true, _) => 0,
            (_, true) => -1,
            _ => 1,
        }
    }
}
