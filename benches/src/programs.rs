//! The source of each contender's program.

pub struct Contender {
    pub name: &'static str,
    pub dependencies: String,
    pub source: fn(usize) -> String,
}

const DERIVES: &str = "schemars = \"1.2\"\nserde = { version = \"1\", features = [\"derive\"] }\nserde_json = \"1\"";
const DESCRIPTION: &str =
    "Look up records in one table. Use it when the user asks about them. It changes nothing. Table";
const TYPES: [&str; 5] = ["String", "u32", "Option<bool>", "f64", "Vec<String>"];

/// Prints the definitions, and answers the call on the command line.
const MAIN: &str = "
    let arguments: Vec<String> = std::env::args().collect();
    let input: serde_json::Value = serde_json::from_str(&arguments[2]).unwrap();
    let mut context = std::task::Context::from_waker(std::task::Waker::noop());
    println!(\"{definitions} {:?}\", std::pin::pin!(CALL).poll(&mut context));
";

const RUNTIME: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../runtime");
const CORE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../core");

pub fn contenders() -> [Contender; 4] {
    [
        Contender {
            name: "toolwright",
            dependencies: format!("toolwright = {{ path = {RUNTIME:?} }}"),
            source: with_toolwright,
        },
        Contender { name: "by-hand", dependencies: DERIVES.into(), source: by_hand },
        Contender { name: "rmcp", dependencies: format!("{DERIVES}\nrmcp = \"3.16\""), source: with_rmcp },
        Contender {
            name: "toolwright-core",
            dependencies: format!("toolwright-core = {{ path = {CORE:?} }}"),
            source: |tools| with_toolwright(tools).replace("toolwright::", "toolwright_core::"),
        },
    ]
}

/// A derived type may have a pattern or rustdoc, so this program links the readers of both.
pub fn with_a_struct() -> Contender {
    Contender {
        name: "toolwright-struct",
        dependencies: format!("{DERIVES}\ntoolwright = {{ path = {RUNTIME:?} }}"),
        source: |_| with_toolwright(1).replace(&fields(0), "#[arg(flatten)] A0 { a0, a1, a2 }: A0") + &structs(1),
    }
}

/// The programs of the loop's benchmark, each with only the crates and features that it needs.
pub fn agents() -> [Contender; 2] {
    let tokio = r#"tokio = { version = "1", features = ["macros", "rt"] }"#;
    let rig = r#"rig-agent = { version = "0.44", default-features = false }
rig-core = { version = "0.44", default-features = false, features = ["reqwest", "rustls"] }"#;
    [
        Contender {
            name: "toolwright-agent",
            dependencies: format!("{tokio}\ntoolwright = {{ path = {RUNTIME:?}, features = [\"client\"] }}"),
            source: |_| with_job(include_str!("../loops/src/bin/with_toolwright.rs")),
        },
        Contender {
            name: "rig-agent",
            dependencies: format!("{tokio}\n{rig}\n{DERIVES}"),
            source: |_| with_job(include_str!("../loops/src/bin/with_rig.rs")),
        },
    ]
}

fn with_job(program: &str) -> String {
    format!("{program}\nmod toolwright_bench_loops {{\n{}}}", include_str!("../loops/src/lib.rs"))
}

/// Three documented fields, whose types vary from tool to tool.
fn fields(tool: usize) -> String {
    let ty = |place: usize| TYPES[(tool / 5usize.pow(place as u32) + place) % 5];
    (0..3).map(|place| format!("/// Argument {place} of tool {tool}.\na{place}: {},\n", ty(place))).collect()
}

fn body(tool: usize) -> String {
    format!("-> Result<String, String> {{ Ok(format!(\"{tool} {{a0:?}} {{a1:?}} {{a2:?}}\")) }}")
}

fn each(tools: usize, write: impl Fn(usize) -> String) -> String {
    (0..tools).map(write).collect()
}

fn structs(tools: usize) -> String {
    each(tools, |tool| {
        format!("#[derive(serde::Deserialize, schemars::JsonSchema)]\nstruct A{tool} {{ {} }}\n", fields(tool))
    })
}

fn with_toolwright(tools: usize) -> String {
    let functions = each(tools, |tool| {
        format!("/// {DESCRIPTION} {tool}.\n#[tool]\nasync fn t{tool}({}) {}\n", fields(tool), body(tool))
    });
    let main = MAIN.replace("CALL", "async { toolbox.call(&arguments[1], &input).await.text().to_owned() }");
    format!(
        "use toolwright::{{serde_json, tool}};\n{functions}
        fn main() {{
            let toolbox = toolwright::Toolbox::registered().unwrap();
            let definitions = serde_json::json!(toolbox.definitions());
            {main}
        }}"
    )
}

fn by_hand(tools: usize) -> String {
    let functions = each(tools, |tool| format!("async fn t{tool}(A{tool} {{ a0, a1, a2 }}: A{tool}) {}\n", body(tool)));
    let definitions = each(tools, |tool| format!("definition::<A{tool}>(\"t{tool}\", \"{DESCRIPTION} {tool}.\"),\n"));
    let arms = each(tools, |tool| format!("\"t{tool}\" => t{tool}(parse(input)?).await,\n"));
    let (structs, main) = (structs(tools), MAIN.replace("CALL", "call(&arguments[1], &input)"));
    format!(
        "use serde_json::{{Value, json}};\n{structs}{functions}
        fn definition<T: schemars::JsonSchema>(name: &str, description: &str) -> Value {{
            with_schema(name, description, schemars::schema_for!(T))
        }}
        fn with_schema(name: &str, description: &str, schema: schemars::Schema) -> Value {{
            json!({{ \"name\": name, \"description\": description, \"input_schema\": schema }})
        }}
        fn parse<T: serde::de::DeserializeOwned>(input: &Value) -> Result<T, String> {{
            T::deserialize(input).map_err(|error| error.to_string())
        }}
        async fn call(name: &str, input: &Value) -> Result<String, String> {{
            match name {{ {arms} _ => Err(\"unknown tool\".into()) }}
        }}
        fn main() {{
            let definitions = Value::from(vec![{definitions}]);
            {main}
        }}"
    )
}

/// A call needs a session, so this program only keeps the router, and with it every handler.
fn with_rmcp(tools: usize) -> String {
    let methods = each(tools, |tool| {
        format!(
            "/// {DESCRIPTION} {tool}.\n#[rmcp::tool]\nasync fn t{tool}(&self, Parameters(A{tool} {{ a0, a1, a2 }}): \
             Parameters<A{tool}>) {}\n",
            body(tool)
        )
    });
    format!(
        "use rmcp::handler::server::wrapper::Parameters;\n{}
        struct Server;
        #[rmcp::tool_router]
        impl Server {{ {methods} }}
        fn main() {{
            println!(\"{{}}\", serde_json::json!(std::hint::black_box(Server::tool_router()).list_all()));
        }}",
        structs(tools)
    )
}
