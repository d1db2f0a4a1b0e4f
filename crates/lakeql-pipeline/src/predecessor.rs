//! Keeps a writer's loads in order, though each starts before the previous one has ended.

use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::Shared;

use crate::error::PipelineError;

/// A load that has committed, and may still be publishing. By default there is none.
///
/// The next load may stage files meanwhile. It must not look at the table's files, or commit.
#[derive(Clone, Default)]
pub(crate) struct Predecessor(Option<Shared<oneshot::Receiver<()>>>);

impl Predecessor {
    /// The load counts as finished when the sender sends, and as failed if that is dropped.
    pub(crate) fn unfinished() -> (oneshot::Sender<()>, Self) {
        let (sender, receiver) = oneshot::channel();
        (sender, Self(Some(receiver.shared())))
    }

    /// Fails if the load has failed, which reports its own reason.
    pub(crate) async fn finished(&self) -> Result<(), PipelineError> {
        match &self.0 {
            Some(signal) => signal.clone().await.map_err(|_| PipelineError::Cancelled),
            None => Ok(()),
        }
    }
}
