//! One pass over the input: fill the buffer, sort what is too large for a row group, and drain.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex};

use crate::buffer::Buffer;
use crate::encode::{Encoder, Workspace};
use crate::error::Error;
use crate::input::Input;
use crate::limits::{Limits, Resources};
use crate::output::Output;
use crate::sink::Sink;
use crate::spill::Spill;
use crate::sync::{each_of, lock};
use crate::workers::{State, Workers};

/// Reads all of `input`, and gives `sink` the files of every partition that has rows.
///
/// `check_stop` is called between chunks and between row groups, and an error from it ends the
/// write. After any error the sink has some of the files, which the caller should discard.
pub fn write<E, I, S>(
    outputs: &[Output],
    resources: Resources,
    input: &I,
    sink: &S,
    check_stop: impl Fn() -> Result<(), E> + Sync,
) -> Result<(), E>
where
    E: From<Error> + Send,
    I: Input<Error = E>,
    S: Sink<Error = E>,
{
    let limits = Limits::new(resources, outputs, input.size_hint(), sink.idle_streams());
    let encoder = |output| Encoder::new(output, limits.vocabulary_bytes() / outputs.len());
    let encoders: Vec<_> = outputs.iter().map(encoder).collect::<Result<_, _>>()?;
    let spill = Spill::default();
    let buffer = Buffer::new(outputs, limits, &spill);
    let sorts = !buffer.encodes_early;
    let workers = Workers {
        input,
        sink,
        check_stop: &check_stop,
        limits,
        encoders: &encoders,
        spill: &spill,
        state: Mutex::new(State {
            buffer,
            fillers: 0,
            readers: 0,
            merges_left: 0,
            chunks_joined: 0,
            early: BTreeMap::new(),
            failure: None,
        }),
        advanced: Condvar::new(),
    };

    workers.on_threads(limits.reading_threads(), || workers.fill(!sorts))?;
    let threads = {
        let buffer = &lock(&workers.state).buffer;
        limits.encoding_threads(buffer.partitions.len()).min(buffer.affordable_threads())
    };
    if sorts {
        workers.sort_large_partitions(threads)?;
    }
    let unfiled = Mutex::new(lock(&workers.state).buffer.close());
    workers.on_threads(threads, || {
        workers.encode_ready(&mut Workspace::default())?;
        each_of(&unfiled, |id| workers.send_files(id))
    })
}
