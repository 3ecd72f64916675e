//! What the model can do. The customer comes from `#[context]`, so no input can reach another's orders.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolwright::{BoxError, BuildError, Call, Decision, ForModel, Toolbox, tool, toolbox, tools};

use crate::session::User;
use crate::shop::{Order, Shop};

/// The input of `refund`, and its result.
#[derive(Deserialize, Serialize)]
pub struct Refund {
    pub order: String,
    pub cents: u32,
}

pub fn toolbox(shop: Shop) -> Result<Toolbox, BuildError> {
    Toolbox::builder()
        .tools(Orders(shop.clone()).into_tools())
        .tools(tools![refund])
        .state(shop.clone())
        .approval(move |call, input| screen(shop.clone(), call, input))
        // The model reads a `ForModel`, and no database error.
        .hide_error_details(true)
        .timeout(Duration::from_secs(30))
        .build()
}

/// Leaves a refund to the staff, unless they could not pay it anyway.
async fn screen(shop: Shop, call: Call, input: Value) -> Decision {
    let (Ok(refund), Some(user)) = (call.input_as::<Refund>(&input), call.context::<User>()) else {
        return Decision::Later;
    };
    match shop.order(&user.name, &refund.order).await {
        Ok(Some(order)) => order.objection(refund.cents).map_or(Decision::Later, Decision::Deny),
        Ok(None) => Decision::Deny(format!("This customer has no order {}.", refund.order)),
        Err(_) => Decision::Later,
    }
}

struct Orders(Shop);

/// Look up the customer's orders. Use it before you answer any question about one. It changes nothing.
#[toolbox(as_tool = "orders")]
impl Orders {
    /// List all their orders, with the amounts in cents.
    #[tool(read_only)]
    async fn list(&self, #[context] user: &User) -> sqlx::Result<Vec<Order>> {
        self.0.orders(&user.name).await
    }

    /// Ask the carrier where one order is.
    #[tool(read_only)]
    async fn track(
        &self,
        /// The order's number, such as "A-1042".
        order: &str,
        #[context] user: &User,
        #[context] call: &Call,
    ) -> Result<Order, BoxError> {
        let missing = || ForModel::new(format!("This customer has no order {order}. List their orders."));
        let found = self.0.order(&user.name, order).await?.ok_or_else(missing)?;
        // These waits stand in for a carrier's API.
        for (done, step) in (1..).zip(["Asking the depot", "Asking the driver"]) {
            call.progress(done, Some(2), step);
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        Ok(found)
    }
}

/// Refund part or all of an order. Use it once the customer has asked for their money back. A person must approve
/// it, and each order can be refunded only once.
#[tool(strict, approval)]
async fn refund(
    /// The order's number, such as "A-1042".
    order: &str,
    /// The amount, in cents.
    #[arg(minimum = 1, maximum = 50_000)]
    cents: u32,
    #[state] shop: &Shop,
    #[context] user: &User,
) -> Result<Refund, BoxError> {
    if !shop.refund(&user.name, order, cents).await? {
        return Err(
            ForModel::new("Nothing was paid. The order may have been refunded already: list the orders.").into()
        );
    }
    Ok(Refund { order: order.to_owned(), cents })
}
