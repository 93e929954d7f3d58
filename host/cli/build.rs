//! Compresses the simulator's built site, if `CAISSON_EMBED_SITE` names one, and lists it for
//! `simulate` to embed.

use std::error::Error;
use std::fmt::Write as _;
use std::io::Write as _;
use std::path::PathBuf;
use std::{env, fs};

use flate2::Compression;
use flate2::write::GzEncoder;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=CAISSON_EMBED_SITE");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut list = String::from("&[");
    if let Some(site) = env::var("CAISSON_EMBED_SITE")
        .ok()
        .filter(|site| !site.is_empty())
    {
        println!("cargo::rerun-if-changed={site}");
        for (number, entry) in walkdir::WalkDir::new(&site)
            .sort_by_file_name()
            .into_iter()
            .enumerate()
        {
            let entry = entry?;
            if entry.file_type().is_file() {
                let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
                encoder.write_all(&fs::read(entry.path())?)?;
                let copy = out.join(format!("{number}.gz"));
                fs::write(&copy, encoder.finish()?)?;
                writeln!(
                    list,
                    "({:?}, include_bytes!({copy:?})),",
                    entry.path().strip_prefix(&site)?
                )?;
            }
        }
    }
    Ok(fs::write(out.join("site.rs"), list + "]")?)
}
