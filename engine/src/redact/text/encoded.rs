//! Finds base64 that contains a secret: text with a secret in it, a private key, a key store, or compressed data.

use base64::Engine as _;
use base64::alphabet::STANDARD;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

use super::Found;

/// This many characters are decoded first. They nearly always show that the run is a path, a digest or a certificate.
const SAMPLE: usize = 16;
/// Tools wrap base64 at 64 or 76 characters.
const WRAPPED_LINES: [usize; 2] = [64, 76];

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(base64::engine::DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

pub(super) fn find(text: &str, has_secret: impl Fn(&str) -> bool, found: &mut Vec<Found>) {
    let bytes = text.as_bytes();
    let mut start = 0;
    while start + SAMPLE <= bytes.len() {
        // Searching the sample from its end skips most of an ordinary text without reading it.
        if let Some(other) = bytes[start..start + SAMPLE].iter().rposition(|byte| !is_base64(*byte)) {
            start += other + 1;
            continue;
        }
        let end = end_of_run(bytes, start);
        if hides_secret(&bytes[start..end], &has_secret) {
            let padding = bytes[end..].iter().take(2).take_while(|byte| **byte == b'=').count();
            found.push(Found { trigger: start, range: start..end + padding });
        }
        start = end;
    }
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/'
}

/// The end of the base64 that begins at `start`, which may be wrapped over several lines.
fn end_of_run(bytes: &[u8], start: usize) -> usize {
    let end_of_line = |from: usize| from + bytes[from..].iter().take_while(|byte| is_base64(**byte)).count();
    let mut line = start..end_of_line(start);
    while WRAPPED_LINES.contains(&line.len()) && matches!(bytes.get(line.end), Some(b'\n' | b'\r')) {
        let next_start = bytes.len() - bytes[line.end..].trim_ascii_start().len();
        let next = next_start..end_of_line(next_start);
        if next.is_empty() || !matches!(bytes.get(next.end), None | Some(b'\n' | b'\r' | b'=')) {
            break;
        }
        line = next;
    }
    line.end
}

fn hides_secret(run: &[u8], has_secret: impl Fn(&str) -> bool) -> bool {
    let mut sample = [0; SAMPLE / 4 * 3];
    if BASE64.decode_slice(&run[..SAMPLE], &mut sample).is_err() {
        return false;
    }
    match sample {
        // Helm stores a release's values as gzip. It is hidden without being unpacked, since it can be of any size.
        [0x1f, 0x8b, 0x08, ..] => true,
        // These are Java's key stores.
        [0xfe, 0xed, 0xfe, 0xed, ..] | [0xce, 0xce, 0xce, 0xce, 0, ..] => true,
        // In DER, private keys and PKCS #12 files begin with a version number, and certificates and public keys do not.
        [0x30, 0x82, _, _, 2, 1, 0..=3, ..] | [0x30, 0x81, _, 2, 1, 0..=1, ..] | [0x30, _, 2, 1, 0..=3, ..] => true,
        _ if sample.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()) => {
            let mut joined: Vec<u8> = run.iter().copied().filter(|byte| is_base64(*byte)).collect();
            // A run that was cut short may end in a single character, which encodes less than a byte.
            joined.truncate(joined.len() - usize::from(joined.len() % 4 == 1));
            BASE64.decode(joined).is_ok_and(|decoded| has_secret(&String::from_utf8_lossy(&decoded)))
        }
        _ => false,
    }
}
