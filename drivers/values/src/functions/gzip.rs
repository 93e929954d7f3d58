//! `base64gzip` and `base64gunzip`, with the framing of RFC 1952.

use base64::prelude::{BASE64_STANDARD, Engine};
use caisson_model::limits::INPUT_FILE_BYTES;
use miniz_oxide::deflate::core::{self as deflate, CompressorOxide, TDEFLFlush, TDEFLStatus};
use miniz_oxide::inflate::stream::{InflateState, inflate};
use miniz_oxide::{DataFormat, MZFlush, MZStatus};

use super::encoding::{encoded, text_to_decode, utf8_text};
use crate::data::{Failure, Outcome, Value, budget};
use crate::go_base64::decode_base64;

/// The header has no time and names no system, so the result depends on the text alone.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
/// OpenTofu flushes and then closes the stream, which ends it with an empty block.
const LAST_BLOCK: [u8; 5] = [1, 0, 0, 0xff, 0xff];
const LEVEL: i32 = 6;
/// Each call sets up large tables, which takes about as long as building this many nodes.
const SETUP_NODES: usize = 200;
const BYTES_PER_NODE: usize = 8;

pub(super) fn base64gzip(arguments: &[Value]) -> Outcome<Value> {
    let text = arguments[0].to_text()?;
    budget::spend(SETUP_NODES + text.len() / BYTES_PER_NODE)?;
    let mut bytes = HEADER.to_vec();
    // A negative window size leaves out the framing of zlib.
    let flags = deflate::create_comp_flags_from_zip_params(LEVEL, -15, 0);
    let mut compressor = Box::new(CompressorOxide::new(flags));
    let (status, _) =
        deflate::compress_to_output(&mut compressor, text.as_bytes(), TDEFLFlush::Sync, |part| {
            bytes.extend_from_slice(part);
            true
        });
    if status != TDEFLStatus::Okay {
        return Err(Failure::fatal(
            "compressing failed, which is a bug in Caisson",
        ));
    }
    bytes.extend(LAST_BLOCK);
    bytes.extend(trailer(text.as_bytes()));
    Ok(encoded(
        BASE64_STANDARD.encode(bytes.as_slice()),
        &arguments[0],
    ))
}

pub(super) fn base64gunzip(arguments: &[Value]) -> Outcome<Value> {
    let bytes = decode_base64(&text_to_decode(&arguments[0])?)?;
    let (mut rest, mut unpacked) = (&bytes[..], Vec::new());
    // Several streams in a row count as one.
    loop {
        budget::spend(SETUP_NODES)?;
        let start = unpacked.len();
        rest = after_header(rest).ok_or_else(|| Failure::new("the decoded bytes are not gzip"))?;
        rest = inflate_onto(&mut unpacked, rest)?;
        rest = rest
            .strip_prefix(&trailer(&unpacked[start..]))
            .ok_or_else(damaged)?;
        if rest.is_empty() {
            return utf8_text(unpacked);
        }
    }
}

fn damaged() -> Failure {
    Failure::new("the gzip data is damaged or cut short")
}

fn after_header(bytes: &[u8]) -> Option<&[u8]> {
    const HAS_CHECKSUM: u8 = 2;
    const HAS_EXTRA: u8 = 4;
    const HAS_NAME: u8 = 8;
    const HAS_COMMENT: u8 = 16;
    let (&[0x1f, 0x8b, 8, flags, ..], mut rest) = bytes.split_first_chunk::<10>()? else {
        return None;
    };
    if flags & HAS_EXTRA != 0 {
        let (length, extra) = rest.split_first_chunk()?;
        rest = extra.get(usize::from(u16::from_le_bytes(*length))..)?;
    }
    for text_field in [HAS_NAME, HAS_COMMENT] {
        if flags & text_field != 0 {
            rest = &rest[rest.iter().position(|byte| *byte == 0)? + 1..];
        }
    }
    if flags & HAS_CHECKSUM != 0 {
        let checksum = crc32(&bytes[..bytes.len() - rest.len()]);
        rest = rest.strip_prefix(&checksum.to_le_bytes()[..2])?;
    }
    Some(rest)
}

/// Unpacks one stream a piece at a time, so that a bomb is refused early. Returns what follows it.
fn inflate_onto<'a>(unpacked: &mut Vec<u8>, mut packed: &'a [u8]) -> Outcome<&'a [u8]> {
    let mut state = InflateState::new_boxed(DataFormat::Raw);
    let mut piece = vec![0; 1 << 15];
    loop {
        let step = inflate(&mut state, packed, &mut piece, MZFlush::None);
        packed = &packed[step.bytes_consumed..];
        unpacked.extend_from_slice(&piece[..step.bytes_written]);
        if unpacked.len() > INPUT_FILE_BYTES {
            return Err(budget::too_much_text(INPUT_FILE_BYTES));
        }
        budget::spend(step.bytes_written / BYTES_PER_NODE)?;
        match step.status {
            Ok(MZStatus::StreamEnd) => return Ok(packed),
            Ok(MZStatus::Ok) => {}
            _ => return Err(damaged()),
        }
    }
}

fn trailer(unpacked: &[u8]) -> [u8; 8] {
    (u64::from(crc32(unpacked)) | (unpacked.len() as u64) << 32).to_le_bytes()
}

/// The libraries for this bring 16 kB of tables, which every visitor of the simulator would load.
fn crc32(bytes: &[u8]) -> u32 {
    const POLYNOMIAL: u32 = 0xedb8_8320;
    let mut remainder = u32::MAX;
    for byte in bytes {
        remainder ^= u32::from(*byte);
        for _ in 0..8 {
            remainder = (remainder >> 1) ^ (POLYNOMIAL * (remainder & 1));
        }
    }
    !remainder
}
