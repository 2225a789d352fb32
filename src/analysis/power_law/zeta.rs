//! The Hurwitz zeta function, which normalises a discrete power law.

/// `q^s · ζ(s, q)`, the sum of `(x / q)^-s` over `x = q, q + 1, …`, for `s > 1` and `q ≥ 1`.
///
/// Scaled like this it does not underflow, however steep the law. The first terms are summed
/// directly and the rest by the Euler–Maclaurin formula, to about twelve digits.
pub fn scaled_zeta(s: f64, q: f64) -> f64 {
    /// Each even Bernoulli number over its index's factorial.
    const COEFFICIENTS: [f64; 5] = [1.0 / 12.0, -1.0 / 720.0, 1.0 / 30_240.0, -1.0 / 1_209_600.0, 1.0 / 47_900_160.0];
    let mut sum = 0.0;
    let mut x = q;
    let mut term = 1.0;
    while x < 9.0 + 2.0 * s {
        sum += term;
        x += 1.0;
        term = (x / q).powf(-s);
        if term < 1e-17 {
            return sum;
        }
    }
    let mut rest = x / (s - 1.0) + 0.5;
    let mut derivative = s / x;
    let mut order = s;
    for coefficient in COEFFICIENTS {
        rest += coefficient * derivative;
        derivative *= (order + 1.0) * (order + 2.0) / (x * x);
        order += 2.0;
    }
    sum + term * rest
}

#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use super::*;

    #[test]
    fn matches_closed_forms() {
        assert!((scaled_zeta(2.0, 1.0) - PI.powi(2) / 6.0).abs() < 1e-12);
        assert!((scaled_zeta(4.0, 2.0) / 16.0 - (PI.powi(4) / 90.0 - 1.0)).abs() < 1e-12);
        assert!((scaled_zeta(1.5, 1.0) - 2.612_375_348_685_488).abs() < 1e-12);
        assert!((scaled_zeta(900.0, 2.0) - 1.0).abs() < 1e-12);
    }
}
