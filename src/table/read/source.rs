//! From a file's bytes to its text: decompression and character encodings.

use std::io::{self, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::base::Diagnostic;
use crate::table::limits;

pub type Reader<'a> = Box<dyn Read + 'a>;

/// Opens a file from its start. A reader may need several passes.
pub type Open<'a> = &'a dyn Fn() -> io::Result<Reader<'a>>;

/// Why a pass over a text ended early.
pub enum Stop {
    NotUtf8,
    Error(Diagnostic),
}

impl From<Diagnostic> for Stop {
    fn from(error: Diagnostic) -> Self {
        Self::Error(error)
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Error(unreadable(error))
    }
}

pub fn unreadable(error: io::Error) -> Diagnostic {
    error.downcast().unwrap_or_else(|error| Diagnostic::failure(format!("cannot be read: {error}")))
}

/// The first bytes of a stream, and the stream as it was.
pub fn peek(mut reader: Reader, length: usize) -> io::Result<(Vec<u8>, Reader)> {
    let mut start = Vec::new();
    reader.by_ref().take(length as u64).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(io::Cursor::new(start).chain(reader))))
}

/// The file's bytes, unpacked if they are gzip.
pub fn unpacked<'a>(open: Open<'a>) -> io::Result<Reader<'a>> {
    let (start, reader) = peek(open()?, 2)?;
    if start != [0x1F, 0x8B] {
        return Ok(reader);
    }
    Ok(Box::new(Gzip { decoder: MultiGzDecoder::new(reader.take(u64::MAX)), unpacked: 0 }))
}

struct Gzip<'a> {
    /// The `Take` only counts.
    decoder: MultiGzDecoder<io::Take<Reader<'a>>>,
    unpacked: u64,
}

impl Read for Gzip<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let damaged = |error| io::Error::other(format!("the gzip data is damaged or cut short ({error})"));
        let length = self.decoder.read(buffer).map_err(damaged)?;
        self.unpacked += length as u64;
        limits::check_unpacking(u64::MAX - self.decoder.get_ref().limit(), self.unpacked).map_err(io::Error::other)?;
        Ok(length)
    }
}

/// Transcodes to UTF-8 from what a byte-order mark says, else from `encoding`. With neither, bytes pass unchecked.
pub fn decoded<'a>(reader: Reader<'a>, encoding: Option<&'static Encoding>) -> Reader<'a> {
    let encoding = encoding.filter(|&encoding| encoding != encoding_rs::UTF_8);
    let mut decoder = DecodeReaderBytesBuilder::new();
    Box::new(decoder.encoding(encoding).bom_override(true).utf8_passthru(true).strip_bom(true).build(reader))
}

/// The likeliest encoding of a text that is not UTF-8.
pub fn guess_encoding(mut reader: Reader) -> io::Result<&'static Encoding> {
    // The detector is slow, and this much text decides it.
    const ENOUGH: usize = 1 << 20;
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let (mut buffer, mut telling) = (vec![0; 1 << 16], 0);
    while telling < ENOUGH {
        let length = reader.read(&mut buffer)?;
        if detector.feed(&buffer[..length], length == 0) {
            telling += length;
        }
        if length == 0 {
            break;
        }
    }
    Ok(detector.guess(None, Utf8Detection::Deny))
}

/// A stretch of a text that moves forward through it.
pub struct Window<'a> {
    reader: Reader<'a>,
    bytes: Vec<u8>,
    is_last: bool,
}

impl<'a> Window<'a> {
    pub fn new(reader: Reader<'a>) -> Self {
        Self { reader, bytes: Vec::new(), is_last: false }
    }

    /// The whole lines within `length` bytes or more, and whether they are the last. They end in a line break.
    pub fn lines(&mut self, length: usize) -> Result<(&str, bool), Stop> {
        let wanted = length.saturating_sub(self.bytes.len());
        if !self.is_last && self.reader.by_ref().take(wanted as u64).read_to_end(&mut self.bytes)? < wanted {
            self.is_last = true;
            if self.bytes.last().is_some_and(|&last| last != b'\n') {
                self.bytes.push(b'\n');
            }
        }
        // A CR at the very end may be half of a CRLF.
        let settled = self.bytes.strip_suffix(b"\r").unwrap_or(&self.bytes);
        let end = memchr::memrchr2(b'\n', b'\r', settled).map_or(0, |at| at + 1);
        Ok((str::from_utf8(&self.bytes[..end]).map_err(|_| Stop::NotUtf8)?, self.is_last))
    }

    pub fn advance(&mut self, length: usize) {
        self.bytes.drain(..length);
    }
}

/// Line breaks of any platform.
pub fn count_lines(text: &str) -> usize {
    let bytes = text.as_bytes();
    memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n")).count()
}

/// Where the line that holds byte `from` ends, after its line break.
pub fn line_end(bytes: &[u8], from: usize) -> usize {
    let rest = bytes.get(from..).unwrap_or_default();
    let after = |at| from + at + if rest[at..].starts_with(b"\r\n") { 2 } else { 1 };
    memchr::memchr2(b'\n', b'\r', rest).map_or(bytes.len(), after)
}

/// How much text one thread parses at a time: it should fit the processor's cache and hold many rows.
pub fn block_bytes(columns: usize) -> usize {
    (columns * 256).max(1 << 19)
}

/// How much text all threads parse at a time.
pub fn wave_bytes(block_bytes: usize) -> usize {
    limits::MAX_ROW_BYTES.min(block_bytes * 4 * rayon::current_num_threads())
}

pub fn too_long(line: usize) -> Diagnostic {
    let limit = limits::MAX_ROW_BYTES >> 20;
    Diagnostic::failure(format!("the row at line {line} is longer than {limit} MB, which is the limit"))
        .help("look for a quote that is never closed")
}
