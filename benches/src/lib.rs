//! Timing and statistics that the benchmark's programs share.

use std::fmt;
use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Instant;

/// Measurements of one thing.
#[derive(Clone, Default)]
pub struct Samples(Vec<f64>);

impl Samples {
    pub fn push(&mut self, value: f64) {
        self.0.insert(self.0.partition_point(|other| *other < value), value);
    }

    pub fn median(&self) -> f64 {
        self.0[self.0.len() / 2]
    }
}

/// The median, then the least and the greatest.
impl fmt::Display for Samples {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = usize::from(self.median() < 100.0 && self.median().fract() != 0.0);
        write!(formatter, "{:.digits$}", self.median())?;
        match self.0[..] {
            [least, .., greatest] => write!(formatter, " ({least:.digits$}–{greatest:.digits$})"),
            _ => Ok(()),
        }
    }
}

/// Seconds for one run of `work`, as the mean of `runs`.
pub fn seconds<T>(runs: usize, mut work: impl FnMut() -> T) -> f64 {
    let started = Instant::now();
    (0..runs).for_each(|_| drop(black_box(work())));
    started.elapsed().as_secs_f64() / runs as f64
}

/// Runs a future that waits for nothing, with no executor's cost in the figure.
pub fn finish<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return output;
        }
    }
}
