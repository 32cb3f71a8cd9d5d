//! The side of a task's copy that heartbeats and the result are read from.

use std::any::Any;
use std::sync::Arc;

use super::heartbeat::Cumulative;
use super::message::Update;
use super::pieces::{Piece, Pieces};
use super::{AccumulatorId, Buffered, Portable, WireError};
use crate::sync::Backend;
use crate::value::Fixed;
use crate::variant::Reader;

/// Both methods give all that was added so far, or `None` if that is zero.
pub(super) trait CopyReader: Any + Send {
    fn for_result(&mut self, id: AccumulatorId) -> Result<Option<Update>, WireError>;

    fn for_heartbeat(
        &mut self,
        id: AccumulatorId,
        _sequence: u64,
    ) -> Result<Option<Cumulative>, WireError> {
        Ok(self.for_result(id)?.map(Cumulative::Whole))
    }
}

impl<V: Portable + Fixed, B: Backend> CopyReader for Reader<V, B> {
    fn for_result(&mut self, id: AccumulatorId) -> Result<Option<Update>, WireError> {
        non_zero(id, &self.snapshot())
    }
}

/// Empties a [`Buffered`] copy's buffer, and keeps what it took.
pub(super) struct BufferReader<V: Portable, B: Backend> {
    pub(super) writer: Buffered<V, B>,
    /// `None` after a merge that panicked, so that a short value is never sent.
    total: Option<V>,
    /// `total`, as heartbeats carry it. `None` if the next one has to encode all of it.
    pieces: Option<Arc<Piece>>,
}

impl<V: Portable, B: Backend> BufferReader<V, B> {
    pub(super) fn new(writer: Buffered<V, B>) -> Self {
        Self {
            writer,
            total: Some(V::default()),
            pieces: None,
        }
    }

    /// Gives the new total. `added` is what the buffer held.
    fn take_in(&mut self, id: AccumulatorId, added: &V) -> Result<&V, WireError> {
        let lost = || WireError::Malformed(format!("a merge panicked and lost adds to {id}"));
        let mut total = self.total.take().ok_or_else(lost)?;
        total.merge(added);
        Ok(self.total.insert(total))
    }

    /// What was added since the last call, and the pieces of all that came before it.
    fn drain(&mut self) -> (V, Option<Arc<Piece>>) {
        let buffer = self.writer.drain();
        if buffer.follows_reset {
            (self.total, self.pieces) = (Some(V::default()), None);
        }
        (buffer.added, self.pieces.take())
    }
}

impl<V: Portable, B: Backend> CopyReader for BufferReader<V, B> {
    fn for_result(&mut self, id: AccumulatorId) -> Result<Option<Update>, WireError> {
        let (added, _) = self.drain();
        // With no heartbeat so far, the buffer is the whole value, and need not be copied.
        match self.total.as_mut().filter(|total| total.is_zero()) {
            Some(total) => {
                *total = added;
                non_zero(id, total)
            }
            None => non_zero(id, self.take_in(id, &added)?),
        }
    }

    fn for_heartbeat(
        &mut self,
        id: AccumulatorId,
        sequence: u64,
    ) -> Result<Option<Cumulative>, WireError> {
        let (added, earlier) = self.drain();
        let total = self.take_in(id, &added)?;
        if total.is_zero() {
            return Ok(None);
        }
        let newest = Piece::push(earlier, sequence, &added, total)?;
        self.pieces = Some(Arc::clone(&newest));
        let pieces = Pieces::new::<V>(id, newest);
        Ok(Some(Cumulative::InPieces(Arc::new(pieces))))
    }
}

fn non_zero<V: Portable>(id: AccumulatorId, value: &V) -> Result<Option<Update>, WireError> {
    (!value.is_zero())
        .then(|| Update::new(id, value))
        .transpose()
}
