use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use toolwright::{tool, toolbox};

use crate::common::{self, *};

#[derive(Default)]
struct Shop {
    sold: AtomicU8,
}

#[toolbox]
impl Shop {
    const SELL: &str = "Sell some items. Use it once the customer has paid. It cannot be undone.";

    fn helper(&self, count: u8) -> u8 {
        self.sold.fetch_add(count, Ordering::Relaxed) + count
    }

    #[tool(description = Self::SELL, strict)]
    async fn sell(
        &self,
        /** How many. */
        count: u8,
        #[state] bonus: &u8,
    ) -> u8 {
        self.helper(count + bonus)
    }

    #[cfg(not(test))]
    #[tool(strict, allow(short_description))]
    fn gone(
        &self,
        /** Missing. */
        _a: Missing,
    ) {
    }

    #[toolwright::tool(allow(short_description))]
    fn version() -> u8 {
        2
    }
}

#[test]
fn from_a_value_or_an_arc() {
    let shop = Arc::new(Shop::default());
    for tools in [Shop::default().into_tools(), shop.clone().into_tools()] {
        let toolbox = builder(tools).state(1u8).build().unwrap();
        assert_eq!(toolbox.tools().map(|tool| tool.name()).collect::<Vec<_>>(), ["sell", "version"]);
        assert_eq!(call_in(&toolbox, json!({ "count": 2 })).text(), "3");
        assert_eq!(pollster::block_on(toolbox.call("version", &json!({}))).text(), "2");
    }
    assert_eq!((shop.helper(0), Shop::version()), (3, 2));
}

#[test]
fn generic_blocks() {
    struct Store<T, const N: usize>([T; N]);

    #[toolbox]
    impl<T, const N: usize> Store<T, N>
    where
        T: PartialEq + Serialize + DeserializeOwned + JsonSchema + Send + Sync,
    {
        #[tool(strict, allow(short_description, undocumented_arguments))]
        async fn others(&self, than: &T) -> Vec<&T> {
            self.0.iter().filter(|item| *item != than).collect()
        }
    }
    assert_eq!(ok(Store([1, 2, 3]).into_tools(), json!({ "than": 2 })), "[1,3]");
    assert_eq!(schema(Store([true]).into_tools())["properties"]["than"]["type"], "boolean");
}

#[test]
fn two_values_of_one_type_under_prefixes() {
    use strict_2021::methods::Counter;
    let tools = Counter(1).into_tools().prefix("a_").into_iter().chain(Counter(2).into_tools().prefix("b_"));
    let results = answer(&common::toolbox(tools.collect::<Vec<_>>()), &calling(&["b_read_counter", "a_read_counter"]));
    assert_eq!([results[0].text(), results[1].text()], ["2", "1"]);
}
