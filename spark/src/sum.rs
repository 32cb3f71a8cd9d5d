//! A sum of Python's numbers that is the same in whatever order they come.
//!
//! Float addition rounds at each step, so its result depends on the order. But every finite float
//! is an integer times a power of two, as every `Decimal` is an integer times a power of ten. Those
//! are added here as integers of any size, and the sum is rounded once, when it is read.

use num_bigint::{BigInt, Sign};
use pyo3::exceptions::PyOverflowError;
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};

/// `digits * BASE^exponent`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scaled<const BASE: u8> {
    pub(crate) digits: BigInt,
    pub(crate) exponent: i16,
}

impl<const BASE: u8> Scaled<BASE> {
    /// The digits at an `exponent` that is at most this number's own.
    fn digits_at(&self, exponent: i16) -> BigInt {
        &self.digits * BigInt::from(BASE).pow(self.exponent.abs_diff(exponent).into())
    }

    fn plus(&self, other: &Self) -> Self {
        let exponent = self.exponent.min(other.exponent);
        let digits = self.digits_at(exponent) + other.digits_at(exponent);
        Self { digits, exponent }
    }

    /// A numerator and a denominator.
    fn ratio(&self) -> (BigInt, BigInt) {
        let exponent = self.exponent.min(0);
        let denominator = BigInt::from(BASE).pow(exponent.unsigned_abs().into());
        (self.digits_at(exponent), denominator)
    }

    fn add_to(&self, sum: &mut Option<Self>) {
        *sum = Some(sum.as_ref().map_or_else(|| self.clone(), |s| s.plus(self)));
    }
}

/// Floats and `Decimal`s are `None` until one is added, since they decide the sum's type.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sum {
    ints: BigInt,
    floats: Option<Scaled<2>>,
    decimals: Option<Scaled<10>>,
    /// A NaN sets both, as it is what the two infinities add up to.
    has_infinity: bool,
    has_negative_infinity: bool,
}

impl Sum {
    pub(crate) fn add_int(&mut self, int: BigInt) {
        self.ints += int;
    }

    pub(crate) fn add_floats(&mut self, floats: &Floats) {
        floats.finite().add_to(&mut self.floats);
        self.add_non_finite(floats.non_finite);
    }

    pub(crate) fn add_decimal(&mut self, decimal: &Scaled<10>) {
        decimal.add_to(&mut self.decimals);
    }

    /// Notes an infinity or a NaN, and ignores any other number.
    pub(crate) fn add_non_finite(&mut self, number: f64) {
        self.has_infinity |= number.is_nan() || number == f64::INFINITY;
        self.has_negative_infinity |= number.is_nan() || number == f64::NEG_INFINITY;
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.ints += &other.ints;
        if let Some(floats) = &other.floats {
            floats.add_to(&mut self.floats);
        }
        if let Some(decimals) = &other.decimals {
            self.add_decimal(decimals);
        }
        self.has_infinity |= other.has_infinity;
        self.has_negative_infinity |= other.has_negative_infinity;
    }

    /// A float if one was added, or else a `Decimal` if one was, or else an int.
    pub(crate) fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        if self.floats.is_some() {
            return Ok(self.divided_by(py, 1)?.into_pyobject(py)?.into_any());
        }
        if self.decimals.is_none() {
            return Ok((&self.ints).into_pyobject(py)?.into_any());
        }
        let Scaled { digits, exponent } = self.ints_and_decimals();
        let text = match self.non_finite() {
            Some(number) => number.to_string(),
            None => format!("{digits}E{exponent}"),
        };
        py.import("decimal")?.call_method1("Decimal", (text,))
    }

    /// The float nearest to the exact quotient, or NaN if `count` is 0.
    pub(crate) fn divided_by(&self, py: Python<'_>, count: u64) -> PyResult<f64> {
        if let Some(number) = self.non_finite().or((count == 0).then_some(f64::NAN)) {
            return Ok(number);
        }
        let (tens, tens_below) = self.ints_and_decimals().ratio();
        let (twos, twos_below) = self.floats.clone().unwrap_or_default().ratio();
        let numerator = tens * &twos_below + twos * &tens_below;
        let denominator = tens_below * twos_below * count;
        // Python rounds the quotient of two ints correctly, whatever their size.
        match (&numerator).into_pyobject(py)?.div(denominator) {
            Err(error) if error.is_instance_of::<PyOverflowError>(py) => match numerator.sign() {
                Sign::Minus => Ok(f64::NEG_INFINITY),
                _ => Ok(f64::INFINITY),
            },
            quotient => quotient?.extract(),
        }
    }

    fn ints_and_decimals(&self) -> Scaled<10> {
        let ints = Scaled {
            digits: self.ints.clone(),
            exponent: 0,
        };
        self.decimals.iter().fold(ints, |sum, d| sum.plus(d))
    }

    fn non_finite(&self) -> Option<f64> {
        match (self.has_infinity, self.has_negative_infinity) {
            (true, true) => Some(f64::NAN),
            (true, false) => Some(f64::INFINITY),
            (false, true) => Some(f64::NEG_INFINITY),
            (false, false) => None,
        }
    }
}

const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
/// The least float is 2 to this power.
const LEAST_EXPONENT: i16 = -1074;
const EXPONENTS: usize = 2048;
/// A shifted mantissa then has at most 68 bits, so a bucket has room for 2^59 of them.
const EXPONENTS_PER_BUCKET: usize = 16;

/// An exact sum of floats, in which an add is one integer addition and allocates nothing.
pub(crate) struct Floats {
    buckets: [i128; EXPONENTS / EXPONENTS_PER_BUCKET],
    non_finite: f64,
}

impl Default for Floats {
    fn default() -> Self {
        Self {
            buckets: [0; _],
            non_finite: 0.0,
        }
    }
}

impl Floats {
    pub(crate) fn add(&mut self, float: f64) {
        if !float.is_finite() {
            self.non_finite += float;
            return;
        }
        let bits = float.abs().to_bits();
        let fraction = bits & ((1 << FRACTION_BITS) - 1);
        // The float is `mantissa * 2^(LEAST_EXPONENT + shift)`. A subnormal has no leading 1.
        let (mantissa, shift) = match (bits >> FRACTION_BITS) as usize {
            0 => (fraction, 0),
            biased => (fraction | 1 << FRACTION_BITS, biased - 1),
        };
        let shifted = i128::from(mantissa) << (shift % EXPONENTS_PER_BUCKET);
        self.buckets[shift / EXPONENTS_PER_BUCKET] += if float < 0.0 { -shifted } else { shifted };
    }

    /// Without trailing zeros, so that it is short, and equal sums are equal.
    fn finite(&self) -> Scaled<2> {
        let buckets = self.buckets.iter().rev();
        let digits = buckets.fold(BigInt::ZERO, |sum, bucket| {
            (sum << EXPONENTS_PER_BUCKET) + bucket
        });
        digits
            .trailing_zeros()
            .map_or_else(Scaled::default, |zeros| Scaled {
                digits: digits >> zeros,
                exponent: LEAST_EXPONENT + zeros as i16,
            })
    }
}
