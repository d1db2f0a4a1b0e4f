//! A store whose every request can be counted, failed or held up.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use futures::future::{BoxFuture, OptionFuture};
use futures::{FutureExt, TryStreamExt};
use lakeql_pipeline::Table;
use lakeql_pipeline::storage::bytes::Bytes;
use lakeql_pipeline::storage::{
    Content, FileInfo, Listing, Move, Published, StorageError, StorageOperations, async_trait,
};
use tokio::sync::oneshot;

/// A request to an object store, where a move is a copy and a delete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Request {
    Put,
    Create,
    Get,
    Head,
    List,
    /// A copy reads its source.
    CopyStarts,
    /// It writes its destination, even if the source has gone since.
    CopyLands,
    Delete,
}

#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub(crate) request: Request,
    pub(crate) path: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Pass,
    Fail,
    /// The request takes effect, and its reply is lost.
    FailAfter,
    /// The request takes effect, and the client's retry then finds the file there.
    ClashWithItself,
}

type Gate = Box<dyn Fn(Call) -> BoxFuture<'static, Verdict> + Send + Sync>;

struct Gated {
    inner: Arc<dyn StorageOperations>,
    gate: Gate,
    /// One request at a time, so that each has taken effect when the next reaches the gate.
    turn: Option<tokio::sync::Mutex<()>>,
    folds_case: bool,
}

impl Gated {
    fn over(table: &Table, gate: Gate) -> Self {
        Self {
            inner: table.storage().clone(),
            gate,
            turn: Some(Default::default()),
            folds_case: false,
        }
    }
}

/// Another client of the same table, whose requests wait for `gate`.
pub(crate) fn gated(
    table: &Table,
    gate: impl Fn(Call) -> BoxFuture<'static, Verdict> + Send + Sync + 'static,
) -> Table {
    Table::new(Arc::new(Gated::over(table, Box::new(gate))))
}

/// The same, but a request that waits does not hold up the others.
pub(crate) fn gated_out_of_turn(
    table: &Table,
    gate: impl Fn(Call) -> BoxFuture<'static, Verdict> + Send + Sync + 'static,
) -> Table {
    Table::new(Arc::new(Gated { turn: None, ..Gated::over(table, Box::new(gate)) }))
}

/// A client whose requests get their verdicts at once.
pub(crate) fn judged(table: &Table, judge: impl FnMut(Call) -> Verdict + Send + 'static) -> Table {
    let judge = Mutex::new(judge);
    gated(table, move |call| std::future::ready(judge.lock().unwrap()(call)).boxed())
}

/// A client, and the requests that it has made.
pub(crate) fn recorded(table: &Table) -> (Table, Arc<Mutex<Vec<Call>>>) {
    let calls = Arc::new(Mutex::new(Vec::new()));
    let record = calls.clone();
    let client = judged(table, move |call| {
        record.lock().unwrap().push(call);
        Verdict::Pass
    });
    (client, calls)
}

/// A client that is killed before its first such request: nothing that it does from then on counts.
pub(crate) fn killed_at(table: &Table, request: Request) -> Table {
    let mut is_dead = false;
    judged(table, move |call| {
        is_dead |= call.request == request;
        if is_dead { Verdict::Fail } else { Verdict::Pass }
    })
}

/// A client that finds a file under any case of its name.
pub(crate) fn folding_case(table: &Table) -> Table {
    let open = Gated::over(table, Box::new(|_| std::future::ready(Verdict::Pass).boxed()));
    Table::new(Arc::new(Gated { folds_case: true, ..open }))
}

/// Work that is held up just before a request.
pub(crate) struct Stalled<T> {
    resume: oneshot::Sender<Verdict>,
    pub(crate) task: tokio::task::JoinHandle<T>,
}

impl<T: Send + 'static> Stalled<T> {
    /// Runs `work` on a client of its own, up to its first such request.
    pub(crate) async fn at<F: Future<Output = T> + Send + 'static>(
        table: &Table,
        request: Request,
        work: impl FnOnce(Table) -> F,
    ) -> Self {
        let ((arrive, arrived), (resume, resumed)) = (oneshot::channel(), oneshot::channel());
        let stop = Mutex::new(Some((arrive, resumed)));
        let client = gated(table, move |call| {
            let stop = stop.lock().unwrap().take_if(|_| call.request == request);
            Box::pin(async move {
                let Some((arrive, resumed)) = stop else { return Verdict::Pass };
                arrive.send(()).unwrap();
                resumed.await.unwrap_or(Verdict::Pass)
            })
        });
        let task = tokio::spawn(work(client));
        arrived.await.expect("the work ended without that request");
        Self { resume, task }
    }

    pub(crate) async fn finish(self) -> T {
        self.resume.send(Verdict::Pass).unwrap();
        self.task.await.unwrap()
    }

    /// Drops the work's future, and lets the request go on.
    pub(crate) async fn drop_future(self) {
        self.task.abort();
        assert!(self.task.await.is_err_and(|error| error.is_cancelled()));
    }
}

