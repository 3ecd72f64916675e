//! The `get_weather` tool that several examples share. Its readings are made up.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolwright::tool;

const READINGS: [(&str, f64, &str); 7] = [
    ("London", 11.0, "drizzle"),
    ("New York", 7.0, "windy"),
    ("Oslo", -3.0, "snow"),
    ("Paris", 13.0, "cloudy"),
    ("Rome", 18.0, "sunny"),
    ("San Francisco", 15.0, "fog"),
    ("Tokyo", 12.0, "clear"),
];

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Celsius,
    Fahrenheit,
}

#[derive(Serialize)]
pub struct Weather {
    city: &'static str,
    temperature: f64,
    unit: Unit,
    conditions: &'static str,
}

#[derive(Debug, thiserror::Error)]
#[error("no weather station in {0:?}; there are stations in {cities}", cities = READINGS.map(|reading| reading.0).join(", "))]
pub struct NoStation(String);

/// Get the current weather for a city. Use it when the user asks about
/// conditions right now. It does not return forecasts.
#[tool(strict, read_only)]
pub async fn get_weather(
    /// City and country, such as "Rome, IT".
    city: &str,
    /// Temperature unit. Celsius when omitted.
    unit: Option<Unit>,
) -> Result<Weather, NoStation> {
    let name = city.split(',').next().unwrap_or(city).trim();
    let reading = READINGS.into_iter().find(|reading| reading.0.eq_ignore_ascii_case(name));
    let (city, celsius, conditions) = reading.ok_or_else(|| NoStation(city.to_owned()))?;
    let unit = unit.unwrap_or(Unit::Celsius);
    let temperature = match unit {
        Unit::Celsius => celsius,
        Unit::Fahrenheit => (celsius * 1.8 + 32.0).round(),
    };
    Ok(Weather { city, temperature, unit, conditions })
}
