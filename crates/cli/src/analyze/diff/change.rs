//! How much a time changed, and whether that could be noise.

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

/// The most runs a side that are ever proposed.
pub const MAX_RUNS: usize = 1000;

/// How a change stands to a gate's limit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Within,
    Over,
    /// Noise could be hiding a growth over the limit. This many runs a side should tell, or with
    /// `None`, more than `MAX_RUNS`.
    Inconclusive(Option<usize>),
    /// ccache spared some runs work that others did, so the figure cannot be judged.
    UnevenCache,
}

/// The mean time of each side, in seconds.
#[derive(Clone)]
pub struct Change {
    pub old: f64,
    pub new: f64,
    /// Half the 95% confidence interval of the difference, given several runs a side.
    pub noise: Option<f64>,
    /// The number of runs on each side, and the variance among them.
    spreads: [(usize, f64); 2],
}

/// Half the 95% confidence interval of the difference of the sides' means, by Welch's t-test.
fn noise(sides: [(usize, f64); 2]) -> Option<f64> {
    if sides.iter().any(|&(runs, _)| runs < 2) {
        return None;
    }
    let variance_of_mean = |&(runs, variance): &(usize, f64)| variance / runs as f64;
    let variance: f64 = sides.iter().map(variance_of_mean).sum();
    let weights: f64 = sides
        .iter()
        .map(|side| variance_of_mean(side).powi(2) / (side.0 - 1) as f64)
        .sum();
    // The degrees of freedom. If all times are equal, this is 0 / 0, for which `max` gives 1.
    let freedom = (variance.powi(2) / weights).max(1.0);
    Some(StudentsT::new(0.0, 1.0, freedom).ok()?.inverse_cdf(0.975) * variance.sqrt())
}

impl Change {
    pub fn between(sides: [Vec<f64>; 2]) -> Self {
        let [old, new] = sides.each_ref().map(Statistics::mean);
        let spreads = sides.each_ref().map(|side| (side.len(), side.variance()));
        Self {
            old,
            new,
            noise: noise(spreads),
            spreads,
        }
    }

    pub fn size(&self) -> f64 {
        (self.new - self.old).abs()
    }

    pub fn is_noise(&self) -> bool {
        self.noise.is_some_and(|noise| self.size() <= noise)
    }

    /// The verdict of a gate that allows a growth of `percent`.
    pub fn verdict(&self, percent: f64) -> Verdict {
        let room = self.old * (1.0 + percent / 100.0) - self.new;
        // A change over the limit has to stand out from no change, and one under it from the limit.
        let margin = if room < 0.0 { self.size() } else { room };
        if room < 0.0 && !self.is_noise() {
            Verdict::Over
        } else if room >= 0.0 && self.noise.is_none_or(|noise| noise <= margin) {
            Verdict::Within
        } else {
            let noise_with = |runs| noise(self.spreads.map(|(_, variance)| (runs, variance)));
            let more = Vec::from_iter(self.spreads[0].0.min(self.spreads[1].0) + 1..=MAX_RUNS);
            let too_few = more.partition_point(|&runs| noise_with(runs) >= Some(margin));
            Verdict::Inconclusive(more.get(too_few).copied())
        }
    }

    /// The change as a percentage of the old time, unless that was zero.
    pub fn percent(&self) -> Option<f64> {
        (self.old > 0.0).then(|| 100.0 * (self.new / self.old - 1.0))
    }
}

#[cfg(test)]
mod tests {
    use super::{Change, Verdict};

    #[test]
    fn an_undecided_gate_asks_for_enough_runs() {
        // With a deviation of 1 and n runs a side, the interval is t(2n - 2) * sqrt(2 / n). That is
        // 1.07 for 8 runs, and 1.00 for 9.
        let change = Change::between([vec![9.0, 10.0, 11.0], vec![9.0, 10.0, 11.0]]);
        let verdicts = [30.0, 10.5, 0.1].map(|percent| change.verdict(percent));
        let undecided = Verdict::Inconclusive;
        assert_eq!(
            verdicts,
            [Verdict::Within, undecided(Some(9)), undecided(None)]
        );
    }

    #[test]
    fn the_interval_is_students() {
        // Equal sides of n runs have 2n - 2 degrees of freedom.
        for (runs, t) in [(2, 4.303), (3, 2.776), (6, 2.228), (16, 2.042)] {
            let side = Vec::from_iter((0..runs).map(f64::from));
            let variance = f64::from(runs * (runs + 1)) / 12.0;
            let noise = Change::between([side.clone(), side]).noise.unwrap();
            assert!(
                (noise / (2.0 * variance / f64::from(runs)).sqrt() / t - 1.0).abs() < 0.001,
                "{runs}: {noise}"
            );
        }
    }
}
