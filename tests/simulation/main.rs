//! Several workers run several chats on virtual time, with every feature of the loop, every API and every kind of bad luck.
//!
//! `TOOLWRIGHT_SEEDS=20000` runs more seeds, and `TOOLWRIGHT_SEED=7` one alone. With both, 7 is the first.

#[path = "../long_chats/api.rs"]
mod api;
#[path = "../common/mod.rs"]
mod common;
#[path = "../other_loops/mock/mod.rs"]
mod mock;

mod agents;
mod checks;
mod executor;
mod model;
mod store;
mod workers;
mod world;

use std::collections::BTreeMap;

use crate::executor::Executor;
use crate::world::{CHATS, World};

const ACTIONS: usize = 24;

fn simulate(seed: u64) -> World {
    let world = World::new(seed);
    let mut executor = Executor::new(&world);
    for _ in 0..ACTIONS {
        workers::act(&world, &mut executor);
        executor.run_for(world.random(..12));
        checks::after_step(&world);
    }

    // The bad luck ends.
    world.lock().is_calm = true;
    executor.run_to_end();
    workers::sweep(&world, &mut executor);
    executor.run_to_end();
    checks::after_step(&world);
    for chat in CHATS {
        checks::nothing_is_left_dead(&world, chat);
        workers::ask_once_more(&world, &mut executor, chat);
        executor.run_to_end();
    }
    checks::after_step(&world);
    world
}

#[test]
fn the_guarantees_hold_for_every_mix_of_features_and_failures() {
    let number = |name: &str| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let seeds = match (number("TOOLWRIGHT_SEED"), number("TOOLWRIGHT_SEEDS")) {
        (Some(first), count) => first..first + count.unwrap_or(1),
        (None, count) => 0..count.unwrap_or(200),
    };
    let (mut faults, mut seen) = (BTreeMap::new(), BTreeMap::new());
    for seed in seeds.clone() {
        let world = simulate(seed);
        let state = world.lock();
        for (what, count) in &state.seen {
            *seen.entry(*what).or_insert(0) += count;
        }
        for (fault, trace) in &state.faults {
            faults.entry(*fault).or_insert_with(|| (0, format!("first at seed {seed}:\n{trace}"))).0 += 1;
        }
    }
    println!("{seen:#?}");
    let report: String =
        faults.iter().map(|(fault, (count, first))| format!("\n{fault}: {count} seeds, {first}\n")).collect();
    assert!(faults.is_empty(), "{report}");
    if seeds.count() >= 200 {
        for what in world::MUST_SEE {
            assert!(seen.contains_key(what), "no seed has had {what:?}");
        }
    }
}
