//! What the model can do. The customer comes from `#[context]`, so no input can reach another's orders.

use std::time::Duration;

use toolwright::{BoxError, BuildError, Call, Decision, ForModel, Toolbox, tool, toolbox, tools};

use crate::session::User;
use crate::shop::{Order, Shop};

pub fn toolbox(shop: Shop) -> Result<Toolbox, BuildError> {
    Toolbox::builder()
        .tools(Orders(shop.clone()).into_tools())
        .tools(tools![refund])
        .state(shop)
        // A person decides, on the page.
        .approval(|_, _| async { Decision::Later })
        // The model reads a `ForModel`, and no database error.
        .hide_error_details(true)
        .timeout(Duration::from_secs(30))
        .build()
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
    ) -> Result<String, BoxError> {
        let found = find(&self.0, user, order).await?;
        // These waits stand in for a carrier's API.
        for (done, step) in (1..).zip(["Asking the depot", "Asking the driver"]) {
            call.progress(done, Some(2), step);
            tokio::time::sleep(Duration::from_millis(400)).await;
        }
        Ok(format!("{}: {}.", found.item, found.status))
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
) -> Result<String, BoxError> {
    if shop.refund(&user.name, order, cents).await? {
        return Ok(format!("Refunded ${}.{:02} for {order}.", cents / 100, cents % 100));
    }
    let found = find(shop, user, order).await?;
    let reason = match found.refunded_cents {
        0 => format!("the order cost only {} cents", found.total_cents),
        earlier => format!("{earlier} cents were refunded already"),
    };
    Err(ForModel::new(format!("Nothing was paid: {reason}.")).into())
}

async fn find(shop: &Shop, user: &User, id: &str) -> Result<Order, BoxError> {
    let found = shop.orders(&user.name).await?.into_iter().find(|order| order.id == id);
    Ok(found.ok_or_else(|| ForModel::new(format!("This customer has no order {id}. List their orders.")))?)
}
