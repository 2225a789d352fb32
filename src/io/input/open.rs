//! Opens a file or stdin, and decompresses it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::block::BlockEnd;
use super::{bzip, dictionary};

const BUFFER_BYTES: usize = 64 << 10;
const MAGIC_BYTES: usize = 10;
/// A smaller file gains nothing from being read by several threads.
const LARGE_FILE_BYTES: u64 = 2 << 20;

/// Is told how many bytes each read took from the disk, before decompression.
pub type Meter = Arc<dyn Fn(u64) + Send + Sync>;

type Bytes = Box<dyn Read + Send>;

/// The decompressed bytes of one file or of stdin.
pub struct Input {
    name: String,
    reader: BufReader<Bytes>,
    pub(super) ending: BlockEnd,
    /// Set while `reader` would give exactly these bytes.
    pub(super) plain: Option<PlainFile>,
}

/// Bytes of a file that are not compressed, so that any thread can read any of them.
pub(super) struct PlainFile {
    pub handle: File,
    pub range: Range<u64>,
    pub meter: Meter,
}

impl PlainFile {
    fn if_large(file: &File, range: Range<u64>, meter: &Meter) -> Option<Self> {
        let handle = file.try_clone().ok().filter(|_| range.end - range.start >= LARGE_FILE_BYTES)?;
        Some(Self { handle, range, meter: meter.clone() })
    }

    fn starts_with(&self, is_wanted: impl Fn(&[u8]) -> bool) -> bool {
        let mut head = [0; MAGIC_BYTES];
        self.handle.read_exact_at(&mut head, self.range.start).is_ok() && is_wanted(&head)
    }
}

/// Opens `path`, or stdin for `-`. The content, not the name, tells gzip, zstd and bzip2.
pub fn open(path: &Path) -> Result<Input> {
    open_metered(path, Arc::new(|_| {}))
}

/// As [`open`], and reports progress to `meter`. [`size`] gives the total.
pub fn open_metered(path: &Path, meter: Meter) -> Result<Input> {
    if is_stdin(path) {
        return Input::new(name(path), Metered { raw: Box::new(io::stdin()), meter });
    }
    let file = open_file(path)?;
    let plain = file_size(path).and_then(|size| PlainFile::if_large(&file, 0..size, &meter));
    let plain = plain.filter(|plain| plain.starts_with(|head| Packing::of(head) == Packing::Plain));
    Ok(Input { plain, ..Input::new(name(path), Metered { raw: Box::new(file), meter })? })
}

/// The bytes of `range` in a file that [`is_seekable`].
pub fn open_range(path: &Path, range: Range<u64>, meter: Meter) -> Result<Input> {
    let mut file = open_file(path)?;
    file.seek(SeekFrom::Start(range.start))?;
    let plain = PlainFile::if_large(&file, range.clone(), &meter);
    let raw = Box::new(file.take(range.end - range.start));
    Ok(Input { plain, ..Input::decompressed(name(path), Box::new(Metered { raw, meter })) })
}

/// Refuses files that cannot be read, before any work is done.
pub fn check(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
    let mut has_stdin = false;
    for path in paths {
        let path = path.as_ref();
        if is_stdin(path) {
            anyhow::ensure!(!std::mem::replace(&mut has_stdin, true), "standard input (-) can be read only once");
        } else if path.is_file() || path.is_dir() || !path.exists() {
            // Not a pipe, whose writer would take its closing for the end.
            open_file(path)?;
        }
    }
    Ok(())
}

/// The bytes on disk of all `paths`; `None` if one is a pipe or cannot be found.
pub fn size<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Option<u64> {
    paths.into_iter().map(file_size).sum()
}

/// What messages call the input at `path`.
pub fn name(path: &Path) -> String {
    if is_stdin(path) { "standard input".to_owned() } else { path.display().to_string() }
}

/// Whether `path` is a regular file that is not compressed, so that it can be read at any offset.
pub fn is_seekable(path: &Path) -> Result<bool> {
    Ok(file_size(path).is_some() && Packing::of(&first_bytes(path)?) == Packing::Plain)
}

/// Whether `path` is `-`.
pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

pub(super) fn file_size(path: &Path) -> Option<u64> {
    let metadata = path.metadata().ok()?;
    (!is_stdin(path) && metadata.is_file()).then_some(metadata.len())
}

pub(super) fn open_file(path: &Path) -> Result<File> {
    crate::io::output::ensure_local(path)?;
    if path.is_dir() {
        bail!("{} is a folder; name the files in it", path.display());
    }
    File::open(path).with_context(|| format!("cannot open {}", path.display()))
}

