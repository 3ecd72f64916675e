//! Runs the workers on virtual time. A worker is polled only when it has been woken, so a lost wake shows.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Wake, Waker};
use std::time::{Duration, Instant};

use crate::world::World;

pub struct Executor {
    world: World,
    tasks: Vec<Task>,
}

struct Task {
    worker: usize,
    future: Pin<Box<dyn Future<Output = ()>>>,
    woken: Arc<Woken>,
    frozen_until: u64,
}

struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::SeqCst);
    }
}

impl Executor {
    pub fn new(world: &World) -> Self {
        Self { world: world.clone(), tasks: Vec::new() }
    }

    pub fn spawn(&mut self, worker: usize, future: impl Future<Output = ()> + 'static) {
        self.tasks.push(Task {
            worker,
            future: Box::pin(future),
            woken: Arc::new(Woken(true.into())),
            frozen_until: 0,
        });
    }

    pub fn kill(&mut self, worker: usize) {
        self.tasks.retain(|task| task.worker != worker);
    }

    pub fn freeze(&mut self, worker: usize, ticks: u64) {
        for task in self.tasks.iter_mut().filter(|task| task.worker == worker) {
            task.frozen_until = self.world.lock().now + ticks;
        }
    }

    pub fn run_for(&mut self, ticks: u64) {
        for _ in 0..=ticks {
            self.tick();
        }
    }

    pub fn run_to_end(&mut self) {
        let deadline = self.world.lock().now + 3000;
        while !self.tasks.is_empty() && self.world.lock().now < deadline {
            self.tick();
        }
        if let Some(task) = self.tasks.first() {
            self.world.lock().fail("a run never ends", format!("worker {}", task.worker));
        }
        self.tasks.clear();
    }

    fn tick(&mut self) {
        let mut state = self.world.lock();
        state.now += 1;
        let now = state.now;
        let due: Vec<(u64, Waker)> = state.timers.extract_if(.., |(end, _)| *end <= now).collect();
        drop(state);
        due.into_iter().for_each(|(_, waker)| waker.wake());
        for _ in 0..100 {
            let is_ready = |task: &Task| task.frozen_until <= now && task.woken.0.swap(false, Ordering::SeqCst);
            let Some(index) = self.tasks.iter().position(is_ready) else { return };
            let task = &mut self.tasks[index];
            if task.future.as_mut().poll(&mut Context::from_waker(&task.woken.clone().into())).is_ready() {
                self.tasks.remove(index);
            }
            self.wait_for_threads();
        }
    }

    /// A blocking call takes no virtual time.
    fn wait_for_threads(&self) {
        let started = Instant::now();
        while self.world.lock().threads > 0 && started.elapsed() < Duration::from_secs(10) {
            std::thread::yield_now();
        }
    }
}
