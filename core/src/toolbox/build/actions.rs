//! The rules by which a tool and its actions share their options.

use serde_json::Value;

use crate::rules::names::{ACTION_KEY, DIRECT_CALLER};
use crate::tool::Tool;
use crate::util::json::{Object, members};

/// Makes an action a tool in its own right, under the name and with the options of `whole`. Returns the action's name.
pub(super) fn inherit(action: &mut Tool, whole: &Tool) -> String {
    let name = std::mem::replace(&mut action.name, whole.name.clone()).into_owned();
    action.prefix.clone_from(&whole.prefix);
    action.flags = action.flags.or(whole.flags);
    action.strict = action.strict.or(whole.strict);
    action.blocking = action.blocking.or(whole.blocking);
    action.as_task = action.as_task.or(whole.as_task);
    action.timeout = action.timeout.or(whole.timeout);
    if action.callers.is_empty() {
        action.callers.clone_from(&whole.callers);
    }
    for example in &mut action.examples {
        let mut named = Object::from_iter([(ACTION_KEY.to_owned(), name.as_str().into())]);
        named.extend(members(example).map(|(key, value)| (key.clone(), value.clone())));
        *example = named.into();
    }
    action.examples.extend(whole.examples.iter().filter(|example| example[ACTION_KEY] == *name).cloned());
    name
}

/// The API knows only the whole, so that gets what any action has.
pub(super) fn gather<'a>(whole: &mut Tool, actions: impl Iterator<Item = &'a Tool> + Clone) {
    let mut examples: Vec<Value> = std::mem::take(&mut whole.examples);
    let has_callers = actions.clone().any(|action| !action.callers.is_empty());
    let (own, direct) = (whole.flags, [DIRECT_CALLER.to_owned()]);
    for action in actions {
        whole.flags = whole.flags.or(action.flags);
        whole.strict = whole.strict.or(action.strict);
        for caller in if action.callers.is_empty() { &direct[..] } else { &action.callers } {
            if has_callers && !whole.callers.contains(caller) {
                whole.callers.push(caller.clone());
            }
        }
        for example in &action.examples {
            if !examples.contains(example) {
                examples.push(example.clone());
            }
        }
    }
    whole.examples = examples;
    // These are about the tool's own description, and its own check of the action.
    (whole.flags.short_description, whole.flags.unchecked_input) = (own.short_description, false);
}
