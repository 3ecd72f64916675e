use toolwright::tool;

/// Look something up. Use it when the user asks for it. It changes nothing.
///
/// # Arguments
///
/// * `citty` - The city.
#[tool]
fn get_weather(city: &str) -> &str {
    city
}

fn main() {}