pub(super) fn first_bytes(path: &Path) -> Result<Vec<u8>> {
    read_head(&mut open_file(path)?, MAGIC_BYTES).with_context(|| format!("cannot read {}", path.display()))
}

fn read_head(reader: &mut dyn Read, length: usize) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    reader.take(length as u64).read_to_end(&mut head)?;
    Ok(head)
}

impl Input {
    /// Decompresses `raw` if need be. Errors call it `name`.
    pub fn new(name: impl Into<String>, mut raw: impl Read + Send + 'static) -> Result<Self> {
        let name = name.into();
        let head = read_head(&mut raw, MAGIC_BYTES).with_context(|| format!("cannot read {name}"))?;
        let packing = Packing::of(&head);
        let raw: Bytes = Box::new(Cursor::new(head.clone()).chain(raw));
        let bytes: Bytes = match packing {
            Packing::Plain => raw,
            Packing::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(buffered(raw))),
            Packing::Bzip2 => Box::new(bzip::Decoder::new(buffered(raw))),
            Packing::Zstd => {
                let mut decoder =
                    dictionary::decoder(&head, buffered(raw)).with_context(|| format!("cannot read {name}"))?;
                // Large dumps are often packed with `zstd --long`.
                decoder.window_log_max(31)?;
                Box::new(decoder)
            }
            Packing::Unsupported(kind) => {
                bail!("{name} is {kind}; unpack it, or use gzip, zstd or bzip2")
            }
        };
        Ok(Self::decompressed(name, bytes))
    }

    fn decompressed(name: String, bytes: Bytes) -> Self {
        let named = Named { name: name.clone(), bytes };
        Self { name, reader: buffered(Box::new(named)), ending: BlockEnd::Line, plain: None }
    }

    /// What messages call this input.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Drops a BOM and turns UTF-16 into UTF-8. Other bytes pass unchecked.
    #[must_use]
    pub fn text(self) -> Self {
        let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(self.reader);
        let plain = self.plain.filter(|plain| plain.starts_with(|head| Encoding::for_bom(head).is_none()));
        Self { reader: buffered(Box::new(decoded)), plain, ..self }
    }

    /// The next `length` bytes, or all that are left, without consuming them.
    pub fn peek(&mut self, length: usize) -> Result<Vec<u8>> {
        let head = read_head(&mut self.reader, length)?;
        let rest = std::mem::replace(&mut self.reader, BufReader::new(Box::new(io::empty())));
        self.reader = buffered(Box::new(Cursor::new(head.clone()).chain(rest)));
        Ok(head)
    }
}

fn buffered(bytes: Bytes) -> BufReader<Bytes> {
    BufReader::with_capacity(BUFFER_BYTES, bytes)
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.plain = None;
        self.reader.read(buffer)
    }
}

impl BufRead for Input {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.reader.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        self.plain = None;
        self.reader.consume(amount);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Packing {
    Plain,
    Gzip,
    Zstd,
    Bzip2,
    Unsupported(&'static str),
}

impl Packing {
    fn of(head: &[u8]) -> Self {
        match head {
            [0x1f, 0x8b, ..] => Self::Gzip,
            // The second is a skippable frame, with which pzstd starts.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Self::Bzip2,
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Self::Unsupported("packed with xz"),
            [b'7', b'z', 0xbc, 0xaf, ..] => Self::Unsupported("a 7z archive"),
            [b'P', b'K', 3, 4, ..] => Self::Unsupported("a zip archive or a workbook (save that as CSV)"),
            _ => Self::Plain,
        }
    }
}

struct Metered {
    raw: Bytes,
    meter: Meter,
}

impl Read for Metered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.raw.read(buffer)?;
        (self.meter)(read as u64);
        Ok(read)
    }
}

/// Puts the file's name into errors, which may pass through parsers that know nothing of it.
struct Named {
    name: String,
    bytes: Bytes,
}

impl Read for Named {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer).map_err(|error| read_error(&self.name, error))
    }
}

/// The same error, with the name of the input that could not be read.
pub(super) fn read_error(name: &str, error: io::Error) -> io::Error {
    match error.kind() {
        ErrorKind::Interrupted => error,
        // Not `UnexpectedEof`, which callers may take for the end of their own format.
        ErrorKind::UnexpectedEof => {
            io::Error::new(ErrorKind::InvalidData, format!("{name} is cut short; download or copy it again"))
        }
        kind => io::Error::new(kind, format!("cannot read {name}: {error}")),
    }
}
