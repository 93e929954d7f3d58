//! Random stacks, edits, faults and crashes against the model cloud.
//!
//! `CAISSON_SEEDS=FIRST..END` picks the seeds; the default is `0..300`.

mod blocks;
mod checks;
mod history;

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use history::History;

const EDITS: usize = 3;
const FAULT_RATE: f32 = 0.15;
/// Each failure prints its whole story, so a thread stops after a few.
const MOST_FAILURES: usize = 3;

#[test]
fn every_history_converges_and_loses_nothing() {
    let range = std::env::var("CAISSON_SEEDS").unwrap_or_else(|_| "0..300".into());
    let (first, end) = range.split_once("..").expect("CAISSON_SEEDS is FIRST..END");
    let seeds = first.parse::<u64>().unwrap()..end.parse().unwrap();
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let fails = |seed: &u64| catch_unwind(AssertUnwindSafe(|| simulate(*seed))).is_err();
    let failed: Vec<u64> = std::thread::scope(|scope| {
        let share = |thread| {
            seeds
                .clone()
                .skip(thread)
                .step_by(threads)
                .filter(fails)
                .take(MOST_FAILURES)
                .collect::<Vec<_>>()
        };
        let shares: Vec<_> = (0..threads)
            .map(|thread| scope.spawn(move || share(thread)))
            .collect();
        shares
            .into_iter()
            .flat_map(|share| share.join().unwrap())
            .collect()
    });
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

fn simulate(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let mut history = History::new(seed, &mut rng);
    for _ in 0..EDITS {
        history.edit(&mut rng);
        let crash_after = (rng.u8(..3) > 0).then(|| rng.usize(..40));
        history.troubled_apply(&mut rng, FAULT_RATE, crash_after);
        history.perhaps_stay_away(&mut rng);
        if rng.u8(..4) == 0 {
            history.settle();
        }
    }
    history.edit(&mut rng);
    // A crash just before a commit or a mutation leaves the same as one just after the previous.
    for boundary in (1..).step_by(2) {
        let mut replay = history.fork();
        if replay.troubled_apply(&mut rng.clone(), 0.0, Some(boundary)) {
            break;
        }
        replay.perhaps_stay_away(&mut Rng::with_seed(seed + boundary as u64));
        replay.settle();
    }
    history.settle();
    if rng.bool() {
        history.destroy(&mut rng);
    }
}
