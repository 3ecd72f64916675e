//! What users, workers and bad luck do.

use serde_json::json;
use toolwright::{Chat, Decision, RunError, Runner, Stop, Store};

use crate::executor::Executor;
use crate::model::Model;
use crate::store::Remote;
use crate::world::{CHATS, Worker, World};
use crate::{agents, checks};

/// One random action. Most that need a running worker take one that holds the chat.
pub fn act(world: &World, executor: &mut Executor) {
    let chat = CHATS[world.random(..2) as usize];
    let holder = world.lock().chat(chat).holder;
    let running = holder.filter(|worker| !world.lock().workers[*worker].has_ended);
    match (running, world.random(..12)) {
        (None, 0) => sweep(world, executor),
        (None, 1) => start(world, executor, chat, edit),
        (None, 2..=6) => start(world, executor, chat, decide),
        (None, _) => start(world, executor, chat, write),
        (Some(worker), 0) => {
            executor.kill(worker);
            note_death(world, worker, "kill");
        }
        (Some(worker), 1) => {
            executor.freeze(worker, world.random(..30));
            world.store.expire(chat);
            note_death(world, worker, "lost lease");
            start(world, executor, chat, write);
        }
        (Some(worker), 2) => cancel(world, worker),
        (Some(worker), 3 | 4) => steer(world, worker),
        (Some(worker), 5..=7) => decide_through_control(world, worker),
        (Some(_), 8) => sweep(world, executor),
        (Some(_), _) => {}
    }
}

fn new_worker(world: &World, chat: &'static str) -> (usize, Runner<Model>) {
    world.lock().workers.push(Worker { chat, ..Worker::default() });
    let (worker, watching) = (world.lock().workers.len() - 1, world.clone());
    (worker, agents::runner(world, worker).on_event(move |event| checks::event(&watching, worker, &json!(event))))
}

/// Nobody can be told of the calls of a run that has died.
fn note_death(world: &World, worker: usize, how: &'static str) {
    let mut state = world.lock();
    state.count(how);
    state.log(worker, how);
    state.workers[worker].has_ended = true;
    if !state.has_lost_lease(worker) {
        state.chat_of(worker).open_calls.clear();
    }
}

/// What a user does to an open chat. It gives what to record once that is saved.
type Change = fn(&World, usize, &mut Chat) -> Saved;

#[derive(Default)]
struct Saved {
    message: Option<String>,
    denied: Vec<u64>,
}

fn start(world: &World, executor: &mut Executor, id: &'static str, change: Change) {
    let (world, (worker, runner)) = (world.clone(), new_worker(world, id));
    executor.spawn(worker, async move {
        let Ok(mut chat) = Remote { world: world.clone(), worker }.open(id).await else { return };
        let was_at_rest = std::mem::take(&mut world.lock().chat(id).is_at_rest);
        let saved = change(&world, worker, &mut chat);
        if chat.save().await.is_err() {
            return note_death(&world, worker, "failed save");
        }
        {
            let mut state = world.lock();
            // A worker that was frozen in its save wakes after the next one's run, which may have been stopped.
            let goes_on = !state.workers[worker].is_cancelled && !state.has_lost_lease(worker);
            if saved.message.is_some() && was_at_rest && goes_on {
                state.chat(id).may_have_stopped = false;
            }
            state.chat(id).acknowledged.extend(saved.message);
            state.denied.extend(saved.denied);
        }
        run(&world, worker, &runner, chat).await;
    });
}

fn new_message(world: &World, worker: usize) -> String {
    let mut state = world.lock();
    state.calls += 1;
    let text = format!("From {}: message {}.", state.workers[worker].chat, state.calls);
    state.log(worker, &text);
    text
}

fn write(world: &World, worker: usize, chat: &mut Chat) -> Saved {
    let (text, conversation) = (new_message(world, worker), chat.conversation_mut());
    if world.random(..2) == 0 { conversation.push_user(&text) } else { conversation.queue_user(&text) }.unwrap();
    Saved { message: Some(text), ..Saved::default() }
}

