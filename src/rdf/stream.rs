//! Reads a file of any size in flat memory.

use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc;

use anyhow::{Result, anyhow, bail};
use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::document::not_rdf;
use super::guard::guarded;
use super::lines::ParsedLines;
use super::sink::{BATCH_BYTES, Deliver, Flow, Sink, Stop};
use super::sniff::{self, HEAD_BYTES, Syntax};
use super::surroundings::Surroundings;
use super::turtle::Turtle;
use super::{Contexts, NeedsContexts, Options, Statements, Summary, html, jsonld, strict, xml};
use crate::io::input::{self, Input};

type StatementVisitor<'a> = &'a (dyn Fn(&Statements) -> Result<()> + Sync);

/// The statements of an input, in batches of about a megabyte.
///
/// Repeats are kept. Blank nodes keep their labels, and those without one get a random label.
/// Faults of the content go into the [`Summary`]; an error means that the input could not be read,
/// or is the callback's own. Callbacks must not use rayon.
pub struct Stream<'a> {
    input: Input,
    content_type: Option<&'a str>,
    surroundings: Surroundings<'a>,
    options: Options,
}

impl<'a> Stream<'a> {
    /// Prepares to read `input`. Without a `base`, a relative IRI is an error.
    pub fn new(
        input: Input,
        content_type: Option<&'a str>,
        base: Option<&'a str>,
        options: &Options,
        contexts: &'a dyn Contexts,
    ) -> Self {
        Self { input, content_type, surroundings: Surroundings::new(content_type, base, contexts), options: *options }
    }

    /// Calls `visit` with every batch, in no order; on all cores for N-Triples and N-Quads.
    pub fn for_each(self, visit: impl Fn(&Statements) -> Result<()> + Sync) -> Result<Summary> {
        self.run(&mut |batch| visit(batch), Some(&visit))
    }

    /// Calls `visit` with every batch, in the document's order.
    pub fn in_order(self, mut visit: impl FnMut(&Statements) -> Result<()> + Send) -> Result<Summary> {
        self.run(&mut |batch| visit(batch), None)
    }

    fn run(mut self, deliver: Deliver<'_>, parallel: Option<StatementVisitor<'_>>) -> Result<Summary> {
        let (encoding, _) = sniff::encoding(&self.input.peek(HEAD_BYTES)?, self.content_type);
        let mut input = if encoding == UTF_8 {
            self.input.text()
        } else {
            let name = self.input.name().to_owned();
            Input::new(
                name,
                DecodeReaderBytesBuilder::new().encoding(Some(encoding)).strip_bom(true).build(self.input),
            )?
        };
        let surroundings = self.surroundings;
        let syntax = Syntax::of(&input.peek(HEAD_BYTES)?, surroundings.declared, &self.options);
        let sink = &mut Sink::delivering(&self.options, deliver);
        let flow = match syntax {
            Syntax::Lines => read_blocks(input, surroundings.base, parallel, sink),
            Syntax::Turtle => beside_delivery(sink, |sink| read_turtle(&mut input, surroundings.base, sink)),
            Syntax::Strict(format) => guarded(sink, |sink| strict::read(&mut input, format, surroundings.base, sink)),
            Syntax::Xml => guarded(sink, |sink| xml::read(&mut input, surroundings, sink)),
            Syntax::Json => guarded(sink, |sink| jsonld::stream(&mut input, surroundings, sink)),
            Syntax::Html => guarded(sink, |sink| html::stream(&mut input, surroundings, sink)),
            Syntax::NotRdf => not_rdf(surroundings.declared, sink),
        };
        match sink.flush().and(flow) {
            Ok(()) | Err(Stop::Recorded) => Ok(std::mem::take(&mut sink.findings).summary(surroundings.declared)),
            Err(Stop::Needs(urls)) => Err(NeedsContexts(urls).into()),
            Err(Stop::Failed(error)) => Err(error),
        }
    }
}

