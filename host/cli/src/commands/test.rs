//! `caisson test`.

use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::ui::Ui;

#[derive(clap::Args)]
pub(crate) struct Arguments {}

pub(crate) fn run(_: Arguments, _: &Global, _: &Ui) -> Result<Exit, Failure> {
    Err(caisson_engine::Error::Fatal("`caisson test` is not built yet".into()).into())
}
