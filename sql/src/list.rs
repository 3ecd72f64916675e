//! A query for conversations, as SQL.

use std::time::{Duration, SystemTime};

use toolwright::serde_json;
use toolwright::store::{Listing, Query, Status};

use crate::database::{Database, Param};
use crate::text::{escape_id, labels, unescape_id};

pub(crate) enum Order {
    Id,
    Recent { after: Option<Listing> },
}

pub(crate) async fn list(database: &Database, query: &Query, order: Order) -> sqlx::Result<Vec<Listing>> {
    let (after_id, labels) = (query.after().map(escape_id), labels(query.metadata()));
    let last = match &order {
        Order::Recent { after: Some(last) } => Some((millis(last.updated_at()), escape_id(last.id()))),
        _ => None,
    };

    // Only the numbers of the parameters go into the text.
    let mut params = Vec::new();
    let mut param = |value| {
        params.push(value);
        format!("${}", params.len())
    };
    let mut sql = String::from(
        "SELECT id, status, metadata, held_until > {now}, updated_at FROM toolwright_conversations
         WHERE status IS NOT NULL",
    );
    if let Some(status) = query.status() {
        sql += &format!(" AND status = {}", param(Param::Text(status.as_str())));
    }
    if let Some(id) = &after_id {
        sql += &format!(" AND id > {}", param(Param::Text(id)));
    }
    if let Some((time, id)) = &last {
        sql += &format!(" AND (updated_at, id) < ({}, {})", param(Param::Integer(*time)), param(Param::Text(id)));
    }
    for label in &labels {
        sql += &format!(
            " AND number IN (SELECT conversation FROM toolwright_labels
             WHERE substr(label, 1, 200) = substr({0}, 1, 200) AND label = {0})",
            param(Param::Text(label))
        );
    }
    let columns = match order {
        Order::Id => "id",
        Order::Recent { .. } => "updated_at DESC, id DESC",
    };
    let limit = i64::try_from(query.limit()).unwrap_or(i64::MAX);
    sql += &format!(" ORDER BY {columns} LIMIT {}", param(Param::Integer(limit)));

    Ok(database.fetch(&sql, &params).await?.into_iter().map(listing).collect())
}

fn millis(time: SystemTime) -> i64 {
    let since_epoch = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    i64::try_from(since_epoch.as_millis()).unwrap_or(i64::MAX)
}

/// A row that cannot be read is listed as failed, so that it hides no other.
fn listing((id, status, metadata, is_held, updated_at): (String, String, String, bool, i64)) -> Listing {
    let id = unescape_id(&id);
    let (status, metadata) = match (Status::from_name(&status), serde_json::from_str(&metadata)) {
        (Some(status), Ok(metadata)) => (status, metadata),
        (_, metadata) => (Status::Failed, metadata.unwrap_or_default()),
    };
    let since_epoch = Duration::from_millis(updated_at.try_into().unwrap_or(0));
    let updated_at = SystemTime::UNIX_EPOCH.checked_add(since_epoch).unwrap_or(SystemTime::UNIX_EPOCH);
    Listing::new(id, status, metadata, is_held, updated_at)
}
