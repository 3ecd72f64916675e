//! The shop's own data, in SQLite. Every query is for one customer.

use serde::Serialize;
use sqlx::SqlitePool;
use sqlx::sqlite::SqliteConnectOptions;

const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS orders (
        id TEXT PRIMARY KEY, customer TEXT NOT NULL, item TEXT NOT NULL, status TEXT NOT NULL,
        total_cents INTEGER NOT NULL, refunded_cents INTEGER NOT NULL DEFAULT 0
    );
    INSERT OR IGNORE INTO orders (id, customer, item, status, total_cents) VALUES
        ('A-1042', 'demo-1', 'Kettle', 'delivered', 8000),
        ('A-1043', 'demo-1', 'Teapot', 'on its way', 2450),
        ('B-2001', 'demo-2', 'Toaster', 'delivered', 5900);
";

#[derive(Clone)]
pub struct Shop(SqlitePool);

#[derive(Serialize)]
pub struct Order {
    pub id: String,
    pub item: String,
    pub status: String,
    pub total_cents: u32,
    pub refunded_cents: u32,
}

impl Order {
    /// Why this much cannot be refunded.
    pub fn objection(&self, cents: u32) -> Option<String> {
        if self.refunded_cents > 0 {
            Some(format!("{} has been refunded already.", self.id))
        } else if !(1..=self.total_cents).contains(&cents) {
            Some(format!("A refund for {} can be from $0.01 to {}.", self.id, dollars(self.total_cents)))
        } else {
            None
        }
    }
}

pub fn dollars(cents: u32) -> String {
    format!("${}.{:02}", cents / 100, cents % 100)
}

impl Shop {
    pub async fn open(path: &str) -> sqlx::Result<Self> {
        let pool = SqlitePool::connect_with(SqliteConnectOptions::new().filename(path).create_if_missing(true)).await?;
        sqlx::raw_sql(TABLES).execute(&pool).await?;
        Ok(Self(pool))
    }

    pub async fn orders(&self, customer: &str) -> sqlx::Result<Vec<Order>> {
        let query = "SELECT id, item, status, total_cents, refunded_cents FROM orders WHERE customer = ? ORDER BY id";
        let rows: Vec<(String, String, String, u32, u32)> =
            sqlx::query_as(query).bind(customer).fetch_all(&self.0).await?;
        let order =
            |(id, item, status, total_cents, refunded_cents)| Order { id, item, status, total_cents, refunded_cents };
        Ok(rows.into_iter().map(order).collect())
    }

    pub async fn order(&self, customer: &str, id: &str) -> sqlx::Result<Option<Order>> {
        Ok(self.orders(customer).await?.into_iter().find(|order| order.id == id))
    }

    /// Returns whether it was paid. An order is refunded once at most, so a repeated call cannot pay twice.
    pub async fn refund(&self, customer: &str, order: &str, cents: u32) -> sqlx::Result<bool> {
        let query = "UPDATE orders SET refunded_cents = ?3 \
                     WHERE customer = ?1 AND id = ?2 AND refunded_cents = 0 AND total_cents >= ?3";
        Ok(sqlx::query(query).bind(customer).bind(order).bind(cents).execute(&self.0).await?.rows_affected() == 1)
    }
}