fn decide(world: &World, worker: usize, chat: &mut Chat) -> Saved {
    let waiting = chat.conversation().paused().into_iter().flat_map(|paused| paused.pending());
    let waiting: Vec<(String, Option<u64>)> =
        waiting.map(|call| (call.id().to_owned(), call.input()["n"].as_u64())).collect();
    if waiting.is_empty() {
        return write(world, worker, chat);
    }
    let (mut saved, paused) = (Saved::default(), chat.conversation_mut().paused_mut().unwrap());
    for (id, number) in waiting {
        let choice = world.random(..6);
        world.lock().log(worker, format!("decides {id}: {choice}"));
        match choice {
            0 => {}
            1 => {
                paused.decide(&id, Decision::Deny("No.".into())).unwrap();
                world.lock().count("denial");
                saved.denied.extend(number);
            }
            2 => paused.answer(&id, "By hand.").unwrap(),
            _ => paused.decide(&id, Decision::Allow).unwrap(),
        }
    }
    saved
}

/// Redacts the card from every task.
fn edit(world: &World, worker: usize, chat: &mut Chat) -> Saved {
    world.lock().count("edit");
    world.lock().log(worker, "redacts");
    let redact = |messages: &mut Vec<_>| {
        *messages = serde_json::from_str(&json!(messages).to_string().replace("4111", "****")).unwrap()
    };
    chat.conversation_mut().edit(redact).unwrap();
    Saved::default()
}

fn cancel(world: &World, worker: usize) {
    let mut state = world.lock();
    state.log(worker, "is cancelled");
    (state.workers[worker].is_cancelled, state.chat_of(worker).may_have_stopped) = (true, true);
    let control = state.workers[worker].control.clone();
    drop(state);
    control.cancel();
}

fn steer(world: &World, worker: usize) {
    let (text, control) = (new_message(world, worker), world.lock().workers[worker].control.clone());
    if control.queue_user(&text).is_ok() {
        world.lock().workers[worker].steered.push(text);
        world.lock().count("message through Control");
    }
}

fn decide_through_control(world: &World, worker: usize) {
    let control = world.lock().workers[worker].control.clone();
    let open = world.lock().chat_of(worker).open_calls.clone();
    for id in &open {
        if control.decide(id, Decision::Allow).is_ok() {
            world.lock().log(worker, format!("allows {id}"));
            world.lock().count("decision through Control");
        }
    }
}

/// Runs the chat in one of the ways that there are.
async fn run(world: &World, worker: usize, runner: &Runner<Model>, mut chat: Chat) {
    let ended = match world.random(..6) {
        0 | 1 => return read_events(world, worker, runner, chat).await,
        2 => answer(world, runner, &mut chat).await,
        3 => step_through(world, runner, &mut chat).await,
        _ => runner.run_stored(&mut chat).await.map(|outcome| outcome.stop().clone()),
    };
    let ended = chat.close().await.map_err(RunError::Store).and(ended);
    note_end(world, worker, ended);
}

async fn answer(world: &World, runner: &Runner<Model>, chat: &mut Chat) -> Result<Stop, RunError> {
    match runner.answer_stored::<u8>(chat).await {
        Ok(_) => world.lock().count("typed answer"),
        Err(RunError::NoAnswer(outcome)) => return Ok(outcome.stop().clone()),
        Err(error) => return Err(error),
    }
    Ok(Stop::Finished)
}

async fn step_through(world: &World, runner: &Runner<Model>, chat: &mut Chat) -> Result<Stop, RunError> {
    let mut run = runner.start_stored(chat);
    loop {
        match run.step().await {
            Ok(Some(outcome)) => return Ok(outcome.stop().clone()),
            Ok(None) => {}
            // A run that is stepped through may be tried again, and its background calls go on meanwhile.
            Err(RunError::Transport(_)) => {}
            Err(error) => return Err(error),
        }
        world.sleep_up_to(1).await;
    }
}

