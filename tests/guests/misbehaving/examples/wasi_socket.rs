//! Connects to its input with a WASI socket.

use misbehaving_guests::{Outcome, misbehave};

misbehave! {
    fn act(input: &str) -> Outcome {
        std::net::TcpStream::connect(input.parse::<std::net::SocketAddr>()?)?;
        Ok(String::new())
    }
}
