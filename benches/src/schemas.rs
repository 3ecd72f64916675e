//! The bytes of five tools' input schemas. All three contenders start from the same types.

#![expect(dead_code, reason = "the types are here for their schemas")]

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use toolwright::{Toolbox, tool, tools};

use crate::{interleaved, row};

macro_rules! types {
    ($($item:item)*) => {$(#[derive(Deserialize, JsonSchema)] #[serde(rename_all = "snake_case")] $item)*};
}

types! {
    struct GetWeather {
        /// City and country, such as "Rome, IT".
        city: String,
        /// Temperature unit. Celsius when omitted.
        unit: Option<Unit>,
    }
    enum Unit { Celsius, Fahrenheit }

    struct SearchFlights {
        /// IATA code of the airport to leave from.
        from: String,
        /// IATA code of the airport to reach.
        to: String,
        /// Day of departure, as YYYY-MM-DD.
        date: String,
        /// How many people travel.
        passengers: u32,
        /// Limits on the results.
        filters: Option<Filters>,
    }
    struct Filters {
        /// The most stops that the traveller accepts.
        max_stops: Option<u8>,
        /// Only these carriers, by IATA code.
        airlines: Option<Vec<String>>,
        /// The lowest cabin to include.
        cabin: Option<Cabin>,
    }
    enum Cabin {
        /// A standard seat.
        Economy,
        /// More legroom.
        Premium,
        /// A seat that lies flat.
        Business,
    }

    struct CreateEvent {
        /// The title in the calendar.
        title: String,
        /// The start, in RFC 3339.
        start: String,
        /// The length in minutes.
        minutes: u32,
        /// Who is invited.
        attendees: Vec<Attendee>,
    }
    struct Attendee {
        /// Their address.
        email: String,
        /// Whether the event can go ahead without them.
        optional: Option<bool>,
    }

    struct ReadFile {
        /// The path, from the project's root.
        path: String,
        /// The first line to read, counting from 1.
        offset: Option<usize>,
        /// The most lines to read.
        limit: Option<usize>,
    }

    struct Refund {
        /// The order number.
        order: String,
        /// The amount, in the order's currency.
        amount: f64,
        /// Where the money goes.
        destination: Destination,
    }
    #[serde(tag = "kind")]
    enum Destination {
        /// Back to the card that paid.
        Original,
        /// To a bank account.
        Bank {
            /// The account's IBAN.
            iban: String,
        },
    }
}

/// For each type: toolwright's schema, schemars' own, and rmcp's.
macro_rules! schemas {
    ($($ty:ty),*) => {[$({
        #[tool(allow(short_description))]
        fn ours(#[arg(flatten)] _input: $ty) {}
        struct Server;
        #[rmcp::tool_router]
        impl Server {
            #[rmcp::tool]
            fn theirs(&self, _input: rmcp::handler::server::wrapper::Parameters<$ty>) {}
        }
        [
            Toolbox::new(tools![ours]).expect("the toolbox builds").definitions()[0]["input_schema"].clone(),
            schemars::schema_for!($ty).to_value(),
            Server::tool_router().list_all()[0].schema_as_json_value(),
        ]
    }),*]};
}

fn descriptions(schema: &Value) -> Vec<&str> {
    match schema {
        Value::Object(object) => object.values().flat_map(descriptions).chain(schema["description"].as_str()).collect(),
        Value::Array(items) => items.iter().flat_map(descriptions).collect(),
        _ => Vec::new(),
    }
}

pub fn run() {
    let schemas: [[Value; 3]; 5] = schemas!(GetWeather, SearchFlights, CreateEvent, ReadFile, Refund);
    for [ours, by_hand, rmcp] in &schemas {
        let kept = descriptions(ours).join("\n");
        assert!(
            descriptions(by_hand).iter().all(|description| kept.contains(description)),
            "a description is lost in {ours}"
        );
        assert!(!descriptions(rmcp).is_empty(), "rmcp did not see the argument's type");
    }
    row(
        "Schema bytes",
        interleaved(1, |index| schemas.iter().map(|three| three[index].to_string().len() as f64).sum()).each_ref(),
        "0.75",
    );
}
