//! Gauss-Legendre rules: `n` points integrate any polynomial of degree below `2n` exactly.

/// The `n` points inside (0, 1), each with its weight.
pub fn gauss_legendre(n: usize) -> Vec<(f64, f64)> {
    let mut roots = Vec::<f64>::new();
    let point = |_| {
        // Newton's method falls from the right to the largest root that has not been divided out.
        let last = roots.last().copied().unwrap_or(1.0);
        let mut x = last - 1e-3 / (n * n) as f64;
        for _ in 0..20 {
            let (value, slope) = legendre(n, x);
            x -= value / (slope - value * roots.iter().map(|root| 1.0 / (x - root)).sum::<f64>());
        }
        roots.push(x);
        let slope = legendre(n, x).1;
        ((1.0 - x) / 2.0, 1.0 / ((1.0 - x) * (1.0 + x) * slope * slope))
    };
    (0..n).map(point).collect()
}

/// The Legendre polynomial of degree `n` at `x`, and its slope.
fn legendre(n: usize, x: f64) -> (f64, f64) {
    let (mut before, mut value) = (0.0, 1.0);
    for degree in (1..=n).map(|degree| degree as f64) {
        (before, value) =
            (value, ((2.0 * degree - 1.0) * x * value - (degree - 1.0) * before) / degree);
    }
    (value, n as f64 * (before - x * value) / ((1.0 - x) * (1.0 + x)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn integrates_powers_exactly() {
        for n in [1, 2, 3, 4, 9, 40, 700] {
            let rule = super::gauss_legendre(n);
            for power in 0..2 * n as i32 {
                let integral: f64 = rule.iter().map(|(t, weight)| weight * t.powi(power)).sum();
                assert!((integral * f64::from(power + 1) - 1.0).abs() < 1e-11, "{n} {power}");
            }
        }
    }
}
