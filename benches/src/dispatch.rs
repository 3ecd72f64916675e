//! From a borrowed `Value` to the result's text.

use std::hint::black_box;

use rmcp::handler::server::tool::ToolCallContext;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolRequestParams, CallToolResponse, RequestId};
use rmcp::service::RequestContext;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolwright::{Toolbox, tool, tools};
use toolwright_bench::{finish, seconds};

use crate::{interleaved, row};

#[derive(Deserialize, JsonSchema)]
struct Forecast {
    city: String,
    #[schemars(range(min = 1, max = 14))]
    days: u8,
    metric: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Order {
    address: Address,
    items: Vec<Item>,
    payment: Payment,
}

#[derive(Deserialize, JsonSchema)]
struct Address {
    street: String,
    city: String,
    postcode: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Item {
    sku: String,
    #[schemars(range(min = 1, max = 99))]
    quantity: u32,
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "method", rename_all = "snake_case")]
enum Payment {
    Cash,
    Voucher { code: String },
    Card { last_digits: String, instalments: u8 },
}

#[derive(Serialize)]
struct Summary<'a> {
    place: &'a str,
    count: usize,
    flag: bool,
}

fn forecast(city: &str, days: u8, metric: bool) -> Summary<'_> {
    Summary { place: city, count: days.into(), flag: metric }
}

fn order<'a>(address: &'a Address, items: &[Item], payment: &Payment) -> Summary<'a> {
    let flag = match payment {
        Payment::Cash => address.postcode.is_some(),
        Payment::Voucher { code } => *code == address.street,
        Payment::Card { last_digits, instalments } => last_digits.len() > usize::from(*instalments),
    };
    Summary {
        place: &address.city,
        count: items.iter().map(|item| item.sku.len() * item.quantity as usize).sum(),
        flag,
    }
}

fn text(summary: Summary<'_>) -> String {
    serde_json::to_string(&summary).expect("a summary is JSON")
}

// Every contender's arguments are owned, since a derived struct's usually are.
#[tool(allow(short_description, undocumented_arguments))]
async fn flat(city: String, #[arg(minimum = 1, maximum = 14)] days: u8, metric: bool) -> String {
    text(forecast(&city, days, metric))
}

#[tool(allow(short_description, undocumented_arguments))]
async fn nested(address: Address, items: Vec<Item>, payment: Payment) -> String {
    text(order(&address, &items, &payment))
}

/// Hand-written code reads the input in place, or copies it for `serde_json::from_value`.
fn parse<T: DeserializeOwned>(input: &Value, copies: bool) -> Result<T, String> {
    if copies { serde_json::from_value(input.clone()) } else { T::deserialize(input) }
        .map_err(|error| error.to_string())
}

async fn by_hand(name: &str, input: &Value, copies: bool) -> Result<String, String> {
    match name {
        "flat" => parse(input, copies).map(|input: Forecast| text(forecast(&input.city, input.days, input.metric))),
        "nested" => parse(input, copies).map(|input: Order| text(order(&input.address, &input.items, &input.payment))),
        _ => Err("unknown tool".into()),
    }
}

struct Server;

impl rmcp::ServerHandler for Server {}

#[rmcp::tool_router]
impl Server {
    #[rmcp::tool(name = "flat")]
    async fn forecast(&self, Parameters(input): Parameters<Forecast>) -> String {
        text(forecast(&input.city, input.days, input.metric))
    }

    #[rmcp::tool(name = "nested")]
    async fn order(&self, Parameters(input): Parameters<Order>) -> String {
        text(order(&input.address, &input.items, &input.payment))
    }
}

pub fn run() {
    let toolbox = Toolbox::new(tools![flat, nested]).expect("the toolbox builds");
    // rmcp's router takes a request context, which only a session can give.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime starts");
    let _entered = runtime.enter();
    let session = rmcp::service::serve_directly(Server, tokio::io::duplex(64).0, None);
    let (router, context) = (Server::tool_router(), RequestContext::new(RequestId::Number(1), session.peer().clone()));
    let with_rmcp = |name: &'static str, input: &Value| {
        let request = CallToolRequestParams::new(name).with_arguments(input.as_object().cloned().unwrap_or_default());
        finish(router.call(ToolCallContext::new(&Server, request, context.clone())))
    };

    let flat_input = json!({ "city": "Rome, IT", "days": 3, "metric": true });
    let nested_input = json!({
        "address": { "street": "Via del Corso 12", "city": "Rome", "postcode": "00186" },
        "items": [{ "sku": "TEA-01", "quantity": 2 }, { "sku": "CUP-07", "quantity": 4 }, { "sku": "POT-02", "quantity": 1 }],
        "payment": { "method": "card", "last_digits": "4242", "instalments": 3 },
    });
    for (name, input) in [("flat", flat_input), ("nested", nested_input)] {
        let expected = finish(by_hand(name, &input, false)).expect("the input is valid");
        assert_eq!(finish(toolbox.call(name, &input)).text(), expected);
        assert!(
            matches!(with_rmcp(name, &input), Ok(CallToolResponse::Complete(result)) if result.content[0].as_text().is_some_and(|text| text.text == expected))
        );
        for (copies, style) in [(false, "reads in place"), (true, "clones")] {
            let nanoseconds = interleaved(41, |contender| {
                1e9 * match contender {
                    0 => seconds(20_000, || finish(toolbox.call(black_box(name), black_box(&input)))),
                    1 => seconds(20_000, || finish(by_hand(black_box(name), black_box(&input), copies))),
                    _ => seconds(20_000, || with_rmcp(black_box(name), black_box(&input))),
                }
            });
            row(&format!("Dispatch, {name} input (by hand {style}), ns"), nanoseconds.each_ref(), "2.0");
        }
    }
}
