use serde_json::json;
use toolwright::{Tool, tool, toolbox};

use crate::common::*;
use crate::{described, shop};

#[test]
fn a_tool_is_found_by_its_name_description_arguments_and_asks() {
    let schema = json!({ "properties": { "iban": { "description": "The account.", "enum": ["savings"] } } });
    let mut tools = shop();
    tools.push(Tool::foreign("pay", "", schema, |_, _| async { Ok(()) }));
    let toolbox = toolbox(tools);
    for (request, name) in [
        ("refunding", "refund"),
        ("http status", "getHTTPStatus"),
        ("github", "getHTTPStatus"),
        ("FORECASTS for cities", "weather"),
        ("my parcels", "track"),
        ("iban", "pay"),
        ("account", "pay"),
        ("saving", "pay"),
    ] {
        assert_eq!(toolbox.search(request, 5), [name], "{request}");
    }
    assert_eq!(toolbox.search("delivery of an order", 5), ["track", "refund"]);
    assert_eq!(toolbox.search("delivery of an order", 1), ["track"]);
    for request in ["", "  ?!", "the of my", "zebra"] {
        assert!(toolbox.search(request, 5).is_empty(), "{request}");
    }
}

#[test]
fn other_scripts_are_found_however_they_are_typed() {
    let toolbox = toolbox([
        described("chinese", "查询城市的天气预报"),
        described("japanese", "注文をキャンセルします"),
        described("thai", "ค้นหาร้านอาหารใกล้เคียง"),
        described("korean", "항공편을 예약합니다"),
        described("french", "Donne la météo."),
        described("russian", "Отправить сообщение"),
    ]);
    for (request, name) in [
        ("明天北京天气怎么样", "chinese"),
        ("ｷｬﾝｾﾙしたい", "japanese"),
        ("อยากได้ร้านอาหาร", "thai"),
        ("항공편 찾아줘", "korean"),
        ("me\u{301}te\u{301}o", "french"),
        ("METEO", "french"),
        ("отправь сообщения", "russian"),
    ] {
        assert_eq!(toolbox.search(request, 1), [name], "{request}");
    }
}

#[test]
fn a_request_like_a_not_for_lowers_the_tool() {
    let tools = |not_for: &[&str]| {
        let cancel = described("cancel_order", "Cancel an order, but not a subscription.").not_for(not_for);
        toolbox([cancel, described("billing", "Change or end a subscription, or a payment method.")])
    };
    assert_eq!(tools(&[]).search("cancel subscription", 1), ["cancel_order"]);
    let toolbox = tools(&["Cancel my subscription."]);
    assert_eq!(toolbox.search("cancel subscription", 1), ["billing"]);
    assert_eq!(toolbox.search("cancel my order", 1), ["cancel_order"]);
}

#[test]
fn a_tool_with_actions_is_found_once() {
    struct Lamp;
    #[toolbox(as_tool = "lamp", allow(short_description))]
    impl Lamp {
        #[tool(asks = ["It is too dark."])]
        fn on(&self) {}
        #[tool]
        fn dim(&self) {}
    }
    let toolbox = toolbox(Lamp.into_tools());
    for request in ["dark", "dim", "lamp"] {
        assert_eq!(toolbox.search(request, 5), ["lamp"]);
    }
}

#[test]
fn a_view_finds_only_its_own_tools() {
    let whole = toolbox(shop());
    assert_eq!(whole.without(["track"]).unwrap().search("delivery of an order", 1), ["refund"]);
    assert_eq!(whole.search("delivery of an order", 1), ["track"]);
}
