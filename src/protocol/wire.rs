//! The bytes that cross processes: `ACCU`, a version byte, and then a type name and a body in
//! postcard.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Portable;
use super::limits::Usage;

const MAGIC: &[u8] = b"ACCU";
const VERSION: u8 = 1;

/// The largest [`Message`] that is encoded or decoded: 16 MiB.
pub const MAX_MESSAGE_BYTES: usize = 16 << 20;

/// Why bytes could not be made or read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WireError {
    /// The bytes end before the message does.
    #[error("the message is truncated")]
    Truncated,
    /// The message has this format version, which this release does not know.
    #[error("the message has format version {0}, and this release reads version {VERSION}")]
    UnknownVersion(u8),
    /// The message, or an update in it, is of another type.
    #[error("expected a {expected}, found a {found}")]
    #[non_exhaustive]
    WrongType {
        /// The name of the type that was wanted.
        expected: String,
        /// The name in the message.
        found: String,
    },
    /// The message has this many bytes, more than [`MAX_MESSAGE_BYTES`].
    #[error("the message has {0} bytes, and the limit is {MAX_MESSAGE_BYTES}")]
    TooLarge(usize),
    /// The bytes are no message, they claim far more than their size warrants, or serde refused
    /// the value.
    #[error("the message is malformed: {0}")]
    Malformed(String),
}

/// Something with a versioned encoding: a [`TaskResult`](super::TaskResult), a
/// [`Heartbeat`](super::Heartbeat), a [`HeartbeatDelta`](super::HeartbeatDelta),
/// or a bare [`Portable`] value for a host that has its own transport. This trait is sealed.
///
/// ```
/// use accumulus::protocol::{Message, WireError};
/// use accumulus::value::{Double, Long};
///
/// let bytes = Long::new(5050, 100).encode()?;
/// assert_eq!(Long::decode(&bytes)?, Long::new(5050, 100));
/// assert!(matches!(Double::decode(&bytes), Err(WireError::WrongType { .. })));
/// # Ok::<(), WireError>(())
/// ```
pub trait Message: sealed::Named + Serialize + DeserializeOwned {
    /// The bytes to send.
    ///
    /// # Errors
    ///
    /// If there would be more than [`MAX_MESSAGE_BYTES`], or serde refuses the value.
    fn encode(&self) -> Result<Vec<u8>, WireError> {
        let bytes = serialize(&(Self::name(), self), [MAGIC, &[VERSION]].concat())?;
        within_limit(&bytes)?;
        Ok(bytes)
    }

    /// The inverse of [`encode`](Self::encode).
    ///
    /// # Errors
    ///
    /// If `bytes` are not exactly one message of this type. There is no checksum: a changed bit
    /// in a number is the transport's to catch.
    fn decode(bytes: &[u8]) -> Result<Self, WireError> {
        within_limit(bytes)?;
        if MAGIC.starts_with(bytes) {
            return Err(WireError::Truncated);
        }
        let rest = match bytes.strip_prefix(MAGIC) {
            Some([VERSION, rest @ ..]) => rest,
            Some([version, ..]) => return Err(WireError::UnknownVersion(*version)),
            _ => return Err(WireError::Malformed("it does not start with ACCU".into())),
        };
        let (name, body) = postcard::take_from_bytes(rest).map_err(from_postcard)?;
        expect_type(Self::name(), name)?;
        deserialize(body)
    }
}

impl<T: sealed::Named + Serialize + DeserializeOwned> Message for T {}

pub(super) mod sealed {
    pub trait Named {
        fn name() -> String;
    }
}

impl<V: Portable> sealed::Named for V {
    fn name() -> String {
        V::type_name()
    }
}

pub(super) fn serialize(value: &impl Serialize, onto: Vec<u8>) -> Result<Vec<u8>, WireError> {
    postcard::to_extend(value, onto).map_err(from_postcard)
}

pub(super) fn deserialize<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, WireError> {
    deserialize_within(&Usage::default(), bytes)
}

/// The pieces of one value, which share one allowance.
pub(super) fn deserialize_each<'a, T: DeserializeOwned>(
    pieces: impl Iterator<Item = &'a [u8]>,
) -> Result<Vec<T>, WireError> {
    let usage = Usage::default();
    pieces
        .map(|bytes| deserialize_within(&usage, bytes))
        .collect()
}

fn deserialize_within<T: DeserializeOwned>(usage: &Usage, bytes: &[u8]) -> Result<T, WireError> {
    let mut postcard = postcard::Deserializer::from_bytes(bytes);
    let value = T::deserialize(usage.limit(&mut postcard))
        .map_err(|error| (usage.excess()).map_or(from_postcard(error), WireError::Malformed))?;
    match postcard.finalize().map_err(from_postcard)?.len() {
        0 => Ok(value),
        rest => Err(WireError::Malformed(format!("{rest} bytes follow its end"))),
    }
}

pub(super) fn expect_type(expected: String, found: &str) -> Result<(), WireError> {
    if expected == found {
        return Ok(());
    }
    let found = found.to_owned();
    Err(WireError::WrongType { expected, found })
}

fn within_limit(bytes: &[u8]) -> Result<(), WireError> {
    if bytes.len() > MAX_MESSAGE_BYTES {
        return Err(WireError::TooLarge(bytes.len()));
    }
    Ok(())
}

fn from_postcard(error: postcard::Error) -> WireError {
    match error {
        postcard::Error::DeserializeUnexpectedEnd => WireError::Truncated,
        other => WireError::Malformed(other.to_string()),
    }
}
