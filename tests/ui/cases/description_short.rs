use toolwright::tool;

/// Gets the weather.
#[tool]
async fn get_weather(
    /// City and country.
    city: &str,
) -> String {
    format!("Sunny in {city}")
}

fn main() {}
