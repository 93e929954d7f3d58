//! Reads a reply's body within a limit, and unpacks it if the server compressed it.

use std::io::{self, Read};

use flate2::read::{MultiGzDecoder, ZlibDecoder};
use reqwest::Response;
use reqwest::header::{CONTENT_ENCODING, HeaderMap};

use crate::text::{larger_than, root_cause};

pub(crate) enum BodyError {
    Cut(reqwest::Error),
    TooLarge,
    /// The body is not compressed in the way that its header says.
    Damaged(io::Error),
}

#[derive(Clone, Copy)]
pub(crate) enum Compression {
    Gzip,
    Deflate,
}

impl Compression {
    /// Returns `None` for a body that is plain, or that is encoded in a way that the host cannot
    /// undo.
    pub(crate) fn of(headers: &HeaderMap) -> Option<Self> {
        let encoding = headers.get(CONTENT_ENCODING)?.to_str().ok()?;
        match encoding.trim().to_ascii_lowercase().as_str() {
            "gzip" | "x-gzip" => Some(Self::Gzip),
            "deflate" => Some(Self::Deflate),
            _ => None,
        }
    }

    fn unpack(self, packed: &[u8], most: usize) -> Result<Vec<u8>, BodyError> {
        let decoder: Box<dyn Read> = match self {
            Self::Gzip => Box::new(MultiGzDecoder::new(packed)),
            Self::Deflate => Box::new(ZlibDecoder::new(packed)),
        };
        let mut body = Vec::new();
        decoder
            .take(most as u64 + 1)
            .read_to_end(&mut body)
            .map_err(BodyError::Damaged)?;
        if body.len() > most {
            Err(BodyError::TooLarge)
        } else {
            Ok(body)
        }
    }
}

/// The limit of `most` bytes holds both before and after unpacking.
pub(crate) async fn read_body(
    mut response: Response,
    compression: Option<Compression>,
    most: usize,
) -> Result<Vec<u8>, BodyError> {
    if response
        .content_length()
        .is_some_and(|length| length > most as u64)
    {
        return Err(BodyError::TooLarge);
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(BodyError::Cut)? {
        if body.len() + chunk.len() > most {
            return Err(BodyError::TooLarge);
        }
        body.extend_from_slice(&chunk);
    }
    match compression {
        // A reply with no body, such as a 204, may still name an encoding.
        Some(compression) if !body.is_empty() => {
            let unpacking = tokio::task::spawn_blocking(move || compression.unpack(&body, most));
            unpacking
                .await
                .map_err(|error| BodyError::Damaged(error.into()))?
        }
        _ => Ok(body),
    }
}

/// Reads the body of a download that Caisson makes for itself, such as that of a driver.
pub(crate) async fn read_download(response: Response, most: usize) -> Result<Vec<u8>, String> {
    let compression = Compression::of(response.headers());
    match read_body(response, compression, most).await {
        Ok(body) => Ok(body),
        Err(BodyError::Cut(error)) => Err(root_cause(&error)),
        Err(BodyError::TooLarge) => Err(larger_than(most)),
        Err(BodyError::Damaged(error)) => {
            Err(format!("the compressed reply cannot be unpacked: {error}"))
        }
    }
}
