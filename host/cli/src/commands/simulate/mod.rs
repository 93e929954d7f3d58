//! `caisson simulate`.

mod export_host;
mod server;
mod site;
mod sources;
mod stack;

use std::path::PathBuf;

use serde_json::json;

use self::site::Site;
use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::ui::{Ui, style};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Write the site into this folder, for any static host, and do not serve it
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
    /// The port to listen on, on 127.0.0.1 [default: any free one]
    #[arg(long, conflicts_with = "export")]
    port: Option<u16>,
    /// Use the site built in this folder, not the embedded one
    #[arg(long, value_name = "DIR", env = "CAISSON_SITE")]
    site: Option<PathBuf>,
}

pub(crate) fn run(arguments: Arguments, global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    let mut site = match &arguments.site {
        Some(folder) => Site::read(folder)?,
        None => Site::embedded()?,
    };
    let runtime = global.runtime(ui)?;
    site.add(stack::files(&runtime, global)?);

    if let Some(folder) = arguments.export {
        site.write(&folder)?;
        ui.result(&json!({ "folder": folder.to_string_lossy() }), |out| {
            out.plain("Wrote the simulator to ")
                .paint(style::STRONG, folder.display());
            out.line(". Serve that folder with any web server.");
        });
        return Ok(Exit::Fine);
    }
    let server = server::Server::bind(arguments.port.unwrap_or(0))?;
    ui.result(&json!({ "url": &server.url }), |out| {
        out.plain("The simulator is at ")
            .paint(style::STRONG, &server.url)
            .line(" until you press Ctrl-C.");
    });
    // Reloading the page shows the files and the state as they are by then.
    let reread = || {
        stack::files(&runtime, global)
            .inspect_err(|failure| ui.diagnostics(&failure.diagnostics))
            .ok()
    };
    server.serve(site, &|| {
        caisson_runtime::with_large_stack(reread).ok().flatten()
    });
    Ok(Exit::Fine)
}
