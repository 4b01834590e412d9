//! Shows a command's progress in the editor, and hears its Cancel button.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use lanekeeper_backend::Control;
use tokio::sync::broadcast;
use tokio::time::sleep;
use tower_lsp::Client;
use tower_lsp::lsp_types::notification::Progress;
use tower_lsp::lsp_types::request::WorkDoneProgressCreate;
use tower_lsp::lsp_types::{
    ProgressParams, ProgressParamsValue, ProgressToken, WorkDoneProgress, WorkDoneProgressBegin,
    WorkDoneProgressCreateParams, WorkDoneProgressEnd, WorkDoneProgressReport,
};

use crate::outbox::Outbox;

/// Quicker work would only make the editor flicker.
const QUIET: Duration = Duration::from_millis(300);
const BETWEEN_REPORTS: Duration = Duration::from_millis(200);

pub(super) struct Reporter {
    client: Client,
    outbox: Outbox,
    tokens_made: AtomicU64,
    cancelled: broadcast::Sender<ProgressToken>,
}

impl Reporter {
    pub(super) fn new(client: Client, outbox: Outbox) -> Self {
        Self { client, outbox, tokens_made: AtomicU64::default(), cancelled: broadcast::Sender::new(64) }
    }

    /// Reports until it is dropped, and ends only if the user cancels. Race the work against it, so that a client
    /// that never grants a token delays nothing.
    pub(super) async fn report(
        &self,
        title: String,
        given: Option<ProgressToken>,
        may_create: bool,
        measure: Option<Arc<Control>>,
    ) {
        let token = match given {
            None if may_create => self.create_token().await,
            given => given,
        };
        let Some(token) = token else { return pending().await };
        let mut cancelled = self.cancelled.subscribe();
        let bar = Bar::begin(&self.outbox, token, title, measure.is_some());
        let mut shown = 0;
        loop {
            tokio::select! {
                heard = cancelled.recv() => if heard.as_ref() == Ok(&bar.token) { return },
                () = sleep(BETWEEN_REPORTS) => {
                    // The percentage may only rise, so the reading that comes before a run is not counted.
                    let computing = measure.as_ref().filter(|control| !control.is_reading());
                    let percentage = computing.map_or(0, |control| (control.progress() * 100.0) as u32);
                    if percentage > shown {
                        shown = percentage;
                        let report = WorkDoneProgressReport { percentage: Some(shown), ..Default::default() };
                        bar.send(WorkDoneProgress::Report(report));
                    }
                }
            }
        }
    }

    pub(super) fn cancel(&self, token: &ProgressToken) {
        // This fails if nothing is running.
        let _ = self.cancelled.send(token.clone());
    }

    async fn create_token(&self) -> Option<ProgressToken> {
        sleep(QUIET).await;
        let token = ProgressToken::String(format!("lane/{}", self.tokens_made.fetch_add(1, Relaxed)));
        let client = self.client.clone();
        let params = WorkDoneProgressCreateParams { token: token.clone() };
        // The request has a task of its own, since tower-lsp panics at a reply that nobody awaits.
        let granted =
            tokio::spawn(async move { client.send_request::<WorkDoneProgressCreate>(params).await });
        granted.await.ok()?.ok().map(|()| token)
    }
}

/// Progress that has begun. Dropping it ends it, however the command ended.
struct Bar<'a> {
    outbox: &'a Outbox,
    token: ProgressToken,
}

impl<'a> Bar<'a> {
    fn begin(outbox: &'a Outbox, token: ProgressToken, title: String, is_measured: bool) -> Self {
        let bar = Self { outbox, token };
        let begin = WorkDoneProgressBegin {
            title,
            cancellable: Some(true),
            message: None,
            percentage: is_measured.then_some(0),
        };
        bar.send(WorkDoneProgress::Begin(begin));
        bar
    }

    fn send(&self, step: WorkDoneProgress) {
        let value = ProgressParamsValue::WorkDone(step);
        self.outbox.notify::<Progress>(ProgressParams { token: self.token.clone(), value });
    }
}

impl Drop for Bar<'_> {
    fn drop(&mut self) {
        self.send(WorkDoneProgress::End(WorkDoneProgressEnd::default()));
    }
}