async fn read_events(world: &World, worker: usize, runner: &Runner<Model>, chat: Chat) {
    let mut events = runner.events_stored(chat);
    while let Some(event) = events.next().await {
        if let Some(ended) = event.into_outcome() {
            return note_end(world, worker, ended.map(|outcome| outcome.stop().clone()));
        }
        if world.strikes(60) {
            drop(events);
            return note_death(world, worker, "reader vanished");
        }
        if world.strikes(15) {
            world.sleep_up_to(15).await;
        }
    }
}

fn note_end(world: &World, worker: usize, ended: Result<Stop, RunError>) {
    world.lock().log(worker, format!("ends with {:?}", ended.as_ref().map_err(ToString::to_string)));
    match &ended {
        Err(RunError::Store(_)) => return note_death(world, worker, "failed save"),
        Ok(Stop::Cancelled) => world.lock().count("cancelled"),
        Ok(Stop::BudgetReached) => world.lock().count("budget_reached"),
        // Requests that failed count toward it too, and the model does not see those.
        Ok(Stop::IterationLimit) => world.lock().chat_of(worker).may_have_stopped = true,
        Ok(_)
        | Err(
            RunError::Transport(_) | RunError::Fatal { .. } | RunError::InvalidAnswer(_) | RunError::NothingToAnswer,
        ) => {}
        Err(error) => world.lock().fail("a run fails", error.to_string()),
    }
    let control = world.lock().workers[worker].control.clone();
    let (untaken, mut state) = (control.take_queued(), world.lock());
    state.workers[worker].has_ended = true;
    let mut steered = std::mem::take(&mut state.workers[worker].steered);
    steered.retain(|text| !untaken.contains(text));
    state.chat_of(worker).acknowledged.extend(steered);
    if state.has_lost_lease(worker) {
        return;
    }
    state.chat_of(worker).is_at_rest =
        matches!(ended, Ok(_) | Err(RunError::Fatal { .. } | RunError::InvalidAnswer(_)));
    let chat = state.workers[worker].chat;
    drop(state);
    if ended.is_ok() {
        checks::run_ended(world, worker, &pollster::block_on(world.store.read(chat)).unwrap().unwrap_or_default());
    }
}

pub fn sweep(world: &World, executor: &mut Executor) {
    let (world, (worker, runner)) = (world.clone(), new_worker(world, CHATS[0]));
    // It serves several chats, so nobody steers it.
    world.lock().workers[worker].has_ended = true;
    executor.spawn(worker, async move {
        let store = Remote { world: world.clone(), worker };
        let resume = async |mut chat: Chat| {
            checks::sweep_starts(&world, worker);
            let ended = match chat.conversation().awaits_answer() {
                true => answer(&world, &runner, &mut chat).await.map(drop),
                false => runner.run_stored(&mut chat).await.map(drop),
            };
            if matches!(ended, Err(RunError::Store(_))) {
                note_death(&world, worker, "failed save");
            }
            ended
        };
        runner.sweep_with(&store, u32::MAX, resume).await.unwrap();
    });
}

/// With no bad luck, every chat can go on.
pub fn ask_once_more(world: &World, executor: &mut Executor, id: &'static str) {
    let (world, (worker, runner)) = (world.clone(), new_worker(world, id));
    executor.spawn(worker, async move {
        let mut chat = Remote { world: world.clone(), worker }.open(id).await.unwrap();
        world.lock().chat(id).is_at_rest = false;
        let mut ended = None;
        // A call that was allowed runs first, and may fail for good or ask for more.
        for _ in 0..4 {
            chat.conversation_mut().push_user(new_message(&world, worker)).unwrap();
            ended = runner.run_stored(&mut chat).await.ok().map(|outcome| outcome.stop().clone());
            if ended == Some(Stop::Finished) {
                return checks::run_ended(&world, worker, chat.conversation());
            }
        }
        world.lock().fail("a chat cannot go on", format!("{ended:?}"));
    });
}