type Stored<T> = Result<T, StorageError>;

impl Gated {
    async fn judge<T>(
        &self,
        request: Request,
        path: &str,
        effect: impl Future<Output = Stored<T>>,
    ) -> Stored<(T, Verdict)> {
        let _turn = OptionFuture::from(self.turn.as_ref().map(|turn| turn.lock())).await;
        let fault = || StorageError::other("reach", path, "injected fault");
        match (self.gate)(Call { request, path: path.into() }).await {
            Verdict::Fail => Err(fault()),
            Verdict::FailAfter => effect.await.and(Err(fault())),
            verdict => Ok((effect.await?, verdict)),
        }
    }

    async fn call<T>(
        &self,
        request: Request,
        path: &str,
        effect: impl Future<Output = Stored<T>>,
    ) -> Stored<T> {
        Ok(self.judge(request, path, effect).await?.0)
    }
}

impl fmt::Debug for Gated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.fmt(f)
    }
}

#[async_trait]
impl StorageOperations for Gated {
    fn url(&self) -> String {
        self.inner.url()
    }

    async fn upload(&self, path: &str, bytes: Bytes) -> Stored<()> {
        self.call(Request::Put, path, self.inner.upload(path, bytes)).await
    }

    async fn stage(&self, path: &str, _: Option<&str>, content: Content) -> Stored<String> {
        let pieces = content.into_pieces().try_collect::<Vec<_>>().await;
        let pieces = pieces.map_err(|error| StorageError::other("upload", path, error))?;
        self.upload(path, pieces.concat().into()).await.map(|()| path.to_owned())
    }

    async fn create(&self, path: &str, bytes: Bytes) -> Stored<bool> {
        let (is_new, verdict) =
            self.judge(Request::Create, path, self.inner.create(path, bytes)).await?;
        Ok(is_new && verdict != Verdict::ClashWithItself)
    }

    async fn get(&self, path: &str) -> Stored<Option<Bytes>> {
        self.call(Request::Get, path, self.inner.get(path)).await
    }

    async fn get_range(&self, file: &FileInfo, range: Range<u64>) -> Stored<Bytes> {
        self.call(Request::Get, &file.path, self.inner.get_range(file, range)).await
    }

    async fn head(&self, path: &str) -> Stored<Option<FileInfo>> {
        if self.folds_case {
            let mut files = self.inner.list("").await?.into_iter();
            return Ok(files.find(|file| file.path.eq_ignore_ascii_case(path)));
        }
        self.call(Request::Head, path, self.inner.head(path)).await
    }

    async fn list(&self, prefix: &str) -> Stored<Vec<FileInfo>> {
        self.call(Request::List, prefix, self.inner.list(prefix)).await
    }

    async fn list_directory(&self, directory: &str, after: Option<&str>) -> Stored<Listing> {
        self.call(Request::List, directory, self.inner.list_directory(directory, after)).await
    }

    async fn publish_all(&self, moves: &[Move]) -> Stored<Published> {
        let mut lost = Vec::new();
        for step @ Move { from, to } in moves {
            match self.call(Request::CopyStarts, from, self.inner.get(from)).await? {
                Some(content) => {
                    self.call(Request::CopyLands, to, self.inner.upload(to, content)).await?;
                }
                None if self.head(to).await?.is_some() => {}
                None => lost.push(step.clone()),
            }
        }
        Ok(Published { lost })
    }

    async fn delete_all(&self, paths: &[String]) -> Stored<()> {
        for path in paths {
            self.call(Request::Delete, path, self.inner.delete_all(std::slice::from_ref(path)))
                .await?;
        }
        Ok(())
    }

    async fn delete_prefix(&self, prefix: &str) -> Stored<()> {
        let paths: Vec<_> = self.list(prefix).await?.into_iter().map(|file| file.path).collect();
        self.delete_all(&paths).await
    }
}