/// Runs `read` on a thread of its own, while this thread delivers the batches that it makes.
fn beside_delivery(sink: &mut Sink<'_>, read: impl FnOnce(&mut Sink<'_>) -> Flow + Send) -> Flow {
    let options = sink.options;
    let (send_full, full) = mpsc::sync_channel(1);
    let (send_spare, spare) = mpsc::channel();
    std::thread::scope(|scope| {
        let reader = scope.spawn(move || {
            let mut hand_over = move |batch: &mut Statements| {
                let batch = std::mem::replace(batch, spare.try_recv().unwrap_or_default());
                send_full.send(batch).map_err(|_| anyhow!("the delivery has stopped"))
            };
            let mut sink = Sink::delivering(&options, &mut hand_over);
            let flow = guarded(&mut sink, read);
            (sink.flush().and(flow), sink.findings)
        });
        let delivered = full.into_iter().try_for_each(|batch| {
            sink.batch = batch;
            sink.flush()?;
            _ = send_spare.send(std::mem::take(&mut sink.batch));
            Ok(())
        });
        let (flow, findings) = reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        sink.batch.truncate(0);
        sink.findings = findings;
        delivered.and(flow)
    })
}

fn read_turtle(input: &mut Input, base: Option<&str>, sink: &mut Sink<'_>) -> Flow {
    let mut turtle = Turtle::new(base, 1);
    let mut piece = vec![0; BATCH_BYTES];
    loop {
        let len = input.read(&mut piece)?;
        turtle.push(&piece[..len], sink)?;
        if len == 0 {
            return Ok(());
        }
    }
}

/// Reads lines on all cores. A Turtle file may begin as N-Triples does, so from the first block that
/// makes more sense as Turtle, the rest goes to that reader.
fn read_blocks(input: Input, base: Option<&str>, parallel: Option<StatementVisitor<'_>>, sink: &mut Sink<'_>) -> Flow {
    let is_turtle = AtomicBool::new(false);
    let (mut turtle, mut stop) = (None, None);
    // A thread keeps the statements that were accepted in its turn, and visits them outside it.
    let visit_accepted = |accepted: &mut Statements| match (std::mem::take(accepted), parallel) {
        (batch, Some(visit)) if !batch.is_empty() => visit(&batch),
        _ => Ok(()),
    };
    let work = |accepted: &mut Statements, text: input::Block<'_>| {
        visit_accepted(accepted)?;
        let block = (!is_turtle.load(Relaxed)).then(|| ParsedLines::read(text.bytes)).filter(
            |ParsedLines { findings, .. }| {
                let is_suspect = text.index == 0
                    || findings.errors * 10 > findings.triples
                    || (findings.errors > 0 && sniff::has_directive(text.bytes));
                !is_suspect || sniff::as_turtle(text.bytes, findings, base).is_none()
            },
        );
        Ok(block)
    };
    let consume = |accepted: &mut Statements, text: input::Block<'_>, block: Option<ParsedLines>| {
        let line = text.first_line;
        let flow = match block.filter(|_| turtle.is_none()) {
            Some(block) => {
                sink.findings.add(block.findings, line - 1);
                *(if parallel.is_some() { accepted } else { &mut sink.batch }) = block.statements;
                sink.flush()
            }
            None => {
                is_turtle.store(true, Relaxed);
                guarded(sink, |sink| turtle.get_or_insert_with(|| Turtle::new(base, line)).push(text.bytes, sink))
            }
        };
        stop = flow.err();
        if stop.is_some() {
            bail!("stopped");
        }
        Ok(())
    };
    let workers = input.ordered_blocks(Statements::default, work, consume);
    if let Some(stop) = stop {
        return Err(stop);
    }
    workers.and_then(|mut workers| workers.iter_mut().try_for_each(visit_accepted)).map_err(Stop::Failed)?;
    turtle.map_or(Ok(()), |mut turtle| guarded(sink, |sink| turtle.push(&[], sink)))
}
