use toolwright::{Toolbox, tools};
use toolwright_mcp::Server;
use toolwright_mcp::rmcp::ServerHandler;

#[test]
fn the_name_and_the_instructions_are_the_users() {
    let server = Server::new(Toolbox::new(tools![]).unwrap());
    assert_eq!(server.get_info().instructions, None);
    let info = server.name("shop", "1.2").instructions("Search first.").get_info();
    assert_eq!((info.server_info.name.as_str(), info.instructions.as_deref()), ("shop", Some("Search first.")));
}
