use serde_json::json;
use toolwright::{Decision, Mark, McpServer, ProblemKind, Tool, ToolboxBuilder, tool, toolbox, tools};

use crate::bare;
use crate::common::*;

bare! {
    #[tool(untrusted_output, private_data)] fn read_mail() {}
    #[tool(sends_out)] fn send_mail() {}
}

fn approving(builder: ToolboxBuilder) -> ToolboxBuilder {
    builder.approval(|_, _| async { Decision::Later })
}

#[test]
fn all_three_marks_need_approval_on_every_sender() {
    let error = builder(tools![read_mail, send_mail]).build().unwrap_err();
    assert_eq!(error.problems()[0].kind(), ProblemKind::DataTheft);
    assert_has(error, &["text from `read_mail`", "data from `read_mail`", "through `send_mail`;"]);

    builder(tools![read_mail, send_mail]).allow_unapproved_sending(true).build().unwrap();
    builder(tools![send_mail]).tools(returning("web", "").untrusted_output()).build().unwrap();
    let guarded = approving(builder(tools![read_mail]).tools(tools![send_mail].map(Tool::approval)));
    guarded.clone().build().unwrap();
    assert_has(guarded.tools(returning("post", "").sends_out()).build().unwrap_err(), &["through `post`;"]);
}

#[test]
fn any_tool_can_be_marked_by_name() {
    let fetch = json!({ "type": "web_fetch_20250910", "name": "web_fetch" });
    let toolbox = builder(returning("files", "").private_data())
        .server_tool(fetch)
        .mcp_server(McpServer::new("wiki", "https://example.com"));
    let marked = toolbox
        .clone()
        .mark("wiki", Mark::UntrustedOutput)
        .mark("web_fetch", Mark::SendsOut)
        .mark("files", Mark::SendsOut);
    assert_has(marked.build().unwrap_err(), &["from `wiki`", "through `files`, `web_fetch` (which the API runs"]);
    assert_has(toolbox.mark("web_fech", Mark::SendsOut).build().unwrap_err(), &["did you mean `web_fetch`"]);
}

#[test]
fn one_actions_approval_does_not_cover_another() {
    struct Mail;
    #[toolbox(as_tool = "mail", allow(short_description))]
    impl Mail {
        #[tool(sends_out, approval)]
        fn send(&self) {}
        #[tool(sends_out)]
        fn forward(&self) {}
    }
    let error = approving(builder(tools![read_mail]).tools(Mail.into_tools())).build().unwrap_err();
    assert_has(error, &["through `mail` (action `forward`);"]);
}
