//! What a file's name says of its content.

const COMPRESSIONS: [&str; 8] = ["gz", "gzip", "zst", "zstd", "bz2", "bzip2", "xz", "zip"];
/// Extensions that say only that a file is text.
const PLAIN: [&str; 5] = ["", "txt", "dat", "log", "out"];
const DOCUMENT_NAMES: [&str; 7] =
    ["readme", "license", "licence", "notice", "changelog", "copying", "thumbs"];
/// Documents, images, programs and checksums.
const NOT_DATA: &str = "md rst pdf doc docx rtf png jpg jpeg gif svg py r sh bat ipynb ini toml yaml yml \
    crc md5 sha1 sha256 sha512 sig asc lock pid";

/// The extension that tells a file's format, in lower case. It passes over those of compression and
/// of rotation, as in `app.json.2.gz` and `app.json-20250320`.
pub(crate) fn extension(name: &str) -> String {
    let name = name.rsplit('/').next().unwrap_or(name).to_ascii_lowercase();
    let is_number = |text: &str| text.starts_with(|character: char| character.is_ascii_digit());
    let extensions = name.split_once('.').map_or("", |(_, extensions)| extensions).rsplit('.');
    let mut words = extensions.map(|part| match part.split_once(['-', '_']) {
        Some((word, rotation)) if is_number(rotation) => word,
        _ => part,
    });
    words
        .find(|word| !COMPRESSIONS.contains(word) && !is_number(word))
        .unwrap_or_default()
        .to_owned()
}

/// Whether a file's name leaves its format to its first bytes, as `000000_0` and `app.log.1` do.
pub(crate) fn has_plain_name(name: &str) -> bool {
    PLAIN.contains(&extension(name).as_str())
}

/// Whether a file is named as `notes.txt` is, and so may be prose. The files of Hive and of log
/// shippers have no telling extension either, but they have a number.
pub fn may_be_prose(name: &str) -> bool {
    let base = name.rsplit('/').next().unwrap_or(name);
    has_plain_name(base) && !base.contains(|character: char| character.is_ascii_digit())
}

/// Whether a file may hold records. One that is named as a document, an image, a program or a
/// checksum does not.
pub fn may_hold_data(name: &str) -> bool {
    let (base, extension) = (name.rsplit('/').next().unwrap_or(name), extension(name));
    let stem = base.split('.').next().unwrap_or(base).to_ascii_lowercase();
    let is_document = DOCUMENT_NAMES.contains(&stem.as_str())
        && ["", "txt", "db", "html"].contains(&extension.as_str());
    !is_document && !NOT_DATA.split(' ').any(|known| known == extension)
}
